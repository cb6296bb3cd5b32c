#include "ops_parse.h"

#include <ctype.h>
#include <stdlib.h>

#include "constraints.h"
#include "ir/declaration.h"

static const char *core_trait_names[] = {
    "pure",          "recursive_effects", "constant",        "terminator",       "commutative",
    "idempotent",    "involution",        "isolated",        "symbol",           "symbol_table",
    "no_terminator", "graph_region",      "holds_constants", "operand_segments", "result_segments",
    "no_properties",
};
_Static_assert(COUNT_OF(core_trait_names) == FIRST_DIALECT_TRAIT_BIT, "one name for each trait");

// A clause that names a C function. `syntax` names two, by their prefixes.
typedef struct {
  const char *clause, *field, *prefix, *prototype;
} HookKind;

static const HookKind op_hook_kinds[] = {
    {"verify", "verify", "", "bool %s(Op *op)"},
    {"verify_regions", "verify_regions", "", "bool %s(Op *op)"},
    {"verify_symbols", "verify_symbols", "", "bool %s(Op *op)"},
    {"shape", "infer", "", "bool %s(Inference *inference)"},
    {"fold", "fold", "", "bool %s(Op *op, Folded *results)"},
    {"is_pure", "is_pure", "", "bool %s(const Op *op)"},
    {"syntax", "parse", "parse_", "bool %s(Parser *parser, OpState *state)"},
    {"syntax", "print", "print_", "void %s(Printer *printer, Op *op)"},
    {"result_name", "result_name", "", "const char *%s(const Op *op, int index)"},
    {0},
};

static const HookKind dialect_hook_kinds[] = {
    {"materialize", "materialize", "", "Op *%s(Builder *builder, Attr value, Type type)"},
    {"fold", "fold", "", "bool %s(Op *op, Folded *results)"},
    {"verify_attr", "verify_attr", "", "bool %s(Op *op, NamedAttr attr)"},
    {"verify_arg_attr", "verify_arg_attr", "", "bool %s(Op *function, int index, NamedAttr attr)"},
    {"verify_result_attr", "verify_result_attr", "",
     "bool %s(Op *function, int index, NamedAttr attr)"},
    {"parse_type", "parse_type", "", "Type %s(Parser *parser, Str mnemonic)"},
    {"print_type", "print_type", "", "void %s(Printer *printer, Type type)"},
    {"parse_attr", "parse_attr", "", "Attr %s(Parser *parser, Str mnemonic)"},
    {"print_attr", "print_attr", "", "void %s(Printer *printer, Attr attr)"},
    {0},
};

// Parses the rest of a clause that can only be a hook by now.
static void parse_hook(Cursor *cursor, Token clause, const HookKind *kinds, Hooks *hooks,
                       const char *owner) {
  Names known = {0};
  for (const HookKind *kind = kinds; kind->clause; kind++) vec_push(arena, &known, kind->clause);
  if (!names_contain(known, clause.text)) error_unknown(clause, "clause", known);
  const char *function = expect_name(cursor).text;
  for (const HookKind *kind = kinds; kind->clause; kind++) {
    if (!token_is(clause, kind->clause)) continue;
    FOR_EACH(hook, *hooks) {
      if (same(hook.field, kind->field) && !token_is(clause, "verify"))
        error_at(clause, "%s has a '%s' already: %s", owner, clause.text, hook.function);
    }
    vec_push(arena, hooks,
             (Hook){kind->field, format(arena, "%s%s", kind->prefix, function), kind->prototype});
  }
}

static const char *take_optional_text(Cursor *cursor) {
  if (peek(cursor, 0).kind != TOKEN_STRING) return NULL;
  Buffer text = {.arena = arena};
  const char *at = take(cursor).text + 1;
  for (; at[1]; at++) buffer_putc(&text, *at == '\\' ? *++at : *at);
  return buffer_str(&text).data;
}

// Dialects and their definitions.

static DialectDef *open_dialect(Model *model, const char *name) {
  DialectDef *dialect = find_dialect(model, name);
  if (dialect) return dialect;
  dialect = NEW(arena, DialectDef);
  dialect->name = name;
  vec_push(arena, &model->dialects, dialect);
  return dialect;
}

static const char *folder_name(const char *path) {
  Strs parts = str_split(arena, str(path), '/');
  return parts.count > 1 ? str_copy(arena, parts.items[parts.count - 2]) : "builtin";
}

static void parse_dialect_clauses(Model *model, DialectDef *dialect, Cursor *item) {
  while (!at_end(item)) {
    if (accept(item, "allows_unknown_ops"))
      dialect->allows_unknown_ops = true;
    else if (accept(item, "tensor_types_are_limits"))
      dialect->tensor_types_are_limits = true;
    else if (accept(item, "renames"))
      dialect->origin = open_dialect(model, expect_name(item).text);
    else if (accept(item, "every_op"))
      parse_hook(item, expect_name(item), op_hook_kinds, &dialect->op_hooks, dialect->name);
    else if (accept(item, "never_prints"))
      vec_push(arena, &dialect->generic_syntax, format(arena, "print_%s", expect_name(item).text));
    else
      parse_hook(item, expect_name(item), dialect_hook_kinds, &dialect->hooks, dialect->name);
  }
}

static void parse_definition(DialectDef *dialect, Token keyword, Cursor *item) {
  Definition *definition = NEW(arena, Definition);
  definition->kind = token_is(keyword, "type")        ? DEFINES_TYPE
                     : token_is(keyword, "attribute") ? DEFINES_ATTRIBUTE
                                                      : DEFINES_TRAIT;
  definition->name = expect_name(item);
  definition->dialect = dialect;
  FOR_EACH(other, dialect->definitions) {
    if (other->kind == definition->kind && same(other->name.text, definition->name.text))
      error_at(definition->name, "'%s' is defined already, at %s:%d", other->name.text,
               other->name.path, other->name.line);
  }
  definition->description = take_optional_text(item);
  if (!definition->description && definition->kind != DEFINES_TRAIT)
    error_expected(item, "a description in quotes");
  definition->bit = token_is(keyword, "trait"); // Numbered once all the dialects are known.
  if (!definition->bit || !at_end(item)) {
    expect(item, "=");
    definition->function =
        format(arena, "satisfies_%s_%s_%s", dialect->name, keyword.text, definition->name.text);
  }
  definition->body = *item;
  vec_push(arena, &dialect->definitions, definition);
}

// The clauses of ops.

static void parse_attr(Scope scope, OpDef *op, Cursor *clause, bool is_derived, bool may_replace) {
  AttrDef attr = {.name = expect_dotted_name(clause), .is_derived = is_derived};
  if (!is_derived || !at_end(clause)) {
    expect(clause, ":");
    attr.constraint =
        parse_constraint(scope, clause, is_derived ? DEFINES_TYPE : DEFINES_ATTRIBUTE);
    attr.is_optional = accept(clause, "?");
  }
  if (accept(clause, "=")) {
    attr.default_text = attr_literal_text(*clause, &attr);
    attr.is_optional = true;
    clause->next = clause->end;
  }
  AttrDef *existing = find_attr(op, attr.name.text);
  if (existing && !may_replace) error_at(attr.name, "'%s' is declared twice", attr.name.text);
  if (existing)
    *existing = attr;
  else
    vec_push(arena, &op->attrs, attr);
}

static void parse_trait(Scope scope, OpDef *op, Cursor *clause) {
  Names core = {core_trait_names, COUNT_OF(core_trait_names), 0};
  if (names_contain(core, peek(clause, 0).text) && !token_is(peek(clause, 1), ".")) {
    vec_push(arena, &op->core_traits, take(clause).text);
    return;
  }
  Definition *trait = expect_definition(scope, clause, DEFINES_TRAIT, core);
  FOR_EACH(other, op->traits) {
    if (other == trait) return;
  }
  vec_push(arena, &op->traits, trait);
}

static void parse_effect(OpDef *op, Cursor *clause) {
  Names kinds = LIST_OF(Names, const char *, "read", "write", "allocate", "free");
  Token kind = expect_name(clause);
  if (!names_contain(kinds, kind.text)) error_unknown(kind, "effect", kinds);
  EffectDef effect = {.kind = kind.text, .resource = expect_name(clause).text};
  if (accept(clause, "(")) {
    effect.group = expect_name(clause);
    expect(clause, ")");
    if (!find_group(op->operands, effect.group.text) && !find_group(op->results, effect.group.text))
      error_at(effect.group, "%s has no operand or result '%s'", op->name.text, effect.group.text);
  }
  vec_push(arena, &op->effects, effect);
}

static void parse_group_override(const OpDef *op, Token keyword, Cursor *clause) {
  Token name = expect_name(clause);
  GroupDef *group =
      find_group(token_is(keyword, "operand") ? op->operands : op->results, name.text);
  if (!group) error_at(name, "%s has no %s '%s'", op->name.text, keyword.text, name.text);
  expect(clause, ":");
  vec_push(arena, &group->types, *clause);
  clause->next = clause->end;
}

// NULL if the keyword starts no check.
static const char *check_kind(Token keyword) {
  if (token_is(keyword, "runtime_check")) return "CHECK_RUNTIME";
  if (token_is(keyword, "kernel_check")) return "CHECK_KERNEL";
  if (token_is(keyword, "accuracy_check")) return "CHECK_ACCURACY";
  return token_is(keyword, "check") ? "CHECK_VALID" : NULL;
}

static void parse_clause(Scope scope, OpDef *op, Token keyword, Cursor *clause, bool extends) {
  if (token_is(keyword, "attr") || token_is(keyword, "derived")) {
    parse_attr(scope, op, clause, token_is(keyword, "derived"), extends);
  } else if (token_is(keyword, "region") || token_is(keyword, "block")) {
    const char *name = expect_name(clause).text;
    vec_push(arena, &op->regions,
             (RegionDef){name, accept(clause, "..."), token_is(keyword, "block")});
  } else if (token_is(keyword, "successors")) {
    op->successor_count = expect_count(clause);
  } else if (token_is(keyword, "traits")) {
    do parse_trait(scope, op, clause);
    while (accept(clause, ","));
  } else if (token_is(keyword, "effect")) {
    parse_effect(op, clause);
  } else if (check_kind(keyword)) {
    const char *description = take_optional_text(clause);
    const char *code = expect_kind(clause, TOKEN_CODE, "C in backticks").text;
    vec_push(arena, &op->checks, (CheckDef){description, code, check_kind(keyword)});
  } else if (token_is(keyword, "operand") || token_is(keyword, "result")) {
    parse_group_override(op, keyword, clause);
  } else {
    parse_hook(clause, keyword, op_hook_kinds, &op->hooks, op->name.text);
  }
}

static void parse_clauses(Scope scope, OpDef *op, Cursor item, bool extends) {
  while (!at_end(&item)) {
    Token keyword = expect_kind(&item, TOKEN_NAME, "a clause");
    Cursor clause = take_clause(&item, keyword);
    parse_clause(scope, op, keyword, &clause, extends);
    expect_end(&clause);
  }
}

// Ops.

static GroupDefs parse_groups(Cursor *cursor) {
  GroupDefs groups = {0};
  FOR_EACH(item, take_list(cursor, "(", ")")) {
    GroupDef group = {.name = expect_name(&item)};
    if (find_group(groups, group.name.text))
      error_at(group.name, "'%s' is declared twice", group.name.text);
    expect(&item, ":");
    vec_push(arena, &group.types, item);
    vec_push(arena, &groups, group);
  }
  return groups;
}

static void check_dialect(Token op_name, const DialectDef *dialect) {
  if (!str_starts_with(str(op_name.text), format(arena, "%s.", dialect->name)))
    error_at(op_name, "'%s' is not an op of this file's dialect, %s", op_name.text, dialect->name);
}

static void parse_op(Model *model, DialectDef *dialect, Cursor item) {
  OpDef *op = NEW(arena, OpDef);
  op->name = expect_dotted_name(&item);
  op->dialect = dialect;
  check_dialect(op->name, dialect);
  const OpDef *other = strmap_get(&model->ops, str(op->name.text));
  if (other)
    error_at(op->name, "%s is declared already, at %s:%d", op->name.text, other->name.path,
             other->name.line);
  char *id =
      format(arena, "OP_%s%s", with_case(dialect->name, toupper), strchr(op->name.text, '.'));
  for (char *dot = id; (dot = strpbrk(dot, ".>"));) *dot = '_';
  op->id = id;
  op->operands = parse_groups(&item);
  if (accept(&item, "->")) op->results = parse_groups(&item);
  vec_extend(arena, &op->hooks, dialect->op_hooks);
  parse_clauses((Scope){model, dialect}, op, item, false);
  strmap_put(&model->ops, str(op->name.text), op);
  vec_push(arena, &model->op_names, op->name.text);
  vec_push(arena, &dialect->ops, op);
  if (dialect->ops.count > OP_IDS_PER_DIALECT) error_at(op->name, "the dialect has too many ops");
}

static void parse_extension(const Model *model, DialectDef *dialect, Cursor item) {
  Vec(OpDef *) ops = {0};
  do {
    Cursor name = item;
    vec_push(arena, &ops, expect_op(model, &item));
    check_dialect(expect_dotted_name(&name), dialect);
  } while (accept(&item, ","));
  FOR_EACH(op, ops) parse_clauses((Scope){model, dialect}, op, item, true);
}

static void declare_implied_attr(OpDef *op, const char *name, bool is_derived) {
  AttrDef attr = {.name = {.text = name}, .is_optional = true, .is_derived = is_derived};
  if (!find_attr(op, name)) vec_push(arena, &op->attrs, attr);
}

// Sets only what `type` mentions, so an `extend` keeps the group's arity and derived attributes.
static void parse_group_type(Scope scope, OpDef *op, GroupDef *group, Cursor type) {
  group->is_ref |= accept(&type, "ref");
  if (token_is(peek(&type, 1), "*")) {
    group->count_attr = expect_name(&type).text;
    group->is_variadic = true;
    declare_implied_attr(op, group->count_attr, true);
    take(&type);
  }
  const AttrDef *attr = find_attr(op, peek(&type, 0).text);
  Token after = peek(&type, 1);
  bool is_alone = after.kind == TOKEN_END || token_is(after, "...") || token_is(after, "?");
  if (attr && attr->is_derived && is_alone) {
    group->type_attr = take(&type).text;
    group->constraint = tensor_of(
        attr->constraint.description ? attr->constraint : (Constraint){.description = "any type"});
  } else {
    group->constraint = parse_constraint(scope, &type, DEFINES_TYPE);
  }
  group->is_variadic |= accept(&type, "...");
  group->is_optional |= accept(&type, "?");
  expect_end(&type);
}

static void finish_groups(Scope scope, OpDef *op, GroupDefs groups) {
  for (int i = 0; i < groups.count; i++)
    FOR_EACH(type, groups.items[i].types) parse_group_type(scope, op, &groups.items[i], type);
}

static void finish_op(const Model *model, OpDef *op) {
  finish_groups((Scope){model, op->dialect}, op, op->operands);
  finish_groups((Scope){model, op->dialect}, op, op->results);
  if (names_contain(op->core_traits, "operand_segments"))
    declare_implied_attr(op, "operandSegmentSizes", false);
  if (names_contain(op->core_traits, "result_segments"))
    declare_implied_attr(op, "resultSegmentSizes", false);
}

// All the files.

typedef struct {
  DialectDef *dialect;
  Cursor tokens;
} Item;
typedef Vec(Item) Items;

// Takes in dialects and definitions, and sets aside the items that refer to them.
static void read_file(Model *model, const char *path, Items *ops, Items *extensions) {
  Names keywords = LIST_OF(Names, const char *, "dialect", "include", "op", "extend", "type",
                           "attribute", "trait", "checked");
  DialectDef *dialect = NULL;
  FOR_EACH(item, read_items(path)) {
    Token keyword = expect_name(&item);
    if (!names_contain(keywords, keyword.text)) error_unknown(keyword, "item", keywords);
    if (token_is(keyword, "dialect")) {
      dialect = open_dialect(model, expect_name(&item).text);
      parse_dialect_clauses(model, dialect, &item);
      continue;
    }
    if (!dialect) dialect = open_dialect(model, folder_name(path));
    if (token_is(keyword, "include")) {
      const char *header = expect_kind(&item, TOKEN_STRING, "a header in quotes").text;
      if (!names_contain(dialect->includes, header)) vec_push(arena, &dialect->includes, header);
      expect_end(&item);
    } else if (token_is(keyword, "op")) {
      vec_push(arena, ops, (Item){dialect, item});
    } else if (token_is(keyword, "extend")) {
      vec_push(arena, extensions, (Item){dialect, item});
    } else {
      parse_definition(dialect, keyword, &item);
    }
  }
}

static int compare_dialects(const void *a, const void *b) {
  return strcmp((*(DialectDef *const *)a)->name, (*(DialectDef *const *)b)->name);
}

static int compare_ops(const void *a, const void *b) {
  return strcmp((*(OpDef *const *)a)->name.text, (*(OpDef *const *)b)->name.text);
}

static void number_dialects_and_traits(Model *model) {
  if (model->dialects.count)
    qsort(model->dialects.items, model->dialects.count, sizeof(DialectDef *), compare_dialects);
  int position = 1, bit = FIRST_DIALECT_TRAIT_BIT;
  FOR_EACH(dialect, model->dialects) {
    dialect->position = position++;
    FOR_EACH(definition, dialect->definitions) {
      if (definition->bit) definition->bit = bit++;
      if (definition->bit >= 64)
        error_at(definition->name, "no bit is left for this trait; declare some as 'checked'");
    }
  }
}

Model *parse_declarations(Names paths) {
  Model *model = NEW(arena, Model);
  model->ops.pairs.arena = arena;
  Items ops = {0}, extensions = {0};
  FOR_EACH(path, paths) read_file(model, path, &ops, &extensions);
  number_dialects_and_traits(model);
  FOR_EACH(item, ops) parse_op(model, item.dialect, item.tokens);
  FOR_EACH(item, extensions) parse_extension(model, item.dialect, item.tokens);
  FOR_EACH(dialect, model->dialects) {
    FOR_EACH(definition, dialect->definitions) parse_definition_body(model, definition);
    FOR_EACH(op, dialect->ops) finish_op(model, op);
    if (dialect->ops.count)
      qsort(dialect->ops.items, dialect->ops.count, sizeof(OpDef *), compare_ops);
  }
  return model;
}
