#include "ir/weights.h"

#include "base/file.h"
#include "ir/context.h"
#include "ir/lazy.h"
#include "ir/type.h"
#include "kernels/copy.h"
#include "kernels/geometry.h"

// `shape` may be that of a slice along the first axis, which starts at `offset` in the source.
static void transpose_slice(Isa isa, Attr source, int64_t offset, const Shape *shape,
                            const int64_t *strides, void *elements) {
  Arena *scratch = arena_create(source->context->arena);
  const void *input = dense_data_in(scratch, source);
  int64_t dense[MAX_RANK];
  for (int i = 0; i < shape->rank; i++) dense[i] = shape_product(shape, i + 1, shape->rank);
  Copy copy = copy_plan(isa, sizeof(uint32_t), shape, dense, strides);
  copy_run(&copy, elements, (const uint32_t *)input + offset);
  if (shape_count(shape) == dense_count(source)) file_forget((Str){input, source->size});
  arena_destroy(scratch);
}

static void transpose_singly(Attr source, const Shape *shape, const int64_t *strides, int64_t first,
                             int64_t count, uint32_t *elements) {
  for (int64_t i = 0; i < count; i++)
    dense_read(source, strided_offset(shape, strides, first + i), 1, elements + i);
}

// The inputs are a constant of 32-bit elements, and a permutation of its axes.
static void transpose_elements(Attrs inputs, int64_t first, int64_t count, void *elements) {
  Attr source = inputs.items[0];
  Ints from = source->type->dims;
  Shape shape = {.rank = from.count};
  int64_t strides[MAX_RANK];
  for (int i = 0; i < from.count; i++) {
    int axis = (int)dense_int(inputs.items[1], i);
    shape.dims[i] = from.items[axis];
    strides[i] = dims_product(SUBLIST(from, axis + 1, from.count - axis - 1));
  }
  // The whole rows of the range are copied at once, unless a lazy source is computed for a part.
  Cpu cpu = {0};
  int64_t row = shape_product(&shape, 1, shape.rank), head = count;
  Shape slice = shape;
  slice.dims[0] = (first + count) / row - divide_up(first, row);
  if (slice.dims[0] > 0 && (!source->lazy || count == dense_count(source)) &&
      cpu_choose_level(&cpu, &(Error){0}) && is_tuned(&cpu)) {
    head = round_up(first, row) - first;
    transpose_slice(cpu.isa, source, divide_up(first, row) * strides[0], &slice, strides,
                    (uint32_t *)elements + head);
  }
  int64_t tail = head < count ? head + shape_count(&slice) : count;
  transpose_singly(source, &shape, strides, first, head, elements);
  transpose_singly(source, &shape, strides, first + tail, count - tail,
                   (uint32_t *)elements + tail);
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
