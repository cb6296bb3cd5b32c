#include "serve/json.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_COUNT = (1 << 29) - 1, EXACT_POWERS = 22 };

static const double powers_of_ten[EXACT_POWERS + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static double scaled(double value, int power) {
  return power < 0 ? value / powers_of_ten[-power] : value * powers_of_ten[power];
}

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Reading. The NUL after the text stops every scan.

typedef struct {
  Arena *arena;
  const char *start, *at;
  Vec(JsonNode) nodes;
  Error *error;
} Parser;

static bool expected(const Parser *parser, const char *what) {
  return fail(parser->error, "expected %s at offset %zu", what,
              (size_t)(parser->at - parser->start));
}

static void skip_spaces(Parser *parser) {
  while (*parser->at == ' ' || *parser->at == '\n' || *parser->at == '\r' || *parser->at == '\t')
    parser->at++;
}

static bool consume(Parser *parser, char byte) {
  skip_spaces(parser);
  if (*parser->at != byte) return false;
  parser->at++;
  return true;
}

static bool add_text(Parser *parser, JsonKind kind, const char *first, const char *end) {
  if (end - first > MAX_COUNT) return expected(parser, "a shorter value");
  vec_push(parser->arena, &parser->nodes,
           (JsonNode){kind, (uint32_t)(end - first), {(uint32_t)(first - parser->start)}});
  return true;
}

static const char *after_digits(const char *at) {
  while (is_digit(*at)) at++;
  return at;
}

static bool parse_number(Parser *parser) {
  const char *first = parser->at, *digits = first + (*first == '-'), *whole = after_digits(digits),
             *at = whole;
  if (whole == digits || (*digits == '0' && whole > digits + 1)) return expected(parser, "a value");
  if (*at == '.' && is_digit(at[1])) at = after_digits(at + 1);
  if (*at == 'e' || *at == 'E') {
    const char *power = at + 1 + (at[1] == '+' || at[1] == '-');
    if (is_digit(*power)) at = after_digits(power);
  }
  parser->at = at;
  return add_text(parser, at == whole ? JSON_WHOLE : JSON_FRACTION, first, at);
}

static bool parse_string(Parser *parser) {
  const char *first = parser->at;
  for (; *parser->at != '"'; parser->at++) {
    if ((unsigned char)*parser->at < ' ') return expected(parser, "the end of a string");
    if (*parser->at != '\\') continue;
    char escape = *++parser->at;
    if (!escape || !strchr("\"\\/bfnrtu", escape)) return expected(parser, "an escape");
    for (int i = 0; escape == 'u' && i < 4; i++)
      if (!isxdigit((unsigned char)*++parser->at)) return expected(parser, "a hexadecimal digit");
  }
  return add_text(parser, JSON_TEXT, first, parser->at++);
}

static bool parse_word(Parser *parser) {
  static const struct {
    const char *text;
    JsonKind kind;
  } words[] = {{"true", JSON_BOOL},    {"false", JSON_BOOL},        {"null", JSON_NOTHING},
               {"NaN", JSON_FRACTION}, {"Infinity", JSON_FRACTION}, {"-Infinity", JSON_FRACTION}};
  for (int i = 0; i < COUNT_OF(words); i++) {
    const char *first = parser->at;
    size_t size = strlen(words[i].text);
    if (!strncmp(first, words[i].text, size))
      return add_text(parser, words[i].kind, first, parser->at += size);
  }
  return expected(parser, "a value");
}

static bool parse_value(Parser *parser, int depth);

static bool parse_container(Parser *parser, JsonKind kind, int depth) {
  if (depth == MAX_JSON_DEPTH)
    return fail(parser->error, "it is nested more than %d deep", MAX_JSON_DEPTH);
  char closing = kind == JSON_LIST ? ']' : '}';
  int position = parser->nodes.count;
  uint32_t count = 0;
  vec_push(parser->arena, &parser->nodes, (JsonNode){0});
  for (bool goes_on = !consume(parser, closing); goes_on; count++) {
    if (kind == JSON_MAP &&
        !(consume(parser, '"') ? parse_string(parser) : expected(parser, "a key")))
      return false;
    if (kind == JSON_MAP && !consume(parser, ':')) return expected(parser, "':'");
    if (!parse_value(parser, depth + 1)) return false;
    goes_on = consume(parser, ',');
    if ((!goes_on && !consume(parser, closing)) || count == MAX_COUNT)
      return expected(parser, kind == JSON_LIST ? "',' or ']'" : "',' or '}'");
  }
  parser->nodes.items[position] =
      (JsonNode){kind, count, {(uint32_t)(parser->nodes.count - position)}};
  return true;
}

static bool parse_value(Parser *parser, int depth) {
  skip_spaces(parser);
  if (is_digit(parser->at[*parser->at == '-'])) return parse_number(parser);
  if (consume(parser, '"')) return parse_string(parser);
  if (consume(parser, '[')) return parse_container(parser, JSON_LIST, depth);
  return consume(parser, '{') ? parse_container(parser, JSON_MAP, depth) : parse_word(parser);
}

bool json_parse(Arena *arena, Str text, JsonDocument *document, Error *error) {
  Parser parser = {arena, text.data, text.data, {0}, error};
  if (!parse_value(&parser, 0)) return false;
  skip_spaces(&parser);
  *document = (JsonDocument){arena, text.data, parser.nodes.items};
  return parser.at == text.data + text.size || expected(&parser, "the end");
}

static uint32_t hexadecimal(const char *digits) {
  char copy[5] = {0};
  return (uint32_t)strtoul(memcpy(copy, digits, 4), NULL, 16);
}

// Returns what follows it. Half a surrogate pair is U+FFFD.
static const char *read_code_point(const char *at, Buffer *out) {
  uint32_t code = hexadecimal(at), low = at[4] == '\\' && at[5] == 'u' ? hexadecimal(at + 6) : 0;
  bool is_pair = code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10;
  if (is_pair) code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
  buffer_put_utf8(out, code >> 11 == 0xd800 >> 11 ? 0xfffd : code);
  return at + (is_pair ? 10 : 4);
}

Str json_text_of(const JsonDocument *document, const JsonNode *node) {
  static const char escapes[] = "bfnrt", meanings[] = "\b\f\n\r\t";
  Str text = {document->text + node->offset, node->count};
  if (node->kind != JSON_TEXT || !memchr(text.data, '\\', text.size)) return text;
  Buffer out = {.arena = document->arena};
  for (const char *at = text.data; at < text.data + text.size;) {
    bool is_escape = *at == '\\';
    char byte = at[is_escape];
    at += 1 + is_escape;
    if (is_escape && byte == 'u')
      at = read_code_point(at, &out);
    else
      buffer_putc(&out, is_escape && strchr(escapes, byte)
                            ? meanings[strchr(escapes, byte) - escapes]
                            : byte);
  }
  return buffer_str(&out);
}

const JsonNode *json_member(const JsonDocument *document, const JsonNode *map, const char *key) {
  const JsonNode *found = NULL;
  FOR_MEMBERS(name, map)
  if (str_is(json_text_of(document, name), key)) found = name + 1;
  return found;
}

// Up to 19 digits fit an integer, and below 2^53 a product with an exact power is rounded rightly.
double json_real_of(const JsonDocument *document, const JsonNode *node, bool exact) {
  const char *first = document->text + node->offset, *end = first + node->count,
             *at = first + (*first == '-');
  uint64_t digits = 0;
  int count = 0, power = 0;
  for (; at < end && is_digit(*at); at++, count++) digits = digits * 10 + (uint64_t)(*at - '0');
  if (at < end && *at == '.')
    for (at++; at < end && is_digit(*at); at++, power--) {
      digits = digits * 10 + (uint64_t)(*at - '0');
      count += digits != 0 || count > 1;
    }
  if (at < end || count > 19 || power < -EXACT_POWERS || (exact && digits >> 53))
    return strtod(first, NULL);
  double value = scaled((double)digits, power);
  return *first == '-' ? -value : value;
}

// Writing.

void json_put_text(Buffer *out, Str text) {
  buffer_putc(out, '"');
  for (size_t i = 0; i < text.size; i++) {
    unsigned char byte = (unsigned char)text.data[i];
    if (byte == '"' || byte == '\\') buffer_putc(out, '\\');
    if (byte < ' ')
      buffer_printf(out, "\\u%04x", byte);
    else
      buffer_putc(out, (char)byte);
  }
  buffer_putc(out, '"');
}

// As "%.9g" or "%g" would, for a positive float from 1e-4 up to 1e6. Those have no exponent.
static void put_plain_float(Buffer *out, double value) {
  int leading = 5; // The power of ten of its first digit.
  while (scaled(1, leading) > value) leading--;
  int decimals = 5 - leading;
  if ((float)scaled(rint(scaled(value, decimals)), -decimals) != (float)value) decimals += 3;
  int64_t digits = llrint(scaled(value, decimals));
  while (decimals > 1 && digits % 10 == 0) digits /= 10, decimals--;
  if (!decimals) digits *= 10, decimals = 1;
  char text[24], *at = text + sizeof text;
  for (int place = -decimals; place <= 0 || digits; place++, digits /= 10) {
    if (!place) *--at = '.';
    *--at = (char)('0' + digits % 10);
  }
  buffer_append(out, (Str){at, (size_t)(text + sizeof text - at)});
}

void json_put_real(Buffer *out, double value, bool is_float) {
  if (isnan(value)) {
    buffer_puts(out, "NaN");
    return;
  }
  if (signbit(value)) buffer_putc(out, '-');
  value = fabs(value);
  if (isinf(value) || value == 0) {
    buffer_puts(out, value == 0 ? "0.0" : "Infinity");
  } else if (is_float && value >= 1e-4 && value < 999999) {
    put_plain_float(out, value);
  } else {
    char text[32];
    snprintf(text, sizeof text, "%g", value);
    if (is_float ? strtof(text, NULL) != (float)value : strtod(text, NULL) != value)
      snprintf(text, sizeof text, "%.*g", is_float ? 9 : 17, value);
    buffer_puts(out, text);
    if (!strpbrk(text, ".e")) buffer_puts(out, ".0");
  }
}
