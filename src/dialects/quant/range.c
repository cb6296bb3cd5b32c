#include "dialects/quant/range.h"

#include <math.h>

// A range narrower than this would give a scale that is no use.
static const double NARROWEST_RANGE = 1e-6;

Quantization quantization_for_bits(bool is_signed, int bits, bool is_narrow) {
  Quantization storage = quantization_storage(is_signed, bits <= 4    ? 4
                                                         : bits <= 8  ? 8
                                                         : bits <= 16 ? 16
                                                                      : 32);
  storage.min += is_narrow;
  return storage;
}

void quantization_fit(const Quantization *storage, double min, double max, double *scale,
                      int64_t *zero_point) {
  if (max - min <= NARROWEST_RANGE) {
    min = fmin(min, -NARROWEST_RANGE / 2);
    max = fmax(max, NARROWEST_RANGE / 2);
  }
  double low = (double)storage->min, high = (double)storage->max;
  *scale = (max - min) / (high - low);
  // Either end gives the zero point. The one with the smaller terms gives it more precisely.
  bool from_min = fabs(low) + fabs(min / *scale) < fabs(high) + fabs(max / *scale);
  double exact = from_min ? low - min / *scale : high - max / *scale;
  *zero_point = (int64_t)round(fmin(fmax(exact, low), high));
}

Type quantized_type_for_ranges(Quantization storage, Attr mins, Attr maxs) {
  Context *context = mins->context;
  int64_t count = dense_count(mins);
  if (count < 1 || count > MAX_LISTED_ELEMENTS || count != dense_count(maxs)) return NULL;
  Arena *scratch = arena_create(context->arena);
  double *scales = NEW_ARRAY(scratch, double, count);
  int64_t *zero_points = NEW_ARRAY(scratch, int64_t, count);
  bool is_valid = count == 1 || storage.axis != PER_TENSOR;
  for (int64_t i = 0; i < count; i++) {
    quantization_fit(&storage, dense_float(mins, i), dense_float(maxs, i), &scales[i],
                     &zero_points[i]);
    is_valid &= scales[i] > 0 && isfinite(scales[i]);
  }
  storage.count = (int)count;
  storage.scales = scales;
  storage.zero_points = zero_points;
  Type type = is_valid ? quantized_type(context, &storage) : NULL;
  arena_destroy(scratch);
  return type;
}

static Type with_axis(Type type, int axis, Ints dims) {
  Quantization quantization = quantization_of(type);
  quantization.axis = axis;
  return type_tensor(quantized_type(type->context, &quantization), dims);
}

Type quantized_type_transposed(Type type, Ints permutation) {
  if (type->rank != permutation.count || !is_permutation(permutation)) return NULL;
  Ints dims = dims_permute(type->context->arena, type->dims, permutation);
  if (!is_quantized_per_axis(type)) return type_with_dims(type, dims);
  for (int axis = 0; axis < permutation.count; axis++)
    if (permutation.items[axis] == quantization_of(type).axis) return with_axis(type, axis, dims);
  return NULL;
}

// The last axis takes in some of those before it, so its scales repeat.
static Type with_longer_last_axis(Type type, Ints dims) {
  Quantization old = quantization_of(type), new = old;
  int64_t count = dims.count ? vec_last(dims) : 0;
  if (count < 1 || count > MAX_LISTED_ELEMENTS || count % old.count) return NULL;
  double *scales = NEW_ARRAY(type->context->arena, double, count);
  int64_t *zero_points = NEW_ARRAY(type->context->arena, int64_t, count);
  for (int i = 0; i < count; i++) {
    scales[i] = old.scales[i % old.count];
    zero_points[i] = old.zero_points[i % old.count];
  }
  new.axis = dims.count - 1;
  new.count = (int)count;
  new.scales = scales;
  new.zero_points = zero_points;
  return type_tensor(quantized_type(type->context, &new), dims);
}

Type quantized_type_reshaped(Type type, Ints dims) {
  if (!is_quantized_per_axis(type)) return type_with_dims(type, dims);
  int old_axis = quantization_of(type).axis;
  if (!type_is_static(type) || old_axis >= type->rank) return NULL;
  int64_t outer = dims_product(SUBLIST(type->dims, 0, old_axis));
  for (int axis = dims.count; axis-- > 0;)
    if (dims.items[axis] == type_dim(type, old_axis) &&
        dims_product(SUBLIST(dims, 0, axis)) == outer)
      return with_axis(type, axis, dims);
  return old_axis == type->rank - 1 ? with_longer_last_axis(type, dims) : NULL;
}
