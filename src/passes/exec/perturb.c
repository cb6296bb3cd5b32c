// Adds noise wherever floats are rounded. How far that moves an output tells how much of a
// difference rounding can explain: the method is known as Monte Carlo arithmetic.
//
// A sum's error follows the size of its terms, not of its result, so its operand gets noise too.
//
//   %y = exec.matmul(%x, %w)    =>    %a = exec.perturb(%x, %w)
//                                     %b = exec.matmul(%a, %w)
//                                     %y = exec.perturb(%b, %x, %w)
#include "base/random.h"
#include "dialects/exec/ids.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

typedef enum { EXACT, ROUNDS_RESULT, ROUNDS_TERMS } Rounding;

static Rounding rounding_of(const Op *op) {
  switch (op->id) {
  case OP_EXEC_neg:
  case OP_EXEC_abs:
  case OP_EXEC_sign:
  case OP_EXEC_floor:
  case OP_EXEC_ceil:
  case OP_EXEC_round:
  case OP_EXEC_round_away:
  case OP_EXEC_min:
  case OP_EXEC_max:
  case OP_EXEC_select:
  case OP_EXEC_next_after:
  case OP_EXEC_conj:
  case OP_EXEC_real:
  case OP_EXEC_imag:
  case OP_EXEC_complex:
  case OP_EXEC_cast: return EXACT;
  case OP_EXEC_reduce:
  case OP_EXEC_scan:
  case OP_EXEC_pool:
    return attr_is_string(op_attr(op, "combiner"), "min") ||
                   attr_is_string(op_attr(op, "combiner"), "max")
               ? EXACT
               : ROUNDS_TERMS;
  case OP_EXEC_resize:
    return attr_is_string(op_attr(op, "method"), "nearest") ? EXACT : ROUNDS_TERMS;
  case OP_EXEC_matmul:
  case OP_EXEC_einsum:
  case OP_EXEC_conv:
  case OP_EXEC_conv_input_grad:
  case OP_EXEC_conv_filter_grad:
  case OP_EXEC_mean_pool_grad:
  case OP_EXEC_resize_grad:
  case OP_EXEC_resample:
  case OP_EXEC_softmax:
  case OP_EXEC_fft:
  case OP_EXEC_cholesky:
  case OP_EXEC_triangular_solve: return ROUNDS_TERMS;
  default: return op_has_trait(op, TRAIT_EXEC_ELEMENTWISE) ? ROUNDS_RESULT : EXACT;
  }
}

static bool is_inexact(const Value *value) {
  return type_is_tensor(value->type) && dtype_is_float(dtype_real_part(type_dtype(value->type)));
}

typedef struct {
  Arena *scratch;
  Random seeds;
  int64_t sign_bit;
} Noise;

static Value *perturbed(Noise *noise, Builder builder, Value *x, Values sources) {
  Values operands = {0};
  vec_push(noise->scratch, &operands, x);
  vec_extend(noise->scratch, &operands, sources);
  int64_t seed = (int64_t)(random_bits(&noise->seeds) >> 2) * 2 + noise->sign_bit;
  return build(&builder, OP_EXEC_perturb, operands, x->type,
               ATTRS({"seed", attr_i64(builder.context, seed)}));
}

static bool run(PassRun *run) {
  uint64_t seed = (uint64_t)option_int(run, "seed");
  Noise noise = {run->scratch, {seed / 2}, (int64_t)(seed % 2)};
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    Rounding rounding = op_in_dialect(op, "exec") ? rounding_of(op) : EXACT;
    if (rounding == EXACT || !is_inexact(op_result(op, 0))) continue;
    Value *result = op_result(op, 0);
    Value *noisy = perturbed(&noise, builder_after(op), result, op->operands);
    value_replace_uses(result, noisy);
    op_set_operand(noisy->op, 0, result);
    if (rounding == ROUNDS_TERMS && is_inexact(op_operand(op, 0)))
      op_set_operand(op, 0,
                     perturbed(&noise, builder_before(op), op_operand(op, 0),
                               SUBLIST(op->operands, 1, op->operands.count - 1)));
  }
  return true;
}

const Pass exec_perturb_pass = {
    .name = "exec-perturb",
    .summary = "Add noise to the results that are rounded, to measure what rounding can change",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"seed", OPTION_INT, NULL, "An odd seed negates the noise of the seed before it", NULL}),
    .run = run,
};
