#include "text/decimal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/floats.h"

enum {
  DECISIVE_DIGITS = 768, // No digit after these can change the nearest double.
  SHORT_PRECISION = 6,
  MAX_PADDING = 3, // The zeros that a plain number may have around its digits.
  EXACT_DIGITS = 32,
};

// `digits` times ten to the `exponent`. `digits` has room for an exponent after it.
static double scaled(char *digits, int count, int64_t exponent) {
  static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  if (count <= 15 && llabs(exponent) < COUNT_OF(powers)) {
    // Both factors are exact, so the one rounding is the right one.
    double value = 0;
    for (int i = 0; i < count; i++) value = value * 10 + (digits[i] - '0');
    return exponent < 0 ? value / powers[-exponent] : value * powers[exponent];
  }
  // With no point in the text, the locale does not matter.
  snprintf(digits + count, 24, "e%" PRId64, exponent);
  return count ? strtod(digits, NULL) : 0;
}

double decimal_to_double(Str text) {
  char digits[DECISIVE_DIGITS + 32];
  int count = 0;
  int64_t exponent = 0, written = 0;
  const char *at = text.data, *end = at + text.size;
  for (bool is_fraction = false; at < end && (*at | 0x20) != 'e'; at++) {
    if (*at == '.') {
      is_fraction = true;
      continue;
    }
    exponent -= is_fraction;
    if (count <= DECISIVE_DIGITS) {
      if (count || *at != '0') digits[count++] = *at;
    } else {
      exponent++;
      if (*at != '0') digits[DECISIVE_DIGITS] = '1';
    }
  }
  bool is_negative = at + 1 < end && at[1] == '-';
  for (; at < end; at++)
    if (*at >= '0' && *at <= '9') written = min_int(written * 10 + (*at - '0'), INT32_MAX);
  return scaled(digits, count, exponent + (is_negative ? -written : written));
}

typedef struct {
  char digits[EXACT_DIGITS + 24];
  int count;
  int magnitude; // The power of ten of the first digit.
} Decimal;

// A positive value, as the integer that it is after scaling by a power of ten.
typedef struct {
  Decimal leading;
  int digit_count, bit_count;
} Exact;

static Exact exact_of(double value) {
  int exponent;
  uint64_t significand = (uint64_t)ldexp(frexp(value, &exponent), 53);
  int places = (int)max_int(0, 53 - exponent - __builtin_ctzll(significand));
  Exact exact = {.bit_count = places ? (int)floor(log2(value) + places * log2(10)) + 1 : exponent};

  char text[EXACT_DIGITS + 24];
  snprintf(text, sizeof text, "%.*e", (int)min_int(exact.bit_count / 3, EXACT_DIGITS - 1), value);
  const char *at = text;
  for (; *at != 'e'; at++)
    if (*at >= '0' && *at <= '9') exact.leading.digits[exact.leading.count++] = *at;
  exact.leading.magnitude = (int)strtol(at + 1, NULL, 10);
  exact.digit_count = exact.leading.magnitude + 1 + places;
  return exact;
}

// LLVM first cuts the integer down to about the bits that the digits need, and only then rounds.
// So 0.7f, which is 0.699999988, has the six digits 0.699999.
static Decimal rounded(const Exact *exact, int precision) {
  Decimal decimal = exact->leading;
  int spare_bits = (int)max_int(0, exact->bit_count - (precision * 196 + 58) / 59);
  int kept = exact->digit_count - spare_bits * 59 / 196;
  decimal.count = (int)min_int(kept, precision);
  if (kept > precision && decimal.digits[precision] >= '5') {
    while (decimal.count && decimal.digits[decimal.count - 1] == '9') decimal.count--;
    if (!decimal.count) return (Decimal){"1", 1, decimal.magnitude + 1};
    decimal.digits[decimal.count - 1]++;
  }
  while (decimal.digits[decimal.count - 1] == '0') decimal.count--;
  return decimal;
}

// Digits from `start` up to `end`, with zeros where there are none.
static void append_digits(Buffer *out, const Decimal *decimal, int start, int end) {
  for (int i = start; i < end; i++)
    buffer_putc(out, i >= 0 && i < decimal->count ? decimal->digits[i] : '0');
}

// `whole` digits, the point, and digits up to `end`.
static void append_pointed(Buffer *out, bool is_negative, const Decimal *decimal, int whole,
                           int end) {
  if (is_negative) buffer_putc(out, '-');
  append_digits(out, decimal, whole > 0 ? 0 : -1, whole > 0 ? whole : 0);
  buffer_putc(out, '.');
  append_digits(out, decimal, whole, end);
}

static bool append_finite(Buffer *out, DType dtype, double value) {
  bool is_negative = signbit(value);
  Exact exact = value == 0 ? (Exact){0} : exact_of(fabs(value));
  Decimal decimal = value == 0 ? (Decimal){"0", 1, 0} : rounded(&exact, SHORT_PRECISION);
  double read_back = scaled(decimal.digits, decimal.count, decimal.magnitude + 1 - decimal.count);
  if (float_to_bits(dtype, read_back) == float_to_bits(dtype, fabs(value))) {
    append_pointed(out, is_negative, &decimal, 1, 1 + SHORT_PRECISION);
    int power = abs(decimal.magnitude);
    buffer_puts(out, decimal.magnitude < 0 ? "e-" : "e+");
    for (int unit = power < 100 ? 10 : 100; unit; unit /= 10)
      buffer_putc(out, (char)('0' + power / unit % 10));
    return true;
  }

  int precision = 2 + float_precision(dtype) * 59 / 196;
  decimal = rounded(&exact, precision);
  int whole = decimal.magnitude + 1;
  if (whole > precision || whole - decimal.count > MAX_PADDING ||
      -decimal.magnitude > MAX_PADDING) {
    append_pointed(out, is_negative, &decimal, 1, (int)max_int(decimal.count, 2));
    buffer_printf(out, "E%+d", decimal.magnitude);
    return true;
  }
  // Without a point it would read back as an integer.
  if (whole >= decimal.count) return false;
  append_pointed(out, is_negative, &decimal, whole, decimal.count);
  return true;
}

bool decimal_append(Buffer *out, DType dtype, uint64_t bits) {
  double value = float_from_bits(dtype, bits);
  if (isfinite(value) && append_finite(out, dtype, value)) return true;
  buffer_printf(out, "0x%" PRIX64, bits);
  return false;
}
