// Integers, floats and dimensions.
#include <ctype.h>

#include "base/floats.h"
#include "text/decimal.h"
#include "text/reader.h"

static bool is_digit_at(const Parser *parser, const char *at) {
  return isdigit((unsigned char)lex_byte(parser, at));
}

static const char *skip_digits(const Parser *parser, const char *at) {
  while (is_digit_at(parser, at)) at++;
  return at;
}

static const char *scan_integer(const Parser *parser, const char *at, Number *number) {
  unsigned base = number->is_hex ? 16 : 10;
  for (;; at++) {
    unsigned char c = lex_byte(parser, at);
    if (!(number->is_hex ? isxdigit(c) : isdigit(c))) return at;
    unsigned digit = c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10;
    number->is_too_large |= __builtin_mul_overflow(number->magnitude, base, &number->magnitude);
    number->is_too_large |= __builtin_add_overflow(number->magnitude, digit, &number->magnitude);
  }
}

// From the point.
static const char *scan_fraction(const Parser *parser, const char *at) {
  at = skip_digits(parser, at + 1);
  if ((lex_byte(parser, at) | 0x20) != 'e') return at;
  const char *exponent = at + 1;
  if (lex_byte(parser, exponent) == '+' || lex_byte(parser, exponent) == '-') exponent++;
  return is_digit_at(parser, exponent) ? skip_digits(parser, exponent) : at;
}

bool lex_number(Parser *parser, Number *number) {
  *number = (Number){.is_negative = lex_if(parser, '-')};
  const char *start = parser->cursor;
  if (!is_digit_at(parser, start))
    return syntax_expected(parser, "constant integer or floating point value");
  number->is_hex = *start == '0' && lex_byte(parser, start + 1) == 'x' &&
                   isxdigit((unsigned char)lex_byte(parser, start + 2));
  const char *at = scan_integer(parser, number->is_hex ? start + 2 : start, number);
  number->is_float = !number->is_hex && lex_byte(parser, at) == '.';
  if (number->is_float) at = scan_fraction(parser, at);
  number->digits = (Str){start, at - start};
  lex_advance(parser, at);
  return true;
}

// A signless integer may be written as a signed or as an unsigned one.
static bool fits(const Number *number, int width, bool is_signed) {
  if (number->is_too_large) return false;
  if (!width) return !number->magnitude;
  uint64_t sign_bit = (uint64_t)1 << (width - 1);
  if (number->is_negative) return number->magnitude <= sign_bit;
  return (is_signed ? number->magnitude : number->magnitude >> 1) < sign_bit;
}

static int64_t signed_value(const Number *number) {
  return (int64_t)(number->is_negative ? -number->magnitude : number->magnitude);
}

bool number_to_int(Parser *parser, const Number *number, Type type, int64_t *value) {
  const char *position = number->digits.data;
  if (number->is_float)
    return syntax_error(parser, position, "floating point value not valid for specified type");
  if (number->is_negative && type->signedness == UNSIGNED)
    return syntax_error(parser, position,
                        "negative integer literal not valid for unsigned integer type");
  bool is_integer = type->kind == TYPE_INTEGER;
  int width = is_integer ? type->width : dtype_bits(storage_dtype(type));
  bool is_signed = type->kind == TYPE_INDEX || type->signedness == SIGNED || width > 64;
  if (!fits(number, (int)min_int(width, 64), is_signed))
    return syntax_error(parser, position, "integer constant out of range for attribute");
  *value = signed_value(number);
  return true;
}

static double decimal_value(const Number *number) {
  double value = decimal_to_double(number->digits);
  return number->is_negative ? -value : value;
}

bool number_to_float_bits(Parser *parser, const Number *number, DType dtype, uint64_t *bits) {
  const char *position = number->digits.data;
  *bits = number->is_float ? float_to_bits(dtype, decimal_value(number)) : number->magnitude;
  if (number->is_float) return true;
  if (!number->is_hex) {
    syntax_error(parser, position, "unexpected decimal integer literal for a floating point value");
    return syntax_note(parser, position, "add a trailing dot to make the literal a float");
  }
  if (number->is_negative)
    return syntax_error(parser, position,
                        "hexadecimal float literal should not have a leading minus");
  return fits(number, dtype_bits(dtype), false) ||
         syntax_error(parser, position, "hexadecimal float constant out of range for type");
}

bool parse_int(Parser *parser, int64_t *value) {
  const char *position = parser->cursor;
  Number number = {.is_float = true};
  if (parser_at_number(parser) && !lex_number(parser, &number)) return false;
  if (number.is_float) return parser_error(parser, position, "expected integer value");
  if (!fits(&number, 64, true)) return parser_error(parser, position, "integer value too large");
  *value = signed_value(&number);
  return true;
}

bool parse_float(Parser *parser, double *value) {
  if (!parser_at_number(parser))
    return parser_error(parser, NULL, "expected floating point literal");
  Number number;
  uint64_t bits = 0;
  if (!lex_number(parser, &number)) return false;
  if (number.is_hex && !number_to_float_bits(parser, &number, DT_F64, &bits)) return false;
  *value = number.is_hex ? float_from_bits(DT_F64, bits) : decimal_value(&number);
  return true;
}

bool parse_int_list(Parser *parser, Ints *values) {
  if (!parse_token(parser, "[")) return false;
  if (lex_if(parser, ']')) return true;
  do {
    int64_t value = 0;
    if (!parse_int(parser, &value)) return false;
    vec_push(parser->op_arena, values, value);
  } while (lex_if(parser, ','));
  return parse_token(parser, "]");
}

static bool at_dim(const Parser *parser) {
  return lex_peek(parser) == '?' || is_digit_at(parser, parser->cursor);
}

bool parse_dims(Parser *parser, bool trailing_x, Ints *dims) {
  while (at_dim(parser)) {
    int64_t dim = DYNAMIC;
    if (!lex_if(parser, '?')) {
      Number number = {0};
      const char *end = scan_integer(parser, parser->cursor, &number);
      if (!fits(&number, 64, true)) return syntax_error(parser, NULL, "invalid dimension");
      lex_advance(parser, end);
      dim = signed_value(&number);
    }
    vec_push(parser->op_arena, dims, dim);
    if (!lex_if(parser, 'x'))
      return !trailing_x || syntax_expected(parser, "'x' in dimension list");
    if (!trailing_x && !at_dim(parser)) return syntax_error(parser, NULL, "invalid dimension");
  }
  return true;
}
