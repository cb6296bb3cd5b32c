// Folds ops that leave an operand as it is, or whose result is one value throughout.
#include "dialects/tf/fold/common.h"
#include "dialects/tf_type/attrs.h"

static bool is_all(const Value *value, double number) {
  return dense_is_all(value_dense(value), number);
}

// A constant of rank 1 or more could still broadcast a dynamic shape, or fail to.
static bool fold_to_other_operand(Op *op, int constant, double neutral, Folded *results) {
  return is_all(op_operand(op, constant), neutral) &&
         (operand_type(op, constant)->rank == 0 || type_is_static(result_type(op, 0))) &&
         fold_to_value(op, op_operand(op, 1 - constant), results);
}

bool tf_fold_neutral_operand(Op *op, Folded *results) {
  double neutral = op->id == OP_TF_AddV2 || op->id == OP_TF_Sub ? 0 : 1;
  return fold_to_other_operand(op, 1, neutral, results) ||
         (op_has_trait(op, TRAIT_COMMUTATIVE) && fold_to_other_operand(op, 0, neutral, results));
}

bool tf_fold_sum_of_zeros(Op *op, Folded *results) {
  if (op->operands.count == 1) return fold_to_value(op, op_operand(op, 0), results);
  if (!type_is_static(result_type(op, 0))) return false;
  Value *term = NULL;
  FOR_EACH(operand, op->operands) {
    if (is_all(operand, 0)) continue;
    if (term) return false;
    term = operand;
  }
  return term ? fold_to_value(op, term, results)
              : fold_to_attr(filled_with(result_type(op, 0), 0), results);
}

bool tf_fold_leaky_relu(Op *op, Folded *results) {
  return op_float(op, "alpha") == 1 && fold_to_value(op, op_operand(op, 0), results);
}

bool tf_fold_logical_and(Op *op, Folded *results) {
  Type type = result_type(op, 0);
  for (int i = 0; i < 2; i++)
    if (operand_type(op, i) == type && is_all(op_operand(op, i), 0))
      return fold_to_attr(filled_with(type, 0), results);
  return false;
}

bool tf_fold_power(Op *op, Folded *results) {
  if (is_all(op_operand(op, 1), 0))
    return fold_to_attr(filled_with(result_type(op, 0), 1), results);
  return fold_to_other_operand(op, 1, 1, results);
}

// If the axes that are summed would be dropped and the rank stays, there are none.
bool tf_fold_sum_over_no_axis(Op *op, Folded *results) {
  return !op_bool(op, "keep_dims") && type_is_ranked(result_type(op, 0)) &&
         tf_fold_same_type(op, results);
}

bool tf_fold_same_type(Op *op, Folded *results) {
  return fold_to_value(op, op_operand(op, 0), results);
}

bool tf_fold_same_static_type(Op *op, Folded *results) {
  return type_is_static(result_type(op, 0)) && tf_fold_same_type(op, results);
}

// NULL unless the constant is one value throughout, and the type is static.
static Attr repeated(Attr constant, Type type) {
  if (!constant || (!constant->is_splat && dense_count(constant) != 1) || !dense_count(constant) ||
      type_element_count(type) == DYNAMIC || type_element(type) != type_element(constant->type))
    return NULL;
  return attr_splat(type, dense_element(constant, 0));
}

bool tf_fold_broadcast(Op *op, Folded *results) {
  return tf_fold_same_static_type(op, results) ||
         fold_to_attr(repeated(value_dense(op_operand(op, 0)), result_type(op, 0)), results);
}

static bool fold_to_stand_in(Op *op, Value *value, Folded *results) {
  if (!tf_can_stand_in(value, op_result(op, 0))) return false;
  results[0].value = value;
  return true;
}

bool tf_fold_ensured_shape(Op *op, Folded *results) {
  Type input = operand_type(op, 0);
  Type required = tf_shape_attr_type(op_attr(op, "shape"), type_element(input));
  return type_is_ranked(input) && type_refine_shape(input, required) == input &&
         fold_to_stand_in(op, op_operand(op, 0), results);
}

bool tf_fold_single_tile(Op *op, Folded *results) {
  return is_all(op_operand(op, 1), 1) && fold_to_stand_in(op, op_operand(op, 0), results);
}

// Whether `outer` undoes `inner`, or moves nothing if that is NULL.
static bool restores_order(Attr outer, Attr inner) {
  int64_t rank = dense_count(outer);
  if (inner && dense_count(inner) != rank) return false;
  for (int64_t i = 0; i < rank; i++) {
    int64_t axis = dense_int(outer, i);
    if (axis < 0 || axis >= rank || (inner ? dense_int(inner, axis) : axis) != i) return false;
  }
  return true;
}

bool tf_fold_transpose(Op *op, Folded *results) {
  Attr order = value_dense(op_operand(op, 1));
  if (!order) return false;
  if (restores_order(order, NULL)) return fold_to_stand_in(op, op_operand(op, 0), results);
  // A transposition in another block may be meant for another device.
  const Op *inner = defined_by(op_operand(op, 0), OP_TF_Transpose);
  Attr inner_order = inner && inner->block == op->block ? value_dense(op_operand(inner, 1)) : NULL;
  return inner_order && restores_order(order, inner_order) &&
         fold_to_stand_in(op, op_operand(inner, 0), results);
}

bool tf_fold_empty(Op *op, Folded *results) {
  return value_dense(op_operand(op, 0)) &&
         fold_to_attr(filled_with(result_type(op, 0), 0), results);
}

static bool fold_fill(Op *op, Folded *results, Arena *scratch) {
  Type type = result_type(op, 0);
  Ints dims;
  int64_t count;
  if (!type_is_static(type) && value_ints(scratch, op_operand(op, 0), &dims) &&
      checked_element_count(dims, &count))
    type = type_with_dims(type, dims);
  return fold_to_attr(repeated(value_dense(op_operand(op, 1)), type), results);
}

bool tf_fold_fill(Op *op, Folded *results) {
  return value_dense(op_operand(op, 1)) && fold_with_scratch(op, results, fold_fill);
}
