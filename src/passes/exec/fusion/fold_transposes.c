// Folds transposes into the products next to them, which take their operands under any strides.
//
//   %heads = exec.transpose(%q, [0, 2, 1, 3])
//   %y = exec.matmul(%heads, %k)    =>    %y = exec.einsum(%q, %k) {equation =
//   "...cbe,...bed->...bcd"}
#include "passes/exec/fusion/product.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static bool read_permutation(Arena *arena, const Op *op, const Value *value, Ints *order) {
  return op_is(op, OP_EXEC_transpose) && one_use(value) && is_ranked(op_operand(op, 0)) &&
         value_ints(arena, op_operand(op, 1), order) && order->count == operand_type(op, 0)->rank &&
         is_permutation(*order);
}

// The one user of `value`, if that multiplies or divides it by a scalar. A transpose commutes with
// it.
static Op *sole_scaling(const Value *value) {
  Op *op = one_use(value) ? value->uses->op : NULL;
  return (op_is(op, OP_EXEC_mul) || op_is(op, OP_EXEC_div)) &&
                 has_rank(op_operand(op, 1 - use_index(value->uses)), 0)
             ? op
             : NULL;
}

// Whether the last axis is still one of a matrix, and not of the batch, in that order.
static bool keeps_columns_dense(const Product *product, Ints order) {
  if (order.count < 2) return false;
  int64_t letter = product->letters[RESULT].items[vec_last(order)];
  return vec_last(order) >= order.count - 2 ||
         ints_contain(product->letters[0], letter) != ints_contain(product->letters[1], letter);
}

void fold_transposes_around(Arena *arena, Op *op) {
  Product product;
  int broadcast_count;
  if (!read_product(arena, op, &product, &broadcast_count)) return;
  Op *transposes[3] = {0};
  Ints order;
  for (int i = 0; i < RESULT; i++) {
    if (!read_permutation(arena, product.values[i]->op, product.values[i], &order)) continue;
    transposes[i] = product.values[i]->op;
    product.values[i] = op_operand(transposes[i], 0);
    product.letters[i] = dims_permute(arena, product.letters[i], inverse_permutation(arena, order));
  }
  Op *scaling = sole_scaling(product.values[RESULT]);
  Value *result = scaling ? op_result(scaling, 0) : product.values[RESULT];
  if (result->uses && read_permutation(arena, result->uses->op, result, &order) &&
      keeps_columns_dense(&product, order)) {
    transposes[RESULT] = result->uses->op;
    product.letters[RESULT] = dims_permute(arena, product.letters[RESULT], order);
  }
  Attr equation = transposes[0] || transposes[1] || transposes[RESULT]
                      ? write_equation(arena, &product, broadcast_count)
                      : NULL;
  if (!equation) return;
  Builder builder = builder_before(op);
  Type type = result_type(transposes[RESULT] ? transposes[RESULT] : op, 0);
  Value *folded = build(&builder, OP_EXEC_einsum, VALUES(product.values[0], product.values[1]),
                        type, ATTRS({"equation", equation}));
  op_replace_with(op, folded);
  if (transposes[RESULT]) {
    if (scaling) value_set_type(result, type);
    op_replace_with(transposes[RESULT], scaling ? result : folded);
  }
  for (int i = 0; i < RESULT; i++)
    if (transposes[i]) op_erase(transposes[i]);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased && is_product_op(op)) fold_transposes_around(run->scratch, op);
  return true;
}

const Pass exec_fold_transposes_pass = {
    .name = "exec-fold-transposes",
    .summary = "Fold transposes into the products next to them",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
