#include "convert/exec_to_program/fold_layout.h"

#include "base/file.h"
#include "dialects/exec/exec.h"
#include "ir/lazy.h"
#include "kernels/geometry.h"
#include "kernels/permute.h"

static void transpose_whole(Attr source, const Shape *shape, const int64_t *order, void *elements) {
  Cpu cpu = {0};
  isa_choose(&cpu.isa, &(Error){0});
  Arena *scratch = arena_create(source->context->arena);
  const void *data = dense_data_in(scratch, source);
  permute_32(&cpu, shape, order, data, elements);
  file_forget((Str){data, source->size});
  arena_destroy(scratch);
}

// The inputs are a constant of 32-bit elements, and a permutation of its axes.
static void transpose_elements(Attrs inputs, int64_t first, int64_t count, void *elements) {
  Attr source = inputs.items[0];
  Shape from = {source->type->rank, {0}}, to = from;
  int64_t order[MAX_RANK], strides[MAX_RANK];
  for (int axis = 0; axis < from.rank; axis++) from.dims[axis] = type_dim(source->type, axis);
  for (int axis = 0; axis < from.rank; axis++) {
    order[axis] = dense_int(inputs.items[1], axis);
    to.dims[axis] = from.dims[order[axis]];
    strides[axis] = shape_product(&from, (int)order[axis] + 1, from.rank);
  }
  if (count == dense_count(source))
    transpose_whole(source, &from, order, elements);
  else
    for (int64_t i = 0; i < count; i++)
      dense_read(source, strided_offset(&to, strides, first + i), 1, (uint32_t *)elements + i);
}

static Attr transposed(Arena *scratch, Attr source, Attr permutation) {
  Ints order;
  if (dtype_size(dense_dtype(source)) != sizeof(uint32_t) || source->type->rank > MAX_RANK ||
      !dense_ints(scratch, permutation, &order) || order.count != source->type->rank ||
      !is_permutation(order))
    return NULL;
  Type type = type_with_dims(source->type, dims_permute(scratch, source->type->dims, order));
  return attr_dense_lazy(type, transpose_elements, ATTR_LIST(source, permutation));
}

Attr fold_layout(Arena *scratch, const Value *value) {
  const Op *op = value->op;
  Attr source = op->operands.count ? value_dense(op_operand(op, 0)) : NULL;
  if (!source || source->is_splat || !source->size || !type_is_tensor(value->type) ||
      type_element(value->type) != type_element(source->type) ||
      type_element_count(value->type) != dense_count(source))
    return NULL;
  if (op->id == OP_EXEC_reshape || op->id == OP_EXEC_expand_dims || op->id == OP_EXEC_squeeze)
    return dense_reshape(source, value->type);
  Attr result = op->id == OP_EXEC_transpose
                    ? transposed(scratch, source, value_dense(op_operand(op, 1)))
                    : NULL;
  return result && result->type == value->type ? result : NULL;
}
