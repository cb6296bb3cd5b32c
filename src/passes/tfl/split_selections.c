// LiteRT's UNPACK fails on an empty tensor, and a selection, such as the boxes that a detector
// keeps, is often empty. What is computed from one is split instead.
//
//   %0:4 = "tfl.unpack"(%kept_boxes)    =>    %0:4 = "tfl.split"(%axis, %kept_boxes)
//                                             %1 = "tfl.squeeze"(%0#0)  ...
#include "passes/tfl/lite.h"

static bool selects(const Op *op) {
  return ints_contain(INTS(OP_TFL_where, OP_TFL_unique, OP_TFL_non_max_suppression_v4,
                           OP_TFL_non_max_suppression_v5),
                      op->id);
}

static void split_instead(Op *op, Arena *scratch) {
  Builder builder = builder_before(op);
  Value *x = op_operand(op, 0);
  int axis;
  if (has_static_shape(x) || !axis_resolve(op_int(op, "axis"), x->type->rank, &axis)) return;
  Type part = type_with_dims(x->type, dims_splice(scratch, x->type->dims, axis, 1, INTS(1)));
  Types types = {0};
  for (int i = 0; i < op->results.count; i++) vec_push(scratch, &types, part);
  Op *split = build_op(&builder, OP_TFL_split, VALUES(tfl_i32(&builder, axis), x), types,
                       ATTRS({"num_splits", op_attr(op, "num")}));
  if (!op_is_valid(split) || !tfl_is_supported(split)) {
    op_erase(split);
    return;
  }
  Values rows = {0};
  FOR_EACH(result, op->results) {
    vec_push(scratch, &rows,
             build(&builder, OP_TFL_squeeze, VALUES(op_result(split, result->index)), result->type,
                   ATTRS({"squeeze_dims", attr_int_array(op->context, INTS(axis))})));
  }
  op_replace(op, rows);
}

static bool run(PassRun *run) {
  PtrMap follows_selection = {.arena = run->scratch};
  Ops unpacks = {0};
  FOR_NESTED_OPS(op, run->op) {
    bool follows = selects(op);
    FOR_EACH(operand, op->operands)
      follows |= operand->op && map_has(&follows_selection, operand->op);
    if (follows) map_add(&follows_selection, op);
    if (follows && op->id == OP_TFL_unpack) vec_push(run->scratch, &unpacks, op);
  }
  FOR_EACH(op, unpacks) split_instead(op, run->scratch);
  return true;
}

const Pass tfl_split_selections_pass = {
    .name = "tfl-split-selections",
    .summary = "Split what may be empty, where LiteRT would fail to unpack it",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
