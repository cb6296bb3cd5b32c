// Canonical forms of branches and loops: known branches go, and so do values that only pass
// through.
#include "dialects/tf/tf.h"
#include "rewrite/rule.h"

// The branch that a constant selector picks, or -1. The last branch is the default.
static int known_branch(const Op *op, int count) {
  Attr selector = value_dense(op_operand(op, 0));
  if (!selector || selector->type->rank != 0) return -1;
  DType dtype = dense_dtype(selector);
  if (dtype != DT_BOOL && !dtype_is_integer(dtype)) return -1;
  int64_t value = dense_int(selector, 0);
  if (op->id != OP_TF_Case) return !value;
  return value >= 0 && value < count ? (int)value : count - 1;
}

PATTERN(call_known_branch) {
  Attrs branches = tf_callee_refs(scratch, op);
  int branch = known_branch(op, branches.count);
  if (branch < 0) return false;
  OpId id = op_bool(op, "is_stateless") ? OP_TF_PartitionedCall : OP_TF_StatefulPartitionedCall;
  Op *call = tf_partitioned_call(builder, id, branches.items[branch], tf_call_arguments(op),
                                 types_of(scratch, op->results));
  tf_copy_device_and_underscored_attrs(op, call);
  return op_replace(op, call->results);
}

// The result types say the same.
PATTERN(drop_output_shapes) {
  if (!op_has_attr(op, "output_shapes")) return false;
  op_set_attr(op, "output_shapes", NULL);
  return true;
}

PATTERN(inline_known_branch) {
  int branch = known_branch(op, 2);
  if (branch < 0) return false;
  Block *body = op_body(op, branch);
  Op *yield = body->last;
  block_splice(op->block, op, body->first, yield);
  Values results = {0};
  for (int i = 0; i < op->results.count; i++)
    vec_push(scratch, &results,
             tf_cast_if_needed(builder, op_operand(yield, i), result_type(op, i)));
  return op_replace(op, results);
}

static bool all_branches_yield(const Op *op, int index, const Value *value) {
  FOR_EACH(region, op->regions) {
    if (op_operand(region->first->last, index) != value || value_block(value) == region->first)
      return false;
  }
  return true;
}

PATTERN(bypass_branches) {
  bool *bypasses = NEW_ARRAY(scratch, bool, op->results.count), changed = false;
  for (int i = 0; i < op->results.count; i++) {
    Value *value = op_operand(op_body(op, 0)->last, i);
    bypasses[i] = value->type == result_type(op, i) && all_branches_yield(op, i, value);
    if (bypasses[i]) value_replace_uses(op_result(op, i), value);
    changed |= bypasses[i];
  }
  if (!changed) return false;
  FOR_EACH(region, op->regions) op_erase_operands(region->first->last, bypasses);
  op_erase_results(op, bypasses);
  return true;
}

// With the operand of the arguments' own type, `bypass_loop` can use it in their place.
PATTERN(cast_loop_operands) {
  bool changed = false;
  for (int i = 0; i < op->operands.count; i++) {
    Type type = block_arg(op_body(op, 1), i)->type;
    if (type == operand_type(op, i) || type != block_arg(op_body(op, 0), i)->type) continue;
    op_set_operand(op, i, tf_cast(builder, op_operand(op, i), type));
    changed = true;
  }
  return changed;
}

// A condition may yield its arguments after its verdict, which does not count as using them.
static bool is_forwarding(const Use *use, const Op *loop) {
  return use->op == op_body(loop, 0)->last && use_index(use) > 0;
}

static bool is_read(const Value *value, const Op *loop) {
  FOR_USES(use, value) {
    if (!is_forwarding(use, loop)) return true;
  }
  return false;
}

static bool read_instead(Value *value, Value *replacement, const Op *loop) {
  if (value->type != replacement->type || !is_read(value, loop)) return false;
  FOR_USES(use, value) {
    if (!is_forwarding(use, loop)) op_set_operand(use->op, use_index(use), replacement);
  }
  return true;
}

// Uses the initial value of each variable that the loop leaves alone, and drops those never read.
PATTERN(bypass_loop) {
  Block *condition = op_body(op, 0), *body = op_body(op, 1);
  // The first flag is for the verdict of a condition that forwards its arguments.
  bool *flags = NEW_ARRAY(scratch, bool, 1 + op->operands.count), *is_unread = flags + 1;
  bool changed = false, drops = false;
  for (int i = 0; i < op->operands.count; i++) {
    Value *initial = op_operand(op, i), *next = tf_skip_identities(op_operand(body->last, i));
    bool is_invariant = next == block_arg(body, i) || next == initial;
    is_unread[i] = true;
    FOR_EACH(alias, VALUES(block_arg(condition, i), block_arg(body, i), op_result(op, i))) {
      changed |= is_invariant && read_instead(alias, initial, op);
      is_unread[i] &= !is_read(alias, op);
    }
    drops |= is_unread[i];
  }
  if (!drops) return changed;
  op_erase_operands(condition->last, flags);
  op_erase_operands(body->last, is_unread);
  block_erase_args(condition, is_unread);
  block_erase_args(body, is_unread);
  op_erase_results(op, is_unread);
  op_erase_operands(op, is_unread);
  return true;
}

#include "dialects/tf/canonical/control_flow.rules.inc"
