// Reading and building branches.
#pragma once

#include "dialects/cf/ids.h"
#include "ir/ir.h"

// What a branch passes to that successor.
static inline Values branch_operands(const Op *op, int successor) {
  return op->id == OP_CF_br ? op->operands : op_operand_group(op, 1 + successor);
}

Op *build_branch(Builder *builder, Block *target, Values operands);
