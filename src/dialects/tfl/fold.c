// Folds of `tfl` ops. fold.ops says which op has which.
#include "dialects/tf/fold/common.h"
#include "dialects/tfl/hooks.h"
#include "dialects/tfl/tfl.h"

enum { SMALL_RESULT_BYTES = 64 << 10, MAX_GROWTH = 2 };

// Only one row, since the weights of a larger product may be worth keeping.
static bool is_single_row_product(const Op *op) {
  Type input = operand_type(op, 0), filter = operand_type(op, 1);
  return type_dtype(input) == DT_F32 && type_dtype(filter) == DT_F32 &&
         type_element_count(input) == type_dim(filter, 1);
}

static bool is_evaluated(const Op *op) {
  if (!op_has_trait(op, TRAIT_TFL_EVALUATED) || op->results.count != 1 || !tfl_is_unfused(op))
    return false;
  FOR_EACH(operand, op->operands)
    if (!value_dense(operand) && !is_none(operand)) return false;
  Type result = result_type(op, 0);
  if (op->id == OP_TFL_exp || op->id == OP_TFL_floor) return type_dtype(result) == DT_F32;
  if (op->id == OP_TFL_concatenation) return type_is_static(result);
  return op->id == OP_TFL_fully_connected ? is_single_row_product(op)
                                          : type_dtype(result) != DT_INVALID;
}

static bool evaluate(Op *op, Folded *results, Arena *scratch) {
  Attrs operands = {0};
  int64_t bytes = 0;
  FOR_EACH(operand, op->operands) {
    // What is left out is a bias.
    Attr constant = is_none(operand)
                        ? attr_splat_float(type_scalar_tensor(type_element(result_type(op, 0))), 0)
                        : value_dense(operand);
    bytes = dim_add(
        bytes, dim_multiply(dense_count(constant), (int64_t)dtype_size(dense_dtype(constant))));
    vec_push(scratch, &operands, constant);
  }
  int64_t limit = max_int(SMALL_RESULT_BYTES, dim_multiply(bytes, MAX_GROWTH));
  return op->context->registry->evaluate(op, operands, limit, &results[0].attr);
}

bool tfl_fold_by_evaluation(Op *op, Folded *results) {
  return op->context->registry->evaluate && is_evaluated(op) &&
         fold_with_scratch(op, results, evaluate);
}

// x + 0, x - 0, x * 1 and x / 1. A commutative op has its constant on the right.
bool fold_tfl_neutral_operand(Op *op, Folded *results) {
  double neutral = op->id == OP_TFL_mul || op->id == OP_TFL_div ? 1 : 0;
  Value *lhs = op_operand(op, 0), *rhs = op_operand(op, 1);
  return tfl_is_unfused(op) && dense_is_all(value_dense(rhs), neutral) &&
         (type_is_static(lhs->type) || type_element_count(rhs->type) == 1) &&
         fold_to_value(op, lhs, results);
}

bool fold_tfl_same_type(Op *op, Folded *results) {
  return (op->id == OP_TFL_cast || type_is_ranked(result_type(op, 0))) &&
         fold_to_value(op, op_operand(op, 0), results);
}

static bool reshape_constant(Op *op, Folded *results, Arena *scratch) {
  Attr constant = value_dense(op_operand(op, 0));
  Type type = result_type(op, 0);
  Ints request, dims = type->dims;
  if (!type_is_static(type) &&
      !(value_ints(scratch, op_operand(op, 1), &request) &&
        dims_reshape(scratch, dense_count(constant), request, &dims, &(Error){0})))
    return false;
  type = type_with_dims(type, dims);
  return type->element == constant->type->element &&
         type_element_count(type) == dense_count(constant) &&
         fold_to_attr(dense_reshape(constant, type), results);
}

bool fold_tfl_reshape(Op *op, Folded *results) {
  return tf_fold_same_static_type(op, results) ||
         (value_dense(op_operand(op, 0)) && fold_with_scratch(op, results, reshape_constant));
}

bool fold_tfl_transpose(Op *op, Folded *results) {
  Attr permutation = value_dense(op_operand(op, 1));
  if (!permutation) return false;
  for (int64_t i = 0; i < dense_count(permutation); i++)
    if (dense_int(permutation, i) != i) return false;
  return fold_to_value(op, op_operand(op, 0), results);
}

// With steps of 1, only the whole input has the input's shape.
bool fold_tfl_strided_slice(Op *op, Folded *results) {
  return dense_is_all(value_dense(op_operand(op, 3)), 1) && !op_int(op, "shrink_axis_mask") &&
         value_dense(op_operand(op, 1)) && tf_fold_same_static_type(op, results);
}

// The start is clamped so that the update fits, so one of the whole shape replaces all.
bool fold_tfl_whole_update(Op *op, Folded *results) {
  return type_is_static(operand_type(op, 0)) && operand_type(op, 0) == operand_type(op, 1) &&
         fold_to_value(op, op_operand(op, 1), results);
}

static bool drop_empty_parts(Op *op, Folded *results, Arena *scratch) {
  Values parts = {0};
  FOR_EACH(part, op->operands)
    if (type_element_count(part->type) != 0) vec_push(scratch, &parts, part);
  if (parts.count == 1 && tfl_is_unfused(op) && fold_to_value(op, parts.items[0], results))
    return true;
  if (!parts.count || parts.count == op->operands.count) return false;
  op_set_operands(op, parts);
  return true;
}

bool fold_tfl_concatenation(Op *op, Folded *results) {
  return fold_with_scratch(op, results, drop_empty_parts);
}

bool fold_tfl_shape(Op *op, Folded *results) {
  Type input = operand_type(op, 0), result = result_type(op, 0);
  if (!type_is_ranked(input) || !dtype_is_integer(type_dtype(result))) return false;
  if (op->id == OP_TFL_rank) return fold_to_attr(filled_with(result, input->rank), results);
  return type_is_static(input) &&
         fold_to_attr(attr_int_vector(op->context, type_dtype(result), input->dims), results);
}
