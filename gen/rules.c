#include "rules.h"

#include "rule_expression.h"
#include "rule_match.h"
#include "tables.h"

// Steps.

static const char *parse_let(Rule *rule, Cursor *cursor) {
  Token name = expect_name(cursor);
  expect(cursor, "=");
  define_variable(rule, name, "__auto_type ", parse_expression(rule, cursor));
  return name.text;
}

static const char *parse_test(Rule *rule, Cursor *cursor) {
  Names comparisons = LIST_OF(Names, const char *, "==", "!=", "<", "<=", ">", ">=");
  if (accept(cursor, "not")) return format(arena, "!(%s)", parse_test(rule, cursor));
  const char *test = parse_expression(rule, cursor).code;
  if (peek(cursor, 0).kind != TOKEN_MARK || !names_contain(comparisons, cursor->next->text))
    return test;
  const char *comparison = take(cursor).text;
  return format(arena, "%s %s %s", test, comparison, parse_expression(rule, cursor).code);
}

static void parse_condition(Rule *rule, Cursor *cursor) {
  Token start = peek(cursor, 0);
  bool follows_building = rule->has_used_builder;
  const char *test = accept(cursor, "let") ? parse_let(rule, cursor) : parse_test(rule, cursor);
  while (accept(cursor, "or")) test = format(arena, "%s || %s", test, parse_test(rule, cursor));
  if (follows_building || rule->built_op_count)
    error_at(start, "a condition may not follow the building of an op");
  put_statement(rule, start, "if (!(%s)) return false;", test);
}

static void parse_step(Rule *rule, Cursor *cursor) {
  Token keyword = peek(cursor, 0);
  if (accept(cursor, "if")) {
    do parse_condition(rule, cursor);
    while (accept(cursor, ","));
  } else if (accept(cursor, "let")) {
    parse_let(rule, cursor);
  } else if (accept(cursor, "do")) {
    put_statement(rule, keyword, "(void)%s;", parse_expression(rule, cursor).code);
  } else {
    error_expected(cursor, "'if', 'let', 'do' or '=>'");
  }
}

static void parse_rule_body(Rule *rule, Cursor body, Names followers) {
  match_root(rule, &body);
  while (!next_is(&body, "=>")) parse_step(rule, &body);
  Token arrow = take(&body);
  Names new_ops = {0};
  const char *values = parse_replacement(rule, &body, &new_ops);
  if (accept(&body, "then")) vec_push(arena, &followers, expect_name(&body).text);
  expect_end(&body);
  FOR_EACH(new_op, new_ops) {
    FOR_EACH(follower, followers) put_statement(rule, arrow, "%s(op, %s);", follower, new_op);
  }
  put_statement(rule, arrow, "return op_replace(op, %s);", values);
}

// Rules and their sets.

typedef struct {
  const Model *model;
  Tables tables;
  Buffer code;
  Names dialects;
  // The set that is open.
  Token set;
  bool is_inexact;
  Names followers; // Its `then` function, if any.
  Names patterns;  // The initialiser of each Pattern.
} RulesFile;

typedef struct {
  Token name;
  int benefit; // -1 for the default.
} RuleHead;

static void add_pattern(RulesFile *file, Token name, const OpDef *root, int benefit,
                        const char *function) {
  if (!file->set.text) error_at(name, "a 'ruleset' line must come first");
  vec_push(
      arena, &file->patterns,
      format(arena, "{\"%s\", %s, %d, %s}", name.text, root ? root->id : "0", benefit, function));
}

static void emit_rule(RulesFile *file, RuleHead head, Cursor body) {
  Rule rule = {.model = file->model,
               .dialects = &file->dialects,
               .body = {.arena = arena},
               .variables = {{.arena = arena}},
               .guard = ""};
  parse_rule_body(&rule, body, file->followers);
  const char *function = format(arena, "%s_%s_%d", file->set.text ? file->set.text : "",
                                head.name.text, file->patterns.count);
  add_pattern(file, head.name, rule.root, head.benefit < 0 ? rule.matched_op_count : head.benefit,
              function);

  const char *parameters = "Builder *builder, Op *op, Arena *scratch";
  buffer_printf(&file->code, "\n#line %d %s\n", head.name.line, quoted(head.name.path));
  if (rule.either_count)
    buffer_printf(&file->code, "static bool %s_ordered(%s, int swaps_) {\n", function, parameters);
  else
    buffer_printf(&file->code, "static bool %s(%s) {\n", function, parameters);
  buffer_printf(
      &file->code,
      "  Context *context = op->context; (void)context; (void)builder; (void)scratch;%s\n%s}\n",
      rule.guard, buffer_str(&rule.body).data);
  if (!rule.either_count) return;
  buffer_printf(&file->code,
                "static bool %s(%s) {\n"
                "  for (int swaps = 0; swaps < %d; swaps++)\n"
                "    if (%s_ordered(builder, op, scratch, swaps)) return true;\n"
                "  return false;\n}\n",
                function, parameters, 1 << rule.either_count, function);
}

// `for (A, B) in ((a1, b1), (a2, b2))`
typedef struct {
  Names names;
  Rows rows;
} Repetition;
typedef Vec(Repetition) Repetitions;

static Repetition parse_repetition(Tables tables, Cursor *cursor) {
  Repetition repetition = {0};
  bool has_tuples = next_is(cursor, "(");
  if (has_tuples) {
    FOR_EACH(name, take_list(cursor, "(", ")")) {
      vec_push(arena, &repetition.names, expect_name(&name).text);
      expect_end(&name);
    }
  } else {
    vec_push(arena, &repetition.names, expect_name(cursor).text);
  }
  expect(cursor, "in");
  if (!next_is(cursor, "(")) {
    if (repetition.names.count != 2) error_at(peek(cursor, 0), "a table gives pairs");
    repetition.rows = parse_pairs(tables, cursor);
    return repetition;
  }
  FOR_EACH(item, take_list(cursor, "(", ")")) {
    Token start = peek(&item, 0);
    Cursors row = {0};
    if (has_tuples) {
      row = take_list(&item, "(", ")");
      expect_end(&item);
    } else {
      vec_push(arena, &row, item);
    }
    if (row.count != repetition.names.count)
      error_at(start, "expected %d items, not %d", repetition.names.count, row.count);
    vec_push(arena, &repetition.rows, row);
  }
  return repetition;
}

static Cursor substitute(Cursor body, const char *name, Cursor replacement) {
  if (at_end(&replacement)) error_expected(&replacement, "an item");
  Tokens tokens = {0};
  while (!at_end(&body)) {
    Token token = take(&body);
    if (!token_is(token, name))
      vec_push(arena, &tokens, token);
    else
      for (Cursor rest = replacement; !at_end(&rest);) vec_push(arena, &tokens, take(&rest));
  }
  return (Cursor){tokens.items, tokens.items + tokens.count};
}

static void emit_repeated(RulesFile *file, RuleHead head, Repetitions repetitions, Cursor body) {
  if (!repetitions.count) {
    emit_rule(file, head, body);
    return;
  }
  Repetition first = repetitions.items[0];
  FOR_EACH(row, first.rows) {
    Cursor copy = body;
    for (int i = 0; i < row.count; i++) copy = substitute(copy, first.names.items[i], row.items[i]);
    emit_repeated(file, head, SUBLIST(repetitions, 1, repetitions.count - 1), copy);
  }
}

static void parse_rule(RulesFile *file, Cursor item) {
  RuleHead head = {expect_name(&item), -1};
  Repetitions repetitions = {0};
  while (!accept(&item, ":")) {
    if (accept(&item, "benefit"))
      head.benefit = expect_count(&item);
    else if (accept(&item, "for"))
      vec_push(arena, &repetitions, parse_repetition(file->tables, &item));
    else
      error_expected(&item, "'benefit', 'for' or ':'");
  }
  if (at_end(&item)) error_expected(&item, "a pattern");
  emit_repeated(file, head, repetitions, item);
}

static void parse_c_pattern(RulesFile *file, Cursor item) {
  Token name = expect_name(&item);
  expect(&item, "on");
  Rule rule = {.model = file->model, .dialects = &file->dialects};
  Vec(const OpDef *) roots = {0};
  do vec_push(arena, &roots, accept(&item, "any") ? NULL : take_op(&rule, &item));
  while (accept(&item, ","));
  int benefit = accept(&item, "benefit") ? expect_count(&item) : 1;
  expect_end(&item);
  FOR_EACH(root, roots) add_pattern(file, name, root, benefit, name.text);
}

static void close_set(RulesFile *file) {
  const char *name = file->set.text;
  if (!name) return;
  if (!file->patterns.count) error_at(file->set, "the set has no rules");
  buffer_printf(&file->code, "\n#line %d %s\nstatic const Pattern %s_list[] = {", file->set.line,
                quoted(file->set.path), name);
  FOR_EACH(pattern, file->patterns) buffer_printf(&file->code, "%s, ", pattern);
  buffer_printf(&file->code, "};\nconst PatternSet %s_rules = {%s_list, %d, %d};\n", name, name,
                file->patterns.count, file->is_inexact);
}

static void open_set(RulesFile *file, Cursor item, RuleSets *sets) {
  file->set = expect_name(&item);
  file->followers = file->patterns = (Names){0};
  const char *variable = format(arena, "%s_rules", file->set.text);
  if (names_contain(sets->all, variable))
    error_at(file->set, "there is another set named '%s'", file->set.text);
  vec_push(arena, &sets->all, variable);
  if (accept(&item, "canonical")) vec_push(arena, &sets->canonical, variable);
  file->is_inexact = accept(&item, "inexact");
  if (accept(&item, "then")) vec_push(arena, &file->followers, expect_name(&item).text);
  expect_end(&item);
}

void emit_rules(Buffer *out, const Model *model, Tables tables, const char *path, RuleSets *sets) {
  RulesFile file = {.model = model, .tables = tables, .code = {.arena = arena}};
  FOR_EACH(item, read_items(path)) {
    if (accept(&item, "rule")) {
      parse_rule(&file, item);
    } else if (accept(&item, "pattern")) {
      parse_c_pattern(&file, item);
    } else if (accept(&item, "ruleset")) {
      close_set(&file);
      open_set(&file, item, sets);
    } else if (!accept(&item, "table")) {
      error_expected(&item, "'ruleset', 'rule', 'pattern' or 'table'");
    }
  }
  close_set(&file);
  FOR_EACH(name, file.dialects) buffer_printf(out, "#include \"dialects/%s/ids.h\"\n", name);
  buffer_printf(out, "#include \"rewrite/rule.h\"\n%s", buffer_str(&file.code).data);
}
