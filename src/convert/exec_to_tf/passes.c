// Rewrites the ops of other dialects as `tf` ops, for the formats that hold nothing else. A builtin
// that TensorFlow has too becomes that op. The rest are lowered to `exec`, whose primitives it has.
// An op for which neither works, such as a custom op, stays.
//
//   %0 = tfl.add %x, %y {fused_activation_function = "RELU"}    =>    %0 = "tf.AddV2"(%x, %y)
//                                                                     %1 = "tf.Relu"(%0)
#include "convert/exec_to_tf/patterns.h"
#include "dialects/func/func.h"
#include "dialects/stablehlo/idioms.h"
#include "rewrite/pass.h"

// What is left of the source's ops in a region has had its turn, or has no lowering.
static bool is_legal(Op *op) {
  return op_in_dialect(op, "tf") ? op_is_valid(op) : !op_in_dialect(op, "exec");
}

static bool rewrite_as_tf(PassRun *run, Ops ops) {
  legalize_via_exec(run->scratch, ops,
                    (Target){PATTERN_SETS(&tf_from_exec_rules, &tf_from_tfl_rules, EXEC_EXPANSIONS),
                             is_legal, .entry_patterns = PATTERN_SETS(&exec_lowering_rules)});
  if (ops.count && func_return(run->op)) func_update_type(run->op);
  return true;
}

// The type of a `tf` handle says what it holds, and here only its users tell.
static void type_variable(Value *handle) {
  Type element = type_of_dtype(handle->type->context, DT_F32);
  FOR_USES(use, handle) {
    if (use->op->id == OP_TFL_read_variable) element = type_element(result_type(use->op, 0));
    if (use->op->id == OP_TFL_assign_variable) element = type_element(operand_type(use->op, 1));
  }
  value_set_type(handle, tf_resource_type(type_unranked(element)));
}

static bool is_wanted(const PassRun *run, Op *op) {
  bool is_tfl = op_in_dialect(op, "tfl");
  if (op_has_trait(op, TRAIT_TERMINATOR) || !tfl_is_plain(op)) return false;
  if (option_flag(run, "unsupported")) return is_tfl && !tfl_is_supported(op);
  if (option_flag(run, "state-only"))
    return is_tfl && (op->regions.count || !op_is_pure(op) || op->id == OP_TFL_var_handle);
  return is_tfl || op_in_dialect(op, "exec") || op->id == OP_ARITH_constant;
}

static bool raise_tfl(PassRun *run) {
  Ops ops = {0};
  // The ops in a region come before the op that holds it, which is rewritten on a copy.
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (!is_wanted(run, op)) continue;
    if (op->id == OP_TFL_var_handle) type_variable(op_result(op, 0));
    vec_push(run->scratch, &ops, op);
  }
  rewrite_as_tf(run, ops);
  FOR_EACH(absent, ops_of_kind(run->scratch, run->op, OP_TFL_no_value))
    if (op_is_unused(absent)) op_erase(absent);
  FOR_EACH(op, ops)
    if (!op->erased && option_flag(run, "unsupported")) return verify_limits(op, CHECK_ACCURACY);
  return true;
}

const Pass raise_to_tf_pass = {
    .name = "tfl-raise-to-tf",
    .summary = "Rewrite tfl ops, after tfl-expand-quantization, as tf ops",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"unsupported", OPTION_FLAG, NULL,
         "Take only the ops that LiteRT has no kernel for, and fail if one stays", NULL},
        {"state-only", OPTION_FLAG, NULL, "Take only control flow and the ops that have state",
         NULL}),
    .run = raise_tfl,
};

static bool raise_stablehlo(PassRun *run) {
  Ops ops = {0};
  FOR_NESTED_OPS(op, run->op)
    if (is_hlo_op(op) && hlo_is_on_tensors(op) && !op_has_trait(op, TRAIT_TERMINATOR))
      vec_push(run->scratch, &ops, op);
  return rewrite_as_tf(run, ops);
}

const Pass stablehlo_to_tf_pass = {
    .name = "stablehlo-to-tf",
    .summary = "Rewrite StableHLO ops as tf ops",
    .anchor = ON_FUNCTIONS,
    .run = raise_stablehlo,
};
