// Folds ops on constants with the runtime's kernels, unless that would make the program much
// larger.
#include "dialects/tf/fold/common.h"

enum { SMALL_RESULT_BYTES = 8 << 10, MAX_OPERAND_BYTES = 128 << 20, MAX_GROWTH = 2 };

static bool is_foldable(const Op *op) {
  if (!op->id || !op->operands.count || !op->results.count || op->regions.count ||
      op_has_trait(op, TRAIT_TF_NO_CONSTANT_FOLD | TRAIT_TF_STATEFUL) || tf_is_call(op))
    return false;
  return op_is_pure(op);
}

static bool fold_empty_results(Op *op, Folded *results) {
  FOR_EACH(result, op->results) {
    if (type_element_count(result->type) != 0 || !holds_numbers(result->type)) return false;
  }
  for (int i = 0; i < op->results.count; i++) results[i].attr = filled_with(result_type(op, i), 0);
  return true;
}

static bool evaluate(Op *op, Folded *results, Arena *scratch) {
  Attrs operands = {0};
  int64_t bytes = 0;
  FOR_EACH(operand, op->operands) {
    Attr constant = value_dense(operand);
    bytes = dim_add(
        bytes, dim_multiply(dense_count(constant), (int64_t)dtype_size(dense_dtype(constant))));
    if (bytes == DYNAMIC || bytes > MAX_OPERAND_BYTES) return false;
    vec_push(scratch, &operands, constant);
  }
  Attr *values = NEW_ARRAY(scratch, Attr, op->results.count);
  if (!op->context->registry->evaluate(op, operands,
                                       max_int(SMALL_RESULT_BYTES, MAX_GROWTH * bytes), values))
    return false;
  for (int i = 0; i < op->results.count; i++) results[i].attr = values[i];
  return true;
}

bool tf_fold_by_evaluation(Op *op, Folded *results) {
  if (!is_foldable(op)) return false;
  if (fold_empty_results(op, results)) return true;
  FOR_EACH(operand, op->operands) {
    if (!value_dense(operand)) return false;
  }
  FOR_EACH(result, op->results) {
    if (tf_is_variant(result->type) || tf_is_resource(result->type)) return false;
  }
  return op->context->registry->evaluate && fold_with_scratch(op, results, evaluate);
}
