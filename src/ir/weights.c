#include "ir/weights.h"

#include "base/file.h"
#include "ir/context.h"
#include "ir/lazy.h"
#include "ir/type.h"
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

Attr weights_transposed(Attr weights, Ints order) {
  if (!holds_weights(weights) || dtype_size(dense_dtype(weights)) != sizeof(uint32_t) ||
      order.count != weights->type->rank || order.count > MAX_RANK || !is_permutation(order))
    return NULL;
  Context *context = weights->context;
  Ints dims = dims_permute(context->arena, weights->type->dims, order);
  return attr_dense_lazy(type_with_dims(weights->type, dims), transpose_elements,
                         ATTR_LIST(weights, attr_int_vector(context, DT_I64, order)));
}
