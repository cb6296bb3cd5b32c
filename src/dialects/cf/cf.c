#include "dialects/cf/cf.h"

#include "dialects/cf/hooks.h"
#include "rewrite/pattern.h"

Op *build_branch(Builder *builder, Block *target, Values operands) {
  OpState state = {op_info_of(builder->context, OP_CF_br), builder->loc, operands,
                   .successors = LIST_OF(Blocks, Block *, target)};
  return builder_insert(builder, op_create(builder->context, &state));
}

bool verify_branch(Op *op) {
  for (int successor = 0; successor < op->successors.count; successor++) {
    Values passed = branch_operands(op, successor), taken = op->successors.items[successor]->args;
    if (passed.count != taken.count)
      return op_report(op, SEVERITY_ERROR,
                       "branch has %d operands for successor #%d, but target block has %d",
                       passed.count, successor, taken.count);
    for (int i = 0; i < passed.count; i++)
      if (passed.items[i]->type != taken.items[i]->type)
        return op_report(op, SEVERITY_ERROR, "type mismatch for bb argument #%d of successor #%d",
                         i, successor);
  }
  return true;
}

PATTERN(take_known_branch) {
  Attr condition = value_constant(op_operand(op, 0));
  bool is_indifferent = op->successors.items[0] == op->successors.items[1] &&
                        values_equal(branch_operands(op, 0), branch_operands(op, 1));
  if (!attr_is(condition, ATTR_INT) && !is_indifferent) return false;
  int taken = attr_is_true(condition) ? 0 : 1;
  build_branch(builder, op->successors.items[taken], branch_operands(op, taken));
  return op_replace(op, NO_VALUES);
}

// Joins each chain of blocks in which a plain branch is the only way into the next. The whole
// region is done at once, from its first branch, so that the predecessors are counted once.
PATTERN(merge_blocks) {
  Region *region = op->block->region;
  for (Block *block = op->block->previous; block; block = block->previous)
    if (op_is(block->last, OP_CF_br)) return false;
  PtrMap entered = {.arena = scratch}, joins = {.arena = scratch};
  FOR_BLOCKS(block, region)
    FOR_EACH(successor, block->last ? block->last->successors : (Blocks){0})
      if (!map_add(&entered, successor)) map_add(&joins, successor);

  bool changed = false;
  for (Block *block = region->first; block; block = block->next) {
    while (op_is(block->last, OP_CF_br)) {
      Op *branch = block->last;
      Block *next = branch->successors.items[0];
      if (next == block || map_has(&joins, next)) break;
      for (int i = 0; i < next->args.count; i++)
        value_replace_uses(block_arg(next, i), op_operand(branch, i));
      op_erase(branch);
      block_splice(block, NULL, next->first, NULL);
      block_erase(next);
      changed = true;
    }
  }
  return changed;
}

#include "dialects/cf/cf.rules.inc"
