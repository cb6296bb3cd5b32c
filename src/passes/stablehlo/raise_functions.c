// Finds the functions that JAX spells out in an exported module, so that they run on one kernel,
// and become one builtin.
//
//   %0 = stablehlo.exponential (stablehlo.negate %x)
//   %y = stablehlo.divide %one, (stablehlo.add %one, %0)    =>    %y = stablehlo.logistic %x
#include <math.h>

#include "dialects/stablehlo/build.h"
#include "dialects/stablehlo/idioms.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static bool is_near(const Value *value, double number) {
  Attr splat = hlo_splat_of(value);
  return splat && fabs(dense_float(splat, 0) - number) <= 1e-6 * fabs(number);
}

static bool is_less(const Value *test, double limit) {
  return hlo_has(test->op, "comparison_direction", "LT") && is_near(op_operand(test->op, 1), limit);
}

// Cephes's approximations of erfc in f32, as CHLO expands it: for |x| below 1, below 2, and beyond.
// The highest power comes first, and a 0 ends each.
static const double erf_series[] = {7.85386146e-5, -8.0101937e-4, 5.18832775e-3, -2.68538129e-2,
                                    0.112835854,   -0.37612626,   1.12837911,    0};
static const double near_series[] = {
    2.32682e-2,   -0.138703942, 0.368742466,  -0.582473278, 0.621000468,
    -0.494451523, 0.340488,     -0.274112701, 0.563825965,  0};
static const double far_series[] = {-10.477664, 12.9772,      -7.49551868, 2.92101908, -1.01526523,
                                    0.42184633, -0.282076746, 0.564189494, 0};

// The variable, if `value` is that polynomial of one by Horner's rule. Else NULL.
static const Value *variable_of(const Value *value, const double *coefficients) {
  const Value *variable = NULL;
  int degree = 0;
  while (coefficients[degree + 1] != 0) degree++;
  for (; degree > 0; degree--) {
    const Op *sum = defined_by(value, OP_STABLEHLO_add);
    const Op *product = sum ? defined_by(op_operand(sum, 0), OP_STABLEHLO_multiply) : NULL;
    if (!product || !is_near(op_operand(sum, 1), coefficients[degree])) return NULL;
    // A constant factor may have been moved to the right.
    int side = !hlo_splat_of(op_operand(product, 1));
    if (variable && op_operand(product, side) != variable) return NULL;
    variable = op_operand(product, side);
    value = op_operand(product, !side);
  }
  return is_near(value, coefficients[0]) ? variable : NULL;
}

static bool is_square_of(const Value *value, const Value *x) {
  return value && defined_by(value, OP_STABLEHLO_multiply) && op_operand(value->op, 0) == x &&
         op_operand(value->op, 1) == x;
}

static bool is_inverse_square_of(const Value *value, const Value *x) {
  return value && defined_by(value, OP_STABLEHLO_divide) && is_near(op_operand(value->op, 0), 1) &&
         is_square_of(op_operand(value->op, 1), x);
}

// The axes of `order` that are not in `reduced`, each counted without those.
static Ints order_of_kept(Arena *scratch, Ints order, Ints reduced) {
  Ints kept = unlisted_axes(scratch, order.count, reduced), result = {0};
  FOR_EACH(axis, order)
    if (ints_contain(kept, axis)) vec_push(scratch, &result, ints_position(kept, axis));
  return result;
}

// transpose(reduce(x)) = reduce(transpose(x)), where that transposition is there anyway. Under
// `vmap`, JAX takes the maximum of a softmax in one layout, and all else in another.
PATTERN(reduce_in_later_layout) {
  Op *reduce = defined_by(op_operand(op, 0), OP_STABLEHLO_reduce);
  if (!reduce || reduce->results.count != 1 || !one_use(op_operand(op, 0))) return false;
  Ints reduced = op_ints(scratch, reduce, "dimensions");
  FOR_USES(use, op_operand(reduce, 0)) {
    Op *other = use->op;
    if (other->id != OP_STABLEHLO_transpose || other->block != op->block) continue;
    Ints order = op_ints(scratch, other, "permutation");
    if (!ints_equal(order_of_kept(scratch, order, reduced), op_ints(scratch, op, "permutation")))
      continue;
    if (op_is_before(op, other)) op_move_before(other, op);
    Ints axes = dims_permute(scratch, inverse_permutation(scratch, order), reduced);
    Op *moved =
        rule_copy(builder, reduce, VALUES(op_result(other, 0), op_operand(reduce, 1)),
                  TYPES(result_type(op, 0)), ATTRS({"dimensions", hlo_list(op->context, axes)}));
    return op_replace(op, moved->results);
  }
  return false;
}

#include "passes/stablehlo/raise_functions.rules.inc"

static bool run(PassRun *run) {
  bool has_stablehlo = false;
  FOR_NESTED_OPS(op, run->op) has_stablehlo |= is_hlo_op(op);
  if (has_stablehlo)
    rewrite_greedily(run->op,
                     (GreedyConfig){PATTERN_SETS(&hlo_raise_functions_rules), .no_folding = true,
                                    .keep_constants_in_place = true, .filter = is_hlo_op});
  return true;
}

const Pass hlo_raise_functions_pass = {
    .name = "stablehlo-raise-functions",
    .summary = "Find the logistic and error functions in plain arithmetic",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
