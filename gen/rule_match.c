#include "rule_match.h"

#include "rule_expression.h"

enum { MAX_EITHERS = 8 };

static void match_value(Rule *rule, Cursor pattern, const char *value);

static void require(Rule *rule, Token token, const char *a, const char *comparison, const char *b) {
  put_statement(rule, token, "if (!(%s %s %s)) return false;", a, comparison, b);
}

// A name that is bound already must have the same value.
static void bind(Rule *rule, Token name, const char *type, Expression value) {
  if (token_is(name, "_")) return;
  if (find_variable(rule, name.text))
    require(rule, name, name.text, "==", value.code);
  else
    define_variable(rule, name, type, value);
}

static bool is_either(Cursor item) {
  return next_is(&item, "either") && token_is(peek(&item, 1), "(");
}

static bool is_spread(Cursor item) { return token_is(peek(&item, 1), "..."); }

static void match_operand(Rule *rule, Cursor pattern, const char *op, const char *index) {
  match_value(rule, pattern, format(arena, "op_operand(%s, %s)", op, index));
}

static void match_either(Rule *rule, Cursor item, const char *op, const char *index) {
  Token keyword = take(&item);
  Cursors pair = take_list(&item, "(", ")");
  expect_end(&item);
  if (pair.count != 2) error_at(keyword, "'either' takes two patterns");
  if (rule->either_count == MAX_EITHERS) error_at(keyword, "the rule has too many of these");
  const char *swap = format(arena, "(swaps_ >> %d & 1)", rule->either_count++);
  match_operand(rule, pair.items[0], op, format(arena, "%s + %s", index, swap));
  match_operand(rule, pair.items[1], op, format(arena, "%s + !%s", index, swap));
}

static void match_operands(Rule *rule, Cursor *cursor, const OpDef *kind, const char *op) {
  Token open = peek(cursor, 0);
  Cursors items = take_list(cursor, "(", ")");
  int count = 0, spreads = 0;
  FOR_EACH(item, items) {
    spreads += is_spread(item);
    count += is_either(item) ? 2 : !is_spread(item);
  }
  if (spreads > 1) error_at(open, "only one name may stand for the remaining operands");
  check_operand_count(open, kind, count, spreads);
  const char *actual_count = format(arena, "%s->operands.count", op);
  if (!has_fixed_size(kind->operands))
    require(rule, open, actual_count, spreads ? ">=" : "==", format(arena, "%d", count));

  int position = 0;
  const char *spread_size = "0";
  FOR_EACH(item, items) {
    const char *index = format(arena, "%s + %d", spread_size, position);
    if (is_spread(item)) {
      spread_size = format(arena, "%s - %d", actual_count, count);
      Token name = expect_name(&item);
      take(&item);
      expect_end(&item);
      Expression rest = {
          .code = format(arena, "SUBLIST(%s->operands, %s, %s)", op, index, spread_size)};
      if (!token_is(name, "_")) define_variable(rule, name, "Values ", rest);
    } else if (is_either(item)) {
      match_either(rule, item, op, index);
      position += 2;
    } else {
      match_operand(rule, item, op, index);
      position++;
    }
  }
}

static void match_attrs(Rule *rule, Cursor *cursor, const OpDef *kind, const char *op) {
  FOR_EACH(item, take_list(cursor, "{", "}")) {
    AttrEntry entry = parse_attr_entry(rule, kind, item);
    const char *actual = read_attr(op, entry.name.text, entry.declared);
    if (entry.literal)
      require(rule, entry.name, actual, "==", entry.literal);
    else if (peek(&entry.value, 0).kind == TOKEN_NAME && peek(&entry.value, 1).kind == TOKEN_END)
      bind(rule, take(&entry.value), "Attr ", (Expression){.code = actual});
    else
      require(rule, entry.name, actual, "==", parse_whole_expression(rule, entry.value).code);
  }
}

static void match_parts(Rule *rule, Cursor *cursor, const OpDef *kind, const char *op) {
  rule->matched_op_count++;
  if (next_is(cursor, "(")) match_operands(rule, cursor, kind, op);
  if (next_is(cursor, "{")) match_attrs(rule, cursor, kind, op);
}

static void match_constant(Rule *rule, Cursor *cursor, const char *value) {
  Token keyword = take(cursor);
  rule->matched_op_count++;
  const char *dense =
      put_temporary(rule, keyword, "Attr ", format(arena, "value_dense(%s)", value));
  require(rule, keyword, dense, "!=", "NULL");
  if (!accept(cursor, "(")) return;
  if (peek(cursor, 0).kind == TOKEN_NUMBER)
    put_statement(rule, keyword, "if (!dense_is_all(%s, %s)) return false;", dense,
                  take(cursor).text);
  else
    bind(rule, expect_kind(cursor, TOKEN_NAME, "a name or a number"), "Attr ",
         (Expression){.code = dense});
  expect(cursor, ")");
}

// The `n` of `n: pattern`, or else `_`.
static Token take_label(Cursor *cursor) {
  if (!token_is(peek(cursor, 1), ":")) return (Token){.kind = TOKEN_NAME, .text = "_"};
  Token label = expect_name(cursor);
  take(cursor);
  return label;
}

static void match_value(Rule *rule, Cursor pattern, const char *value) {
  Token label = take_label(&pattern), first = peek(&pattern, 0);
  Expression matched = {.code = value};
  if (token_is(first, "const")) {
    match_constant(rule, &pattern, value);
  } else if (token_is(peek(&pattern, 1), ".")) {
    matched.op = take_op(rule, &pattern);
    matched.op_code = put_temporary(rule, first, "Op *",
                                    format(arena, "rule_match(%s, %s)", value, matched.op->id));
    require(rule, first, matched.op_code, "!=", "NULL");
    match_parts(rule, &pattern, matched.op, matched.op_code);
  } else {
    bind(rule, expect_kind(&pattern, TOKEN_NAME, "a pattern"), "Value *", matched);
  }
  expect_end(&pattern);
  bind(rule, label, "Value *", matched);
}

void match_root(Rule *rule, Cursor *cursor) {
  Token label = take_label(cursor);
  rule->root = take_op(rule, cursor);
  Expression *root = NEW(arena, Expression);
  *root = (Expression){.code = "op", .op = rule->root, .op_code = "op"};
  strmap_put(&rule->variables, str("op"), root);
  bind(rule, label, "Value *",
       (Expression){.code = "rule_result(op)", .op = rule->root, .op_code = "op"});
  match_parts(rule, cursor, rule->root, "op");
}
