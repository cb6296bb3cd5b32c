// The metadata at the end of a file, which holds the data of `dense_resource` constants:
//
//   {-# dialect_resources: { builtin: { name: "0x04000000..." } } #-}
#include "text/reader.h"

typedef enum { IN_FILE, IN_DIALECT_RESOURCES, IN_BUILTIN, ELSEWHERE } Section;

static bool read_entries(Parser *parser, Section section, const char *close);

static Section section_named(Section outer, Str key) {
  if (outer == IN_FILE && str_is(key, "dialect_resources")) return IN_DIALECT_RESOURCES;
  return outer == IN_DIALECT_RESOURCES && str_is(key, "builtin") ? IN_BUILTIN : ELSEWHERE;
}

static bool read_entry(Parser *parser, Section section) {
  Str key, value;
  bool has_key = lex_peek(parser) == '"' ? parse_string(parser, &key) : parse_keyword(parser, &key);
  if (!has_key || !parse_token(parser, ":")) return false;
  if (lex_if(parser, '{')) return read_entries(parser, section_named(section, key), "}");
  if (parser_at_keyword(parser)) return parse_keyword(parser, &value);
  if (!lex_raw_string(parser, &value)) return false;
  if (section == IN_BUILTIN)
    strmap_put(&parser->resources, (Str){str_copy(parser->arena, key), key.size},
               arena_copy(parser->arena, &value, sizeof value));
  return true;
}

static bool read_entries(Parser *parser, Section section, const char *close) {
  if (!parser_enter(parser, 1)) return false;
  for (bool more = !parser_at(parser, close); more; more = lex_if(parser, ','))
    if (!read_entry(parser, section)) return false;
  parser_leave(parser, 1);
  return parse_token(parser, close);
}

bool parser_read_metadata(Parser *parser) {
  parser->has_read_resources = true;
  return parse_token(parser, "{-#") && read_entries(parser, IN_FILE, "#-}");
}

bool parser_find_resource(Parser *parser, Str name, Str *raw) {
  if (!parser->has_read_resources) {
    parser->has_read_resources = true;
    const char *resume = parser->previous_end;
    const char *metadata = memmem(resume, parser->end - resume, "\n{-#", 4);
    if (metadata) lex_advance(parser, metadata);
    if (metadata && !parser_read_metadata(parser)) return false;
    lex_advance(parser, resume);
  }
  const Str *found = strmap_get(&parser->resources, name);
  if (found) *raw = *found;
  return true;
}
