// The `exec` ops that LiteRT has a builtin for, or nearly.
#include "convert/exec_to_tfl/patterns.h"

static Type of_i32(const Value *x) {
  return type_with_element(x->type, type_of_dtype(x->type->context, DT_I32));
}

// tfl.scatter_nd skips no index, and does not broadcast.
static bool is_plain_scatter(const Op *op) {
  return !op_has_attr(op, "out_of_range") && has_rank_at_least(op_operand(op, 2), 1);
}

PATTERN(reverse_each_axis) {
  Value *x = op_operand(op, 0), *axes = op_operand(op, 1);
  int64_t count = type_element_count(axes->type);
  if (count < 2 || count > x->type->rank) return false;
  for (int i = 0; i < count; i++)
    x = EXEC(builder, reverse, x, exec_items(builder, axes, i, i + 1));
  return op_replace_with(op, x);
}

// LiteRT takes an ellipsis to stand for at least one axis.
PATTERN(drop_empty_ellipsis) {
  static const char *const masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask",
                                      "shrink_axis_mask"};
  int64_t ellipsis = op_int(op, "ellipsis_mask"), count = type_dim(operand_type(op, 1), 0);
  int new_axes = __builtin_popcountll(op_int(op, "new_axis_mask") & ~ellipsis);
  if (ellipsis <= 0 || count < 2 || !is_ranked(op_operand(op, 0)) ||
      operand_type(op, 0)->rank + new_axes != count - 1)
    return false;
  Value *kept =
      exec_ints(builder, unlisted_axes(scratch, (int)count, INTS(__builtin_ctzll(ellipsis))));
  for (int i = 1; i <= 3; i++)
    op_set_operand(op, i, EXEC(builder, gather, op_operand(op, i), kept, exec_int(builder, 0)));
  for (int i = 0; i < COUNT_OF(masks); i++) {
    int64_t mask = op_int(op, masks[i]), below = ellipsis - 1;
    op_set_attr(op, masks[i], attr_i64(op->context, (mask & below) | (mask >> 1 & ~below)));
  }
  return true;
}

PATTERN(control_flow) {
  Value *condition = op->id == OP_EXEC_if ? op_operand(op, 0) : op_operand(op_body(op, 0)->last, 0);
  if (!has_dtype(condition, DT_BOOL) || !has_rank(condition, 0)) return false;
  FOR_EACH(region, op->regions) op_set_kind(region->first->last, OP_TFL_yield);
  op_set_kind(op, op->id == OP_EXEC_if ? OP_TFL_if : OP_TFL_while);
  return true;
}

#include "convert/exec_to_tfl/builtins.rules.inc"
