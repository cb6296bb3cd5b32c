#include "tokens.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"

Arena *arena;

void error_at(Token token, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  fprintf(stderr, "%s:%d:%d: error: %s\n", token.path, token.line, token.column,
          format_list(arena, pattern, arguments));
  va_end(arguments);
  exit(1);
}

void error_unknown(Token name, const char *what, Names known) {
  Strs candidates = {0};
  FOR_EACH(candidate, known) vec_push(arena, &candidates, str(candidate));
  int closest = strs_find_similar(arena, candidates, str(name.text));
  error_at(name, "unknown %s '%s'%s", what, name.text,
           closest < 0 ? "" : format(arena, "; did you mean '%s'?", known.items[closest]));
}

void error_expected(const Cursor *cursor, const char *what) {
  Token found = peek(cursor, 0);
  if (found.kind == TOKEN_END) error_at(found, "expected %s", what);
  error_at(found, "expected %s, not '%s'", what, found.text);
}

bool names_contain(Names names, const char *name) {
  FOR_EACH(candidate, names) {
    if (same(candidate, name)) return true;
  }
  return false;
}

static bool is_name_byte(char byte) { return isalnum((unsigned char)byte) || byte == '_'; }
static bool is_digit(char byte) { return isdigit((unsigned char)byte); }

// Sets the token's kind, and returns its end.
static const char *scan_token(const char *at, Token *token) {
  if (is_digit(at[*at == '-'])) {
    token->kind = TOKEN_NUMBER;
    do at++;
    while (is_name_byte(*at) || *at == '.' || (strchr("eE", at[-1]) && (*at == '-' || *at == '+')));
    return at;
  }
  if (is_name_byte(*at)) {
    token->kind = TOKEN_NAME;
    // The ops of TensorFlow's add-ons have names such as TFText>RoundRobinTrim.
    while (is_name_byte(*at) || (*at == '>' && isupper((unsigned char)at[1]))) at++;
    return at;
  }
  if (*at == '"' || *at == '`') {
    char quote = *at++;
    token->kind = quote == '"' ? TOKEN_STRING : TOKEN_CODE;
    for (; *at != quote; at++) {
      if (*at == '\\' && at[1]) at++;
      if (!*at || (*at == '\n' && quote == '"')) error_at(*token, "this %c is never closed", quote);
    }
    return at + 1;
  }
  token->kind = TOKEN_MARK;
  static const char *const long_marks[] = {"...", "..", "->", "=>", "==", "!=", "<=", ">="};
  for (int i = 0; i < COUNT_OF(long_marks); i++)
    if (strncmp(at, long_marks[i], strlen(long_marks[i])) == 0) return at + strlen(long_marks[i]);
  return at + 1;
}

static Tokens scan(const char *path, const char *at) {
  Tokens tokens = {0};
  const char *line_start = at;
  Token token = {.path = path, .line = 1, .starts_line = true};
  while (*at) {
    const char *start = at;
    if (*at == '#' && (!at[1] || isspace((unsigned char)at[1]))) {
      at += strcspn(at, "\n");
    } else if (isspace((unsigned char)*at)) {
      token.follows_space = true;
      token.starts_line |= *at++ == '\n';
    } else {
      token.column = (int)(at - line_start) + 1;
      at = scan_token(at, &token);
      size_t ticks = token.kind == TOKEN_CODE;
      token.text = str_copy(arena, (Str){start + ticks, (size_t)(at - start) - 2 * ticks});
      vec_push(arena, &tokens, token);
      token.starts_line = token.follows_space = false;
    }
    for (; start < at; start++) {
      if (*start != '\n') continue;
      token.line++;
      line_start = start + 1;
    }
  }
  return tokens;
}

Str read_or_exit(const char *path) {
  Str content;
  Error error;
  if (file_read(arena, path, &content, &error)) return without_bom(content);
  fprintf(stderr, "error: %s\n", error.message);
  exit(1);
}

Cursors read_items(const char *path) {
  Tokens tokens = scan(path, str_copy(arena, read_or_exit(path)));
  Cursors items = {0};
  for (int i = 0; i < tokens.count; i++) {
    const Token *token = &tokens.items[i];
    if (token->column == 1) vec_push(arena, &items, (Cursor){token, token});
    if (!items.count) error_at(*token, "an indented line needs an item above it");
    vec_last(items).end++;
  }
  return items;
}

Token peek(const Cursor *cursor, int ahead) {
  if (ahead < cursor->end - cursor->next) return cursor->next[ahead];
  Token end = cursor->end[-1];
  end.column += (int)strlen(end.text);
  end.kind = TOKEN_END;
  end.text = "";
  return end;
}

Token take(Cursor *cursor) {
  Token token = peek(cursor, 0);
  if (!at_end(cursor)) cursor->next++;
  return token;
}

bool token_is(Token token, const char *text) {
  return (token.kind == TOKEN_NAME || token.kind == TOKEN_MARK) && same(token.text, text);
}

bool accept(Cursor *cursor, const char *text) {
  if (!next_is(cursor, text)) return false;
  take(cursor);
  return true;
}

void expect(Cursor *cursor, const char *text) {
  if (!accept(cursor, text)) error_expected(cursor, format(arena, "'%s'", text));
}

void expect_end(const Cursor *cursor) {
  if (!at_end(cursor)) error_at(*cursor->next, "unexpected '%s'", cursor->next->text);
}

Token expect_kind(Cursor *cursor, TokenKind kind, const char *what) {
  if (peek(cursor, 0).kind != kind) error_expected(cursor, what);
  return take(cursor);
}

int expect_count(Cursor *cursor) {
  int64_t count;
  if (!str_to_int(str(peek(cursor, 0).text), &count) || count < 0 || count > UINT8_MAX)
    error_expected(cursor, "a number from 0 to 255");
  take(cursor);
  return (int)count;
}

Token expect_dotted_name(Cursor *cursor) {
  Token name = expect_name(cursor);
  while (accept(cursor, "."))
    name.text = format(arena, "%s.%s", name.text, expect_name(cursor).text);
  return name;
}

static bool is_mark_among(Token token, const char *marks) {
  return token.kind == TOKEN_MARK && !token.text[1] && strchr(marks, token.text[0]);
}

Cursor take_list_item(Cursor *cursor) {
  const Token *start = cursor->next;
  int depth = 0, angles = 0;
  for (; !at_end(cursor); cursor->next++) {
    Token token = *cursor->next;
    if (!depth && (is_mark_among(token, ")]}") || (!angles && token_is(token, ",")))) break;
    depth += is_mark_among(token, "([{") - is_mark_among(token, ")]}");
    // A comparison has spaces around it, and a bracket has none before it.
    if (!token.follows_space) angles += token_is(token, "<") - (angles && token_is(token, ">"));
  }
  return (Cursor){start, cursor->next};
}

Cursors take_list(Cursor *cursor, const char *open, const char *close) {
  Cursors items = {0};
  expect(cursor, open);
  if (accept(cursor, close)) return items;
  do vec_push(arena, &items, take_list_item(cursor));
  while (accept(cursor, ","));
  expect(cursor, close);
  return items;
}

Cursor take_clause(Cursor *cursor, Token keyword) {
  const Token *start = cursor->next;
  while (!at_end(cursor) && !(cursor->next->starts_line && cursor->next->column <= keyword.column))
    cursor->next++;
  return (Cursor){start, cursor->next};
}

const char *quoted(const char *text) {
  Buffer out = {.arena = arena};
  buffer_putc(&out, '"');
  for (; *text; text++) {
    if (strchr("\"\\?", *text)) buffer_putc(&out, '\\');
    buffer_putc(&out, *text);
  }
  buffer_putc(&out, '"');
  return buffer_str(&out).data;
}
