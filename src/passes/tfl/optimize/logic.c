// Simplifies logic, selections and one-hot encodings.
#include "passes/tfl/optimize/optimize.h"

static bool compare(OpId id, int a, int b) {
  switch (id) {
  case OP_TFL_equal: return a == b;
  case OP_TFL_not_equal: return a != b;
  case OP_TFL_less: return a < b;
  case OP_TFL_less_equal: return a <= b;
  case OP_TFL_greater: return a > b;
  default: return a >= b;
  }
}

// tfl.select_v2 broadcasts by itself.
PATTERN(select_before_broadcast) {
  Values operands = {0};
  Type type = result_type(op, 0), reached = type_with_dims(type, NO_INTS);
  FOR_EACH(operand, op->operands) {
    if (!have_same_static_shape(operand, op_result(op, 0))) return false;
    vec_push(scratch, &operands,
             defined_by(operand, OP_TFL_broadcast_to) ? op_operand(operand->op, 0) : operand);
    if (reached) reached = type_broadcast(reached, vec_last(operands)->type);
  }
  return reached == type && type->rank <= MAX_BROADCAST_RANK &&
         !values_equal(operands, op->operands) &&
         op_replace_with(op, build(builder, OP_TFL_select_v2, operands, type, NO_ATTRS));
}

static bool compare_truth_in(Builder *builder, Op *op, bool takes_constant_results) {
  int side = defined_by(op_operand(op, 1), OP_TFL_cast) != NULL;
  const Op *cast = defined_by(op_operand(op, side), OP_TFL_cast);
  Value *truth = cast ? op_operand(cast, 0) : NULL, *zero = op_operand(op, 1 - side);
  if (!truth || truth->type != result_type(op, 0) || !has_rank(zero, 0) ||
      !dense_is_all(value_dense(zero), 0))
    return false;
  bool if_false = compare(op->id, 0, 0), if_true = compare(op->id, !side, side);
  if ((if_false == if_true) != takes_constant_results) return false;
  if (if_false == if_true)
    truth = build(builder, OP_TFL_zeros_like, VALUES(truth), truth->type, NO_ATTRS);
  if (if_false) truth = build(builder, OP_TFL_logical_not, VALUES(truth), truth->type, NO_ATTRS);
  return op_replace_with(op, truth);
}

PATTERN(compare_truth) { return compare_truth_in(builder, op, false); }
PATTERN(compare_truth_in_vain) { return compare_truth_in(builder, op, true); }

static bool masks_rows(const Value *mask, const Value *input, const Value *layer) {
  return type_dim(mask->type, -1) == 1 && has_rank(mask, input->type->rank) &&
         has_rank(layer, input->type->rank) && op_bool(layer->op, "keep_num_dims") &&
         one_use(layer);
}

// Only its first dimension may be unknown, and its last is 1.
static bool is_column(const Value *value) {
  Ints dims = value->type->dims;
  return dims.count >= 2 && vec_last(dims) == 1 &&
         !ints_contain(SUBLIST(dims, 1, dims.count - 1), DYNAMIC);
}

static Attr converted(Attr scalar, const Value *like) {
  Type type = type_with_element(scalar->type, type_element(like->type));
  return dtype_is_float(dense_dtype(scalar)) ? attr_splat_float(type, dense_float(scalar, 0))
                                             : attr_splat_int(type, dense_int(scalar, 0));
}

// one_hot(i) . transpose(w) = transpose(w)[i]
PATTERN(look_up_rows) {
  const Op *hot = defined_by(op_operand(op, 0), OP_TFL_one_hot);
  Value *filter = op_operand(op, 1), *result = op_result(op, 0);
  if (!hot || op->results.count != 1 || !tfl_is_unfused(op) || !is_none(op_operand(op, 2)) ||
      !has_rank(filter, 2) || !is_plain(filter) ||
      !dense_is_all(value_dense(op_named(hot, "on_value")), 1) ||
      !dense_is_all(value_dense(op_named(hot, "off_value")), 0))
    return false;
  Value *indices = op_operand(hot, 0);
  int64_t axis = op_int(hot, "axis");
  bool is_flat = has_rank(indices, 1);
  if (!has_dtype(indices, DT_I32) || (axis != -1 && axis != indices->type->rank) ||
      (!is_flat && !(has_static_shape(indices) && has_static_shape(result))))
    return false;
  if (!is_flat) {
    Value *length = pseudo_const(
        builder, attr_int_vector(op->context, DT_I32, INTS(type_element_count(indices->type))));
    indices = build(builder, OP_TFL_reshape, VALUES(indices, length), NULL, NO_ATTRS);
  }
  Type type = is_flat ? result->type
                      : type_with_dims(result->type, INTS(type_dim(indices->type, 0),
                                                          type_dim(result->type, -1)));
  Value *rows = build(builder, OP_TFL_embedding_lookup,
                      VALUES(indices, tfl_transpose(builder, filter, INTS(1, 0))), type, NO_ATTRS);
  return op_replace_with(op, is_flat ? rows : tfl_reshape(builder, rows, result->type->dims));
}

#include "passes/tfl/optimize/logic.rules.inc"
