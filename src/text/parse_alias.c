// `#name = attribute`, `#name = loc(...)` and `!name = type`.
//
// An alias counts as deep and as long as what it stands for, so that a chain of them can neither
// pass the nesting limit nor double in size at each step.
#include "text/reader.h"

enum { EXPANSION_FACTOR = 16, EXPANSION_ALLOWANCE = 1 << 20 };

struct Alias {
  Str name; // Where it was first seen.
  bool is_defined;
  Type type;
  Attr attr;
  Loc loc;
  struct LocStorage *promised; // What its uses before the definition were given.
  int depth;
  size_t size;
};

static Alias *alias_named(Parser *parser, Str name) {
  Alias *alias = strmap_get(&parser->aliases, name);
  if (alias) return alias;
  alias = NEW(parser->arena, Alias);
  alias->name = name;
  strmap_put(&parser->aliases, name, alias);
  return alias;
}

static bool read_aliased(Parser *parser, Alias *alias) {
  if (*alias->name.data == '!') return (alias->type = parse_type(parser)) != NULL;
  if (parser_at(parser, "loc")) return (alias->loc = parser_read_loc(parser, false)) != NULL;
  return (alias->attr = parse_attr(parser)) != NULL;
}

bool parser_define_alias(Parser *parser) {
  Str name;
  if (!lex_prefixed_name(parser, &name)) return false;
  const char *noun = *name.data == '!' ? "type" : "attribute";
  Alias *alias = alias_named(parser, name);
  if (alias->is_defined)
    return syntax_error(parser, name.data, "redefinition of %s alias id '%.*s'", noun,
                        STR_ARG(str_slice(name, 1, name.size)));
  if (memchr(name.data, '.', name.size))
    return syntax_error(parser, name.data,
                        "%s names with a '.' are reserved for dialect-defined names", noun);
  parser->deepest = 0;
  parser->expansion = 0;
  if (!lex_expect(parser, '=', "in alias definition") || !read_aliased(parser, alias)) return false;

  alias->is_defined = true;
  alias->depth = parser->deepest;
  alias->size = parser->expansion + (parser->previous_end - name.data);
  if (alias->promised && alias->loc) *alias->promised = *alias->loc;
  size_t limit = (size_t)(parser->end - parser->start) * EXPANSION_FACTOR + EXPANSION_ALLOWANCE;
  return alias->size <= limit ||
         syntax_error(parser, name.data, "alias expands to more than the limit of %zu bytes",
                      limit);
}

static const Alias *use_alias(Parser *parser, Str name) {
  const Alias *alias = strmap_get(&parser->aliases, name);
  if (!alias || !alias->is_defined) {
    syntax_error(parser, name.data, "undefined symbol alias id '%.*s'",
                 STR_ARG(str_slice(name, 1, name.size)));
    return NULL;
  }
  parser->expansion += alias->size;
  // The use has entered the first level itself.
  if (!parser_enter(parser, alias->depth - 1)) return NULL;
  parser_leave(parser, alias->depth - 1);
  return alias;
}

Type parser_type_alias(Parser *parser, Str name) {
  const Alias *alias = use_alias(parser, name);
  return alias ? alias->type : NULL;
}

Attr parser_attr_alias(Parser *parser, Str name) {
  const Alias *alias = use_alias(parser, name);
  if (alias && !alias->attr)
    syntax_error(parser, name.data, "a location as an attribute is not supported");
  return alias ? alias->attr : NULL;
}

static bool check_is_loc(Parser *parser, const Alias *alias, const char *position) {
  if (!alias->is_defined)
    return syntax_error(parser, position, "operation location alias was never defined");
  return alias->loc || syntax_error(parser, position, "expected location, but found '%s'",
                                    attr_text(alias->attr));
}

Loc parser_loc_alias(Parser *parser, Str name, bool may_follow) {
  Alias *alias = alias_named(parser, name);
  if (alias->is_defined || !may_follow)
    return use_alias(parser, name) && check_is_loc(parser, alias, name.data) ? alias->loc : NULL;
  if (!alias->promised) {
    alias->promised = NEW(parser->context->arena, struct LocStorage);
    vec_push(parser->arena, &parser->forward_aliases, alias);
  }
  return alias->promised;
}

bool parser_check_aliases(Parser *parser) {
  FOR_EACH(alias, parser->forward_aliases)
    if (!check_is_loc(parser, alias, alias->name.data)) return false;
  return true;
}
