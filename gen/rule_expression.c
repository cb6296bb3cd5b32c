#include "rule_expression.h"

static Expression parse_operation(Rule *rule, Cursor *cursor, bool may_be_replacement);

Expression parse_expression(Rule *rule, Cursor *cursor) {
  return parse_operation(rule, cursor, false);
}

Expression parse_whole_expression(Rule *rule, Cursor cursor) {
  Expression expression = parse_expression(rule, &cursor);
  expect_end(&cursor);
  return expression;
}

// C evaluates arguments in any order, so one that may build ops gets a statement of its own.
static const char *in_turn(Rule *rule, Token token, Expression expression) {
  return expression.uses_builder ? put_temporary(rule, token, "__auto_type ", expression.code)
                                 : expression.code;
}

// Lists.

typedef struct {
  const char *code;
  bool is_spread;
} Element;
typedef Vec(Element) Elements;

static Element finish_element(Rule *rule, Cursor *cursor, Expression expression) {
  return (Element){in_turn(rule, cursor->next[-1], expression), accept(cursor, "...")};
}

// In the operands of a copy of `original`, `_` keeps one.
static Elements parse_elements(Rule *rule, Cursor *cursor, const char *original) {
  Elements elements = {0};
  FOR_EACH(item, take_list(cursor, "(", ")")) {
    Expression expression = {0};
    if (original && accept(&item, "_"))
      expression.code = format(arena, "op_operand(%s, %d)", original, elements.count);
    else
      expression = parse_expression(rule, &item);
    vec_push(arena, &elements, finish_element(rule, &item, expression));
    expect_end(&item);
  }
  return elements;
}

static int spread_count(Elements elements) {
  int count = 0;
  FOR_EACH(element, elements) count += element.is_spread;
  return count;
}

// `list` is Values or Types, and `macro` makes one of them.
static const char *list_code(Rule *rule, Token token, const char *list, const char *macro,
                             Elements elements) {
  if (!elements.count) return format(arena, "NO_%s", macro);
  if (!spread_count(elements)) {
    const char *items = NULL;
    FOR_EACH(element, elements)
      items = items ? format(arena, "%s, %s", items, element.code) : element.code;
    return format(arena, "%s(%s)", macro, items);
  }
  const char *name = put_temporary(rule, token, format(arena, "%s ", list), "{0}");
  FOR_EACH(element, elements) {
    put_statement(rule, token, "vec_%s(scratch, &%s, %s);", element.is_spread ? "extend" : "push",
                  name, element.code);
  }
  return name;
}

// Building ops.

static const char *parse_operands(Rule *rule, Cursor *cursor, const OpDef *kind,
                                  const char *original) {
  Token open = peek(cursor, 0);
  Elements operands = parse_elements(rule, cursor, original);
  int spreads = spread_count(operands);
  check_operand_count(open, kind, operands.count - spreads, spreads);
  return list_code(rule, open, "Values", "VALUES", operands);
}

static void check_required_attrs(Token token, const OpDef *kind, Names given) {
  FOR_EACH(attr, kind->attrs) {
    if (!attr.is_optional && !attr.is_derived && !names_contain(given, attr.name.text))
      error_at(token, "%s needs the attribute '%s'", kind->name.text, attr.name.text);
  }
}

static const char *parse_attrs(Rule *rule, Cursor *cursor, const OpDef *kind, bool is_copy) {
  Token start = cursor->next[-1];
  Names given = {0}, sources = {0};
  Elements entries = {0};
  FOR_EACH(item, next_is(cursor, "{") ? take_list(cursor, "{", "}") : (Cursors){0}) {
    if (accept(&item, "..")) {
      Expression source = parse_whole_expression(rule, item);
      vec_push(arena, &sources, source.op ? source.op_code : format(arena, "%s->op", source.code));
      if (source.op)
        FOR_EACH(attr, source.op->attrs) vec_push(arena, &given, attr.name.text);
      is_copy |= !source.op;
      continue;
    }
    AttrEntry entry = parse_attr_entry(rule, kind, item);
    const char *value = entry.literal
                            ? entry.literal
                            : in_turn(rule, entry.name, parse_whole_expression(rule, entry.value));
    vec_push(arena, &given, entry.name.text);
    vec_push(arena, &entries,
             (Element){format(arena, "{\"%s\", %s}", entry.name.text, value), false});
  }
  if (!is_copy) check_required_attrs(start, kind, given);
  const char *attrs = list_code(rule, start, "NamedAttrs", "ATTRS", entries);
  FOR_EACH(source, sources)
    attrs = format(arena, "rule_inherit(scratch, %s, %s, %s)", source, kind->id, attrs);
  return attrs;
}

static bool ends_replacement(const Cursor *cursor) {
  return at_end(cursor) || next_is(cursor, "then");
}

// NULL if the types are left to the op.
static const char *parse_result_types(Rule *rule, Cursor *cursor, bool may_be_replacement) {
  Token arrow = peek(cursor, 0);
  if (!accept(cursor, "->"))
    return may_be_replacement && ends_replacement(cursor) ? "types_of(scratch, op->results)" : NULL;
  Elements types = {0};
  if (next_is(cursor, "("))
    types = parse_elements(rule, cursor, NULL);
  else
    vec_push(arena, &types, finish_element(rule, cursor, parse_expression(rule, cursor)));
  return list_code(rule, arrow, "Types", "TYPES", types);
}

static Expression put_new_op(Rule *rule, Token token, const OpDef *kind, const char *code) {
  const char *op = put_temporary(rule, token, "Op *", code);
  rule->built_op_count++;
  rule->has_used_builder = true;
  return (Expression){format(arena, "rule_result(%s)", op), kind, op, true, false};
}

static Expression parse_new_op(Rule *rule, Cursor *cursor, bool may_be_replacement) {
  Token name = peek(cursor, 0);
  const OpDef *kind = take_op(rule, cursor);
  if (!next_is(cursor, "(")) return (Expression){.code = kind->id};
  const char *operands = parse_operands(rule, cursor, kind, NULL);
  const char *attrs = parse_attrs(rule, cursor, kind, false);
  const char *types = parse_result_types(rule, cursor, may_be_replacement);
  if (!types && !has_fixed_size(kind->results))
    error_at(name, "the number of results of %s varies; give their types with '->'",
             kind->name.text);
  return put_new_op(rule, name, kind,
                    format(arena, "rule_build(builder, %s, %s, %s, %s)", kind->id, operands,
                           types ? types : "NO_TYPES", attrs));
}

static Expression parse_copy(Rule *rule, Cursor *cursor, Expression original,
                             bool may_be_replacement) {
  Token keyword = take(cursor);
  if (!original.op) error_at(keyword, "'with' needs a name that the rule gave to an op");
  if (!next_is(cursor, "(") && !next_is(cursor, "{")) error_expected(cursor, "'(' or '{'");
  const char *operands = next_is(cursor, "(")
                             ? parse_operands(rule, cursor, original.op, original.op_code)
                             : format(arena, "%s->operands", original.op_code);
  const char *attrs = parse_attrs(rule, cursor, original.op, true);
  const char *types = parse_result_types(rule, cursor, may_be_replacement);
  return put_new_op(rule, keyword, original.op,
                    format(arena, "rule_copy(builder, %s, %s, %s, %s)", original.op_code, operands,
                           types ? types : "NO_TYPES", attrs));
}

static Expression parse_constant(Rule *rule, Cursor *cursor, bool may_be_replacement) {
  Token keyword = take(cursor);
  expect(cursor, "(");
  const char *value = parse_expression(rule, cursor).code;
  expect(cursor, ")");
  const char *types = parse_result_types(rule, cursor, may_be_replacement);
  return put_new_op(
      rule, keyword, NULL,
      format(arena, "rule_constant(builder, op, %s, %s)", value, types ? types : "NO_TYPES"));
}

// Reading.

static Expression parse_call(Rule *rule, Cursor *cursor, Token function) {
  Expression call = {0};
  const char *arguments = "";
  FOR_EACH(item, take_list(cursor, "(", ")")) {
    Expression argument = parse_whole_expression(rule, item);
    call.uses_builder |= argument.uses_builder;
    const char *code =
        same(argument.code, "builder") ? argument.code : in_turn(rule, function, argument);
    arguments = format(arena, "%s%s%s", arguments, *arguments ? ", " : "", code);
  }
  call.code = format(arena, "%s(%s)", function.text, arguments);
  return call;
}

static Expression parse_c(Rule *rule, Cursor *cursor) {
  Token token = peek(cursor, 0);
  if (token.kind == TOKEN_END || token.kind == TOKEN_MARK) error_expected(cursor, "an expression");
  take(cursor);
  if (token.kind == TOKEN_NAME) {
    const Expression *variable = find_variable(rule, token.text);
    if (variable) return *variable;
    if (next_is(cursor, "(")) return parse_call(rule, cursor, token);
    if (next_is(cursor, ".")) error_unknown(token, "name or dialect", (Names){0});
  }
  bool is_code = token.kind == TOKEN_CODE;
  bool uses_builder = is_code ? strstr(token.text, "builder") != NULL : token_is(token, "builder");
  rule->has_used_builder |= uses_builder;
  return (Expression){.code = is_code ? format(arena, "(%s)", token.text) : token.text,
                      .uses_builder = uses_builder};
}

static const char *op_part_code(Expression of, Token name) {
  if (token_is(name, "op")) return of.op_code;
  if (token_is(name, "type")) return format(arena, "result_type(%s, 0)", of.op_code);
  const AttrDef *attr = find_attr(of.op, name.text);
  const GroupDef *group = find_group(of.op->operands, name.text);
  if (!group) group = find_group(of.op->results, name.text);
  if (group)
    return format(arena, "%s(%s, \"%s\")", group->is_variadic ? "op_group" : "op_named", of.op_code,
                  name.text);
  if (attr) return read_attr(of.op_code, name.text, attr);

  Names known = {0};
  FOR_EACH(part, of.op->attrs) vec_push(arena, &known, part.name.text);
  FOR_EACH(part, of.op->operands) vec_push(arena, &known, part.name.text);
  FOR_EACH(part, of.op->results) vec_push(arena, &known, part.name.text);
  error_unknown(name, format(arena, "part of %s", of.op->name.text), known);
}

static Expression parse_operation(Rule *rule, Cursor *cursor, bool may_be_replacement) {
  Expression value = next_is(cursor, "const")  ? parse_constant(rule, cursor, may_be_replacement)
                     : starts_op(rule, cursor) ? parse_new_op(rule, cursor, may_be_replacement)
                                               : parse_c(rule, cursor);
  while (accept(cursor, ".")) {
    Token name = expect_name(cursor);
    value = (Expression){.code = value.op ? op_part_code(value, name)
                                          : format(arena, "%s->%s", value.code, name.text),
                         .uses_builder = value.uses_builder};
  }
  return next_is(cursor, "with") ? parse_copy(rule, cursor, value, may_be_replacement) : value;
}

static void check_result_count(Rule *rule, Token token, int count, bool may_have_more) {
  int needed = rule->root->results.count;
  if (!has_fixed_size(rule->root->results))
    rule->guard = format(arena, " if (op->results.count > %d) return false;", count);
  else if (count < needed || (count > needed && !may_have_more))
    error_at(token, "%s has %d results, and the replacement has %d", rule->root->name.text, needed,
             count);
}

const char *parse_replacement(Rule *rule, Cursor *cursor, Names *new_ops) {
  Token start = peek(cursor, 0);
  Elements values = {0};
  if (!accept(cursor, "nothing")) {
    do {
      Expression value = parse_operation(rule, cursor, !values.count);
      if (value.is_new) vec_push(arena, new_ops, value.op_code);
      if (value.is_new && !values.count && ends_replacement(cursor)) {
        if (value.op && has_fixed_size(value.op->results))
          check_result_count(rule, start, value.op->results.count, true);
        return format(arena, "SUBLIST(%s->results, 0, op->results.count)", value.op_code);
      }
      vec_push(arena, &values, finish_element(rule, cursor, value));
    } while (accept(cursor, ","));
  }
  if (!spread_count(values)) check_result_count(rule, start, values.count, false);
  return list_code(rule, start, "Values", "VALUES", values);
}
