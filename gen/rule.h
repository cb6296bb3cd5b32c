// One rule on its way to C. Parsing writes the statements of its function as it goes.
#pragma once

#include "model.h"

typedef struct {
  const char *code;
  // Set if it is the first result of an op of a known kind, for which `op_code` is the `Op *`.
  const OpDef *op;
  const char *op_code;
  bool is_new;       // The rule builds that op.
  bool uses_builder; // Evaluating `code` may build ops, so its turn matters.
} Expression;

typedef struct {
  const Model *model;
  Names *dialects; // Those whose op ids the file needs.
  Buffer body;
  StrMap variables; // To an Expression.
  const OpDef *root;
  int temporary_count, matched_op_count, either_count, built_op_count;
  bool has_used_builder;
  const char *guard; // C that comes first, if the root may have more results than are replaced.
} Rule;

// Appends a statement, which the C compiler will report at `token`.
void put_statement(Rule *rule, Token token, const char *pattern, ...) PRINTF_LIKE(3);
// Declares a C variable with a new name, and returns that.
const char *put_temporary(Rule *rule, Token token, const char *type, const char *code);

// NULL if the rule has no such name yet.
const Expression *find_variable(const Rule *rule, const char *name);
void define_variable(Rule *rule, Token name, const char *type, Expression value);

// Whether an op's name comes next.
bool starts_op(const Rule *rule, const Cursor *cursor);
const OpDef *take_op(Rule *rule, Cursor *cursor);
// Fails unless the op can have that many operands, or more if `has_spread`.
void check_operand_count(Token token, const OpDef *op, int count, bool has_spread);

// One entry between braces.
typedef struct {
  Token name;
  const AttrDef *declared; // May be NULL.
  const char *literal;     // C for the Attr, if the value is a literal.
  Cursor value;
} AttrEntry;

AttrEntry parse_attr_entry(const Rule *rule, const OpDef *op, Cursor entry);
// C that reads an attribute of an op.
const char *read_attr(const char *op_code, const char *name, const AttrDef *declared);
