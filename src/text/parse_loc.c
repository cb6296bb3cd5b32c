// Locations.
#include "text/reader.h"

static Loc parse_instance(Parser *parser, bool alias_may_follow);

static bool parse_position(Parser *parser, int *value) {
  const char *position = parser->cursor;
  int64_t wide = 0;
  if (!parse_int(parser, &wide)) return false;
  *value = (int)wide;
  return (wide >= 0 && wide <= INT32_MAX) ||
         syntax_error(parser, position, "line or column number is out of range");
}

// After `"file":`. Of a range, `1:2 to 3:4` or `1:2 to :4`, only the start is kept.
static Loc parse_file_loc(Parser *parser, Str file) {
  int line = 0, column = 0, end;
  if (!parse_position(parser, &line)) return NULL;
  if (lex_if(parser, ':') && !parse_position(parser, &column)) return NULL;
  if (parse_if(parser, "to") && !((lex_peek(parser) == ':' || parse_position(parser, &end)) &&
                                  parse_token(parser, ":") && parse_position(parser, &end)))
    return NULL;
  return loc_file(parser->context, intern(parser->context, file), line, column);
}

static Loc parse_named_loc(Parser *parser) {
  Str name;
  if (!parse_string(parser, &name)) return NULL;
  if (lex_if(parser, ':')) return parse_file_loc(parser, name);
  if (!lex_if(parser, '(')) return loc_name(parser->context, name, NULL);
  Loc child = parse_instance(parser, false);
  if (!child || !lex_expect(parser, ')', "after child location of NameLoc")) return NULL;
  return loc_name(parser->context, name, child->kind == LOC_UNKNOWN ? NULL : child);
}

static Loc parse_callsite(Parser *parser) {
  if (!lex_expect(parser, '(', "in callsite location")) return NULL;
  Loc callee = parse_instance(parser, false);
  Loc caller = callee && parse_token(parser, "at") ? parse_instance(parser, false) : NULL;
  if (!caller || !lex_expect(parser, ')', "in callsite location")) return NULL;
  return loc_callsite(parser->context, callee, caller);
}

static Loc parse_fused(Parser *parser) {
  Attr metadata = NULL;
  if (lex_if(parser, '<')) {
    metadata = parse_attr(parser);
    if (!metadata || !lex_expect(parser, '>', "after fused location metadata")) return NULL;
  }
  Locs parts = {0};
  if (!lex_expect(parser, '[', "in fused location")) return NULL;
  for (bool more = lex_peek(parser) != ']'; more; more = lex_if(parser, ',')) {
    Loc part = parse_instance(parser, false);
    if (!part) return NULL;
    vec_push(parser->op_arena, &parts, part);
  }
  if (!lex_expect(parser, ']', "in fused location")) return NULL;
  return loc_fused(parser->context, parts, metadata);
}

static Loc parse_any_instance(Parser *parser, bool alias_may_follow) {
  if (lex_peek(parser) == '"') return parse_named_loc(parser);
  if (lex_peek(parser) == '#') {
    Str name;
    if (!lex_prefixed_name(parser, &name)) return NULL;
    return parser_loc_alias(parser, name, alias_may_follow);
  }
  if (parse_if(parser, "unknown")) return loc_unknown();
  if (parse_if(parser, "callsite")) return parse_callsite(parser);
  if (parse_if(parser, "fused")) return parse_fused(parser);
  syntax_expected(parser, "location instance");
  return NULL;
}

static Loc parse_instance(Parser *parser, bool alias_may_follow) {
  Loc loc = parser_enter(parser, 1) ? parse_any_instance(parser, alias_may_follow) : NULL;
  parser_leave(parser, 1);
  return loc;
}

Loc parser_read_loc(Parser *parser, bool alias_may_follow) {
  if (!parse_token(parser, "loc") || !lex_expect(parser, '(', "in location")) return NULL;
  Loc loc = parse_instance(parser, alias_may_follow);
  return loc && lex_expect(parser, ')', "in location") ? loc : NULL;
}

bool parse_optional_loc(Parser *parser, Loc *loc) {
  if (!parser_at(parser, "loc")) return true;
  Loc written = parser_read_loc(parser, true);
  if (written) *loc = written;
  return written != NULL;
}
