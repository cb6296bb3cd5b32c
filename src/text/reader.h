// The parser's state, and what its files share.
#pragma once

#include "text/parser.h"

typedef struct Scope Scope;
typedef struct ValueName ValueName;
typedef struct Alias Alias;

// There are no token objects: the cursor always rests on the first byte of the next token.
struct Parser {
  Context *context;
  Arena *arena; // Lasts for the parse.
  const char *start, *cursor, *end;
  const char *previous_end;  // Of the last token read.
  const char *forgotten_end; // Of the text that no longer takes up memory.
  int error_count;

  // Lines are counted on demand. No line break lies between `line_start` and `line_scanned`.
  const char *file, *line_start, *line_scanned;
  int line;

  int depth, deepest;
  Arena *op_arena;
  Vec(Arena *) op_arenas; // One for each op that is being read.
  int open_ops;
  const char *custom_op; // The op whose hook is running.

  Scope *scope;
  StrMap value_names;
  Vec(ValueName *) name_pages, forward_names;

  StrMap aliases;
  Vec(Alias *) forward_aliases;
  size_t expansion; // The bytes that the aliases used so far stand for.
  StrMap resources; // The hex strings of the file's metadata.
  bool has_read_resources;
};

// lexer.c

void parser_start(Parser *parser, Context *context, Str text, const char *file, int first_line);
// Moves past a token that ends at `token_end`.
void lex_advance(Parser *parser, const char *token_end);
// NUL at the end of the text.
static inline char lex_byte(const Parser *parser, const char *at) {
  return at < parser->end ? *at : '\0';
}
static inline char lex_peek(const Parser *parser) { return lex_byte(parser, parser->cursor); }
static inline bool lex_if(Parser *parser, char punctuation) {
  if (lex_peek(parser) != punctuation) return false;
  lex_advance(parser, parser->cursor + 1);
  return true;
}
// The keyword at the cursor, which is not consumed. Empty if there is none.
Str lex_keyword(const Parser *parser);
// Reads `%name`, `^name`, `#name` or `!name`, with its sigil.
bool lex_prefixed_name(Parser *parser, Str *name);
// Reads a string, and gives what is between its quotes as it stands.
bool lex_raw_string(Parser *parser, Str *raw);
bool lex_unescape(Parser *parser, Str raw, Str *text);
// Whether `text` needs no quotes to be a name.
bool is_bare_identifier(Str text);

// As `parser_error`, but never in an op's name.
bool syntax_error(Parser *parser, const char *position, const char *pattern, ...) PRINTF_LIKE(3);
bool syntax_note(Parser *parser, const char *position, const char *message);
// "expected <what>", at the end of the last token.
bool syntax_expected(Parser *parser, const char *what);
// Reads `punctuation`, or reports "expected '<punctuation>' <where>".
bool lex_expect(Parser *parser, char punctuation, const char *where);

// Brackets a nested construct. Leaving is needed only after success.
bool parser_enter(Parser *parser, int levels);
static inline void parser_leave(Parser *parser, int levels) { parser->depth -= levels; }

// parse_number.c

typedef struct {
  Str digits; // Without the sign.
  uint64_t magnitude;
  bool is_negative, is_float, is_hex, is_too_large;
} Number;

bool lex_number(Parser *parser, Number *number);
// As the value of an integer or index type.
bool number_to_int(Parser *parser, const Number *number, Type type, int64_t *value);
bool number_to_float_bits(Parser *parser, const Number *number, DType dtype, uint64_t *bits);

// parse_alias.c

// `#name = ...` or `!name = ...`.
bool parser_define_alias(Parser *parser);
Type parser_type_alias(Parser *parser, Str name);
Attr parser_attr_alias(Parser *parser, Str name);
// With `may_follow`, an alias that is not defined yet gives a location that is filled in later.
Loc parser_loc_alias(Parser *parser, Str name, bool may_follow);
bool parser_check_aliases(Parser *parser);

// parse_loc.c

// `loc(...)`.
Loc parser_read_loc(Parser *parser, bool alias_may_follow);

// parse_dialect.c: from the `!` or the `#`.

Type parser_dialect_type(Parser *parser);
Attr parser_dialect_attr(Parser *parser, Type type);

// parse_dense.c: after the keyword. `type` is NULL if it follows in the text.

Attr parser_dense(Parser *parser, Type type);
Attr parser_sparse(Parser *parser, Type type);
Attr parser_dense_resource(Parser *parser, Type type);
Attr parser_dense_array(Parser *parser);

// parse_metadata.c

// `{-# ... #-}`.
bool parser_read_metadata(Parser *parser);
// Looks ahead for the hex string of a builtin resource. `raw` stays empty if there is none.
bool parser_find_resource(Parser *parser, Str name, Str *raw);

// parse_names.c

// The names of one region. It lives on the stack of the function that reads the region.
struct Scope {
  Scope *outer;
  ValueName *last_defined;
  StrMap blocks;
  Vec(struct BlockName *) block_names;
};

void parser_push_scope(Parser *parser, Scope *scope);
bool parser_pop_scope(Parser *parser);
// Gives `name` to the values, which are `name#0`, `name#1` and so on.
bool parser_define_values(Parser *parser, Str name, Values values);
// The block that a label starts. It is detached.
Block *parser_define_block(Parser *parser, Str name);
bool parser_check_values(Parser *parser);

// parse_op.c

// An op with its result names, appended to `block`.
bool parser_read_op(Parser *parser, Block *block);
