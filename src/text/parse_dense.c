// Tensor constants. The type follows the elements, so a literal is read twice: first for its shape,
// and then straight into storage.
#include "text/builtin_names.h"
#include "text/hex.h"
#include "text/reader.h"
#include "text/text.h"

typedef struct {
  const char *start;
  Ints dims;     // Empty for a single element, which stands for all.
  int64_t count; // Of its elements.
  Str string;    // The last one in it, as it stands.
} Literal;

static Attr no_attr(Parser *parser, const char *position, const char *message) {
  syntax_error(parser, position, "%s", message);
  return NULL;
}

static bool skip_scalar(Parser *parser, Literal *literal) {
  Number number;
  if (parser_at_number(parser)) return lex_number(parser, &number);
  if (lex_peek(parser) == '"') return lex_raw_string(parser, &literal->string);
  return parse_if(parser, "true") || parse_if(parser, "false") ||
         syntax_error(parser, NULL, "expected element literal of primitive type");
}

static bool inconsistent(Parser *parser) {
  return syntax_error(parser, NULL,
                      "tensor literal is invalid; ranks are not consistent between elements");
}

static bool skip_nested(Parser *parser, Literal *literal, int depth) {
  if (!lex_if(parser, '[')) {
    if (depth != literal->dims.count) return inconsistent(parser);
    literal->count++;
    if (!lex_if(parser, '(')) return skip_scalar(parser, literal);
    return skip_scalar(parser, literal) && lex_expect(parser, ',', "between complex elements") &&
           skip_scalar(parser, literal) && lex_expect(parser, ')', "after complex elements");
  }
  if (depth == literal->dims.count) {
    if (literal->count || (depth && literal->dims.items[depth - 1] != DYNAMIC))
      return inconsistent(parser);
    vec_push(parser->op_arena, &literal->dims, DYNAMIC);
  }
  if (!parser_enter(parser, 1)) return false;
  int64_t length = 0;
  for (bool more = lex_peek(parser) != ']'; more; more = lex_if(parser, ','), length++)
    if (!skip_nested(parser, literal, depth + 1)) return false;
  parser_leave(parser, 1);
  if (!dim_merge(&literal->dims.items[depth], length)) return inconsistent(parser);
  return lex_if(parser, ']') || syntax_expected(parser, "',' or ']'");
}

static bool skip_literal(Parser *parser, Literal *literal) {
  *literal = (Literal){.start = parser->cursor};
  return lex_peek(parser) == '>' || skip_nested(parser, literal, 0);
}

// Gives an integer narrower than its storage its sign back.
static int64_t extended(Type element, int64_t value) {
  if (element->kind != TYPE_INTEGER || element->width >= 64) return value;
  return attr_int(element, value)->integer;
}

static bool read_scalar(Parser *parser, Type type, void *data, int64_t index) {
  DType dtype = storage_dtype(type);
  const char *position = parser->cursor;
  if (dtype == DT_STRING) return parse_string(parser, (Str *)data + index);
  if (parser_at_keyword(parser)) {
    store_int(dtype, data, index, parser_at(parser, "true"));
    if (dtype != DT_BOOL)
      return syntax_error(parser, position, "expected i1 type for 'true' or 'false' values");
    return parse_if(parser, "true") || parse_token(parser, "false");
  }
  Number number;
  if (!lex_number(parser, &number)) return false;
  if (dtype_is_float(dtype)) {
    uint64_t bits;
    if (!number.is_float && !number.is_hex)
      return syntax_error(parser, position, "expected floating-point elements, but parsed integer");
    if (!number_to_float_bits(parser, &number, dtype, &bits)) return false;
    memcpy((char *)data + index * dtype_size(dtype), &bits, dtype_size(dtype));
    return true;
  }
  int64_t value = 0;
  if (number.is_float)
    return syntax_error(parser, position, "expected integer elements, but parsed floating-point");
  if (!number_to_int(parser, &number, type, &value)) return false;
  store_int(dtype, data, index, fills_storage(type) ? value : extended(type, value));
  return true;
}

static bool read_element(Parser *parser, Type element, void *data, int64_t index) {
  if (element->kind != TYPE_COMPLEX) return read_scalar(parser, element, data, index);
  return parse_token(parser, "(") && read_scalar(parser, element->element, data, 2 * index) &&
         parse_token(parser, ",") && read_scalar(parser, element->element, data, 2 * index + 1) &&
         parse_token(parser, ")");
}

// MLIR stores an integer in the fewest whole bytes that hold it, and may pack i1 into bits.
static Attr from_narrow_bytes(Parser *parser, Type type, Str bytes) {
  Type element = type->element;
  int64_t count = type_element_count(type), size = max_int(divide_up(element->width, 8), 1);
  bool is_packed = element->width == 1 && (int64_t)bytes.size == divide_up(count, 8);
  if (!is_packed && (int64_t)bytes.size == size) count = 1;
  if (size > 8 || (!is_packed && (int64_t)bytes.size != count * size)) return NULL;
  DType dtype = storage_dtype(element);
  void *data = arena_alloc(parser->op_arena, count, dtype_size(dtype));
  for (int64_t i = 0; i < count; i++) {
    int64_t value = 0;
    if (is_packed)
      value = (uint8_t)bytes.data[i / 8] >> (i % 8);
    else
      memcpy(&value, bytes.data + i * size, size);
    store_int(dtype, data, i, extended(element, value));
  }
  return count == 1 ? attr_splat(type, data) : attr_dense(type, data);
}

// `skipped` bytes come before the elements.
static Attr from_hex(Parser *parser, Type type, Str raw, size_t skipped) {
  Str bytes;
  if (!hex_string_decode(parser->context->arena, raw, &bytes) || bytes.size < skipped)
    return no_attr(parser, raw.data, "expected string containing hex digits starting with `0x`");
  bytes = str_slice(bytes, skipped, bytes.size);
  size_t size = dtype_size(storage_dtype(type->element));
  Attr dense = NULL;
  if (!fills_storage(type->element))
    dense = from_narrow_bytes(parser, type, bytes);
  else if (bytes.size == size * type_element_count(type))
    dense = attr_dense_borrowed(type, bytes.data);
  else if (bytes.size == size)
    dense = attr_splat(type, arena_copy(parser->op_arena, bytes.data, size));
  if (!dense)
    syntax_error(parser, raw.data, "elements hex data size is invalid for provided type: '%s'",
                 type_text(type));
  return dense;
}

static Attr from_literal(Parser *parser, Type type, const Literal *literal) {
  DType dtype = storage_dtype(type->element);
  if (type->element->kind == TYPE_COMPLEX && !dtype_is_complex(dtype)) {
    syntax_error(parser, literal->start, "constants of '%s' are not supported",
                 type_text(type->element));
    return NULL;
  }
  if (*literal->start == '"' && dtype != DT_STRING)
    return from_hex(parser, type, literal->string, 0);
  bool is_splat = literal->count && !literal->dims.count;
  if (literal->dims.count && !ints_equal(literal->dims, type->dims)) {
    syntax_error(parser, literal->start,
                 "inferred shape of elements literal (%s) does not match type (%s)",
                 dims_text(literal->dims).text, dims_text(type->dims).text);
    return NULL;
  }
  if (!literal->count && type_element_count(type))
    return no_attr(parser, literal->start, "parsed zero elements, but type expected at least 1");

  void *data = arena_alloc(parser->op_arena, literal->count, dtype_size(dtype));
  const char *resume = parser->previous_end;
  lex_advance(parser, literal->start);
  for (int64_t i = 0; i < literal->count; i++) {
    while (lex_if(parser, '[') || lex_if(parser, ']') || lex_if(parser, ',')) continue;
    if (!read_element(parser, type->element, data, i)) return NULL;
  }
  lex_advance(parser, resume);
  return is_splat ? attr_splat(type, data) : attr_dense(type, data);
}

// From the closing `>`.
static Type parse_constant_type(Parser *parser, Type type) {
  if (!parse_token(parser, ">") || (!type && !(type = parse_colon_type(parser)))) return NULL;
  const char *problem = !type_is_shaped(type)   ? "elements literal must be a shaped type"
                        : !type_is_static(type) ? "elements literal type must have static shape"
                        : type_element_count(type) == DYNAMIC
                            ? "elements literal type has more than the limit of 2^56 elements"
                            : NULL;
  if (problem) syntax_error(parser, parser->previous_end, "%s", problem);
  return problem ? NULL : type;
}

Attr parser_dense(Parser *parser, Type type) {
  Literal literal;
  if (!lex_expect(parser, '<', "after 'dense'") || !skip_literal(parser, &literal)) return NULL;
  type = parse_constant_type(parser, type);
  return type ? from_literal(parser, type, &literal) : NULL;
}

static bool are_valid_indices(Attr indices, Type type) {
  int64_t checked =
      indices->is_splat ? min_int(type->rank, dense_count(indices)) : dense_count(indices);
  for (int64_t i = 0; i < checked; i++) {
    int64_t index = dense_int(indices, i);
    if (index < 0 || index >= type->dims.items[i % type->rank]) return false;
  }
  return true;
}

Attr parser_sparse(Parser *parser, Type type) {
  const char *position = parser->cursor;
  Literal indices, values;
  if (!lex_expect(parser, '<', "after 'sparse'") || !skip_literal(parser, &indices)) return NULL;
  if (lex_peek(parser) != '>' && !parse_token(parser, ",")) return NULL;
  if (!skip_literal(parser, &values) || !(type = parse_constant_type(parser, type))) return NULL;

  int64_t count = indices.dims.count ? indices.dims.items[0] : indices.count;
  bool is_flat = indices.dims.count == 1 && type->rank == 1;
  Type i64 = type_of_dtype(parser->context, DT_I64);
  Type index_type = type_tensor(i64, is_flat ? INTS(count) : INTS(count, type->rank));
  Attr index_attr = from_literal(parser, index_type, &indices);
  Attr value_attr =
      index_attr ? from_literal(parser, type_tensor(type->element, INTS(count)), &values) : NULL;
  if (!value_attr) return NULL;
  if (!are_valid_indices(index_attr, type))
    return no_attr(parser, position, "sparse index is not contained within the value shape");
  return attr_intern(parser->context,
                     (struct AttrStorage){.kind = ATTR_SPARSE,
                                          .type = type,
                                          .items = ATTR_LIST(index_attr, value_attr)});
}

// A resource whose data is in the file becomes an ordinary constant.
Attr parser_dense_resource(Parser *parser, Type type) {
  Str name, raw = {0};
  if (!lex_expect(parser, '<', "after 'dense_resource'")) return NULL;
  bool has_name =
      lex_peek(parser) == '"' ? parse_string(parser, &name) : parse_keyword(parser, &name);
  if (!has_name || !(type = parse_constant_type(parser, type))) return NULL;
  if (!str_is(name, ELIDED_RESOURCE) && !parser_find_resource(parser, name, &raw)) return NULL;
  // The data starts with its alignment.
  if (raw.size && storage_dtype(type->element) != DT_STRING)
    return from_hex(parser, type, raw, sizeof(uint32_t));
  return attr_intern(parser->context,
                     (struct AttrStorage){.kind = ATTR_DIALECT,
                                          .type = type,
                                          .text = str(DENSE_RESOURCE_ATTR),
                                          .items = ATTR_LIST(attr_str(parser->context, name))});
}

Attr parser_dense_array(Parser *parser) {
  if (!lex_expect(parser, '<', "after 'array'")) return NULL;
  const char *position = parser->cursor;
  Type element = parse_type(parser);
  if (!element) return NULL;
  if (element->kind != TYPE_INTEGER && element->kind != TYPE_FLOAT)
    return no_attr(parser, position, "expected integer or float type");
  Ints words = {0}; // One for each element, which is more than any needs.
  for (bool more = lex_if(parser, ':'); more; more = lex_if(parser, ',')) {
    vec_push(parser->op_arena, &words, 0);
    if (!read_scalar(parser, element, words.items, words.count - 1)) return NULL;
  }
  if (!lex_expect(parser, '>', "to close an array attribute")) return NULL;
  return attr_dense_array(element, words.count, words.items);
}
