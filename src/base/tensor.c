#include "base/tensor.h"

#include <inttypes.h>
#include <stdio.h>

bool checked_element_count(Ints dims, int64_t *count) {
  int64_t product = 1;
  FOR_EACH(dim, dims) {
    if (dim < 0 || __builtin_mul_overflow(product, dim ? dim : 1, &product)) return false;
  }
  *count = ints_contain(dims, 0) ? 0 : product;
  return product <= MAX_TENSOR_ELEMENTS;
}

static bool make_shape(Ints dims, int64_t least_dim, Shape *shape, Error *error) {
  if (dims.count > MAX_RANK)
    return fail(error, "rank %d is above the limit of %d", dims.count, MAX_RANK);
  int64_t product = 1;
  FOR_EACH(dim, dims) {
    if (dim < least_dim) return fail(error, "a dimension is negative: %" PRId64, dim);
    if (__builtin_mul_overflow(product, max_int(dim, 1), &product)) product = INT64_MAX;
  }
  if (product > MAX_TENSOR_ELEMENTS)
    return fail(error, "shape %s has more than 2^56 elements", dims_text(dims).text);
  shape->rank = dims.count;
  for (int i = 0; i < dims.count; i++) shape->dims[i] = dims.items[i];
  return true;
}

bool shape_from_dims(Ints dims, Shape *shape, Error *error) {
  return make_shape(dims, 0, shape, error);
}

bool open_shape_from_dims(Ints dims, Shape *shape, Error *error) {
  return make_shape(dims, -1, shape, error);
}

void *tensor_expand_splat(Arena *arena, const Tensor *splat) {
  size_t size = tensor_size(splat), filled = dtype_size(splat->dtype);
  if (size <= filled) return splat->data;
  char *data = memcpy(arena_alloc_data(arena, size), splat->data, filled);
  for (; filled < size; filled *= 2)
    memcpy(data + filled, data, filled < size - filled ? filled : size - filled);
  return data;
}

DimsText dims_text(Ints dims) {
  enum { LONGEST_ITEM = 32 };
  DimsText result = {"["};
  char *at = result.text + 1, *end = result.text + sizeof result.text;
  for (int i = 0; i < dims.count; i++) {
    const char *comma = i ? ", " : "";
    if (end - at < LONGEST_ITEM) {
      at = stpcpy(at, ", ...");
      break;
    }
    at += dims.items[i] < 0 ? snprintf(at, LONGEST_ITEM, "%s?", comma)
                            : snprintf(at, LONGEST_ITEM, "%s%" PRId64, comma, dims.items[i]);
  }
  stpcpy(at, "]");
  return result;
}
