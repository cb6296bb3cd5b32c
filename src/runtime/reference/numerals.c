// Numbers to and from text. Plain decimals are converted here, exactly, as the C library takes ten
// times as long; all else is left to it.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/reference/text.h"

enum { MAX_DIGITS = 18 }; // So that any such number fits in an int64.

static uint64_t power_of_ten(int exponent) {
  uint64_t power = 1;
  while (exponent--) power *= 10;
  return power;
}

// Reading.

// False unless the text is like -12.5, and one division rounds it correctly.
static bool parse_plain(Str text, DType dtype, Number *number) {
  bool is_negative = text.size && *text.data == '-';
  uint64_t digits = 0;
  size_t point = 0;
  if (text.size == is_negative || text.size > MAX_DIGITS) return false;
  for (size_t i = is_negative; i < text.size; i++) {
    unsigned digit = (uint8_t)text.data[i] - (unsigned)'0';
    if (digit <= 9)
      digits = 10 * digits + digit;
    else if (text.data[i] == '.' && !point && i > is_negative)
      point = i + 1;
    else
      return false;
  }
  if (dtype == DT_I32 || dtype == DT_I64) {
    number->i = is_negative ? -(int64_t)digits : (int64_t)digits;
    return !point && (dtype == DT_I64 || digits <= INT32_MAX);
  }
  if ((dtype != DT_F32 && dtype != DT_F64) || digits >> 53) return false;
  double value = (double)digits / (double)power_of_ten(point ? (int)(text.size - point) : 0);
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  number->f = dtype == DT_F32 ? (float)value : value;
  if (is_negative) number->f = -number->f;
  // Halfway between two floats, a second rounding might go the wrong way.
  return dtype == DT_F64 || bits << 35 != UINT64_C(1) << 63;
}

Number parse_number(Call *call, Str text, DType dtype) {
  if (dtype == DT_STRING) return (Number){.s = text};
  Number number;
  if (parse_plain(text, dtype, &number)) return number;
  if (dtype_is_complex(dtype) || !domain_of(dtype)) call_refuse_dtype(call, dtype);
  text = str_trim(text);
  char *start = str_copy(call->arena, text), *end;
  bool is_signed = dtype_class(dtype) == CLASS_SIGNED;
  errno = 0;
  if (dtype_is_float(dtype))
    number.f = dtype == DT_F32 ? strtof(start, &end) : strtod(start, &end);
  else
    number.i = is_signed ? strtoll(start, &end, 10) : (int64_t)strtoull(start, &end, 10);
  bool fits = dtype_is_float(dtype) ||
              (!errno && (is_signed || *start != '-') && load_int(dtype, &number.i, 0) == number.i);
  require(call, text.size && end == start + text.size && fits, "'%.40s' is not a valid %s", start,
          dtype_name(dtype));
  return number;
}

static void to_number_shape(Call *call) { string_map_shape(call, call->result_dtypes[0]); }

static void to_number(Call *call) {
  const Str *strings = call->in[0]->data;
  Number numbers[BLOCK];
  for (int64_t start = 0, count = tensor_count(call->in[0]); start < count; start += BLOCK) {
    int64_t length = min_int(BLOCK, count - start);
    for (int64_t i = 0; i < length; i++)
      numbers[i] = parse_number(call, strings[start + i], call->result_dtypes[0]);
    store_numbers(call->out[0], start, length, numbers);
  }
}

// Writing.

// The start of a printf conversion, up to its letter.
static const char *number_format(Call *call, bool is_inexact) {
  enum { LONGEST = 4096 };
  Str fill = param_string(call->params, "fill");
  int64_t width = param_int(call->params, "width"),
          precision = param_int(call->params, "precision");
  require(call, width <= LONGEST && precision <= LONGEST, "the width or precision is above %d",
          LONGEST);
  require(call, !fill.size || (fill.size == 1 && *fill.data && strchr(" +-0#", *fill.data)),
          "the fill '%.*s' is not supported", STR_ARG(fill));
  return format(call->arena, "%%%.*s%s%s", STR_ARG(fill),
                width > 0 ? format(call->arena, "%d", (int)width) : "",
                precision >= 0 && is_inexact ? format(call->arena, ".%d", (int)precision) : "");
}

static Str padded(Call *call, Str text) {
  int64_t missing = max_int(param_int(call->params, "width"), 0) - (int64_t)text.size;
  if (missing <= 0) return text;
  Str spaces = str(format(call->arena, "%*s", (int)missing, ""));
  bool is_left = param_is(call->params, "fill", "-");
  Str parts[] = {is_left ? text : spaces, is_left ? spaces : text};
  return join_strings(call, parts, 2, str(""));
}

static void from_number_shape(Call *call) {
  call_domain(call, 0);
  call_result(call, 0, DT_STRING, dims_of(call->in[0]));
}

enum { MAX_PLAIN_WIDTH = 32 };

// A number with a fixed count of decimals, padded on the left.
typedef struct {
  bool applies, pads_with_zeros;
  int width, decimals;
  uint64_t scale;
} PlainStyle;

static PlainStyle plain_style(const Call *call, DType dtype) {
  int64_t width = param_int(call->params, "width"), decimals = 0;
  bool pads_with_zeros = param_is(call->params, "fill", "0");
  if (dtype_is_float(dtype)) {
    if (param_bool(call->params, "shortest") || param_bool(call->params, "scientific"))
      return (PlainStyle){0};
    decimals = param_int(call->params, "precision") < 0 ? 6 : param_int(call->params, "precision");
  }
  if (dtype_is_complex(dtype) || width > MAX_PLAIN_WIDTH || decimals > MAX_DIGITS ||
      !(pads_with_zeros || param_is(call->params, "fill", "")))
    return (PlainStyle){0};
  return (PlainStyle){true, pads_with_zeros, (int)max_int(width, 0), (int)decimals,
                      power_of_ten((int)decimals)};
}

// `units` are those of the last decimal.
static Str plain_text(Arena *arena, const PlainStyle *style, bool is_negative, uint64_t units) {
  char text[MAX_PLAIN_WIDTH], *end = text + sizeof text, *start = end;
  for (int i = 0; i < style->decimals; i++, units /= 10) *--start = (char)('0' + units % 10);
  if (style->decimals) *--start = '.';
  do *--start = (char)('0' + units % 10);
  while (units /= 10);
  while (style->pads_with_zeros && end - start + is_negative < style->width) *--start = '0';
  if (is_negative) *--start = '-';
  while (end - start < style->width) *--start = ' ';
  return (Str){arena_copy(arena, start, (size_t)(end - start)), (size_t)(end - start)};
}

// The exact product of the magnitude and the scale, rounded to even. False if it is too large.
static bool scaled_units(double value, uint64_t scale, uint64_t *units) {
  if (!(fabs(value) < 0x1p52 && fabs(value) * (double)scale < 0x1p63)) return false;
  int exponent;
  uint64_t mantissa = (uint64_t)(int64_t)(frexp(fabs(value), &exponent) * 0x1p53);
  int shift = (int)min_int(53 - exponent, 127);
  __uint128_t product = (__uint128_t)mantissa * scale, half = (__uint128_t)1 << (shift - 1);
  *units = (uint64_t)((product + half - 1 + (product >> shift & 1)) >> shift);
  return true;
}

static void from_number(Call *call) {
  const Tensor *x = call->in[0];
  Str *results = call->out[0]->data;
  int64_t count = tensor_count(x);
  if (x->dtype == DT_STRING) {
    number_format(call, false); // Checks the parameters.
    for (int64_t i = 0; i < count; i++) results[i] = padded(call, ((const Str *)x->data)[i]);
    return;
  }
  DType wide = call_wide_dtype(call, x->dtype);
  const char *letter = param_bool(call->params, "shortest")     ? "g"
                       : param_bool(call->params, "scientific") ? "e"
                                                                : "f";
  if (wide == DT_I64) letter = dtype_class(x->dtype) == CLASS_SIGNED ? PRId64 : PRIu64;
  const char *pattern = format(call->arena, "%s%s", number_format(call, wide != DT_I64), letter);
  if (wide == DT_C128) pattern = format(call->arena, "(%s,%s)", pattern, pattern);
  Arena *arena = call_text_arena(call);
  const Number *numbers = call_numbers(call, x);
  PlainStyle style = plain_style(call, x->dtype);
  bool is_signed = dtype_class(x->dtype) == CLASS_SIGNED;
  for (int64_t i = 0; i < count; i++) {
    Number number = numbers[i];
    uint64_t units = (uint64_t)number.i;
    if (x->dtype == DT_BOOL) {
      results[i] = str(number.i ? "true" : "false");
    } else if (style.applies && wide == DT_I64) {
      bool is_negative = is_signed && number.i < 0;
      results[i] = plain_text(arena, &style, is_negative, is_negative ? -units : units);
    } else if (style.applies && scaled_units(number.f, style.scale, &units)) {
      results[i] = plain_text(arena, &style, signbit(number.f), units);
    } else {
      results[i] = str(wide == DT_I64   ? format(arena, pattern, number.i)
                       : wide == DT_F64 ? format(arena, pattern, number.f)
                                        : format(arena, pattern, number.f, cimag(number.c)));
    }
  }
}

const Kernel numeral_kernels[] = {
    {"exec.string_to_number", to_number_shape, .run = to_number},
    {"exec.number_to_string", from_number_shape, from_number, .takes_unranked = true},
    {0},
};
