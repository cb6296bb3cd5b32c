#include "runtime/reference/arithmetic.h"

#include <float.h>
#include <math.h>

#include "base/floats.h"
#include "runtime/reference/special.h"
#include "runtime/reference/text.h"

static double negate(double x) { return -x; }
static double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
static double rsqrt(double x) { return 1 / sqrt(x); }
static double same(double x) { return x; }
static double zero(double x UNUSED) { return 0; }

static Complex complex_negate(Complex x) { return -x; }
static Complex complex_abs(Complex x) { return cabs(x); }
static Complex complex_real(Complex x) { return creal(x); }
static Complex complex_imag(Complex x) { return cimag(x); }
static Complex complex_sign(Complex x) { return x == 0 ? 0 : x / cabs(x); }
static Complex complex_rsqrt(Complex x) { return 1 / csqrt(x); }
static Complex complex_cbrt(Complex x) { return cbrt(cabs(x)) * cexp(CMPLX(0, carg(x) / 3)); }
static Complex complex_sigmoid(Complex x) { return 1 / (1 + cexp(-x)); }

// These two keep their precision near 0.
static Complex complex_expm1(Complex x) {
  double half_sine = sin(cimag(x) / 2);
  return CMPLX(expm1(creal(x)) * cos(cimag(x)) - 2 * half_sine * half_sine,
               exp(creal(x)) * sin(cimag(x)));
}
static Complex complex_log1p(Complex x) {
  if (!(cabs(x) < 0.5)) return clog(1 + x);
  double a = creal(x), b = cimag(x);
  return CMPLX(log1p(a * (2 + a) + b * b) / 2, atan2(b, 1 + a));
}

static bool is_negative(DType dtype, int64_t x) { return x < 0 && dtype != DT_U64; }
static uint64_t bits_of(DType dtype, int64_t x) {
  return (uint64_t)x & UINT64_MAX >> (64 - dtype_bits(dtype));
}

static int64_t int_same(DType dtype UNUSED, int64_t x) { return x; }
static int64_t int_negate(DType dtype UNUSED, int64_t x) { return (int64_t)(0 - (uint64_t)x); }
static int64_t int_abs(DType dtype, int64_t x) {
  return is_negative(dtype, x) ? int_negate(dtype, x) : x;
}
static int64_t int_sign(DType dtype, int64_t x) { return is_negative(dtype, x) ? -1 : x != 0; }
static int64_t int_not(DType dtype, int64_t x) { return (int64_t)bits_of(dtype, ~x); }
static int64_t int_popcount(DType dtype, int64_t x) {
  return __builtin_popcountll(bits_of(dtype, x));
}

static double add(double x, double y) { return x + y; }
static double subtract(double x, double y) { return x - y; }
static double multiply(double x, double y) { return x * y; }
static double divide(double x, double y) { return x / y; }
static double minimum(double x, double y) { return x <= y || isnan(x) ? x : y; }
static double maximum(double x, double y) { return x >= y || isnan(x) ? x : y; }
static double floor_mod(double x, double y) {
  double rest = fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}
static double log_add_exp(double x, double y) {
  return x == y ? x + M_LN2 : maximum(x, y) + log1p(exp(-fabs(x - y)));
}

static Complex complex_add(Complex x, Complex y) { return x + y; }
static Complex complex_subtract(Complex x, Complex y) { return x - y; }
static Complex complex_multiply(Complex x, Complex y) { return x * y; }
static Complex complex_divide(Complex x, Complex y) { return x / y; }
static Complex complex_pow(Complex x, Complex y) { return y == 0 ? 1 : cpow(x, y); }
static Complex complex_minimum(Complex x, Complex y) {
  return compare_numbers(DT_C128, (Number){.c = x}, (Number){.c = y}) == ORDER_LESS ? x : y;
}
static Complex complex_maximum(Complex x, Complex y) {
  return compare_numbers(DT_C128, (Number){.c = x}, (Number){.c = y}) == ORDER_GREATER ? x : y;
}

// Sums and products wrap.
#define INTEGER(name) static int64_t name(const Combiner *with UNUSED, int64_t x, int64_t y)
INTEGER(int_add) { return (int64_t)((uint64_t)x + (uint64_t)y); }
INTEGER(int_subtract) { return (int64_t)((uint64_t)x - (uint64_t)y); }
INTEGER(int_multiply) { return (int64_t)((uint64_t)x * (uint64_t)y); }
INTEGER(int_and) { return x & y; }
INTEGER(int_or) { return x | y; }
INTEGER(int_xor) { return x ^ y; }
INTEGER(int_is_less) { return with->dtype == DT_U64 ? (uint64_t)x < (uint64_t)y : x < y; }
INTEGER(int_minimum) { return int_is_less(with, x, y) ? x : y; }
INTEGER(int_maximum) { return int_is_less(with, x, y) ? y : x; }

INTEGER(int_divide) {
  require(with->call, y != 0, "integer division by zero");
  if (with->dtype == DT_U64) return (int64_t)((uint64_t)x / (uint64_t)y);
  return y == -1 ? int_negate(with->dtype, x) : x / y;
}
INTEGER(int_rem) { return int_subtract(with, x, int_multiply(with, int_divide(with, x, y), y)); }
INTEGER(int_rounds_up) {
  return int_rem(with, x, y) && is_negative(with->dtype, x) != is_negative(with->dtype, y);
}
INTEGER(int_floor_divide) { return int_divide(with, x, y) - int_rounds_up(with, x, y); }
INTEGER(int_floor_mod) { return int_rem(with, x, y) + (int_rounds_up(with, x, y) ? y : 0); }

INTEGER(int_pow) {
  require(with->call, !is_negative(with->dtype, y), "an integer is raised to a negative power");
  int64_t power = 1;
  for (uint64_t bits = (uint64_t)y; bits; bits >>= 1, x = int_multiply(with, x, x))
    if (bits & 1) power = int_multiply(with, power, x);
  return power;
}

static int shift_distance(const Combiner *with, int64_t y) {
  return (int)int_minimum(with, int_maximum(with, y, 0), dtype_bits(with->dtype) - 1);
}
INTEGER(int_shift_left) { return (int64_t)((uint64_t)x << shift_distance(with, y)); }
INTEGER(int_shift_right) {
  int distance = shift_distance(with, y);
  return with->dtype == DT_U64 ? (int64_t)((uint64_t)x >> distance) : x >> distance;
}

static Number add_strings(const Combiner *with, Number x, Number y) {
  return (Number){.s = join_strings(with->call, (Str[]){x.s, y.s}, 2, str(""))};
}

static Number next_after(const Combiner *with, Number x, Number y) {
  if (isnan(x.f) || isnan(y.f)) return (Number){.f = NAN};
  if (x.f == y.f) return y;
  if (x.f == 0) return (Number){.f = copysign(float_from_bits(with->dtype, 1), y.f)};
  uint64_t bits = float_to_bits(with->dtype, x.f);
  bool grows = (x.f < y.f) == (x.f > 0);
  return (Number){.f = float_from_bits(with->dtype, grows ? bits + 1 : bits - 1)};
}

#define UNARY(name, ...)                                                                           \
  {                                                                                                \
    name, unary_shape, .plan = plan_unary, .variant = &(const Unary){__VA_ARGS__},                 \
                       .takes_unranked = true, .elementwise_arity = 1                              \
  }
#define BINARY(name, ...)                                                                          \
  {                                                                                                \
    name, binary_shape, .plan = plan_binary, .variant = &(const Binary){__VA_ARGS__},              \
                        .takes_unranked = true, .elementwise_arity = 2                             \
  }

const Kernel arithmetic_kernels[] = {
    UNARY("exec.neg", negate, complex_negate, .integer = int_negate),
    UNARY("exec.abs", fabs, complex_abs, .integer = int_abs, .gives_real = true),
    UNARY("exec.sign", sign, complex_sign, .integer = int_sign),
    UNARY("exec.real", same, complex_real, .integer = int_same, .gives_real = true),
    UNARY("exec.imag", zero, complex_imag, .gives_real = true),
    UNARY("exec.conj", same, conj, .integer = int_same),
    UNARY("exec.floor", .real = floor, .integer = int_same),
    UNARY("exec.ceil", .real = ceil, .integer = int_same),
    UNARY("exec.round", .real = nearbyint, .integer = int_same),
    UNARY("exec.round_away", .real = round, .integer = int_same),
    UNARY("exec.cbrt", cbrt, .imaginary = complex_cbrt),
    UNARY("exec.sqrt", sqrt, .imaginary = csqrt),
    UNARY("exec.rsqrt", rsqrt, .imaginary = complex_rsqrt),
    UNARY("exec.exp", exp, .imaginary = cexp),
    UNARY("exec.expm1", expm1, .imaginary = complex_expm1),
    UNARY("exec.log", log, .imaginary = clog),
    UNARY("exec.log1p", log1p, .imaginary = complex_log1p),
    UNARY("exec.sin", sin, .imaginary = csin),
    UNARY("exec.cos", cos, .imaginary = ccos),
    UNARY("exec.tan", tan, .imaginary = ctan),
    UNARY("exec.asin", asin, .imaginary = casin),
    UNARY("exec.acos", acos, .imaginary = cacos),
    UNARY("exec.atan", atan, .imaginary = catan),
    UNARY("exec.sinh", sinh, .imaginary = csinh),
    UNARY("exec.cosh", cosh, .imaginary = ccosh),
    UNARY("exec.tanh", tanh, .imaginary = ctanh),
    UNARY("exec.asinh", asinh, .imaginary = casinh),
    UNARY("exec.acosh", acosh, .imaginary = cacosh),
    UNARY("exec.atanh", atanh, .imaginary = catanh),
    UNARY("exec.sigmoid", special_sigmoid, .imaginary = complex_sigmoid),
    UNARY("exec.softplus", .real = special_softplus),
    UNARY("exec.erf", .real = erf),
    UNARY("exec.erfc", .real = erfc),
    UNARY("exec.erfinv", .real = special_erfinv),
    UNARY("exec.lgamma", .real = special_lgamma),
    UNARY("exec.digamma", .real = special_digamma),
    UNARY("exec.bessel_i0e", .real = special_bessel_i0e),
    UNARY("exec.bessel_i1e", .real = special_bessel_i1e),
    UNARY("exec.bessel_j0", .real = j0),
    UNARY("exec.bessel_j1", .real = j1),
    UNARY("exec.bessel_y0", .real = y0),
    UNARY("exec.bessel_y1", .real = y1),
    UNARY("exec.bessel_k0e", .real = special_bessel_k0e),
    UNARY("exec.bessel_k1e", .real = special_bessel_k1e),
    UNARY("exec.dawson", .real = special_dawson),
    UNARY("exec.expint", .real = special_expint),
    UNARY("exec.fresnel_cos", .real = special_fresnel_cos),
    UNARY("exec.fresnel_sin", .real = special_fresnel_sin),
    UNARY("exec.spence", .real = special_spence),
    UNARY("exec.not", .integer = int_not),
    UNARY("exec.popcount", .integer = int_popcount),
    BINARY("exec.add", add, complex_add, int_add, add_strings, .other_domain = DOMAIN_STRING),
    BINARY("exec.sub", subtract, complex_subtract, .integer = int_subtract),
    BINARY("exec.mul", multiply, complex_multiply, .integer = int_multiply, .identity = 1),
    BINARY("exec.div", divide, complex_divide, .integer = int_divide),
    BINARY("exec.pow", pow, complex_pow, .integer = int_pow),
    BINARY("exec.min", minimum, complex_minimum, .integer = int_minimum, .identity = INFINITY),
    BINARY("exec.max", maximum, complex_maximum, .integer = int_maximum, .identity = -INFINITY),
    BINARY("exec.rem", fmod, .integer = int_rem),
    BINARY("exec.floor_mod", floor_mod, .integer = int_floor_mod),
    BINARY("exec.floor_div", .integer = int_floor_divide),
    BINARY("exec.and", .integer = int_and),
    BINARY("exec.or", .integer = int_or),
    BINARY("exec.xor", .integer = int_xor),
    BINARY("exec.shift_left", .integer = int_shift_left),
    BINARY("exec.shift_right", .integer = int_shift_right),
    BINARY("exec.atan2", .real = atan2),
    BINARY("exec.log_add_exp", .real = log_add_exp, .identity = -INFINITY),
    BINARY("exec.igamma", .real = special_igamma),
    BINARY("exec.igammac", .real = special_igammac),
    BINARY("exec.gamma_sample_grad", .real = special_gamma_sample_grad),
    BINARY("exec.zeta", .real = special_zeta),
    BINARY("exec.next_after", .other = next_after, .other_domain = DOMAIN_REAL),
    {0},
};

Combiner call_combiner(Call *call, const Binary *binary, DType dtype) {
  Domain domain = domain_of(dtype);
  if (!((domain == DOMAIN_REAL && binary->real) || (domain == DOMAIN_INTEGER && binary->integer) ||
        (domain == DOMAIN_COMPLEX && binary->imaginary) ||
        (domain == binary->other_domain && binary->other)))
    call_refuse_dtype(call, dtype);
  return (Combiner){call, binary, dtype, domain};
}

Combiner call_named_combiner(Call *call, DType dtype) {
  Str name = param_string(call->params, "combiner");
  char op[32] = "exec.";
  strncat(op, str_is(name, "mean") ? "add" : name.data, sizeof op - sizeof "exec.");
  const Kernel *kernel = find_kernel(op);
  require(call, kernel && kernel->plan == plan_binary, "unknown combiner '%s'", name.data);
  return call_combiner(call, kernel->variant, dtype);
}

bool call_saturates(const Call *call) {
  return call->in[0]->dtype == DT_F32 && param_bool(call->params, "saturate");
}

Number saturated(Number x) { return (Number){.f = minimum(maximum(x.f, -FLT_MAX), FLT_MAX)}; }

Number combiner_identity(const Combiner *with) {
  double identity = with->binary->identity;
  return number_of(with->dtype, with->dtype == DT_BOOL ? identity > 0 : identity);
}

Number mean_of(DType dtype, Number sum, int64_t count) {
  switch (domain_of(dtype)) {
  case DOMAIN_REAL: return (Number){.f = sum.f / (double)count};
  case DOMAIN_COMPLEX: return (Number){.c = sum.c / (double)count};
  case DOMAIN_INTEGER:
    return (Number){.i = count ? int_divide(&(Combiner){.dtype = dtype}, sum.i, count) : 0};
  default: return sum;
  }
}
