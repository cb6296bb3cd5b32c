// The names of values and blocks. Either may be used before it is defined.
#include "text/reader.h"

// A stand-in for a value that has not been defined yet.
typedef struct Forward {
  Value value;
  const char *position;
  int number;
  struct Forward *next; // For the same name.
} Forward;

// An entry outlives its scope, and serves the next definition of the same name.
struct ValueName {
  Value **values;
  int count;            // 0 while the name is not defined.
  const char *position; // Of the definition, or else of the first use.
  union {
    Forward *forwards;         // Until it is defined.
    ValueName *defined_before; // While it is.
  };
};

struct BlockName {
  Block *block;
  const char *first_use;
  bool is_defined;
};

// Most names are small numbers, which need no hashing. Their limit keeps the pages in proportion to
// the text.
static ValueName *numbered_name(Parser *parser, Str name) {
  enum { PAGE = 256, BYTES_PER_NAME = 16 };
  int64_t number = 0, limit = min_int((parser->end - parser->start) / BYTES_PER_NAME, INT32_MAX);
  if (name.data[1] == '0' && name.size > 2) return NULL;
  for (size_t i = 1; i < name.size; i++) {
    number = number * 10 + (name.data[i] - '0');
    if (name.data[i] < '0' || name.data[i] > '9' || number > limit) return NULL;
  }
  while (parser->name_pages.count <= number / PAGE)
    vec_push(parser->arena, &parser->name_pages, NULL);
  ValueName **page = &parser->name_pages.items[number / PAGE];
  if (!*page) *page = NEW_ARRAY(parser->arena, ValueName, PAGE);
  return *page + number % PAGE;
}

static ValueName *value_name(Parser *parser, Str name) {
  ValueName *entry = numbered_name(parser, name);
  if (!entry) entry = strmap_get(&parser->value_names, name);
  if (!entry) strmap_put(&parser->value_names, name, entry = NEW(parser->arena, ValueName));
  return entry;
}

void parser_push_scope(Parser *parser, Scope *scope) {
  *scope = (Scope){.outer = parser->scope, .blocks = {{.arena = parser->op_arena}}};
  parser->scope = scope;
}

bool parser_pop_scope(Parser *parser) {
  Scope *scope = parser->scope;
  parser->scope = scope->outer;
  for (ValueName *name = scope->last_defined, *before; name; name = before) {
    before = name->defined_before;
    *name = (ValueName){0};
  }
  FOR_EACH(name, scope->block_names)
    if (!name->is_defined)
      return syntax_error(parser, name->first_use, "reference to an undefined block");
  return true;
}

static bool resolve_forward(Parser *parser, Forward *forward, Str name, Values values) {
  if (forward->number >= values.count)
    return syntax_error(parser, forward->position, "reference to invalid result number");
  // Its op is not made yet, and would keep the stand-in.
  if (!forward->value.uses)
    return syntax_error(parser, forward->position, "value is defined inside the op that uses it");
  Value *value = values.items[forward->number];
  if (value->type != forward->value.type) {
    syntax_error(parser, name.data, "definition of SSA value '%.*s#%d' has type '%s'",
                 STR_ARG(name), forward->number, type_text(value->type));
    return syntax_note(parser, forward->position,
                       format(parser->arena, "previously used here with type '%s'",
                              type_text(forward->value.type)));
  }
  value_replace_uses(&forward->value, value);
  return true;
}

bool parser_define_values(Parser *parser, Str name, Values values) {
  ValueName *entry = value_name(parser, name);
  if (entry->count) {
    syntax_error(parser, name.data, "redefinition of SSA value '%.*s'", STR_ARG(name));
    return syntax_note(parser, entry->position, "previously defined here");
  }
  for (Forward *forward = entry->forwards; forward; forward = forward->next)
    if (!resolve_forward(parser, forward, name, values)) return false;
  *entry = (ValueName){values.items, values.count, name.data,
                       .defined_before = parser->scope->last_defined};
  parser->scope->last_defined = entry;
  return true;
}

bool parser_check_values(Parser *parser) {
  FOR_EACH(entry, parser->forward_names)
    if (!entry->count && entry->forwards)
      return syntax_error(parser, entry->position, "use of undeclared SSA value name");
  return true;
}

// Each use gets a stand-in of its own, and the definition checks them all.
static Value *forward_value(Parser *parser, ValueName *entry, Operand operand, Type type) {
  if (!entry->forwards) {
    entry->position = operand.name.data;
    vec_push(parser->arena, &parser->forward_names, entry);
  }
  Forward *forward = NEW(parser->arena, Forward);
  *forward = (Forward){{.type = type}, operand.name.data, operand.number, entry->forwards};
  entry->forwards = forward;
  return &forward->value;
}

bool resolve_operand(Parser *parser, Operand operand, Type type, Values *values) {
  if (!type) return false;
  ValueName *entry = value_name(parser, operand.name);
  if (entry->count && operand.number >= entry->count)
    return syntax_error(parser, operand.name.data, "reference to invalid result number");
  Value *value =
      entry->count ? entry->values[operand.number] : forward_value(parser, entry, operand, type);
  if (value->type != type) {
    syntax_error(parser, operand.name.data,
                 "use of value '%.*s' expects different type than prior uses: '%s' vs '%s'",
                 STR_ARG(operand.name), type_text(type), type_text(value->type));
    return syntax_note(parser, entry->position, "prior use here");
  }
  vec_push(parser->op_arena, values, value);
  return true;
}

bool resolve_operands(Parser *parser, Operands operands, Types types, Values *values) {
  if (operands.count != types.count)
    return parser_error(parser, operands.count ? operands.items[0].name.data : parser->previous_end,
                        "number of operands and types do not match: got %d operands and %d types",
                        operands.count, types.count);
  for (int i = 0; i < operands.count; i++)
    if (!resolve_operand(parser, operands.items[i], types.items[i], values)) return false;
  return true;
}

bool parse_operand(Parser *parser, Operand *operand) {
  *operand = (Operand){0};
  if (lex_peek(parser) != '%') return syntax_expected(parser, "SSA operand");
  if (!lex_prefixed_name(parser, &operand->name)) return false;
  if (lex_byte(parser, parser->previous_end) != '#') return true;
  Str suffix;
  int64_t number;
  if (!lex_prefixed_name(parser, &suffix)) return false;
  if (!str_to_int(str_slice(suffix, 1, suffix.size), &number) || number < 0 || number > INT32_MAX)
    return syntax_error(parser, suffix.data, "invalid SSA value result number");
  operand->number = (int)number;
  return true;
}

bool parse_operands(Parser *parser, Operands *operands) {
  for (bool more = lex_peek(parser) == '%'; more; more = lex_if(parser, ',')) {
    Operand operand;
    if (!parse_operand(parser, &operand)) return false;
    vec_push(parser->op_arena, operands, operand);
  }
  return true;
}

bool parse_paren_operands(Parser *parser, Operands *operands) {
  return lex_expect(parser, '(', "to start operand list") && parse_operands(parser, operands) &&
         lex_expect(parser, ')', "to end operand list");
}

bool parse_typed_operands(Parser *parser, Values *values) {
  Operands operands = {0};
  Types types = {0};
  if (!parse_operands(parser, &operands)) return false;
  return !operands.count || (parse_token(parser, ":") && parse_types(parser, &types) &&
                             resolve_operands(parser, operands, types, values));
}

static struct BlockName *block_name(Parser *parser, Str name) {
  Scope *scope = parser->scope;
  struct BlockName *entry = strmap_get(&scope->blocks, name);
  if (entry) return entry;
  entry = NEW(parser->arena, struct BlockName);
  *entry = (struct BlockName){block_create(parser->context, NO_TYPES), name.data, false};
  strmap_put(&scope->blocks, name, entry);
  vec_push(parser->arena, &scope->block_names, entry);
  return entry;
}

Block *parser_define_block(Parser *parser, Str name) {
  struct BlockName *entry = block_name(parser, name);
  if (entry->is_defined) {
    syntax_error(parser, name.data, "redefinition of block '%.*s'", STR_ARG(name));
    return NULL;
  }
  entry->is_defined = true;
  return entry->block;
}

bool parse_successor(Parser *parser, OpState *state) {
  Str name;
  if (lex_peek(parser) != '^') return syntax_expected(parser, "block name");
  if (!lex_prefixed_name(parser, &name)) return false;
  vec_push(parser->op_arena, &state->successors, block_name(parser, name)->block);
  return true;
}
