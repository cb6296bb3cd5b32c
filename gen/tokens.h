// The tokens of .ops and .rules files, and a cursor to parse them with.
//
// The generator is a short-lived tool: it allocates from one arena, and exits at the first error.
#pragma once

#include "base/map.h"

extern Arena *arena;

typedef enum {
  TOKEN_END,
  TOKEN_NAME,
  TOKEN_NUMBER,
  TOKEN_STRING,
  TOKEN_CODE,
  TOKEN_MARK
} TokenKind;

typedef struct {
  TokenKind kind;
  const char *text; // A string keeps its quotes; C code loses its backticks.
  const char *path;
  int line, column;
  bool starts_line, follows_space;
} Token;
typedef Vec(Token) Tokens;
typedef Vec(const char *) Names;

// The tokens that remain of some piece of a file. It is never made from an empty file.
typedef struct {
  const Token *next, *end;
} Cursor;
typedef Vec(Cursor) Cursors;

Str read_or_exit(const char *path);
// The file's items: each is a line that is not indented, and the indented lines below it.
Cursors read_items(const char *path);

_Noreturn void error_at(Token token, const char *pattern, ...) PRINTF_LIKE(2);
// "unknown <what> '<name>'", with the closest of `known` as a suggestion.
_Noreturn void error_unknown(Token name, const char *what, Names known);
_Noreturn void error_expected(const Cursor *cursor, const char *what);

static inline bool same(const char *a, const char *b) { return strcmp(a, b) == 0; }
bool names_contain(Names names, const char *name);

static inline bool at_end(const Cursor *cursor) { return cursor->next == cursor->end; }
// Past the end, these give a TOKEN_END just after the last token.
Token peek(const Cursor *cursor, int ahead);
Token take(Cursor *cursor);
// Whether it is that name or mark.
bool token_is(Token token, const char *text);
static inline bool next_is(const Cursor *cursor, const char *text) {
  return token_is(peek(cursor, 0), text);
}
bool accept(Cursor *cursor, const char *text);
void expect(Cursor *cursor, const char *text);
void expect_end(const Cursor *cursor);
Token expect_kind(Cursor *cursor, TokenKind kind, const char *what);
static inline Token expect_name(Cursor *cursor) {
  return expect_kind(cursor, TOKEN_NAME, "a name");
}
int expect_count(Cursor *cursor);
// Names joined by dots, as one token.
Token expect_dotted_name(Cursor *cursor);

// The tokens before the next comma or closing bracket that is not nested in brackets.
Cursor take_list_item(Cursor *cursor);
// The items between `open` and `close`.
Cursors take_list(Cursor *cursor, const char *open, const char *close);
// The rest of the clause that starts with `keyword`: its line, and those indented further.
Cursor take_clause(Cursor *cursor, Token keyword);

// A C string literal.
const char *quoted(const char *text);
