// The builtin types.
#include "text/float_names.h"
#include "text/reader.h"

enum { MAX_INTEGER_WIDTH = (1 << 24) - 1 };

bool parse_types(Parser *parser, Types *types) {
  do {
    Type type = parse_type(parser);
    if (!type) return false;
    vec_push(parser->op_arena, types, type);
  } while (lex_if(parser, ','));
  return true;
}

static bool parse_paren_types(Parser *parser, Types *types) {
  return parse_token(parser, "(") &&
         (lex_if(parser, ')') || (parse_types(parser, types) && parse_token(parser, ")")));
}

static bool parse_result_types(Parser *parser, Types *types) {
  if (lex_peek(parser) == '(') return parse_paren_types(parser, types);
  Type type = parse_type(parser);
  if (type) vec_push(parser->op_arena, types, type);
  return type != NULL;
}

bool parse_optional_arrow_types(Parser *parser, Types *types) {
  return !parse_if(parser, "->") || parse_result_types(parser, types);
}

static bool parse_signature(Parser *parser, Types *inputs, Types *results) {
  return parse_paren_types(parser, inputs) &&
         (parse_if(parser, "->") || syntax_expected(parser, "'->' in function type")) &&
         parse_result_types(parser, results);
}

bool parse_functional_type(Parser *parser, Operands operands, OpState *state) {
  if (!lex_expect(parser, ':', "followed by operation type")) return false;
  const char *position = parser->cursor;
  Types inputs = {0}, results = {0};
  if (lex_peek(parser) == '(') {
    // The signature is not interned, since no op keeps it.
    if (!parse_signature(parser, &inputs, &results)) return false;
  } else {
    Type type = parse_type(parser);
    if (!type) return false;
    if (type->kind != TYPE_FUNCTION)
      return parser_error(parser, position, "expected function type");
    inputs = type->inputs;
    results = type->results;
  }
  if (inputs.count != operands.count && !parser->custom_op)
    return syntax_error(parser, position, "expected %d operand type%s but had %d", operands.count,
                        operands.count == 1 ? "" : "s", inputs.count);
  vec_extend(parser->op_arena, &state->results, results);
  return resolve_operands(parser, operands, inputs, &state->operands);
}

Type parse_colon_type(Parser *parser) {
  return parse_token(parser, ":") ? parse_type(parser) : NULL;
}

static Type no_type(Parser *parser, const char *position, const char *message) {
  syntax_error(parser, position, "%s", message);
  return NULL;
}

// A tensor has at most an encoding. A memref's layout and memory space are kept in an array.
static bool parse_shaped_params(Parser *parser, struct TypeStorage *type) {
  Attrs params = {0};
  while (type->kind != TYPE_VECTOR && lex_if(parser, ',')) {
    type->params = parse_attr(parser);
    if (!type->params || type->kind == TYPE_TENSOR) return type->params != NULL;
    vec_push(parser->op_arena, &params, type->params);
  }
  if (params.count) type->params = attr_array(parser->context, params);
  return true;
}

static bool is_valid_element(TypeKind container, Type element) {
  if (container == TYPE_VECTOR) return element->kind >= TYPE_INDEX && element->kind <= TYPE_FLOAT;
  if (element->kind == TYPE_MEMREF) return container == TYPE_MEMREF;
  return element->kind != TYPE_NONE && element->kind != TYPE_TENSOR &&
         element->kind != TYPE_TUPLE && element->kind != TYPE_FUNCTION;
}

static Type parse_shaped(Parser *parser, TypeKind kind, Str keyword) {
  int64_t few_dims[8];
  struct TypeStorage type = {.kind = kind, .dims = {few_dims, 0, COUNT_OF(few_dims)}};
  if (!parse_token(parser, "<")) return NULL;
  bool is_unranked = kind != TYPE_VECTOR && lex_if(parser, '*');
  if (is_unranked ? !lex_expect(parser, 'x', "in dimension list")
                  : !parse_dims(parser, true, &type.dims))
    return NULL;
  type.rank = is_unranked ? UNRANKED : type.dims.count;
  if (kind == TYPE_VECTOR && (ints_contain(type.dims, DYNAMIC) || ints_contain(type.dims, 0)))
    return no_type(parser, keyword.data, "vector types must have positive constant sizes");

  const char *position = parser->cursor;
  if (!(type.element = parse_type(parser)) || !parse_shaped_params(parser, &type)) return NULL;
  if (!is_valid_element(kind, type.element))
    return no_type(parser, position,
                   format(parser->arena, "invalid %.*s element type", STR_ARG(keyword)));
  return parse_token(parser, ">") ? type_intern(parser->context, type) : NULL;
}

static Type parse_complex(Parser *parser) {
  if (!lex_expect(parser, '<', "in complex type")) return NULL;
  const char *position = parser->cursor;
  Type element = parse_type(parser);
  if (!element || !lex_expect(parser, '>', "in complex type")) return NULL;
  if (element->kind != TYPE_FLOAT && element->kind != TYPE_INTEGER)
    return no_type(parser, position, "invalid element type for complex");
  return type_complex(element);
}

static Type parse_tuple(Parser *parser) {
  Types members = {0};
  bool ok = lex_expect(parser, '<', "in tuple type") &&
            (lex_peek(parser) == '>' || parse_types(parser, &members)) &&
            lex_expect(parser, '>', "in tuple type");
  return ok ? type_tuple(parser->context, members) : NULL;
}

static Type scalar_named(Parser *parser, Str keyword) {
  Context *context = parser->context;
  for (int i = 0; i < COUNT_OF(float_names); i++)
    if (str_is(keyword, float_names[i].name)) return type_of_dtype(context, float_names[i].dtype);
  if (str_is(keyword, "index")) return type_index(context);
  if (str_is(keyword, "none")) return type_none(context);

  Str rest = keyword;
  Signedness signedness = str_consume(&rest, "s")   ? SIGNED
                          : str_consume(&rest, "u") ? UNSIGNED
                                                    : SIGNLESS;
  int64_t width;
  if (!str_consume(&rest, "i") || !str_to_int(rest, &width))
    return no_type(parser, keyword.data,
                   format(parser->arena, "expected non-function type, but '%.*s' is not supported",
                          STR_ARG(keyword)));
  if (width > MAX_INTEGER_WIDTH)
    return no_type(parser, keyword.data, "integer bitwidth is limited to 16777215 bits");
  return type_integer(context, (int)width, signedness);
}

static Type parse_any_type(Parser *parser) {
  if (lex_peek(parser) == '!') return parser_dialect_type(parser);
  if (lex_peek(parser) == '(') {
    Types inputs = {0}, results = {0};
    if (!parse_signature(parser, &inputs, &results)) return NULL;
    return type_function(parser->context, inputs, results);
  }
  Str keyword = lex_keyword(parser);
  if (!keyword.size) {
    syntax_expected(parser, "non-function type");
    return NULL;
  }
  lex_advance(parser, keyword.data + keyword.size);
  if (str_is(keyword, "tensor")) return parse_shaped(parser, TYPE_TENSOR, keyword);
  if (str_is(keyword, "vector")) return parse_shaped(parser, TYPE_VECTOR, keyword);
  if (str_is(keyword, "memref")) return parse_shaped(parser, TYPE_MEMREF, keyword);
  if (str_is(keyword, "complex")) return parse_complex(parser);
  if (str_is(keyword, "tuple")) return parse_tuple(parser);
  return scalar_named(parser, keyword);
}

Type parse_type(Parser *parser) {
  Type type = parser_enter(parser, 1) ? parse_any_type(parser) : NULL;
  parser_leave(parser, 1);
  return type;
}
