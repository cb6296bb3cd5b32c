#include "base/dims.h"

#include <inttypes.h>

#include "base/tensor.h"

int64_t dim_add(int64_t a, int64_t b) {
  int64_t sum;
  return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? DYNAMIC : sum;
}

int64_t dim_multiply(int64_t a, int64_t b) {
  int64_t product;
  if (a == 0 || b == 0) return 0;
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? DYNAMIC : product;
}

int64_t dims_product(Ints dims) {
  int64_t product = 1;
  FOR_EACH(dim, dims) product = dim_multiply(product, dim);
  return product;
}

int64_t dim_divide(int64_t a, int64_t b) { return a < 0 || b <= 0 ? DYNAMIC : a / b; }

int64_t range_length(int64_t start, int64_t limit, int64_t step) {
  if (step > 0 ? limit <= start : limit >= start) return 0;
  uint64_t span = step > 0 ? (uint64_t)limit - (uint64_t)start : (uint64_t)start - (uint64_t)limit;
  uint64_t length = (span - 1) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1;
  return length > INT64_MAX ? DYNAMIC : (int64_t)length;
}

bool axis_resolve(int64_t axis, int rank, int *resolved) {
  if (axis < -rank || axis >= rank) return false;
  *resolved = (int)(axis < 0 ? axis + rank : axis);
  return true;
}

bool axes_resolve(Arena *arena, Ints axes, int rank, bool **is_listed, Error *error) {
  *is_listed = NEW_ARRAY(arena, bool, rank);
  FOR_EACH(axis, axes) {
    int resolved;
    if (!axis_resolve(axis, rank, &resolved))
      return fail(error, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    (*is_listed)[resolved] = true;
  }
  return true;
}

bool is_permutation(Ints list) {
  // Each sweep ticks off 64 values, so no memory is needed.
  for (int64_t low = 0; low < list.count; low += 64) {
    uint64_t seen = 0;
    FOR_EACH(item, list) {
      if (item >= low && item < min_int(low + 64, list.count)) seen |= UINT64_C(1) << (item - low);
    }
    if (__builtin_popcountll(seen) != min_int(64, list.count - low)) return false;
  }
  return true;
}

Ints dims_splice(Arena *arena, Ints dims, int start, int removed, Ints inserted) {
  Ints result = ints_filled(arena, dims.count - removed + inserted.count, 0);
  int at = 0;
  for (int i = 0; i < start; i++) result.items[at++] = dims.items[i];
  FOR_EACH(dim, inserted) result.items[at++] = dim;
  for (int i = start + removed; i < dims.count; i++) result.items[at++] = dims.items[i];
  return result;
}

Ints unlisted_axes(Arena *arena, int rank, Ints listed) {
  bool *is_listed = NEW_ARRAY(arena, bool, rank);
  FOR_EACH(axis, listed) {
    if (axis >= 0 && axis < rank) is_listed[axis] = true;
  }
  Ints axes = {0};
  for (int axis = 0; axis < rank; axis++)
    if (!is_listed[axis]) vec_push(arena, &axes, axis);
  return axes;
}

Ints inverse_permutation(Arena *arena, Ints permutation) {
  Ints inverse = ints_filled(arena, permutation.count, 0);
  for (int i = 0; i < permutation.count; i++) inverse.items[permutation.items[i]] = i;
  return inverse;
}

Ints dims_permute(Arena *arena, Ints dims, Ints permutation) {
  Ints result = ints_filled(arena, permutation.count, 0);
  for (int i = 0; i < result.count; i++) result.items[i] = dims.items[permutation.items[i]];
  return result;
}

Ints dims_reduce(Arena *arena, Ints dims, const bool *is_reduced, bool keep_dims) {
  Ints result = {0};
  for (int i = 0; i < dims.count; i++)
    if (keep_dims || !is_reduced[i]) vec_push(arena, &result, is_reduced[i] ? 1 : dims.items[i]);
  return result;
}

bool dims_broadcast(Arena *arena, Ints a, Ints b, Ints *result, Error *error) {
  Ints longer = ints_copy(arena, a.count >= b.count ? a : b), shorter = a.count >= b.count ? b : a;
  for (int i = 0; i < shorter.count; i++) {
    int64_t *dim = &longer.items[longer.count - shorter.count + i], other = shorter.items[i];
    if (*dim == 1) *dim = other;
    if (other != 1 && !dim_merge(dim, other))
      return fail(error, "shapes %s and %s cannot be broadcast", dims_text(a).text,
                  dims_text(b).text);
  }
  *result = longer;
  return true;
}

bool dims_reshape(Arena *arena, int64_t count, Ints request, Ints *result, Error *error) {
  int rest = -1;
  int64_t nonzero_product = 1;
  for (int i = 0; i < request.count; i++) {
    int64_t dim = request.items[i];
    if (dim < -1) return fail(error, "a dimension of the new shape is %" PRId64, dim);
    if (dim == -1 && rest >= 0) return fail(error, "the new shape has more than one -1");
    if (dim == -1) rest = i;
    if (dim > 0) nonzero_product = dim_multiply(nonzero_product, dim);
  }
  if (nonzero_product == DYNAMIC)
    return fail(error, "shape %s is too large", dims_text(request).text);
  *result = ints_copy(arena, request);
  if (count == DYNAMIC) return true;
  if (rest >= 0) result->items[rest] = count / nonzero_product;
  if (dims_product(*result) == count) return true;
  return fail(error, "%" PRId64 " elements cannot take the shape %s", count,
              dims_text(request).text);
}

int64_t padded_length(int64_t length, int64_t low, int64_t high, int64_t interior) {
  int64_t spread = length ? dim_add(length, dim_multiply(length - 1, interior)) : 0, edges, total;
  if (length == DYNAMIC || spread == DYNAMIC || __builtin_add_overflow(low, high, &edges) ||
      __builtin_add_overflow(spread, edges, &total))
    return DYNAMIC;
  return total < 0 ? DYNAMIC : total;
}
