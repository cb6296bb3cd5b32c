// Compares a result with what a program says it should be.
#include <inttypes.h>
#include <math.h>

#include "base/floats.h"
#include "runtime/reference/numbers.h"

typedef struct {
  DType dtype; // Of a real number, or of the parts of a complex one.
  double tolerance;
  uint64_t min_ulps, max_ulps;
} Tolerance;

// The number of steps from one value of the type to another.
static uint64_t ulps_between(DType dtype, double a, double b) {
  uint64_t from = float_to_bits(dtype, fabs(a)), to = float_to_bits(dtype, fabs(b));
  if (!signbit(a) != !signbit(b)) return from + to;
  return from > to ? from - to : to - from;
}

static bool is_near(const Tolerance *limits, double a, double b) {
  if (!isfinite(a) || !isfinite(b)) return a == b || (isnan(a) && isnan(b));
  if (limits->tolerance > 0) return fabs(a - b) <= limits->tolerance;
  uint64_t ulps = ulps_between(limits->dtype, a, b);
  return ulps >= limits->min_ulps && ulps <= limits->max_ulps;
}

static bool agree(const Tolerance *limits, Domain domain, Number a, Number b) {
  if (domain == DOMAIN_INTEGER) return a.i == b.i;
  if (domain == DOMAIN_REAL) return is_near(limits, a.f, b.f);
  return is_near(limits, creal(a.c), creal(b.c)) && is_near(limits, cimag(a.c), cimag(b.c));
}

static const char *number_text(Arena *arena, DType dtype, Number number) {
  int digits = dtype_real_part(dtype) == DT_F64 ? 17 : 9;
  if (dtype == DT_U64) return format(arena, "%" PRIu64, (uint64_t)number.i);
  if (domain_of(dtype) == DOMAIN_INTEGER) return format(arena, "%" PRId64, number.i);
  if (domain_of(dtype) == DOMAIN_REAL) return format(arena, "%.*g", digits, number.f);
  return format(arena, "(%.*g, %.*g)", digits, creal(number.c), digits, cimag(number.c));
}

static void expect_shape(Call *call) {
  call_wide_dtype(call, call_common_dtype(call, 0, 2));
  call_same_dims(call, dims_of(call->in[0]), dims_of(call->in[1]));
}

static void expect(Call *call) {
  const Tensor *actual = call->in[0], *expected = call->in[1];
  DType dtype = actual->dtype;
  Tolerance limits = {dtype_real_part(dtype), param_float(call->params, "tolerance"),
                      (uint64_t)param_int(call->params, "min_ulps"),
                      (uint64_t)param_int(call->params, "max_ulps")};
  for (int64_t i = 0, count = tensor_count(actual); i < count; i++) {
    Number a = load_number(actual, i), b = load_number(expected, i);
    require(call, agree(&limits, domain_of(dtype), a, b),
            "%.*s failed: element %" PRId64 " is %s, not %s",
            STR_ARG(param_string(call->params, "name")), i, number_text(call->arena, dtype, a),
            number_text(call->arena, dtype, b));
  }
}

const Kernel expect_kernels[] = {{"exec.expect", expect_shape, .run = expect}, {0}};
