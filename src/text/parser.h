// What a dialect's custom syntax reads with.
//
// A function returns false or NULL after it has reported an error, so calls chain with &&. Those
// that end in `_if` or start with `parser_at` report nothing. Lists are appended to.
//
// An op's hook starts after the op's name, and fills in the OpState. The hook of a type or an
// attribute starts after the mnemonic, in `!d.mnemonic<...>` as in `#d<mnemonic ...>`, and reads
// the rest, less the `>` that closes the second form. If it does not know the mnemonic, it returns
// NULL without an error. An attribute's ` : type` is read for it.
#pragma once

#include "ir/ir.h"

Context *parser_context(const Parser *parser);
// For lists and strings. It lasts until the op at hand is created.
Arena *parser_arena(const Parser *parser);

// Where the next token starts.
const char *parser_position(const Parser *parser);
Loc parser_loc(Parser *parser, const char *position);
// Reports at `position`, or at the next token if that is NULL. Within an op's hook the message
// starts with "custom op 'NAME' ". Returns false.
bool parser_error(Parser *parser, const char *position, const char *pattern, ...) PRINTF_LIKE(3);

// Tokens. `token` is punctuation or a keyword: "(", "->", "wraps".

bool parser_at(const Parser *parser, const char *token);
// Whether the next token starts with that character: '%' for a value, '@', '^' or '"'.
bool parser_at_sigil(const Parser *parser, char sigil);
bool parser_at_number(const Parser *parser);
bool parser_at_keyword(const Parser *parser);
bool parse_if(Parser *parser, const char *token);
bool parse_token(Parser *parser, const char *token);
bool parse_keyword(Parser *parser, Str *keyword);
bool parse_int(Parser *parser, int64_t *value);
// A float, an integer, or a double's bits in hex.
bool parse_float(Parser *parser, double *value);
bool parse_string(Parser *parser, Str *text);
// The bytes of "0x1F00".
bool parse_hex_string(Parser *parser, Str *bytes);
// The text between `<` and its matching `>`, as it stands.
bool parse_verbatim(Parser *parser, Str *body);
// `[1, 2]`.
bool parse_int_list(Parser *parser, Ints *values);
// `2x?x3`, and with `trailing_x` the `2x?x3x` before an element type. May be empty.
bool parse_dims(Parser *parser, bool trailing_x, Ints *dims);

// Types and attributes.

Type parse_type(Parser *parser);
// One or more, with commas.
bool parse_types(Parser *parser, Types *types);
// `: type`.
Type parse_colon_type(Parser *parser);
// `-> type` or `-> (types)`, if an arrow is next.
bool parse_optional_arrow_types(Parser *parser, Types *types);
Attr parse_attr(Parser *parser);
// An attribute of a known type, which does not follow it in the text.
Attr parse_attr_of_type(Parser *parser, Type type);
// `@name`, as a string attribute.
Attr parse_symbol_name(Parser *parser);
// `{a = 1, b}` if a brace is next; and the same after the keyword `attributes`.
bool parse_optional_attrs(Parser *parser, NamedAttrs *attrs);
bool parse_optional_keyword_attrs(Parser *parser, NamedAttrs *attrs);
// `loc(...)` if it is next. Otherwise `loc` stays as it is.
bool parse_optional_loc(Parser *parser, Loc *loc);
// These do nothing and return false if their argument is NULL, so that they chain.
bool state_add_attr(Parser *parser, OpState *state, const char *name, Attr value);
bool state_add_result(Parser *parser, OpState *state, Type type);

// Operands. They are read first, and become values once their types are known.

typedef struct {
  Str name; // With its '%'. It points into the text, so `name.data` is its position.
  int number;
} Operand;
typedef Vec(Operand) Operands;

bool parse_operand(Parser *parser, Operand *operand);
// None or more, with commas.
bool parse_operands(Parser *parser, Operands *operands);
// `(operands)`.
bool parse_paren_operands(Parser *parser, Operands *operands);
// Append to `values`, which is usually `&state->operands`.
bool resolve_operand(Parser *parser, Operand operand, Type type, Values *values);
bool resolve_operands(Parser *parser, Operands operands, Types types, Values *values);
// `%a, %b : type, type`, or nothing.
bool parse_typed_operands(Parser *parser, Values *values);
// `: (types) -> types`, which gives the operands their types and the op its results.
bool parse_functional_type(Parser *parser, Operands operands, OpState *state);

// Regions.

typedef struct {
  Operand name;
  Type type;
  Loc loc; // NULL for where the name stands.
} Argument;
typedef Vec(Argument) Arguments;
#define NO_ARGUMENTS ((Arguments){0})

// Adds a region to `state`. `arguments` are those of its entry block, if the op has named them.
// `{}` with no arguments gives a region with no block.
Region *parse_region(Parser *parser, OpState *state, Arguments arguments);
// Adds a region with no block, and reads nothing.
Region *state_add_region(Parser *parser, OpState *state);
// Gives the region a block if it has none, and that a `terminator` if it does not end in one.
void ensure_terminator(Parser *parser, Region *region, OpId terminator, Loc loc);
// `^name`, added to the successors.
bool parse_successor(Parser *parser, OpState *state);
// An op in generic form without its result names, appended to `block`.
Op *parse_generic_op(Parser *parser, Block *block);
// What follows the name in generic form.
bool parse_generic_body(Parser *parser, OpState *state);

// `syntax return_like`: `{attrs} %a, %b : type, type`.
bool parse_return_like(Parser *parser, OpState *state);
// `syntax functional`: `(%a, %b) {attrs} : (types) -> types`.
bool parse_functional(Parser *parser, OpState *state);
// `syntax conversion`: `%a {attrs} : type to type`.
bool parse_conversion(Parser *parser, OpState *state);
