// An op's operands or its results beside their declarations, for code in src/ir that treats both
// alike.
#pragma once

#include "ir/op.h"

typedef struct {
  const Op *op;
  const char *noun; // "operand" or "result".
  const ValueDecl *decls;
  int count;
  Values values;
  const char *sizes_attr; // The attribute that holds the groups' lengths, or NULL.
} Groups;

Groups operand_groups(const Op *op);
Groups result_groups(const Op *op);
// How many groups have exactly one value.
int groups_fixed_count(const Groups *groups);
Values group_values(const Groups *groups, int group);
Attr groups_derived_attr(const Groups *groups, const char *name);
