// Leaves on the devices of a PJRT plugin the values that only its programs and variables see.
//
//   %w = "tf.ReadVariableOp"(%v)              %w = "exec.read_for_device"(%v)
//   %y, %new = "exec.offload"(%x, %w)   =>    %y, %new = "exec.offload"(%x, %w) {kept = [0, 1]}
//   "tf.AssignVariableOp"(%v, %new)           "exec.assign_from_device"(%v, %new)
#include "convert/exec_to_stablehlo/from_exec.h"
#include "dialects/tf/tf.h"
#include "dialects/tf_device/tf_device.h"
#include "rewrite/pass.h"

// The check of a shape would need the value on the host.
static bool assigns_unchecked(const Op *op) {
  if (op->id != OP_TF_AssignVariableOp) return false;
  Type type = operand_type(op, 1);
  return !op_bool(op, "validate_shape") ||
         (type_is_static(type) && type == tf_subtype(operand_type(op, 0)));
}

// The result of a parallel_execute that the use gives its value to, or NULL.
static Value *returned_as(const Use *use) {
  Op *parallel = op_parent(use->op);
  if (use->op->id != OP_TF_DEVICE_return || parallel->id != OP_TF_DEVICE_parallel_execute)
    return NULL;
  int index = use_index(use);
  for (int i = 0; op_body(parallel, i) != use->op->block; i++)
    index += block_yields(op_body(parallel, i)).count;
  return op_result(parallel, index);
}

// Whether the host never looks at the value. Adds the ops that assign it.
// NOLINTNEXTLINE(misc-no-recursion): regions nest only so deep.
static bool can_stay(Arena *arena, const Value *value, Ops *assignments) {
  FOR_USES(use, value) {
    if (assigns_unchecked(use->op))
      vec_push(arena, assignments, use->op);
    else if (use->op->id != OP_EXEC_offload &&
             !(returned_as(use) && can_stay(arena, returned_as(use), assignments)))
      return false;
  }
  return true;
}

static void keep_results(Arena *arena, Op *offload) {
  Ints kept = {0};
  FOR_EACH(result, offload->results) {
    Ops assignments = {0};
    vec_push(arena, &kept, can_stay(arena, result, &assignments));
    if (!vec_last(kept)) continue;
    FOR_EACH(assignment, assignments) {
      Builder builder = builder_before(assignment);
      build_op(&builder, OP_EXEC_assign_from_device, assignment->operands, NO_TYPES, NO_ATTRS);
      op_erase(assignment);
    }
  }
  op_set_attr(offload, "kept", attr_int_array(offload->context, kept));
}

static void read_for_device(Op *read) {
  Builder builder = builder_before(read);
  Value *on_device = NULL;
  FOR_USES(use, op_result(read, 0)) {
    if (use->op->id != OP_EXEC_offload) continue;
    if (!on_device)
      on_device =
          build(&builder, OP_EXEC_read_for_device, read->operands, result_type(read, 0), NO_ATTRS);
    op_set_operand(use->op, use_index(use), on_device);
  }
  if (on_device && op_is_unused(read)) op_erase(read);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_EXEC_offload)) keep_results(run->scratch, op);
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_ReadVariableOp)) read_for_device(op);
  return true;
}

const Pass keep_on_device_pass = {
    .name = "exec-keep-on-device",
    .summary = "Leave variables, and what passes between programs, on the devices of a PJRT plugin",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
