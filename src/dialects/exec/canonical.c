// Simplifications of `exec` ops.
#include "dialects/exec/exec.h"
#include "rewrite/rule.h"

// What a loop only passes on becomes a capture, so that its body sees a constant for what it is.
PATTERN(drop_unchanged_state) {
  Block *condition = op_body(op, 0), *body = op_body(op, 1);
  bool *is_unchanged = NEW_ARRAY(scratch, bool, op->operands.count), has_any = false;
  for (int i = 0; i < op->operands.count; i++) {
    Value *initial = op_operand(op, i), *next = op_operand(body->last, i);
    if (next != block_arg(body, i) && next != initial) continue;
    is_unchanged[i] = has_any = true;
    value_replace_uses(block_arg(condition, i), initial);
    value_replace_uses(block_arg(body, i), initial);
    if (result_type(op, i) != initial->type) {
      initial = build(builder, OP_EXEC_identity, VALUES(initial), result_type(op, i), NO_ATTRS);
    }
    value_replace_uses(op_result(op, i), initial);
  }
  if (!has_any) return false;
  op_erase_operands(body->last, is_unchanged);
  block_erase_args(condition, is_unchanged);
  block_erase_args(body, is_unchanged);
  op_erase_operands(op, is_unchanged);
  op_erase_results(op, is_unchanged);
  return true;
}

#include "dialects/exec/canonical.rules.inc"
