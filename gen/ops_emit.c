#include "ops_emit.h"

#include <ctype.h>

#include "constraints.h"
#include "ir/declaration.h"

void emit_ids(Buffer *out, const DialectDef *dialect) {
  buffer_printf(out, "#pragma once\n\n#include \"ir/declaration.h\"\n\n");
  buffer_printf(out, "extern const Dialect %s_dialect;\n\n", dialect->name);
  FOR_EACH(trait, dialect->definitions) {
    if (!trait->bit) continue;
    const char *name = format(arena, "%s_%s", dialect->name, trait->name.text);
    buffer_printf(out, "#define TRAIT_%s ((Traits)1 << %d)\n", with_case(name, toupper),
                  trait->bit);
  }
  if (!dialect->ops.count) return;
  int id = dialect->position * OP_IDS_PER_DIALECT;
  buffer_puts(out, "\nenum {\n");
  FOR_EACH(op, dialect->ops) buffer_printf(out, "  %s = %d,\n", op->id, id++);
  buffer_puts(out, "};\n");
}

static void declare_hooks(Buffer *out, Hooks hooks, StrMap *declared) {
  FOR_EACH(hook, hooks) {
    const char *prototype = format(arena, hook.prototype, hook.function);
    if (!strmap_get(declared, str(prototype))) buffer_printf(out, "%s;\n", prototype);
    strmap_put(declared, str(prototype), prototype);
  }
}

void emit_hooks(Buffer *out, const DialectDef *dialect) {
  buffer_puts(out, "#pragma once\n\n#include \"ir/declaration.h\"\n\n");
  StrMap declared = {{.arena = arena}};
  declare_hooks(out, dialect->hooks, &declared);
  FOR_EACH(op, dialect->ops) declare_hooks(out, op->hooks, &declared);
}

// Most ops repeat another's operands, attributes or hooks, so each definition is written once.
typedef struct {
  Buffer *out;
  StrMap names; // By definition.
  int count;
} Shared;

// Writes "static <before>NAME<after>" unless it exists, and returns NAME.
static const char *share(Shared *shared, const char *before, const char *after) {
  Str key = str(format(arena, "%s%s", before, after));
  const char *name = strmap_get(&shared->names, key);
  if (name) return name;
  name = format(arena, "shared_%d", shared->count++);
  strmap_put(&shared->names, key, name);
  buffer_printf(shared->out, "static %s%s%s\n", before, name, after);
  return name;
}

static const char *share_test(Shared *shared, const char *type, const char *name,
                              const char *code) {
  return share(shared, "bool ",
               format(arena, "(%s%s) { (void)%s; return %s; }", type, name, name, code));
}

static const char *constraint_address(Shared *shared, Constraint constraint, bool is_type) {
  if (!constraint.test) return "NULL";
  const char *subject = is_type ? "type" : "attr";
  const char *test =
      share_test(shared, is_type ? "Type " : "Attr ", subject, test_of(constraint, subject));
  const char *name = share(shared, is_type ? "const TypeConstraint " : "const AttrConstraint ",
                           format(arena, " = {%s, %s};", quoted(constraint.description), test));
  return format(arena, "&%s", name);
}

static const char *text_or_null(const char *text) { return text ? quoted(text) : "NULL"; }

static Names group_rows(Shared *shared, GroupDefs groups) {
  Names rows = {0};
  FOR_EACH(group, groups) {
    const char *arity = group.is_variadic ? "VARIADIC" : group.is_optional ? "OPTIONAL" : "ONE";
    vec_push(arena, &rows,
             format(arena, "\"%s\", %s, %s, %s, ARITY_%s, %s, %d", group.name.text,
                    constraint_address(shared, group.constraint, true),
                    text_or_null(group.type_attr), text_or_null(group.count_attr), arity,
                    group.constraint.dtype ? group.constraint.dtype : "DT_INVALID", group.is_ref));
  }
  return rows;
}

static Names attr_rows(Shared *shared, const OpDef *op) {
  Names rows = {0};
  FOR_EACH(attr, op->attrs) {
    const char *role = attr.is_derived ? "DERIVED" : attr.is_optional ? "OPTIONAL" : "REQUIRED";
    vec_push(arena, &rows,
             format(arena, "\"%s\", %s, %s, ATTR_%s", attr.name.text,
                    attr.is_derived ? "NULL" : constraint_address(shared, attr.constraint, false),
                    text_or_null(attr.default_text), role));
  }
  return rows;
}

static Names region_rows(const OpDef *op) {
  Names rows = {0};
  FOR_EACH(region, op->regions) {
    vec_push(
        arena, &rows,
        format(arena, "\"%s\", %d, %d", region.name, region.is_variadic, region.has_one_block));
  }
  return rows;
}

static Names effect_rows(const OpDef *op) {
  Names rows = {0};
  FOR_EACH(effect, op->effects) {
    vec_push(arena, &rows,
             format(arena, "EFFECT_%s, \"%s\", %s", with_case(effect.kind, toupper),
                    effect.resource, text_or_null(effect.group.text)));
  }
  return rows;
}

static Names check_rows(Shared *shared, const OpDef *op) {
  Names rows = {0};
  FOR_EACH(trait, op->traits) {
    if (trait->function)
      vec_push(
          arena, &rows,
          format(arena, "%s, %s, CHECK_VALID", text_or_null(trait->description), trait->function));
  }
  FOR_EACH(check, op->checks) {
    vec_push(arena, &rows,
             format(arena, "%s, %s, %s", text_or_null(check.description),
                    share_test(shared, "Op *", "op", check.code), check.kind));
  }
  return rows;
}

// Sets the fields `<field>s` and `<field>_count` of an OpInfo.
static void put_table(Buffer *info, Shared *shared, const char *field, const char *type,
                      Names rows) {
  if (!rows.count) return;
  Buffer table = {.arena = arena};
  buffer_puts(&table, "[] = {");
  FOR_EACH(row, rows) buffer_printf(&table, "{%s}, ", row);
  buffer_puts(&table, "};");
  const char *name = share(shared, format(arena, "const %s ", type), buffer_str(&table).data);
  buffer_printf(info, ", .%ss = %s, .%s_count = %d", field, name, field, rows.count);
}

static const char *share_hooks(Shared *shared, Hooks hooks, Names left_out) {
  const char *fields = "", *verify = NULL;
  FOR_EACH(hook, hooks) {
    if (names_contain(left_out, hook.function)) continue;
    if (!same(hook.field, "verify"))
      fields = format(arena, "%s.%s = %s, ", fields, hook.field, hook.function);
    else if (verify)
      verify = share_test(shared, "Op *", "op",
                          format(arena, "%s(op) && %s(op)", verify, hook.function));
    else
      verify = hook.function;
  }
  return share(shared, "const OpHooks ",
               format(arena, " = {%s.verify = %s};", fields, verify ? verify : "NULL"));
}

static void put_op_info(Buffer *info, Shared *shared, const DialectDef *dialect, const OpDef *op) {
  buffer_printf(info, "  {.name = \"%s%s\", .dialect = &%s_dialect, .id = %s, .traits = 0",
                dialect->name, strchr(op->name.text, '.'), dialect->name, op->id);
  FOR_EACH(name, op->core_traits) buffer_printf(info, " | TRAIT_%s", with_case(name, toupper));
  FOR_EACH(trait, op->traits) {
    if (trait->bit) buffer_printf(info, " | (Traits)1 << %d", trait->bit);
  }
  put_table(info, shared, "operand", "ValueDecl", group_rows(shared, op->operands));
  put_table(info, shared, "result", "ValueDecl", group_rows(shared, op->results));
  put_table(info, shared, "attr", "AttrDecl", attr_rows(shared, op));
  put_table(info, shared, "region", "RegionDecl", region_rows(op));
  put_table(info, shared, "effect", "EffectDecl", effect_rows(op));
  put_table(info, shared, "check", "Check", check_rows(shared, op));
  if (op->successor_count) buffer_printf(info, ", .successor_count = %d", op->successor_count);
  buffer_printf(info, ", .hooks = &%s},\n",
                share_hooks(shared, op->hooks, dialect->generic_syntax));
}

// Other dialects may use a definition, so its function is not static.
static void put_definitions(Buffer *out, Definitions definitions, bool with_bodies) {
  static const char *const types[] = {"Type ", "Attr ", "Op *"}, *const names[] = {"type", "attr",
                                                                                   "op"};
  FOR_EACH(definition, definitions) {
    if (!definition->function) continue;
    const char *name = names[definition->kind];
    buffer_printf(out, "bool %s(%s%s)", definition->function, types[definition->kind], name);
    if (with_bodies)
      buffer_printf(out, " { (void)%s; return %s; }\n", name, definition->code);
    else
      buffer_puts(out, ";\n");
  }
}

static void put_declarations(Buffer *out, const DialectDef *dialect) {
  buffer_printf(out, "#include \"dialects/%s/hooks.h\"\n", dialect->name);
  buffer_printf(out, "#include \"dialects/%s/ids.h\"\n#include \"ir/ir.h\"\n", dialect->name);
  FOR_EACH(header, dialect->includes) buffer_printf(out, "#include %s\n", header);
  put_definitions(out, dialect->imports, false);
  put_definitions(out, dialect->definitions, false);
}

void emit_tables(Buffer *out, const DialectDef *dialect) {
  const DialectDef *origin = dialect->origin ? dialect->origin : dialect;
  if (origin != dialect) put_declarations(out, origin);
  put_declarations(out, dialect);
  put_definitions(out, dialect->definitions, true);

  Shared shared = {.out = out, .names = {{.arena = arena}}};
  Buffer infos = {.arena = arena};
  FOR_EACH(op, origin->ops) put_op_info(&infos, &shared, dialect, op);
  if (infos.size)
    buffer_printf(out, "static const OpInfo op_infos[] = {\n%s};\n", buffer_str(&infos).data);

  buffer_printf(out, "const Dialect %s_dialect = {\n  .name = \"%s\",\n", dialect->name,
                dialect->name);
  if (infos.size) buffer_printf(out, "  .ops = op_infos,\n  .op_count = %d,\n", origin->ops.count);
  if (dialect->allows_unknown_ops) buffer_puts(out, "  .allows_unknown_ops = true,\n");
  if (dialect->tensor_types_are_limits) buffer_puts(out, "  .tensor_types_are_limits = true,\n");
  FOR_EACH(hook, dialect->hooks) buffer_printf(out, "  .%s = %s,\n", hook.field, hook.function);
  buffer_puts(out, "};\n");
}
