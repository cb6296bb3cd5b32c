// Moves transpositions towards the start or the end of a function, so that inverse ones meet and
// cancel.
//
//   %0 = "tf.Transpose"(%x, %order)            %0 = "tf.Relu"(%x)
//   %1 = "tf.Relu"(%0)                   <=>   %1 = "tf.Transpose"(%0, %order)
#include "passes/tf/layout.h"
#include "rewrite/fold.h"
#include "rewrite/pass.h"

// Transpositions that all have one constant order.
typedef struct {
  Value *value;
  Ints axes;
} Order;

static bool agrees(Arena *scratch, Order *order, const Op *op) {
  Ints axes;
  if (!op_is(op, OP_TF_Transpose) || !value_ints(scratch, op_operand(op, 1), &axes) ||
      !is_permutation(axes))
    return false;
  if (!order->value) *order = (Order){op_operand(op, 1), axes};
  return ints_equal(order->axes, axes);
}

static void move_before(Arena *scratch, Op *op) {
  if (!op_has_trait(op, TRAIT_TF_LAYOUT_AGNOSTIC)) return;
  Value *result = op_result(op, 0);
  Order order = {0};
  FOR_USES(use, result) {
    if (use_index(use) != 0 || use->op->block != op->block || !agrees(scratch, &order, use->op))
      return;
  }
  FOR_EACH(operand, op->operands) {
    if (!order.value || operand->type->rank != order.axes.count) return;
  }
  if (order.value->op->block == op->block && op_is_before(op, order.value->op))
    op_move_before(order.value->op, op);

  Builder builder = builder_before(op);
  for (int i = 0; i < op->operands.count; i++) {
    Type type = layout_permuted_type(scratch, operand_type(op, i), order.axes);
    op_set_operand(
        op, i,
        build(&builder, OP_TF_Transpose, VALUES(op_operand(op, i), order.value), type, NO_ATTRS));
  }
  value_set_type(result, layout_permuted_type(scratch, result->type, order.axes));
  Ops transposes = {0};
  FOR_USES(use, result) vec_push(scratch, &transposes, use->op);
  FOR_EACH(transpose, transposes) {
    Builder there = builder_before(transpose);
    op_replace_with(transpose, tf_cast_if_needed(&there, result, result_type(transpose, 0)));
  }
}

static void set_constant_operand(Op *op, int index, Ints values) {
  Builder builder = builder_before(op);
  op_set_operand(
      op, index,
      tf_const(&builder, attr_dense_ints(value_dense(op_operand(op, index))->type, values)));
}

static bool absorb_into_paddings(Arena *scratch, Op *op, Ints order) {
  Ints old, paddings = {0};
  if (!value_ints(scratch, op_operand(op, 1), &old) || old.count != 2 * order.count) return false;
  FOR_EACH(axis, inverse_permutation(scratch, order))
    vec_extend(scratch, &paddings, SUBLIST(old, 2 * axis, 2));
  set_constant_operand(op, 1, paddings);
  return true;
}

// If the reduced axes are dropped, the others must be in their order already.
static bool absorb_into_axes(Arena *scratch, Op *op, Ints order) {
  Ints old, axes = {0};
  bool *is_reduced;
  Error ignored;
  if (!value_ints(scratch, op_operand(op, 1), &old) ||
      !axes_resolve(scratch, old, order.count, &is_reduced, &ignored))
    return false;
  int64_t previous = -1;
  for (int axis = 0; axis < order.count; axis++) {
    if (is_reduced[axis] || op_bool(op, "keep_dims")) continue;
    if (order.items[axis] < previous) return false;
    previous = order.items[axis];
  }
  FOR_EACH(axis, old) vec_push(scratch, &axes, order.items[axis < 0 ? axis + order.count : axis]);
  set_constant_operand(op, 1, axes);
  return true;
}

// Changes the op to take its first operand as it is before `order`, if it can.
static bool absorb(Arena *scratch, Op *op, Ints order) {
  if (op->id == OP_TF_Pad) return absorb_into_paddings(scratch, op, order);
  if (op->id == OP_TF_Mean) return absorb_into_axes(scratch, op, order);
  bool takes_either_format =
      op->id == OP_TF_MaxPool || (op->id == OP_TF_FusedBatchNormV3 && !op_bool(op, "is_training"));
  if (!takes_either_format || !layout_images(op).operands ||
      !ints_equal(inverse_permutation(scratch, order), layout_switching_order(op)))
    return false;
  layout_switch_attrs(scratch, op);
  return true;
}

static bool move_after(Arena *scratch, Op *op, bool may_absorb) {
  bool is_agnostic = op_has_trait(op, TRAIT_TF_LAYOUT_AGNOSTIC);
  if (!op->operands.count || (!is_agnostic && !may_absorb)) return false;
  int count = is_agnostic ? op->operands.count : 1;
  Order order = {0};
  for (int i = 0; i < count; i++)
    if (!agrees(scratch, &order, op_operand(op, i)->op)) return false;
  if (!is_agnostic && !absorb(scratch, op, order.axes)) return false;

  for (int i = 0; i < count; i++) {
    Op *transpose = op_operand(op, i)->op;
    op_set_operand(op, i, op_operand(transpose, 0));
    if (op_is_unused(transpose)) op_erase(transpose);
  }
  Builder builder = builder_after(op);
  if (op->id != OP_TF_Mean || op_bool(op, "keep_dims"))
    layout_transpose_result(scratch, &builder, op_result(op, 0), order.value);
  return true;
}

static bool run_move_transposes(PassRun *run) {
  Ops ops = ops_preorder(run->scratch, run->op);
  bool to_end = strcmp(option_string(run, "direction"), "end") == 0,
       may_absorb = option_flag(run, "fold-transpose-in-ops");
  for (int i = 0; i < ops.count; i++) {
    Op *op = ops.items[to_end ? i : ops.count - 1 - i];
    if (op->erased) continue;
    if (!to_end) move_before(run->scratch, op);
    while (to_end && move_after(run->scratch, op, may_absorb)) continue;
  }
  Ops transposes = ops_of_kind(run->scratch, run->op, OP_TF_Transpose);
  FOR_EACH(transpose, transposes) op_fold_and_replace(transpose, run->scratch);
  while (transposes.count) {
    Op *transpose = vec_pop(&transposes);
    if (!transpose->erased && op_is_unused(transpose)) op_erase(transpose);
  }
  return true;
}

const Pass move_transposes_pass = {
    .name = "tf-move-transposes",
    .summary = "Move transpositions across other ops, so that they cancel",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"direction", OPTION_STRING, "begin", "Where they move to", "begin|end"},
        {"fold-transpose-in-ops", OPTION_FLAG, "true",
         "Also cross pooling, padding, means and normalization, by changing them", NULL}),
    .run = run_move_transposes,
};
