#include "driver/verify/compare.h"

#include <float.h>
#include <math.h>

#include "base/floats.h"

// A few perturbed runs do not find the furthest that an element can move.
static const double SENSITIVITY_MARGIN = 2;

// These three take a complex tensor as one of twice as many real parts.

static int64_t part_count(const Tensor *tensor) {
  return tensor_count(tensor) * (1 + dtype_is_complex(tensor->dtype));
}

// 0 for what is no number.
static double part_at(const Tensor *tensor, int64_t index) {
  DType part = dtype_real_part(tensor->dtype);
  return dtype_class(part) == CLASS_OTHER ? 0 : load_float(part, tensor->data, index);
}

static double distance_at(const Tensor *first, const Tensor *second, int64_t index) {
  DType part = dtype_real_part(first->dtype);
  if (part == DT_STRING)
    return str_equal(((const Str *)first->data)[index], ((const Str *)second->data)[index])
               ? 0
               : INFINITY;
  if (dtype_class(part) == CLASS_OTHER) return 0;
  double a = part_at(first, index), b = part_at(second, index);
  if (!isfinite(a) || !isfinite(b)) return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
  if (dtype_is_float(part)) return fabs(a - b);
  // Large integers can differ and still be the same double.
  bool differ = load_int(part, first->data, index) != load_int(part, second->data, index);
  return fmax(fabs(a - b), differ);
}

static double largest_magnitude(const Tensor *tensor) {
  double largest = 0;
  for (int64_t i = 0, count = part_count(tensor); i < count; i++) {
    double magnitude = fabs(part_at(tensor, i));
    if (isfinite(magnitude) && magnitude > largest) largest = magnitude;
  }
  return largest;
}

static bool is_saturated(double got, double expected) {
  return isinf(expected) && got == copysign(FLT_MAX, expected);
}

bool compare_tensors(const Tensor *got, const Tensor *expected, Allowance allowance,
                     Comparison *comparison, Error *error) {
  Sensitivity sensitivity = allowance.sensitivity ? *allowance.sensitivity : (Sensitivity){0};
  if (got->dtype != expected->dtype || !shape_equal(&got->shape, &expected->shape)) {
    bool is_allowed = sensitivity.changes_shape && got->dtype == expected->dtype &&
                      got->shape.rank == expected->shape.rank;
    *comparison = (Comparison){.error = is_allowed ? 1 : INFINITY, .faults = !is_allowed};
    return is_allowed ||
           fail(error, "it is %s%s, not %s%s", dtype_name(got->dtype), shape_text(&got->shape).text,
                dtype_name(expected->dtype), shape_text(&expected->shape).text);
  }
  *comparison = (Comparison){0};
  double scale = largest_magnitude(expected);
  if (!scale) scale = 1;
  double tolerated = rounding_tolerance(expected->dtype) ? allowance.tolerance * scale : 0;
  for (int64_t i = 0, count = part_count(got); i < count; i++) {
    double distance = distance_at(got, expected, i);
    if (!distance || (allowance.saturates && is_saturated(part_at(got, i), part_at(expected, i))))
      continue;
    double explained = sensitivity.distances ? SENSITIVITY_MARGIN * sensitivity.distances[i] : 0;
    bool is_allowed = distance <= tolerated + explained;
    comparison->error =
        fmax(comparison->error, is_allowed && isinf(distance) ? 1 : distance / scale);
    comparison->faults += !is_allowed;
    comparison->nonfinite_faults += !is_allowed && !isfinite(part_at(expected, i));
  }
  return true;
}

void observe_perturbed(Arena *arena, const Tensor *perturbed, const Tensor *expected,
                       Sensitivity *sensitivity) {
  if (!shape_equal(&perturbed->shape, &expected->shape)) {
    sensitivity->changes_shape = true;
    return;
  }
  int64_t count = part_count(expected);
  if (!sensitivity->distances) sensitivity->distances = NEW_ARRAY(arena, float, count);
  for (int64_t i = 0; i < count; i++)
    sensitivity->distances[i] =
        fmaxf(sensitivity->distances[i], (float)distance_at(perturbed, expected, i));
}

bool tensor_is_finite(const Tensor *tensor) {
  for (int64_t i = 0, count = part_count(tensor); i < count; i++)
    if (!isfinite(part_at(tensor, i))) return false;
  return true;
}

double rounding_tolerance(DType dtype) {
  dtype = dtype_real_part(dtype);
  if (!dtype_is_float(dtype)) return 0;
  return dtype_bits(dtype) >= 32 ? 3e-4 : ldexp(16, -float_precision(dtype));
}
