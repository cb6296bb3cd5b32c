// Finds activation functions in simpler ops, and fuses them into the ops before them.
#include "passes/common/safe_folding.h"
#include "passes/tfl/optimize/optimize.h"

// Whether `result` can be a float kernel's result for `x`: no constant has broadcast it.
static bool is_activation_of(const Value *result, const Value *x) {
  return result->type == x->type && has_dtype(x, DT_F32);
}

static bool applies_an_activation(OpId id) {
  switch (id) {
  case OP_TFL_add:
  case OP_TFL_average_pool_2d:
  case OP_TFL_conv_2d:
  case OP_TFL_conv_3d:
  case OP_TFL_depthwise_conv_2d:
  case OP_TFL_div:
  case OP_TFL_fully_connected:
  case OP_TFL_max_pool_2d:
  case OP_TFL_mul:
  case OP_TFL_sub:
  case OP_TFL_transpose_conv: return true;
  default: return false;
  }
}

PATTERN(fuse_activation) {
  Value *input = op_operand(op, 0);
  if (!input->op || !applies_an_activation(input->op->id) || input->op->results.count != 1 ||
      !unfused(input) || !one_use(input))
    return false;
  const char *name = op->id == OP_TFL_relu    ? "RELU"
                     : op->id == OP_TFL_relu6 ? "RELU6"
                                              : "RELU_N1_TO_1";
  Op *fused = rule_copy(builder, input->op, input->op->operands, TYPES(result_type(op, 0)),
                        ATTRS({ACTIVATION, attr_string(op->context, name)}));
  return op_replace(op, fused->results);
}

// As an attribute; NULL unless it is one constant number.
static Attr slope_of(const Value *value) {
  double slope;
  return is_uniform(value, &slope) ? attr_f32(value->type->context, slope) : NULL;
}

static bool is_between(const Value *value, double low, double high) {
  double number;
  return is_uniform(value, &number) && number >= low && number <= high;
}

// Along the last axis, and shaped so that it broadcasts back along that axis. A long one stays a
// sum, which can be split.
static bool is_sum_of_squares(const Value *total, const Value *x) {
  const Op *sum = defined_by(total, OP_TFL_sum);
  if (!sum || type_dim(x->type, -1) > MAX_TERMS_IN_ORDER || !is_last_axis(op_operand(sum, 1), x) ||
      !(op_bool(sum, "keep_dims") || has_rank(x, 1)))
    return false;
  const Op *square = op_operand(sum, 0)->op;
  bool squares =
      op_is(square, OP_TFL_square) ||
      (op_is(square, OP_TFL_mul) && tfl_is_unfused(square) && op_operand(square, 1) == x);
  return squares && op_operand(square, 0) == x;
}

#include "passes/tfl/optimize/activations.rules.inc"
