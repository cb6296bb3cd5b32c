// Takes values that only pass through a launch or a cluster around it instead.
#include "dialects/tf/ids.h"
#include "dialects/tf_device/tf_device.h"
#include "rewrite/pattern.h"

PATTERN(drop_empty_launch) {
  Block *body = op_body(op, 0);
  return body->first == body->last && body->last->operands.count == op->results.count &&
         op_replace(op, body->last->operands);
}

static bool is_assigned_to_variable(const Value *value) {
  FOR_USES(use, value)
    if (use->op->id == OP_TF_AssignVariableOp) return true;
  return false;
}

// Only strings, which a device cannot hold: taking all results could leave a cluster that computes
// nothing. A result that updates a variable stays, to be fused with the cluster's execution later.
PATTERN(bypass_cluster) {
  Op *terminator = op_body(op, 0)->last;
  if (terminator->operands.count != op->results.count) return false;
  bool *bypassed = NEW_ARRAY(scratch, bool, op->results.count), any = false;
  FOR_EACH(result, op->results) {
    Value *returned = op_operand(terminator, result->index);
    if (value_block(returned) == terminator->block || type_dtype(returned->type) != DT_STRING ||
        is_assigned_to_variable(result))
      continue;
    value_replace_uses(result, returned);
    any = bypassed[result->index] = true;
  }
  if (!any) return false;
  op_erase_operands(terminator, bypassed);
  op_erase_results(op, bypassed);
  return true;
}

#include "dialects/tf_device/canonical.rules.inc"
