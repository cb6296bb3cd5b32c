// Packs a program's constant weights.
#include "runtime/tuned/tuned.h"

bool read_constant(Call *call, Attr attr, DType dtype, int64_t count, Tensor *tensor) {
  *tensor = (Tensor){0};
  return !attr ||
         (attr_is(attr, ATTR_DENSE) && dense_dtype(attr) == dtype && dense_count(attr) == count &&
          dense_to_tensor(call->arena, attr, tensor, &(Error){0}));
}

bool read_floats(Call *call, Attr attr, int64_t count, const float **floats) {
  Tensor tensor;
  bool fits = read_constant(call, attr, DT_F32, count, &tensor);
  *floats = tensor.data;
  return fits;
}

Filter packed_weights(Call *call, Attr weights, Attr scale, FilterSource layout) {
  Context *context = weights->context;
  FilterShape shape = layout.shape;
  Ints how = INTS(shape.inputs, shape.outputs, shape.groups, layout.output_stride, layout.form);
  Attr key = attr_array(context,
                        ATTR_LIST(weights, scale ? scale : weights, attr_int_array(context, how)));
  Filter *filter = map_get(call->shared, key);
  if (filter) {
    call_packed(call, weights);
    return *filter;
  }

  if (!read_floats(call, weights, dense_count(weights), &layout.data) ||
      !read_floats(call, scale, shape.outputs, &layout.scale))
    return (Filter){0};
  filter = NEW(call->arena, Filter);
  *filter =
      filter_pack(call->cpu, &layout,
                  arena_alloc_data(call->arena, filter_packed_size(call->cpu, shape, layout.form)));
  call_packed(call, weights);
  map_put(call->shared, key, filter);
  return *filter;
}
