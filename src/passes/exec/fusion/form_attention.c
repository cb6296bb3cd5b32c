// Makes one op of attention: a product, scales, caps, biases and masks, a softmax, and another
// product.
//
//   %scores = exec.einsum(%q, %k)
//   %masked = exec.select(%mask, %scores, %lowest)
//   %weights = exec.softmax(%masked)
//   %y = exec.einsum(%weights, %v)    =>    %y = exec.attention(%q, %k, %mask, %lowest, %v) {steps
//   = ...}
//
// Attention in a half type is computed in f32.
#include "kernels/attention.h"
#include "kernels/routines.h"
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

enum { MAX_SCORE_STEPS = 2 * MAX_SCORE_TERMS };

static bool has_scores(const Value *value) {
  return (has_dtype(value, DT_F32) || is_half(type_dtype(value->type))) &&
         has_rank_at_least(value, 2) && one_use(value);
}

static bool passes_on(const Op *op) { return is_reshaping_op(op) || op_is(op, OP_EXEC_cast); }

static bool is_tanh(const Op *op) {
  Activation activation;
  return op->id == OP_EXEC_activate && activation_read(op_attr(op, "activation"), &activation) &&
         activation.kind == ACTIVATION_TANH;
}

// Lists the ops from the first product to the one that makes `value`.
static bool find_scores(Arena *arena, Value *value, const Block *block, int depth, Ops *ops) {
  Op *op = value->op;
  if (!op || op->block != block || !has_scores(value) || depth > MAX_SCORE_STEPS) return false;
  bool is_found = is_product_op(op);
  int first = op->id == OP_EXEC_select,
      end = passes_on(op) || is_tanh(op) || op->id == OP_EXEC_sub || op->id == OP_EXEC_div;
  if (op->id == OP_EXEC_add || op->id == OP_EXEC_mul || op->id == OP_EXEC_select) end = first + 2;
  for (int i = first; i < end && !is_found; i++)
    is_found = find_scores(arena, op_operand(op, i), block, depth + 1, ops);
  if (is_found) vec_push(arena, ops, op);
  return is_found;
}

static Value *in_f32(Builder *builder, Value *value) {
  bool was_f32 = defined_by(value, OP_EXEC_cast) && has_dtype(op_operand(value->op, 0), DT_F32);
  return was_f32 ? op_operand(value->op, 0) : exec_cast(builder, value, DT_F32);
}

// Returns the ops that are left once their casts are gone.
static Ops compute_in_f32(Arena *arena, Ops ops) {
  Ops kept = {0};
  DType dtype = type_dtype(result_type(vec_last(ops), 0));
  FOR_EACH(op, ops) {
    if (op->id == OP_EXEC_cast) {
      op_replace_with(op, op_operand(op, 0));
      continue;
    }
    Builder builder = builder_before(op);
    for (int i = 0; i < op->operands.count; i++)
      if (is_half(type_dtype(operand_type(op, i))))
        op_set_operand(op, i, in_f32(&builder, op_operand(op, i)));
    value_set_type(op_result(op, 0),
                   type_with_element(result_type(op, 0), type_of_dtype(op->context, DT_F32)));
    vec_push(arena, &kept, op);
  }
  Builder builder = builder_after(vec_last(kept));
  Value *wide = op_result(vec_last(kept), 0), *result = exec_cast(&builder, wide, dtype);
  if (result != wide) value_replace_uses_except(wide, result, result->op);
  return kept;
}

static void form_attention(Arena *arena, Op *softmax) {
  Ops ops = {0};
  if (op_bool(softmax, "logarithm") ||
      !find_scores(arena, op_operand(softmax, 0), softmax->block, 0, &ops))
    return;
  for (Op *op = softmax; !is_product_op(op); op = op_result(op, 0)->uses->op) {
    if ((op != softmax && !passes_on(op)) || !has_scores(op_result(op, 0)) ||
        ops.count > 2 * MAX_SCORE_STEPS)
      return;
    vec_push(arena, &ops, op);
  }
  Op *product = op_result(vec_last(ops), 0)->uses->op;
  if (product->block != softmax->block) return;
  vec_push(arena, &ops, product);
  fuse_steps(arena, OP_EXEC_attention, compute_in_f32(arena, ops), product->results);
}

static bool run(PassRun *run) {
  FOR_EACH(softmax, ops_of_kind(run->scratch, run->op, OP_EXEC_softmax))
    form_attention(run->scratch, softmax);
  return true;
}

const Pass exec_form_attention_pass = {
    .name = "exec-form-attention",
    .summary = "Make one op of attention, whose scores then stay in the cache",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
