// Makes one op of compiling a TPU program and running it. The runtime then shards the arguments
// among the cores itself.
//
//   %status, %program = tf._TPUCompileMlir()
//   tf.TPUCompileSucceededAssert(%status)    =>    %key, %y = tf.TPUCompileMlirAndExecute(%x)
//   %y = tf.TPUExecute(%x, %program)
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "passes/mlrt/mlrt.h"

static Ops executions_of(Arena *arena, const Op *compile) {
  Ops found = {0};
  FOR_EACH(program, op_group(compile, "program"))
    FOR_USES(use, program)
      if (use->op->id == OP_TF_TPUExecute) vec_push(arena, &found, use->op);
  return found;
}

// The execution that stands for all cores: the one whose results are used, or else the first.
static Op *leading_execution(const Op *compile, Ops executions) {
  Op *leader = NULL;
  FOR_EACH(execute, executions) {
    if (execute->block != compile->block) {
      op_error(execute, "must be in the block that compiles its program");
      return NULL;
    }
    if (op_is_unused(execute)) continue;
    if (leader) {
      op_error(execute, "cannot be fused, as the results of several cores are used");
      return NULL;
    }
    leader = execute;
  }
  return leader ? leader : executions.items[0];
}

static Op *build_fused(Arena *arena, Op *compile, Op *execute, bool is_sharded) {
  Context *context = compile->context;
  Values operands = {0}, bounds = {0};
  Attrs bounded = {0};
  FOR_EACH(arg, op_group(execute, "args")) {
    while (is_sharded && defined_by(arg, OP_TF_Split)) arg = op_named(arg->op, "value");
    if (defined_by(arg, OP_TF_SetStaticDimensionBounds)) {
      vec_push(arena, &bounded, attr_i32(context, operands.count));
      vec_push(arena, &bounds, op_named(arg->op, "static_shape"));
      arg = op_named(arg->op, "input");
    }
    vec_push(arena, &operands, arg);
  }
  Attr sizes = attr_dense_int_array(context, DT_I32, INTS(operands.count, bounds.count));
  vec_extend(arena, &operands, bounds);
  Types types = {0};
  vec_push(arena, &types, op_named(execute, "key")->type);
  vec_extend(arena, &types, types_of(arena, execute->results));
  Attr producer = op_attr(execute, "_producer_name");
  Builder builder = builder_before(execute);
  return build_op(&builder, OP_TF_TPUCompileMlirAndExecute, operands, types,
                  ATTRS({"metadata", op_attr(compile, "metadata")},
                        {"mlir_module", op_attr(compile, "mlir_module")},
                        {"operandSegmentSizes", sizes},
                        {"operands_with_static_shape", attr_array(context, bounded)},
                        {"producer_name", producer ? producer : attr_string(context, "default")}));
}

// The status is only asserted, which the fused op does too. An identity may keep a name for it.
static bool erase_status_checks(Arena *arena, Value *status) {
  Ops checks = {0};
  Values copies = {0};
  vec_push(arena, &copies, status);
  while (copies.count) {
    FOR_USES(use, vec_pop(&copies)) {
      if (use->op->id != OP_TF_TPUCompileSucceededAssert && use->op->id != OP_TF_Identity)
        return op_error(use->op, "uses the status of a compilation that is to be fused");
      vec_push(arena, &checks, use->op);
      vec_extend(arena, &copies, use->op->results);
    }
  }
  while (checks.count) op_erase(vec_pop(&checks));
  return true;
}

// Whether one plain execution, with nothing running beside it, is all that uses the program.
static bool is_lone(const Op *compile) {
  const Op *user = compile->results.count == 2 ? sole_user(op_result(compile, 1)) : NULL;
  return op_is(user, OP_TF_TPUExecute) && !op_has_attr(user, PARALLEL_IDS_ATTR);
}

static bool fuse_program(Arena *arena, Op *compile) {
  Ops executions = executions_of(arena, compile);
  if (!executions.count) return true;
  Op *leader = leading_execution(compile, executions);
  if (!leader || !erase_status_checks(arena, op_result(compile, 0))) return false;
  Op *fused = build_fused(arena, compile, leader, executions.count > 1);
  FOR_EACH(execute, executions) {
    if (execute == leader)
      op_replace(execute, op_group(fused, "results"));
    else
      op_erase(execute);
  }
  // The host's side of outside compilation finds the running program by this key.
  FOR_EACH(program, op_group(compile, "program")) value_replace_uses(program, op_result(fused, 0));
  op_erase(compile);
  sink_users_below(arena, fused);
  return true;
}

static bool fuse_tpu(PassRun *run) {
  Arena *arena = run->scratch;
  FOR_EACH(compile, ops_of_kind(arena, run->op, OP_TF__TPUCompileMlir))
    if ((!option_flag(run, "lone") || is_lone(compile)) && !fuse_program(arena, compile))
      return false;
  FOR_EACH(bounds, ops_of_kind(arena, run->op, OP_TF_SetStaticDimensionBounds)) {
    bool feeds_a_program = false;
    FOR_USES(use, op_result(bounds, 0)) feeds_a_program |= use->op->id == OP_TF_TPUExecute;
    if (!feeds_a_program) op_replace_with(bounds, op_operand(bounds, 0));
  }
  return true;
}

const Pass tfrt_fuse_tpu_compile_and_execute_pass = {
    .name = "tfrt-fuse-tpu-compile-and-execute-ops",
    .summary = "Make one op of compiling a TPU program and running it",
    .anchor = ON_FUNCTIONS,
    .options =
        PASS_OPTIONS({"lone", OPTION_FLAG, NULL,
                      "Leave programs with replicas, several cores or a host's share", NULL}),
    .run = fuse_tpu,
};
