// Constraints on types and attributes, and the literals that they give a type to.
#pragma once

#include "model.h"

// The names that one dialect's files see.
typedef struct {
  const Model *model;
  DialectDef *dialect;
} Scope;

// Reads the name of a definition. `other_names` are offered too if it is unknown.
Definition *expect_definition(Scope scope, Cursor *cursor, DefinitionKind kind, Names other_names);
// Sets the definition's `code` and `dtype`.
void parse_definition_body(const Model *model, Definition *definition);

Constraint parse_constraint(Scope scope, Cursor *cursor, DefinitionKind kind);
Constraint tensor_of(Constraint element);
// The constraint's test, applied to a C expression.
const char *test_of(Constraint constraint, const char *subject);

// All the cursor's tokens, as MLIR text for the value of `attr`, which may be NULL.
const char *attr_literal_text(Cursor cursor, const AttrDef *attr);
