// Translates protobuf text into the wire format.
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/floats.h"
#include "wire/proto_text.h"

typedef const ProtobufCMessageDescriptor MessageType;
typedef const ProtobufCFieldDescriptor FieldType;

// Where a type is NULL, text is checked and skipped.
typedef struct {
  Str text;
  size_t at;
  Buffer wire;
  Buffer word;
  int depth;
  Error *error;
} Parser;

enum { END = -1, LENGTH_BYTES = 5 };

static int current(const Parser *parser) {
  return parser->at < parser->text.size ? (uint8_t)parser->text.data[parser->at] : END;
}

// The next character that is no space and no comment.
static int peek(Parser *parser) {
  for (bool in_comment = false;; parser->at++) {
    int next = current(parser);
    in_comment = next == '#' || (in_comment && next != '\n');
    if (next == END || (!in_comment && !isspace(next))) return next;
  }
}

static bool accept(Parser *parser, int wanted) {
  if (peek(parser) != wanted) return false;
  parser->at++;
  return true;
}

static bool expected(Parser *parser, const char *what) {
  return fail(parser->error, "expected %s%s", what,
              peek(parser) == END ? ", but the text ends here" : "");
}

// A name or a number. The result ends in NUL, and lasts until the next word.
static Str read_word(Parser *parser) {
  parser->word.size = 0;
  if (accept(parser, '-')) buffer_putc(&parser->word, '-');
  for (int next = peek(parser); isalnum(next) || (next > 0 && strchr("_.+-/", next));
       next = current(parser)) {
    buffer_putc(&parser->word, (char)next);
    parser->at++;
  }
  return buffer_str(&parser->word);
}

// The length is written as a padded varint, so that it can be filled in afterwards.
static size_t open_length(Parser *parser) {
  buffer_append(&parser->wire, (Str){"\0\0\0\0\0", LENGTH_BYTES});
  return parser->wire.size;
}

static bool close_length(Parser *parser, size_t start) {
  size_t length = parser->wire.size - start;
  if (length > INT_MAX) return fail(parser->error, "a field is larger than the limit of 2 GiB");
  for (int i = 0; i < LENGTH_BYTES; i++, length >>= 7)
    parser->wire.data[start - LENGTH_BYTES + i] =
        (char)((length & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
  return true;
}

// Returns how many digits there were.
static int read_digits(Parser *parser, int base, int most, uint32_t *value) {
  int count = 0;
  for (*value = 0; count < most && isxdigit(current(parser)); count++, parser->at++) {
    int next = current(parser), digit = isdigit(next) ? next - '0' : tolower(next) - 'a' + 10;
    if (digit >= base) break;
    *value = *value * (uint32_t)base + (uint32_t)digit;
  }
  return count;
}

static bool append_code_point(Parser *parser, uint32_t code) {
  if (code > 0x10ffff) return fail(parser->error, "the escape is no Unicode character");
  buffer_put_utf8(&parser->wire, code);
  return true;
}

static bool parse_escape(Parser *parser) {
  static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
  uint32_t value;
  if (!read_digits(parser, 8, 3, &value)) {
    int letter = current(parser), width = letter == 'u' ? 4 : 8;
    if (letter == END) return expected(parser, "an escape");
    parser->at++;
    const char *simple = letter ? strchr(letters, letter) : NULL;
    if (tolower(letter) == 'u' && read_digits(parser, 16, width, &value) == width)
      return append_code_point(parser, value);
    if (simple)
      value = (uint32_t)meanings[simple - letters];
    else if (tolower(letter) != 'x' || !read_digits(parser, 16, 2, &value))
      return fail(parser->error, "unknown escape in a string");
  }
  buffer_putc(&parser->wire, (char)value);
  return true;
}

static bool at_string(Parser *parser) { return peek(parser) == '"' || peek(parser) == '\''; }

// Strings that follow one another are joined.
static bool parse_string(Parser *parser) {
  if (!at_string(parser)) return expected(parser, "a string");
  size_t start = open_length(parser);
  while (at_string(parser)) {
    int quote = current(parser);
    parser->at++;
    for (int next; (next = current(parser)) != quote;) {
      if (next == END || next == '\n') return fail(parser->error, "the string does not end");
      parser->at++;
      if (next != '\\')
        buffer_putc(&parser->wire, (char)next);
      else if (!parse_escape(parser))
        return false;
    }
    parser->at++;
  }
  return close_length(parser, start);
}

static bool integer_bits(const char *word, ProtobufCType type, uint64_t *bits) {
  bool is_unsigned = type == PROTOBUF_C_TYPE_UINT32 || type == PROTOBUF_C_TYPE_UINT64 ||
                     type == PROTOBUF_C_TYPE_FIXED32 || type == PROTOBUF_C_TYPE_FIXED64;
  char *end;
  errno = 0;
  *bits = is_unsigned ? strtoull(word, &end, 0) : (uint64_t)strtoll(word, &end, 0);
  if (errno || *end || (is_unsigned && *word == '-')) return false;
  if (type == PROTOBUF_C_TYPE_UINT32 || type == PROTOBUF_C_TYPE_FIXED32) return *bits <= UINT32_MAX;
  if (type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_ENUM)
    return (int64_t)*bits == (int32_t)*bits;
  return true;
}

static bool scalar_bits(Str word, FieldType *field, uint64_t *bits) {
  if (field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE) {
    char *end;
    double value = strtod(word.data, &end);
    *bits = float_to_bits(field->type == PROTOBUF_C_TYPE_FLOAT ? DT_F32 : DT_F64, value);
    return end != word.data && (!*end || strcasecmp(end, "f") == 0);
  }
  if (field->type == PROTOBUF_C_TYPE_BOOL) {
    *bits = str_is(word, "true") || str_is(word, "True") || str_is(word, "t") || str_is(word, "1");
    return *bits || str_is(word, "false") || str_is(word, "False") || str_is(word, "f") ||
           str_is(word, "0");
  }
  const ProtobufCEnumValue *named =
      field->type == PROTOBUF_C_TYPE_ENUM
          ? protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, word.data)
          : NULL;
  if (!named) return integer_bits(word.data, field->type, bits);
  *bits = (uint64_t)named->value;
  return true;
}

static bool parse_scalar(Parser *parser, FieldType *field) {
  Str word = read_word(parser);
  if (!word.size) return expected(parser, "a value");
  if (!field) return true;
  uint64_t bits;
  if (!scalar_bits(word, field, &bits))
    return fail(parser->error, "'%.64s' is no value of field '%s'", word.data, field->name);
  ProtobufCWireType wire_type = proto_wire_type(field->type);
  if (wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
    varint_append(&parser->wire, bits);
  else
    buffer_append(&parser->wire,
                  (Str){(const char *)&bits, wire_type == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : 8});
  return true;
}

static bool parse_fields(Parser *parser, MessageType *type, int closer);

static bool parse_message(Parser *parser, MessageType *type) {
  int closer = accept(parser, '{') ? '}' : accept(parser, '<') ? '>' : END;
  if (closer == END) return expected(parser, "'{'");
  if (++parser->depth >= MAX_PROTO_DEPTH)
    return fail(parser->error, "messages nest deeper than the limit of %d", MAX_PROTO_DEPTH);
  size_t start = open_length(parser);
  if (!parse_fields(parser, type && type->n_fields ? type : NULL, closer)) return false;
  parser->depth--;
  return close_length(parser, start);
}

static bool skip_value(Parser *parser) {
  size_t size = parser->wire.size;
  bool parsed = peek(parser) == '{' || peek(parser) == '<' ? parse_message(parser, NULL)
                : at_string(parser)                        ? parse_string(parser)
                                                           : parse_scalar(parser, NULL);
  parser->wire.size = size;
  return parsed;
}

static bool parse_value(Parser *parser, FieldType *field) {
  if (!field) return skip_value(parser);
  ProtobufCWireType wire_type = proto_wire_type(field->type);
  varint_append(&parser->wire, field->id << 3 | wire_type);
  if (wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) return parse_scalar(parser, field);
  // The message within an Any may be given as a string of its bytes.
  if (field->type != PROTOBUF_C_TYPE_MESSAGE || at_string(parser)) return parse_string(parser);
  return parse_message(parser, field->descriptor);
}

// "[host/package.Type]" names what an Any holds. It is kept if the field `value` has that type.
static bool parse_any_name(Parser *parser, MessageType *type, FieldType **field) {
  const char *name = strrchr(read_word(parser).data, '.');
  FieldType *value = type ? protobuf_c_message_descriptor_get_field_by_name(type, "value") : NULL;
  if (name && value && value->type == PROTOBUF_C_TYPE_MESSAGE &&
      strcmp(name + 1, ((MessageType *)value->descriptor)->short_name) == 0)
    *field = value;
  return accept(parser, ']') || expected(parser, "']'");
}

static bool parse_field_name(Parser *parser, MessageType *type, FieldType **field) {
  *field = NULL;
  if (accept(parser, '[')) return parse_any_name(parser, type, field);
  size_t start = parser->at;
  Str name = read_word(parser);
  if (!name.size) return expected(parser, parser->depth ? "a field or '}'" : "a field");
  if (!type) return true;
  *field = protobuf_c_message_descriptor_get_field_by_name(type, name.data);
  if (*field) return true;
  parser->at = start;
  return fail(parser->error, "%s has no field '%.64s'", type->short_name, name.data);
}

static bool parse_list(Parser *parser, FieldType *field) {
  if (field && field->label != PROTOBUF_C_LABEL_REPEATED)
    return fail(parser->error, "field '%s' takes one value, not a list", field->name);
  if (accept(parser, ']')) return true;
  do {
    if (!parse_value(parser, field)) return false;
  } while (accept(parser, ','));
  return accept(parser, ']') || expected(parser, "',' or ']'");
}

static bool parse_fields(Parser *parser, MessageType *type, int closer) {
  while (!accept(parser, closer)) {
    FieldType *field;
    if (!parse_field_name(parser, type, &field)) return false;
    if (!accept(parser, ':') && field && field->type != PROTOBUF_C_TYPE_MESSAGE)
      return expected(parser, "':'");
    if (!(accept(parser, '[') ? parse_list(parser, field) : parse_value(parser, field)))
      return false;
    if (!accept(parser, ',')) accept(parser, ';');
  }
  return true;
}

bool proto_text_to_wire(Arena *arena, MessageType *descriptor, Str text, Str *wire, Error *error) {
  text = without_bom(text);
  Parser parser = {
      .text = text, .wire = {.arena = arena}, .word = {.arena = arena}, .error = error};
  if (parse_fields(&parser, descriptor, END)) {
    *wire = buffer_str(&parser.wire);
    return true;
  }
  size_t line = 1, line_start = 0;
  for (size_t i = 0; i < parser.at; i++) {
    if (text.data[i] != '\n') continue;
    line++;
    line_start = i + 1;
  }
  return fail_within(error, "%zu:%zu", line, parser.at - line_start + 1);
}

void *proto_parse_text(Arena *arena, MessageType *descriptor, Str text, Error *error) {
  Str wire = {0};
  if (!proto_text_to_wire(arena, descriptor, text, &wire, error)) return NULL;
  return proto_unpack(arena, descriptor, wire, error);
}
