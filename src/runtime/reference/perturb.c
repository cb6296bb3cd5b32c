// Imitates rounding errors, so that verification can measure how far they move a model's outputs.
#include <math.h>

#include "base/floats.h"
#include "base/random.h"
#include "runtime/reference/numbers.h"

// Many times what one f32 kernel loses, and well below the tolerance of verification.
static const double LEAST_NOISE = 0x1p-16;

// A small whole number, or one such as 0.375 that uses half of its significand at the most.
static bool is_short(double value, int precision) {
  int exponent;
  double digits = ldexp(frexp(value, &exponent), precision / 2);
  return digits == trunc(digits) || (value == trunc(value) && exponent < precision - 2);
}

static int64_t part_count(const Tensor *tensor) {
  return tensor_count(tensor) * (1 + dtype_is_complex(tensor->dtype));
}

static bool holds_short_numbers(const Tensor *tensor) {
  DType part = dtype_real_part(tensor->dtype);
  for (int64_t i = 0; dtype_is_float(part) && i < part_count(tensor); i++)
    if (!is_short(load_float(part, tensor->data, i), float_precision(part))) return false;
  return true;
}

static void perturb_shape(Call *call) {
  call_result(call, 0, call_inexact_dtype(call, 0), dims_of(call->in[0]));
}

static void perturb(Call *call) {
  const Tensor *x = call->in[0];
  DType part = dtype_real_part(x->dtype);
  void *result = memcpy(call->out[0]->data, x->data, tensor_size(x));
  bool is_exact = true;
  for (int i = 0; i < call->in_count; i++) is_exact = is_exact && holds_short_numbers(call->in[i]);
  if (is_exact) return;

  int64_t seed = param_int(call->params, "seed");
  Random random = {(uint64_t)seed / 2};
  double noise = fmax(LEAST_NOISE, ldexp(2, -float_precision(part))) * (seed % 2 ? -1 : 1);
  for (int64_t i = 0, count = part_count(x); i < count; i++) {
    double value = load_float(part, x->data, i);
    store_float(part, result, i, value * (1 + noise * random_float(&random, -1, 1)));
    if (!isfinite(load_float(part, result, i))) store_float(part, result, i, value);
  }
}

const Kernel perturb_kernels[] = {{"exec.perturb", perturb_shape, perturb, .takes_unranked = true},
                                  {0}};
