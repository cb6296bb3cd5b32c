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

static const Unary unaries[] = {
    {OP_EXEC_neg, negate, complex_negate, int_negate},
    {OP_EXEC_abs, fabs, complex_abs, int_abs},
    {OP_EXEC_sign, sign, complex_sign, int_sign},
    {OP_EXEC_real, same, complex_real, int_same},
    {OP_EXEC_imag, zero, complex_imag, NULL},
    {OP_EXEC_conj, same, conj, int_same},
    {OP_EXEC_floor, floor, NULL, int_same},
    {OP_EXEC_ceil, ceil, NULL, int_same},
    {OP_EXEC_round, nearbyint, NULL, int_same},
    {OP_EXEC_round_away, round, NULL, int_same},
    {OP_EXEC_cbrt, cbrt, complex_cbrt, NULL},
    {OP_EXEC_sqrt, sqrt, csqrt, NULL},
    {OP_EXEC_rsqrt, rsqrt, complex_rsqrt, NULL},
    {OP_EXEC_exp, exp, cexp, NULL},
    {OP_EXEC_expm1, expm1, complex_expm1, NULL},
    {OP_EXEC_log, log, clog, NULL},
    {OP_EXEC_log1p, log1p, complex_log1p, NULL},
    {OP_EXEC_sin, sin, csin, NULL},
    {OP_EXEC_cos, cos, ccos, NULL},
    {OP_EXEC_tan, tan, ctan, NULL},
    {OP_EXEC_asin, asin, casin, NULL},
    {OP_EXEC_acos, acos, cacos, NULL},
    {OP_EXEC_atan, atan, catan, NULL},
    {OP_EXEC_sinh, sinh, csinh, NULL},
    {OP_EXEC_cosh, cosh, ccosh, NULL},
    {OP_EXEC_tanh, tanh, ctanh, NULL},
    {OP_EXEC_asinh, asinh, casinh, NULL},
    {OP_EXEC_acosh, acosh, cacosh, NULL},
    {OP_EXEC_atanh, atanh, catanh, NULL},
    {OP_EXEC_sigmoid, special_sigmoid, complex_sigmoid, NULL},
    {OP_EXEC_softplus, special_softplus, NULL, NULL},
    {OP_EXEC_erf, erf, NULL, NULL},
    {OP_EXEC_erfc, erfc, NULL, NULL},
    {OP_EXEC_erfinv, special_erfinv, NULL, NULL},
    {OP_EXEC_lgamma, special_lgamma, NULL, NULL},
    {OP_EXEC_digamma, special_digamma, NULL, NULL},
    {OP_EXEC_bessel_i0e, special_bessel_i0e, NULL, NULL},
    {OP_EXEC_bessel_i1e, special_bessel_i1e, NULL, NULL},
    {OP_EXEC_not, NULL, NULL, int_not},
    {OP_EXEC_popcount, NULL, NULL, int_popcount},
};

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

static const Binary binaries[] = {
    {OP_EXEC_add, add, complex_add, int_add, add_strings, DOMAIN_STRING},
    {OP_EXEC_sub, subtract, complex_subtract, .integer = int_subtract},
    {OP_EXEC_mul, multiply, complex_multiply, .integer = int_multiply},
    {OP_EXEC_div, divide, complex_divide, .integer = int_divide},
    {OP_EXEC_pow, pow, complex_pow, .integer = int_pow},
    {OP_EXEC_min, minimum, complex_minimum, .integer = int_minimum},
    {OP_EXEC_max, maximum, complex_maximum, .integer = int_maximum},
    {OP_EXEC_rem, fmod, .integer = int_rem},
    {OP_EXEC_floor_mod, floor_mod, .integer = int_floor_mod},
    {OP_EXEC_floor_div, .integer = int_floor_divide},
    {OP_EXEC_and, .integer = int_and},
    {OP_EXEC_or, .integer = int_or},
    {OP_EXEC_xor, .integer = int_xor},
    {OP_EXEC_shift_left, .integer = int_shift_left},
    {OP_EXEC_shift_right, .integer = int_shift_right},
    {OP_EXEC_atan2, .real = atan2},
    {OP_EXEC_log_add_exp, .real = log_add_exp},
    {OP_EXEC_igamma, .real = special_igamma},
    {OP_EXEC_igammac, .real = special_igammac},
    {OP_EXEC_zeta, .real = special_zeta},
    {OP_EXEC_next_after, .other = next_after, .other_domain = DOMAIN_REAL},
};

const Unary *unary_of(OpId op) {
  for (int i = 0; i < COUNT_OF(unaries); i++)
    if (unaries[i].op == op) return &unaries[i];
  return NULL;
}

const Binary *binary_of(OpId op) {
  for (int i = 0; i < COUNT_OF(binaries); i++)
    if (binaries[i].op == op) return &binaries[i];
  return NULL;
}

Combiner call_combiner(Call *call, const Binary *binary, DType dtype) {
  Domain domain = domain_of(dtype);
  if (!((domain == DOMAIN_REAL && binary->real) || (domain == DOMAIN_INTEGER && binary->integer) ||
        (domain == DOMAIN_COMPLEX && binary->imaginary) ||
        (domain == binary->other_domain && binary->other)))
    call_refuse_dtype(call, dtype);
  return (Combiner){call, binary, dtype, domain};
}

Combiner call_named_combiner(Call *call, DType dtype) {
  static const struct {
    const char *name;
    OpId op;
  } names[] = {{"add", OP_EXEC_add}, {"mean", OP_EXEC_add},
               {"sub", OP_EXEC_sub}, {"mul", OP_EXEC_mul},
               {"div", OP_EXEC_div}, {"min", OP_EXEC_min},
               {"max", OP_EXEC_max}, {"log_add_exp", OP_EXEC_log_add_exp}};
  Str name = op_string(call->op, "combiner");
  for (int i = 0; i < COUNT_OF(names); i++)
    if (str_is(name, names[i].name)) return call_combiner(call, binary_of(names[i].op), dtype);
  call_fail(call, "unknown combiner '%.*s'", STR_ARG(name));
}

bool call_saturates(const Call *call) {
  return call->in[0]->dtype == DT_F32 && op_bool(call->op, "saturate");
}

Number saturated(Number x) { return (Number){.f = minimum(maximum(x.f, -FLT_MAX), FLT_MAX)}; }

Number combiner_identity(const Combiner *with) {
  switch (with->binary->op) {
  case OP_EXEC_mul: return number_of(with->dtype, 1);
  case OP_EXEC_min: return number_of(with->dtype, INFINITY);
  case OP_EXEC_max: return number_of(with->dtype, with->dtype == DT_BOOL ? 0 : -INFINITY);
  case OP_EXEC_log_add_exp: return number_of(with->dtype, -INFINITY);
  default: return number_of(with->dtype, 0);
  }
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
