// Tokens, positions and errors.
#include "text/hex.h"
#include "text/reader.h"

#include "base/file.h"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool starts_keyword(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
static bool continues_keyword(char c) {
  return starts_keyword(c) || is_digit(c) || c == '.' || c == '$';
}

bool is_bare_identifier(Str text) {
  if (!text.size || !starts_keyword(text.data[0])) return false;
  for (size_t i = 1; i < text.size; i++)
    if (!continues_keyword(text.data[i])) return false;
  return true;
}

void parser_start(Parser *parser, Context *context, Str text, const char *file, int first_line) {
  text = text.size ? without_bom(text) : str("");
  Arena *arena = arena_create(context->arena);
  *parser = (Parser){.context = context,
                     .arena = arena,
                     .start = text.data,
                     .forgotten_end = text.data,
                     .end = text.data + text.size,
                     .file = intern(context, str(file)),
                     .line_start = text.data,
                     .line_scanned = text.data,
                     .line = first_line,
                     .op_arena = arena,
                     .value_names = {{.arena = arena}},
                     .aliases = {{.arena = arena}},
                     .resources = {{.arena = arena}}};
  lex_advance(parser, text.data);
}

Context *parser_context(const Parser *parser) { return parser->context; }
Arena *parser_arena(const Parser *parser) { return parser->op_arena; }
const char *parser_position(const Parser *parser) { return parser->cursor; }

Loc parser_loc(Parser *parser, const char *position) {
  while (position < parser->line_start) {
    parser->line_scanned = parser->line_start - 1;
    const char *before = memrchr(parser->start, '\n', parser->line_scanned - parser->start);
    parser->line_start = before ? before + 1 : parser->start;
    parser->line--;
  }
  while (parser->line_scanned < position) {
    const char *next = memchr(parser->line_scanned, '\n', position - parser->line_scanned);
    parser->line_scanned = next ? next + 1 : position;
    if (!next) break;
    parser->line_start = next + 1;
    parser->line++;
  }
  int column = (int)min_int(position - parser->line_start + 1, INT32_MAX);
  return loc_file(parser->context, parser->file, parser->line, column);
}

// What a terminal or a web page leaves in copied text cannot be seen in the line of an error.
static const char *hidden_cause(const Parser *parser) {
  const char *start = memrchr(parser->start, '\n', parser->cursor - parser->start);
  const char *end = memchr(parser->cursor, '\n', parser->end - parser->cursor);
  if (!start) start = parser->start;
  if (memmem(start, (end ? end : parser->end) - start, "\033[", 2))
    return "the text has terminal colour codes, so save it without them";
  if (str_starts_with((Str){parser->cursor, parser->end - parser->cursor}, "\xc2\xa0"))
    return "the text has a no-break space (U+00A0), so put a plain one in its place";
  return NULL;
}

static void report_error(Parser *parser, const char *position, const char *op, const char *pattern,
                         va_list arguments) {
  const char *message = format_list(parser->arena, pattern, arguments);
  if (op) message = format(parser->arena, "custom op '%s' %s", op, message);
  const char *cause = hidden_cause(parser);
  if (cause) message = format(parser->arena, "%s; %s", message, cause);
  Loc loc = parser_loc(parser, position ? position : parser->cursor);
  emit_diagnostic(parser->context, SEVERITY_ERROR, loc, "%s", message);
  parser->error_count++;
}

bool parser_error(Parser *parser, const char *position, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  report_error(parser, position, parser->custom_op, pattern, arguments);
  va_end(arguments);
  return false;
}

bool syntax_error(Parser *parser, const char *position, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  report_error(parser, position, NULL, pattern, arguments);
  va_end(arguments);
  return false;
}

bool syntax_note(Parser *parser, const char *position, const char *message) {
  return emit_diagnostic(parser->context, SEVERITY_NOTE, parser_loc(parser, position), "%s",
                         message);
}

bool syntax_expected(Parser *parser, const char *what) {
  bool is_first_token = parser->previous_end == parser->start;
  return syntax_error(parser, is_first_token ? NULL : parser->previous_end, "expected %s", what);
}

bool parser_enter(Parser *parser, int levels) {
  parser->depth += levels;
  if (parser->depth > parser->deepest) parser->deepest = parser->depth;
  return parser->depth <= MAX_NESTING ||
         syntax_error(parser, NULL, "nesting is deeper than the limit of %d", MAX_NESTING);
}

void lex_advance(Parser *parser, const char *token_end) {
  const char *at = parser->previous_end = token_end;
  while (at < parser->end) {
    if (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') {
      at++;
    } else if (*at == '/' && lex_byte(parser, at + 1) == '/') {
      while (at < parser->end && *at != '\n' && *at != '\r') at++;
    } else {
      break;
    }
  }
  parser->cursor = at;
}

// The end of `token` if it is next, else NULL.
static const char *match(const Parser *parser, const char *token) {
  const char *at = parser->cursor;
  for (const char *wanted = token; *wanted; wanted++, at++)
    if (lex_byte(parser, at) != *wanted) return NULL;
  char next = lex_byte(parser, at);
  bool is_cut_short =
      starts_keyword(*token) ? continues_keyword(next) : at[-1] == '-' && next == '>';
  return is_cut_short ? NULL : at;
}

bool parser_at(const Parser *parser, const char *token) { return match(parser, token) != NULL; }
bool parser_at_sigil(const Parser *parser, char sigil) { return lex_peek(parser) == sigil; }
bool parser_at_keyword(const Parser *parser) { return starts_keyword(lex_peek(parser)); }
bool parser_at_number(const Parser *parser) {
  return is_digit(lex_peek(parser)) || parser_at(parser, "-");
}

bool parse_if(Parser *parser, const char *token) {
  const char *end = match(parser, token);
  if (end) lex_advance(parser, end);
  return end != NULL;
}

bool parse_token(Parser *parser, const char *token) {
  if (parse_if(parser, token)) return true;
  if (starts_keyword(*token)) return parser_error(parser, NULL, "expected '%s'", token);
  return syntax_expected(parser, format(parser->arena, "'%s'", token));
}

bool lex_expect(Parser *parser, char punctuation, const char *where) {
  return lex_if(parser, punctuation) ||
         syntax_expected(parser, format(parser->arena, "'%c' %s", punctuation, where));
}

Str lex_keyword(const Parser *parser) {
  const char *at = parser->cursor;
  if (parser_at_keyword(parser))
    while (continues_keyword(lex_byte(parser, at))) at++;
  return (Str){parser->cursor, at - parser->cursor};
}

bool parse_keyword(Parser *parser, Str *keyword) {
  *keyword = lex_keyword(parser);
  if (!keyword->size) return parser_error(parser, NULL, "expected valid keyword");
  lex_advance(parser, keyword->data + keyword->size);
  return true;
}

bool lex_prefixed_name(Parser *parser, Str *name) {
  const char *at = parser->cursor + 1;
  if (is_digit(lex_byte(parser, at)))
    while (is_digit(lex_byte(parser, at))) at++;
  else
    while (continues_keyword(lex_byte(parser, at)) || lex_byte(parser, at) == '-') at++;
  *name = (Str){parser->cursor, at - parser->cursor};
  if (name->size == 1) return syntax_error(parser, NULL, "expected a name after '%c'", *name->data);
  lex_advance(parser, at);
  return true;
}

// The quote that closes the string which opens at `open`, or NULL after an error.
static const char *closing_quote(Parser *parser, const char *open) {
  for (const char *at = open; (at = memchr(at + 1, '"', parser->end - at - 1));) {
    const char *backslashes = at;
    while (backslashes[-1] == '\\') backslashes--;
    if ((at - backslashes) % 2 == 0) return at;
  }
  syntax_error(parser, open, "expected '\"' in string literal");
  return NULL;
}

bool lex_raw_string(Parser *parser, Str *raw) {
  if (lex_peek(parser) != '"') return syntax_expected(parser, "string");
  const char *close = closing_quote(parser, parser->cursor);
  if (!close) return false;
  *raw = (Str){parser->cursor + 1, close - parser->cursor - 1};
  lex_advance(parser, close + 1);
  return true;
}

bool lex_unescape(Parser *parser, Str raw, Str *text) {
  const char *line_break = memchr(raw.data, '\n', raw.size);
  if (line_break) return syntax_error(parser, line_break, "expected '\"' in string literal");
  *text = raw;
  if (!memchr(raw.data, '\\', raw.size)) return true;

  char *bytes = arena_alloc(parser->op_arena, raw.size, 1), *out = bytes;
  for (const char *at = raw.data, *end = at + raw.size; at < end; at++, out++) {
    *out = *at;
    if (*at != '\\') continue;
    at++;
    if (*at == '"' || *at == '\\')
      *out = *at;
    else if (*at == 'n')
      *out = '\n';
    else if (*at == 't')
      *out = '\t';
    else if (at + 1 < end && hex_decode(at, 1, out))
      at++;
    else
      return syntax_error(parser, at - 1, "unknown escape in string literal");
  }
  *text = (Str){bytes, out - bytes};
  return true;
}

bool parse_string(Parser *parser, Str *text) {
  Str raw = {0};
  return lex_raw_string(parser, &raw) && lex_unescape(parser, raw, text);
}

bool parse_hex_string(Parser *parser, Str *bytes) {
  const char *position = parser->cursor;
  Str raw = {0};
  if (!lex_raw_string(parser, &raw)) return false;
  return hex_string_decode(parser->op_arena, raw, bytes) ||
         syntax_error(parser, position, "expected string containing hex digits starting with `0x`");
}

bool parse_verbatim(Parser *parser, Str *body) {
  const char *open = parser->cursor;
  if (lex_peek(parser) != '<') return syntax_expected(parser, "'<'");
  int64_t depth = 0;
  for (const char *at = open; at < parser->end; at++) {
    if (*at == '"' && !(at = closing_quote(parser, at))) return false;
    depth += *at == '<';
    bool is_operator = *at == '>' && (at[-1] == '-' || lex_byte(parser, at + 1) == '=');
    if (*at != '>' || is_operator || --depth) continue;
    *body = (Str){open + 1, at - open - 1};
    lex_advance(parser, at + 1);
    return true;
  }
  return syntax_error(parser, open, "unbalanced '<' character in pretty dialect name");
}
