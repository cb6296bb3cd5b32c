#include "api/compare.h"

#include <math.h>

#include "base/floats.h"

static double string_difference(const Str *got, const Str *expected, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (!str_equal(got[i], expected[i])) return INFINITY;
  return 0;
}

bool compare_tensors(const Tensor *got, const Tensor *expected, double *difference, Error *error) {
  if (got->dtype != expected->dtype || !shape_equal(&got->shape, &expected->shape))
    return fail(error, "it is %s%s, not %s%s", dtype_name(got->dtype), shape_text(&got->shape).text,
                dtype_name(expected->dtype), shape_text(&expected->shape).text);
  int64_t count = tensor_count(got) * (1 + dtype_is_complex(got->dtype));
  DType part = dtype_real_part(got->dtype);
  if (dtype_class(part) == CLASS_OTHER) {
    *difference = part == DT_STRING ? string_difference(got->data, expected->data, count) : 0;
    return true;
  }
  double largest = 0, scale = 0;
  for (int64_t i = 0; i < count; i++) {
    double a = load_float(part, got->data, i), b = load_float(part, expected->data, i);
    if (isfinite(b)) scale = fmax(scale, fabs(b));
    if (isfinite(a) && isfinite(b))
      largest = fmax(largest, fabs(a - b));
    else if (a != b && !(isnan(a) && isnan(b)))
      largest = INFINITY;
    // Large integers can differ and still be the same double.
    if (!dtype_is_float(part) && load_int(part, got->data, i) != load_int(part, expected->data, i))
      largest = fmax(largest, 1);
  }
  *difference = largest / (scale ? scale : 1);
  return true;
}

double rounding_tolerance(DType dtype) {
  dtype = dtype_real_part(dtype);
  if (!dtype_is_float(dtype)) return 0;
  return dtype_bits(dtype) >= 32 ? 3e-4 : ldexp(16, -float_precision(dtype));
}
