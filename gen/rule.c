#include "rule.h"

#include "constraints.h"

void put_statement(Rule *rule, Token token, const char *pattern, ...) {
  buffer_printf(&rule->body, "#line %d %s\n  ", token.line, quoted(token.path));
  va_list arguments;
  va_start(arguments, pattern);
  buffer_vprintf(&rule->body, pattern, arguments);
  va_end(arguments);
  buffer_putc(&rule->body, '\n');
}

const char *put_temporary(Rule *rule, Token token, const char *type, const char *code) {
  const char *name = format(arena, "t%d_", rule->temporary_count++);
  put_statement(rule, token, "%s%s = %s; (void)%s;", type, name, code, name);
  return name;
}

const Expression *find_variable(const Rule *rule, const char *name) {
  return strmap_get(&rule->variables, str(name));
}

void define_variable(Rule *rule, Token name, const char *type, Expression value) {
  if (find_variable(rule, name.text)) error_at(name, "the name '%s' is taken", name.text);
  put_statement(rule, name, "%s%s = %s; (void)%s;", type, name.text, value.code, name.text);
  value.code = name.text;
  value.uses_builder = false;
  strmap_put(&rule->variables, str(name.text), arena_copy(arena, &value, sizeof value));
}

bool starts_op(const Rule *rule, const Cursor *cursor) {
  Token first = peek(cursor, 0);
  return first.kind == TOKEN_NAME && token_is(peek(cursor, 1), ".") &&
         !find_variable(rule, first.text) && find_dialect(rule->model, first.text);
}

const OpDef *take_op(Rule *rule, Cursor *cursor) {
  const OpDef *op = expect_op(rule->model, cursor);
  if (!names_contain(*rule->dialects, op->dialect->name))
    vec_push(arena, rule->dialects, op->dialect->name);
  return op;
}

void check_operand_count(Token token, const OpDef *op, int count, bool has_spread) {
  int least = 0;
  bool is_unbounded = false;
  FOR_EACH(group, op->operands) {
    least += !group.is_optional && !group.is_variadic;
    is_unbounded |= group.is_variadic;
  }
  if (count < least && !has_spread)
    error_at(token, "%s takes %s%d operands, not %d", op->name.text,
             has_fixed_size(op->operands) ? "" : "at least ", least, count);
  if (count > op->operands.count && !is_unbounded)
    error_at(token, "%s takes %s%d operands, not %d", op->name.text,
             has_fixed_size(op->operands) ? "" : "at most ", op->operands.count, count);
}

static bool holds_type(const AttrDef *attr) {
  if (!attr) return false;
  const char *name = attr->constraint.name;
  return attr->is_derived || (name && (same(name, "type") || same(name, "dtype")));
}

static bool is_literal(const Rule *rule, Cursor value, const AttrDef *attr) {
  Names words = LIST_OF(Names, const char *, "true", "false", "unit");
  Names types = LIST_OF(Names, const char *, "i1", "i8", "i16", "i32", "i64", "ui8", "ui16", "ui32",
                        "ui64", "bf16", "f16", "f32", "f64");
  Token first = peek(&value, 0);
  if (first.kind != TOKEN_NAME) return first.kind != TOKEN_CODE;
  if (find_variable(rule, first.text)) return false;
  return token_is(peek(&value, 1), "<") || names_contain(words, first.text) ||
         (holds_type(attr) && names_contain(types, first.text));
}

AttrEntry parse_attr_entry(const Rule *rule, const OpDef *op, Cursor entry) {
  AttrEntry parsed = {.value = entry};
  bool is_quoted = peek(&entry, 0).kind == TOKEN_STRING;
  parsed.name = is_quoted ? take(&entry) : expect_name(&entry);
  if (is_quoted)
    parsed.name.text = str_copy(arena, (Str){parsed.name.text + 1, strlen(parsed.name.text) - 2});
  parsed.declared = find_attr(op, parsed.name.text);
  if (!parsed.declared && !is_quoted) {
    Names known = {0};
    FOR_EACH(attr, op->attrs) vec_push(arena, &known, attr.name.text);
    error_unknown(parsed.name, format(arena, "%s attribute", op->name.text), known);
  }
  if (at_end(&entry) && !is_quoted) return parsed;
  expect(&entry, "=");
  parsed.value = entry;
  if (is_literal(rule, entry, parsed.declared))
    parsed.literal = format(arena, "attr_literal(context, %s)",
                            quoted(attr_literal_text(entry, parsed.declared)));
  return parsed;
}

const char *read_attr(const char *op_code, const char *name, const AttrDef *declared) {
  const char *reader = declared && declared->is_derived ? "op_derived_attr" : "op_attr";
  return format(arena, "%s(%s, \"%s\")", reader, op_code, name);
}
