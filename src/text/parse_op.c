// Ops, blocks and regions.
#include "base/file.h"
#include "text/reader.h"

typedef struct {
  Str name;
  int64_t count;
} ResultName;
typedef Vec(ResultName) ResultNames;

// Each op that is being read has an arena, which the next op at that depth reuses.
static void open_op(Parser *parser) {
  if (parser->open_ops == parser->op_arenas.count)
    vec_push(parser->arena, &parser->op_arenas, arena_create(parser->arena));
  parser->op_arena = parser->op_arenas.items[parser->open_ops++];
}

static void close_op(Parser *parser) {
  arena_reset(parser->op_arena);
  parser->open_ops--;
  parser->op_arena =
      parser->open_ops ? parser->op_arenas.items[parser->open_ops - 1] : parser->arena;
}

bool state_add_attr(Parser *parser, OpState *state, const char *name, Attr value) {
  if (value) vec_push(parser->op_arena, &state->attrs, (NamedAttr){name, value});
  return value != NULL;
}

bool state_add_result(Parser *parser, OpState *state, Type type) {
  if (type) vec_push(parser->op_arena, &state->results, type);
  return type != NULL;
}

Region *state_add_region(Parser *parser, OpState *state) {
  Region *region = region_create(parser->context);
  vec_push(parser->op_arena, &state->regions, region);
  return region;
}

void ensure_terminator(Parser *parser, Region *region, OpId terminator, Loc loc) {
  Block *block = region->last ? region->last : region_add_block(parser->context, region, NO_TYPES);
  if (block->last && op_has_trait(block->last, TRAIT_TERMINATOR)) return;
  OpState state = {.info = op_info_of(parser->context, terminator), .loc = loc};
  op_insert(op_create(parser->context, &state), block, NULL);
}

static bool add_argument(Parser *parser, Block *block, Argument argument) {
  Str name = argument.name.name;
  Loc loc = argument.loc || !name.size ? argument.loc : parser_loc(parser, name.data);
  Value *value = block_insert_arg(block, block->args.count, argument.type, loc);
  // The block's own list may move as it grows.
  Values values = {arena_copy(parser->arena, &value, sizeof value), 1, 0};
  return !name.size || parser_define_values(parser, name, values);
}

static bool parse_block_arguments(Parser *parser, Block *block) {
  if (!lex_if(parser, '(') || lex_if(parser, ')')) return true;
  do {
    Argument argument = {0};
    if (!parse_operand(parser, &argument.name) || !(argument.type = parse_colon_type(parser)) ||
        !parse_optional_loc(parser, &argument.loc) || !add_argument(parser, block, argument))
      return false;
  } while (lex_if(parser, ','));
  return parse_token(parser, ")");
}

static bool parse_block_label(Parser *parser, Region *region) {
  Str name;
  Block *block = lex_prefixed_name(parser, &name) ? parser_define_block(parser, name) : NULL;
  if (!block) return false;
  block_insert(block, region, NULL);
  return parse_block_arguments(parser, block) && lex_expect(parser, ':', "after block name");
}

static bool parse_blocks(Parser *parser, Region *region, Arguments arguments) {
  if (arguments.count && lex_peek(parser) == '^')
    return syntax_error(parser, NULL, "invalid block name in region with named arguments");
  if (arguments.count || (lex_peek(parser) != '^' && lex_peek(parser) != '}'))
    region_add_block(parser->context, region, NO_TYPES);
  FOR_EACH(argument, arguments)
    if (!add_argument(parser, region->first, argument)) return false;
  while (!lex_if(parser, '}')) {
    bool ok = lex_peek(parser) == '^' ? parse_block_label(parser, region)
                                      : parser_read_op(parser, region->last);
    if (!ok) return false;
  }
  return true;
}

Region *parse_region(Parser *parser, OpState *state, Arguments arguments) {
  if (!lex_expect(parser, '{', "to begin a region") || !parser_enter(parser, 1)) return NULL;
  Region *region = state_add_region(parser, state);
  Scope scope;
  parser_push_scope(parser, &scope);
  bool ok = parse_blocks(parser, region, arguments) && parser_pop_scope(parser);
  parser->scope = scope.outer;
  parser_leave(parser, 1);
  return ok ? region : NULL;
}

static bool parse_generic_name(Parser *parser, OpState *state) {
  const char *position = parser->cursor;
  Str name;
  if (lex_peek(parser) != '"') return syntax_expected(parser, "operation name in quotes");
  if (!parse_string(parser, &name)) return false;
  if (!name.size) return syntax_error(parser, position, "empty operation name is invalid");
  if (memchr(name.data, 0, name.size))
    return syntax_error(parser, position, "null character not allowed in operation name");
  state->info = op_info_named(parser->context, name);
  return state->info->dialect || parser->context->allow_unregistered_dialects ||
         syntax_error(parser, position,
                      "operation being parsed with an unregistered dialect. If this is intended, "
                      "please use -allow-unregistered-dialect: '%s'",
                      state->info->name);
}

static bool parse_successors(Parser *parser, OpState *state) {
  if (!lex_if(parser, '[')) return true;
  do {
    if (!parse_successor(parser, state)) return false;
  } while (lex_if(parser, ','));
  return parse_token(parser, "]");
}

static bool parse_properties(Parser *parser, OpState *state) {
  return !lex_if(parser, '<') || (parse_optional_attrs(parser, &state->attrs) &&
                                  lex_expect(parser, '>', "to close properties"));
}

static bool parse_regions(Parser *parser, OpState *state) {
  if (!lex_if(parser, '(')) return true;
  do {
    if (!parse_region(parser, state, NO_ARGUMENTS)) return false;
  } while (lex_if(parser, ','));
  return lex_expect(parser, ')', "to end region list");
}

bool parse_generic_body(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_paren_operands(parser, &operands) && parse_successors(parser, state) &&
         parse_properties(parser, state) && parse_regions(parser, state) &&
         parse_optional_attrs(parser, &state->attrs) &&
         parse_functional_type(parser, operands, state);
}

// The ops of `func` and `builtin` may go without their dialect's name.
static const OpInfo *custom_op_named(Parser *parser, Str name) {
  Context *context = parser->context;
  if (memchr(name.data, '.', name.size)) return op_info_named(context, name);
  const OpInfo *info =
      op_info_named(context, str(format(parser->op_arena, "func.%.*s", STR_ARG(name))));
  if (info->id) return info;
  return op_info_named(context, str(format(parser->op_arena, "builtin.%.*s", STR_ARG(name))));
}

static bool parse_custom_form(Parser *parser, OpState *state) {
  Str name;
  if (!parse_keyword(parser, &name)) return false;
  state->info = custom_op_named(parser, name);
  if (!state->info->id)
    return syntax_error(parser, name.data, "custom op '%.*s' is unknown", STR_ARG(name));
  parser->custom_op = state->info->name;
  if (!state->info->hooks->parse)
    return parser_error(parser, name.data, "has no custom assembly form");
  return state->info->hooks->parse(parser, state);
}

static Op *parse_op_after_names(Parser *parser, Block *block, bool may_be_custom) {
  const char *outer_op = parser->custom_op;
  parser->custom_op = NULL;
  OpState state = {.loc = parser_loc(parser, parser->cursor)};
  bool ok = may_be_custom && parser_at_keyword(parser)
                ? parse_custom_form(parser, &state)
                : parse_generic_name(parser, &state) && parse_generic_body(parser, &state);
  parser->custom_op = outer_op;
  if (!ok || !parse_optional_loc(parser, &state.loc)) return NULL;
  Op *op = op_create(parser->context, &state);
  op_insert(op, block, NULL);
  return op;
}

Op *parse_generic_op(Parser *parser, Block *block) {
  open_op(parser);
  Op *op = parse_op_after_names(parser, block, false);
  close_op(parser);
  return op;
}

static bool parse_result_names(Parser *parser, ResultNames *names) {
  if (lex_peek(parser) != '%') return true;
  do {
    ResultName result = {.count = 1};
    if (lex_peek(parser) != '%') return syntax_expected(parser, "valid ssa identifier");
    if (!lex_prefixed_name(parser, &result.name)) return false;
    if (lex_if(parser, ':') && !parse_int(parser, &result.count)) return false;
    if (result.count < 1 || result.count > INT32_MAX)
      return syntax_error(parser, result.name.data,
                          "expected named operation to have at least 1 result");
    vec_push(parser->op_arena, names, result);
  } while (lex_if(parser, ','));
  return lex_expect(parser, '=', "after SSA name");
}

static bool bind_results(Parser *parser, ResultNames names, const Op *op) {
  if (!names.count) return true;
  const char *position = names.items[0].name.data;
  if (!op->results.count)
    return syntax_error(parser, position, "cannot name an operation with no results");
  int64_t count = 0;
  FOR_EACH(result, names) count += result.count;
  if (count != op->results.count)
    return syntax_error(parser, position,
                        "operation defines %d results but was provided %lld to bind",
                        op->results.count, (long long)count);
  int first = 0;
  FOR_EACH(result, names) {
    Values values = SUBLIST(op->results, first, (int)result.count);
    if (!parser_define_values(parser, result.name, values)) return false;
    first += values.count;
  }
  return true;
}

static void forget_text_read(Parser *parser) {
  enum { STEP = 1 << 20 };
  Str text = {parser->forgotten_end, (size_t)(parser->cursor - parser->forgotten_end)};
  if (parser->cursor - parser->forgotten_end < STEP) return;
  file_forget(text);
  parser->forgotten_end = parser->cursor;
}

bool parser_read_op(Parser *parser, Block *block) {
  open_op(parser);
  ResultNames names = {0};
  Op *op = parse_result_names(parser, &names) ? parse_op_after_names(parser, block, true) : NULL;
  bool ok = op && bind_results(parser, names, op);
  close_op(parser);
  forget_text_read(parser);
  return ok;
}
