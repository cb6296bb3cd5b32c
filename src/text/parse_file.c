// The parser's entry points.
#include "text/reader.h"
#include "text/text.h"

#define MODULE_OP "builtin.module"

static bool parse_top_level(Parser *parser, Block *block) {
  while (parser->cursor < parser->end) {
    char next = lex_peek(parser);
    bool ok = next == '#' || next == '!' ? parser_define_alias(parser)
              : parser_at(parser, "{-#") ? parser_read_metadata(parser)
                                         : parser_read_op(parser, block);
    if (!ok) return false;
  }
  return parser_check_values(parser) && parser_pop_scope(parser) && parser_check_aliases(parser);
}

static Op *module_of(Parser *parser, Region *region) {
  Op *first = region->first->first;
  if (first && !first->next && strcmp(op_name(first), MODULE_OP) == 0) {
    op_detach(first);
    return first;
  }
  Context *context = parser->context;
  return op_create(context, &(OpState){.info = op_info_named(context, str(MODULE_OP)),
                                       .loc = loc_file(context, parser->file, 0, 0),
                                       .regions = LIST_OF(Regions, Region *, region)});
}

Op *text_parse_module(Context *context, Str text, const char *file, int first_line) {
  Parser parser;
  Scope scope;
  parser_start(&parser, context, text, file, first_line);
  parser_push_scope(&parser, &scope);
  Region *region = region_create(context);
  bool ok = parse_top_level(&parser, region_add_block(context, region, NO_TYPES));
  Op *module = ok ? module_of(&parser, region) : NULL;
  arena_destroy(parser.arena);
  return module;
}

Attr text_parse_attr(Context *context, Str text) {
  Parser parser;
  parser_start(&parser, context, text, "<attribute>", 1);
  Attr attr = parse_attr(&parser);
  if (attr && parser.cursor < parser.end) {
    syntax_error(&parser, NULL, "found trailing characters");
    attr = NULL;
  }
  arena_destroy(parser.arena);
  return attr;
}
