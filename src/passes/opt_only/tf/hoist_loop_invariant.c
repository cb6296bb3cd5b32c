// Moves the ops that give the same result in every iteration out of loops with regions.
//
//   "tf.WhileRegion"(%x) ({...}, {           %0 = "tf.Mul"(%a, %b)
//     %0 = "tf.Mul"(%a, %b)            =>    "tf.WhileRegion"(%x) ({...}, {
//     "tf.AddV2"(%arg, %0) ...                 "tf.AddV2"(%arg, %0) ...
#include "dialects/func/func.h"
#include "dialects/tfl/ids.h"
#include "passes/tf/control_flow/editing.h"

// Which variables a function may change.
typedef struct {
  PtrMap names; // The shared names of those that it is seen to.
  bool any;
} Writes;

static Attr variable_name(const Value *handle) {
  return op_is(handle->op, OP_TF_VarHandleOp) ? op_attr(handle->op, "shared_name") : NULL;
}

static Writes writes_in(Arena *arena, const Op *func) {
  Writes writes = {{.arena = arena}, false};
  // The caller may pass any variable, and write it meanwhile.
  FOR_EACH(type, func_type(func)->inputs) writes.any |= tf_is_resource(type);
  FOR_NESTED_OPS(op, func) {
    if (op->id == OP_TF_ReadVariableOp) continue;
    writes.any |= tf_callees(arena, op).count && tf_may_have_effects(op);
    FOR_EACH(operand, op->operands) {
      if (!tf_is_resource(operand->type)) continue;
      if (variable_name(operand))
        map_add(&writes.names, variable_name(operand));
      else
        writes.any |= !op_is_read_only(op);
    }
  }
  return writes;
}

static bool reads_unchanged_variable(const Op *op, const Writes *writes) {
  Attr name = op->id == OP_TF_ReadVariableOp ? variable_name(op_operand(op, 0)) : NULL;
  return name && writes && !writes->any && !map_has(&writes->names, name);
}

static bool uses_any_from(Values values, const Block *block) {
  FOR_EACH(value, values) {
    if (value_block(value) == block) return true;
  }
  return false;
}

// `writes` is NULL to leave all reads in place.
static void hoist_from(Arena *arena, Op *loop, Block *block, const Writes *writes) {
  FOR_OPS(op, block) {
    if (op == block->last || uses_any_from(op->operands, block)) continue;
    if (!op_is_pure(op) && !reads_unchanged_variable(op, writes)) continue;
    if (!uses_any_from(captured_values(arena, op->regions), block)) op_move_before(op, loop);
  }
}

static bool hoist_with_reads(PassRun *run) {
  Writes writes = writes_in(run->scratch, run->op);
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (op->id != OP_TF_WhileRegion) continue;
    FOR_EACH(region, op->regions) hoist_from(run->scratch, op, region->first, &writes);
  }
  return true;
}

static bool hoist_pure_ops(PassRun *run) {
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (op->id == OP_TF_WhileRegion || op->id == OP_TFL_while)
      hoist_from(run->scratch, op, op_body(op, 1), NULL);
  }
  return true;
}

const Pass tf_hoist_loop_invariant_pass = {
    .name = "tf-hoist-loop-invariant",
    .summary = "Move invariant ops, and reads of unchanged variables, out of loops",
    .anchor = ON_FUNCTIONS,
    .run = hoist_with_reads,
};

const Pass loop_invariant_code_motion_pass = {
    .name = "loop-invariant-code-motion",
    .summary = "Move invariant ops without effects out of the bodies of loops",
    .run = hoist_pure_ops,
};
