#include "base/floats.h"

#include <math.h>

typedef enum {
  SPECIALS_IEEE,         // The highest exponent holds infinities and NaNs.
  SPECIALS_NAN_ALL_ONES, // No infinity, and one NaN for each sign.
  SPECIALS_NAN_FOR_ZERO, // No infinity, and the pattern of -0 is the only NaN.
  SPECIALS_NONE,         // Every pattern is a number.
} Specials;

typedef struct {
  int fraction_bits, bias;
  Specials specials;
} Layout;

static const Layout layouts[DT_COUNT] = {
    [DT_F64] = {52, 1023, SPECIALS_IEEE},
    [DT_F32] = {23, 127, SPECIALS_IEEE},
    [DT_F16] = {10, 15, SPECIALS_IEEE},
    [DT_BF16] = {7, 127, SPECIALS_IEEE},
    [DT_F8E5M2] = {2, 15, SPECIALS_IEEE},
    [DT_F8E4M3] = {3, 7, SPECIALS_IEEE},
    [DT_F8E3M4] = {4, 3, SPECIALS_IEEE},
    [DT_F6E3M2FN] = {2, 3, SPECIALS_NONE},
    [DT_F6E2M3FN] = {3, 1, SPECIALS_NONE},
    [DT_F4E2M1FN] = {1, 1, SPECIALS_NONE},
    [DT_F8E4M3FN] = {3, 7, SPECIALS_NAN_ALL_ONES},
    [DT_F8E4M3FNUZ] = {3, 8, SPECIALS_NAN_FOR_ZERO},
    [DT_F8E4M3B11FNUZ] = {3, 11, SPECIALS_NAN_FOR_ZERO},
    [DT_F8E5M2FNUZ] = {2, 16, SPECIALS_NAN_FOR_ZERO},
};

typedef union {
  double value;
  uint64_t bits;
} Double;

typedef union {
  float value;
  uint32_t bits;
} Single;

int float_precision(DType dtype) { return layouts[dtype].fraction_bits + 1; }

double float_from_bits(DType dtype, uint64_t bits) {
  if (dtype == DT_F64) return (Double){.bits = bits}.value;
  if (dtype == DT_F32) return (Single){.bits = (uint32_t)bits}.value;
  Layout layout = layouts[dtype];
  uint64_t sign = 1ULL << (dtype_bits(dtype) - 1), one = 1ULL << layout.fraction_bits;
  uint64_t magnitude = bits & (sign - 1), infinity = sign - one;
  int exponent = (int)(magnitude >> layout.fraction_bits);
  double value = ldexp((double)(magnitude % one + (exponent ? one : 0)),
                       (exponent ? exponent : 1) - layout.bias - layout.fraction_bits);
  if (layout.specials == SPECIALS_IEEE && magnitude >= infinity)
    value = magnitude == infinity ? INFINITY : NAN;
  if (layout.specials == SPECIALS_NAN_ALL_ONES && magnitude == sign - 1) value = NAN;
  if (layout.specials == SPECIALS_NAN_FOR_ZERO && bits == sign) return NAN;
  return bits & sign ? -value : value;
}

// The pattern of a finite value that is not negative, as if exponents had no upper end.
static uint64_t encode_magnitude(Layout layout, double value) {
  int exponent = (int)max_int(value == 0 ? INT32_MIN : ilogb(value), 1 - layout.bias);
  uint64_t significand = (uint64_t)nearbyint(ldexp(value, layout.fraction_bits - exponent));
  // The implicit one adds the last unit to the exponent, and so does a carry from rounding.
  return ((uint64_t)(exponent + layout.bias - 1) << layout.fraction_bits) + significand;
}

uint64_t float_to_bits(DType dtype, double value) {
  if (dtype == DT_F64) return (Double){.value = value}.bits;
  if (dtype == DT_F32) return (Single){.value = (float)value}.bits;
  Layout layout = layouts[dtype];
  uint64_t sign_bit = 1ULL << (dtype_bits(dtype) - 1), one = 1ULL << layout.fraction_bits;
  uint64_t sign = signbit(value) ? sign_bit : 0, infinity = sign_bit - one;
  uint64_t magnitude = isfinite(value) ? encode_magnitude(layout, fabs(value)) : sign_bit;
  switch (layout.specials) {
  case SPECIALS_IEEE:
    return sign | (isnan(value) ? infinity | one / 2 : magnitude < infinity ? magnitude : infinity);
  case SPECIALS_NONE:
  case SPECIALS_NAN_ALL_ONES: return sign | (magnitude < sign_bit ? magnitude : sign_bit - 1);
  default: return magnitude >= sign_bit ? sign_bit : magnitude ? sign | magnitude : 0;
  }
}
