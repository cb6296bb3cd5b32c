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

bool shape_from_dims(Ints dims, Shape *shape, Error *error) {
  int64_t count;
  if (dims.count > MAX_RANK)
    return fail(error, "rank %d is above the limit of %d", dims.count, MAX_RANK);
  FOR_EACH(dim, dims) {
    if (dim < 0) return fail(error, "a dimension is negative: %" PRId64, dim);
  }
  if (!checked_element_count(dims, &count))
    return fail(error, "shape %s has more than 2^56 elements", dims_text(dims).text);
  shape->rank = dims.count;
  for (int i = 0; i < dims.count; i++) shape->dims[i] = dims.items[i];
  return true;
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
