// The builtin attributes, but for tensor constants.
#include <ctype.h>

#include "text/builtin_names.h"
#include "text/reader.h"

enum { FEW_ENTRIES = 16 };

static Attr no_attr(Parser *parser, const char *what) {
  syntax_expected(parser, what);
  return NULL;
}

static Attr parse_number_attr(Parser *parser, Type type) {
  Number number;
  if (!lex_number(parser, &number)) return NULL;
  if (!type && lex_if(parser, ':') && !(type = parse_type(parser))) return NULL;
  if (!type) type = type_of_dtype(parser->context, number.is_float ? DT_F64 : DT_I64);
  if (type->kind == TYPE_FLOAT) {
    uint64_t bits;
    if (!number_to_float_bits(parser, &number, type->dtype, &bits)) return NULL;
    return attr_float_bits(type, bits);
  }
  if (type->kind != TYPE_INTEGER && type->kind != TYPE_INDEX && !number.is_float) {
    syntax_error(parser, number.digits.data, "integer literal not valid for specified type");
    return NULL;
  }
  int64_t value = 0;
  return number_to_int(parser, &number, type, &value) ? attr_int(type, value) : NULL;
}

static Attr parse_string_attr(Parser *parser, Type type) {
  Str text;
  if (!parse_string(parser, &text)) return NULL;
  if (!type && lex_if(parser, ':') && !(type = parse_type(parser))) return NULL;
  if (!type || type->kind == TYPE_NONE) return attr_str(parser->context, text);
  return attr_intern(parser->context,
                     (struct AttrStorage){.kind = ATTR_STRING, .type = type, .text = text});
}

static Attr parse_array(Parser *parser) {
  Attrs items = {0};
  if (!lex_if(parser, ']')) {
    do {
      Attr item = parse_attr(parser);
      if (!item) return NULL;
      vec_push(parser->op_arena, &items, item);
    } while (lex_if(parser, ','));
    if (!lex_if(parser, ']')) return no_attr(parser, "',' or ']'");
  }
  return attr_array(parser->context, items);
}

static bool parse_name(Parser *parser, const char *what, Str *name) {
  if (lex_peek(parser) == '"') return parse_string(parser, name);
  return parser_at_keyword(parser) ? parse_keyword(parser, name) : syntax_expected(parser, what);
}

static bool parse_at_name(Parser *parser, Str *name) {
  if (!lex_if(parser, '@'))
    return parser_error(parser, NULL, "expected valid '@'-identifier for symbol name");
  return parse_name(parser, "a letter, '_' or a string after '@'", name);
}

Attr parse_symbol_name(Parser *parser) {
  Str name = {0};
  return parse_at_name(parser, &name) ? attr_str(parser->context, name) : NULL;
}

static Attr parse_symbol_ref(Parser *parser) {
  struct AttrStorage symbol = {.kind = ATTR_SYMBOL};
  if (!parse_at_name(parser, &symbol.text)) return NULL;
  while (parse_if(parser, "::")) {
    Str nested = {0};
    if (!parse_at_name(parser, &nested)) return NULL;
    vec_push(parser->op_arena, &symbol.items, attr_symbol(parser->context, nested));
  }
  return attr_intern(parser->context, symbol);
}

// Whether `name` differs from the others, which are interned too. Only a long list fills `seen`.
static bool is_new_name(const char *name, NamedAttrs others, PtrMap *seen) {
  for (int i = 0; i < others.count && i < FEW_ENTRIES; i++)
    if (others.items[i].name == name) return false;
  return others.count < FEW_ENTRIES || map_add(seen, name);
}

bool parse_optional_attrs(Parser *parser, NamedAttrs *attrs) {
  if (!lex_if(parser, '{') || lex_if(parser, '}')) return true;
  int first = attrs->count;
  PtrMap seen = {.arena = parser->op_arena};
  do {
    const char *position = parser->cursor;
    Str text = {0};
    if (!parse_name(parser, "attribute name", &text)) return false;
    if (!text.size || memchr(text.data, 0, text.size))
      return syntax_error(parser, position, "expected valid attribute name");
    const char *name = intern(parser->context, text);
    if (!is_new_name(name, SUBLIST(*attrs, first, attrs->count - first), &seen))
      return syntax_error(parser, position, "duplicate key '%s' in dictionary attribute", name);
    Attr value = lex_if(parser, '=') ? parse_attr(parser) : attr_unit(parser->context);
    if (!value) return false;
    vec_push(parser->op_arena, attrs, (NamedAttr){name, value});
  } while (lex_if(parser, ','));
  return lex_expect(parser, '}', "in attribute dictionary");
}

bool parse_optional_keyword_attrs(Parser *parser, NamedAttrs *attrs) {
  if (!parse_if(parser, "attributes")) return true;
  if (lex_peek(parser) != '{') return syntax_expected(parser, "'{' in attribute dictionary");
  return parse_optional_attrs(parser, attrs);
}

static Attr parse_dict(Parser *parser) {
  NamedAttrs entries = {0};
  return parse_optional_attrs(parser, &entries) ? attr_dict(parser->context, entries) : NULL;
}

static Attr parse_verbatim_attr(Parser *parser, const char *start) {
  Str body;
  if (!parse_verbatim(parser, &body)) return NULL;
  Attr text = attr_str(parser->context, (Str){start, parser->previous_end - start});
  return attr_dialect(parser->context, VERBATIM_ATTR, ATTR_LIST(text));
}

// The names of the scalar types end in a width, or have one in them.
static bool starts_type(Str keyword) {
  static const char *const names[] = {"tensor", "vector", "memref", "complex",
                                      "tuple",  "index",  "none"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (str_is(keyword, names[i])) return true;
  for (size_t i = 0; i < keyword.size && i < 3; i++)
    if (isdigit((unsigned char)keyword.data[i])) return true;
  return false;
}

static Attr parse_type_attr(Parser *parser) {
  Type type = parse_type(parser);
  return type ? attr_type(type) : NULL;
}

static Attr parse_keyword_attr(Parser *parser, Type type) {
  const char *start = parser->cursor;
  if (parse_if(parser, "dense")) return parser_dense(parser, type);
  if (parse_if(parser, "true")) return attr_bool(parser->context, true);
  if (parse_if(parser, "false")) return attr_bool(parser->context, false);
  if (parse_if(parser, "array")) return parser_dense_array(parser);
  if (parse_if(parser, "unit")) return attr_unit(parser->context);
  if (parse_if(parser, "sparse")) return parser_sparse(parser, type);
  if (parse_if(parser, "dense_resource")) return parser_dense_resource(parser, type);
  if (parse_if(parser, "affine_map") || parse_if(parser, "affine_set") ||
      parse_if(parser, "strided"))
    return parse_verbatim_attr(parser, start);
  if (starts_type(lex_keyword(parser))) return parse_type_attr(parser);
  return no_attr(parser, "attribute value");
}

static Attr parse_any_attr(Parser *parser, Type type) {
  switch (lex_peek(parser)) {
  case '"': return parse_string_attr(parser, type);
  case '{': return parse_dict(parser);
  case '@': return parse_symbol_ref(parser);
  case '#': return parser_dialect_attr(parser, type);
  case '!':
  case '(': return parse_type_attr(parser);
  default:
    if (lex_if(parser, '[')) return parse_array(parser);
    if (parser_at_number(parser)) return parse_number_attr(parser, type);
    return parse_keyword_attr(parser, type);
  }
}

Attr parse_attr_of_type(Parser *parser, Type type) {
  Attr attr = parser_enter(parser, 1) ? parse_any_attr(parser, type) : NULL;
  parser_leave(parser, 1);
  return attr;
}

Attr parse_attr(Parser *parser) { return parse_attr_of_type(parser, NULL); }
