// Writes the builtins that TensorFlow Lite Micro lacks with those that it has, where that is cheap.
//
//   %0 = "tfl.select"(%condition, %x, %y)    =>    %0 = "tfl.select_v2"(%condition, %x, %y)
//   %1 = "tfl.relu_n1_to_1"(%x)              =>    %1 = tfl.mul %x, %one {"RELU_N1_TO_1"}
#include "passes/tfl/lite.h"

// A tfl.select also takes a vector of conditions, for the rows of its other operands.
static void use_broadcasting_select(Op *op) {
  const Value *condition = op_operand(op, 0);
  if (!has_rank(condition, 0) && !has_rank(condition, result_type(op, 0)->rank)) return;
  op_set_kind(op, OP_TFL_select_v2);
  if (!tfl_is_supported(op)) op_set_kind(op, OP_TFL_select);
}

// Unlike a minimum and a maximum, a product may get a finer scale than its operand has.
static void use_fused_clamp(Op *op) {
  Builder builder = builder_before(op);
  Value *x = op_operand(op, 0);
  Type type = result_type(op, 0);
  if (!has_dtype(x, DT_F32) || !has_rank_at_most(x, XNNPACK_MAX_RANK)) return;
  if (op->id == OP_TFL_relu_0_to_1) x = build(&builder, OP_TFL_relu, VALUES(x), type, NO_ATTRS);
  Value *one = arith_constant(&builder, attr_splat_float(type_with_dims(type, NO_INTS), 1));
  op_replace_with(op, build(&builder, OP_TFL_mul, VALUES(x, one), type,
                            ATTRS({ACTIVATION, attr_string(op->context, "RELU_N1_TO_1")})));
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->id == OP_TFL_select) use_broadcasting_select(op);
    if (op->id == OP_TFL_relu_0_to_1 || op->id == OP_TFL_relu_n1_to_1) use_fused_clamp(op);
  }
  return true;
}

const Pass tfl_prefer_micro_pass = {
    .name = "tfl-prefer-micro-builtins",
    .summary = "Replace builtins that TensorFlow Lite Micro lacks with those that it has",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
