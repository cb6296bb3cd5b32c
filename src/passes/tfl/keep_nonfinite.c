// Makes NaNs and infinities reach the ops that test for them.
//
// LiteRT's arithmetic saturates at the largest float, and some of its kernels drop a NaN. That does
// no harm until a model asks `is_finite(x / y)`. So each op that a tested value is computed from is
// followed by selections that put back what its kernel loses. Other ops stay as they are.
//
//   %q = tfl.div %x, %y                   %s = tfl.div %x, %y
//   %t = tfl.equal %q, inf        =>      %q = select(%s >= max, inf, select(%s <= -max, -inf, %s))
//                                         %t = tfl.equal %q, inf
//
// Ops that were `tfl` in the source mean what LiteRT does. So a first pass marks the modules that
// hold none, before any are made.
#include <float.h>
#include <math.h>

#include "dialects/func/func.h"
#include "passes/common/safe_folding.h"
#include "passes/tfl/lite.h"
#include "rewrite/pipeline.h"
#include "rewrite/rule.h"

static bool mark(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (op_in_dialect(op, "tfl")) return true;
  }
  op_set_attr(run->op, TFL_IEEE_ARITHMETIC, attr_bool(run->context, true));
  return true;
}

const Pass tfl_mark_ieee_pass = {
    .name = "tfl-mark-ieee-arithmetic",
    .summary = "Mark a module without tfl ops as one for tfl-keep-nonfinite",
    .anchor = ON_MODULES,
    .run = mark,
};

// Finding the tests.

static bool has_magnitude(const Value *value, double low, double high) {
  Attr constant = value_dense(value);
  for (int64_t i = 0;
       constant && i < min_int(dense_count(constant), constant->is_splat ? 1 : INT64_MAX); i++)
    if (fabs(dense_float(constant, i)) >= low && fabs(dense_float(constant, i)) <= high)
      return true;
  return false;
}

static bool is_zero(const Value *value) { return dense_is_all(value_dense(value), 0); }

// The `x` of `x - x` or of `x * 0`, which are 0 if it is finite and else NaN; or NULL.
static Value *probed_value(const Value *value) {
  const Op *op = value->op;
  if (op_is(op, OP_TFL_sub) && op_operand(op, 0) == op_operand(op, 1)) return op_operand(op, 0);
  for (int i = 0; op_is(op, OP_TFL_mul) && i < 2; i++)
    if (is_zero(op_operand(op, i))) return op_operand(op, 1 - i);
  return NULL;
}

// The value that the op tests for being NaN or infinite, or NULL.
static Value *tested_value(const Op *op) {
  if (op->id != OP_TFL_equal && op->id != OP_TFL_not_equal && op->id != OP_TFL_less &&
      op->id != OP_TFL_less_equal && op->id != OP_TFL_greater && op->id != OP_TFL_greater_equal)
    return NULL;
  for (int i = 0; i < 2 && has_floats(op_operand(op, i)); i++) {
    Value *x = op_operand(op, i), *other = op_operand(op, 1 - i);
    if (probed_value(x) && (x == other || is_zero(other))) return probed_value(x);
    if (x == other || has_magnitude(other, FLT_MAX, INFINITY)) return x;
  }
  return NULL;
}

static bool has_user(const Value *value, bool (*accepts)(const Op *)) {
  FOR_USES(use, value)
    if (accepts(use->op)) return true;
  return false;
}

static bool is_exp(const Op *op) { return op->id == OP_TFL_exp; }
static bool shifts_exponent(const Op *op) {
  return op->id == OP_TFL_sub && has_user(op_result(op, 0), is_exp);
}
static bool leads_to_exponent(const Op *op) {
  bool moves = op->id == OP_TFL_reshape || op->id == OP_TFL_expand_dims;
  return moves ? has_user(op_result(op, 0), shifts_exponent) : shifts_exponent(op);
}

// The op whose choice is all that the test decides, or NULL.
static const Op *selection_by(const Op *test) {
  const Value *verdict = op_result(test, 0);
  const Op *user = one_use(verdict) ? verdict->uses->op : NULL;
  return op_is(user, OP_TFL_select) || op_is(user, OP_TFL_select_v2) ? user : NULL;
}

// A log-sum-exp tests its maximum only to avoid inf - inf, which saturation avoids too.
static bool guards_log_sum_exp(const Op *test, const Value *tested) {
  return defined_by(tested, OP_TFL_reduce_max) && selection_by(test) &&
         has_user(op_result(selection_by(test), 0), leads_to_exponent);
}

// Likewise, a log-add-exp gives a + b where a - b is NaN. In a softplus, b is 0.
static bool guards_log_add_exp(const Op *test, const Value *tested) {
  if (test->id != OP_TFL_not_equal || op_operand(test, 0) != op_operand(test, 1) ||
      !selection_by(test))
    return false;
  const Value *chosen = op_operand(selection_by(test), 1);
  const Op *sum = defined_by(chosen, OP_TFL_add), *difference = defined_by(tested, OP_TFL_sub);
  return chosen == tested ||
         (sum && difference && values_equal(sum->operands, difference->operands));
}

// The ops that the tested values are computed from: their backward slice.
typedef struct {
  Arena *arena;
  Op *module;
  PtrMap visited;
  Ops pending, ops;
  bool has_variables;
} Slice;

static void add_source(Slice *slice, const Value *value) {
  Op *op = value->op ? value->op : block_parent(value->block);
  if (!has_floats(value) || op->id == OP_FUNC_func || map_has(&slice->visited, op)) return;
  map_put(&slice->visited, op, op);
  vec_push(slice->arena, &slice->pending, op);
}

// Loops, branches and variables are taken whole.
static void complete(Slice *slice) {
  while (slice->pending.count) {
    Op *op = vec_pop(&slice->pending);
    vec_push(slice->arena, &slice->ops, op);
    FOR_EACH(operand, op->operands) add_source(slice, operand);
    FOR_EACH(region, op->regions)
      FOR_BLOCKS(block, region) {
        if (block->last)
          FOR_EACH(yielded, block->last->operands) add_source(slice, yielded);
      }
    if (op->id != OP_TFL_read_variable || slice->has_variables) continue;
    slice->has_variables = true;
    FOR_EACH(write, ops_of_kind(slice->arena, slice->module, OP_TFL_assign_variable))
      add_source(slice, op_operand(write, 1));
  }
}

// The repairs are built of `tf` ops, and then legalized. Each takes the op's result so far.

#define TF(id, ...) apply(builder, OP_TF_##id, VALUES(__VA_ARGS__))

static Value *is_nan(Builder *builder, Value *x) { return TF(NotEqual, x, x); }

// `y`, but infinite where `size` is beyond `limit`. A fused RELU leaves no negative one.
static Value *overflow(Builder *builder, const Op *op, Value *y, Value *size, float limit) {
  if (tfl_is_unfused(op) && op->id != OP_TFL_max_pool_2d)
    y = TF(SelectV2, TF(Less, size, scalar(builder, y, -limit)), scalar(builder, y, -INFINITY), y);
  return TF(SelectV2, TF(Greater, size, scalar(builder, y, limit)), scalar(builder, y, INFINITY),
            y);
}

static Value *unsaturate(Builder *builder, const Op *op, Value *y) {
  return overflow(builder, op, y, y, nextafterf(FLT_MAX, 0));
}

// The largest float is a common mask and fill value, which these two keep finite where it should
// be. A quarter of a sum tells whether the sum overflows.
static Value *unsaturate_sum(Builder *builder, const Op *op, Value *y) {
  Value *quarter = scalar(builder, y, 0.25);
  Value *a = TF(Mul, op_operand(op, 0), quarter), *b = TF(Mul, op_operand(op, 1), quarter);
  Value *size = op->id == OP_TFL_add ? TF(AddV2, a, b) : TF(Sub, a, b);
  // Opposite infinities no longer cancel in `size` if only one of them has saturated.
  return TF(SelectV2, is_nan(builder, y), y, overflow(builder, op, y, size, FLT_MAX / 4));
}

// A product or a quotient is rightly the largest float only if one operand is, and the other is 1.
static Value *unsaturate_product(Builder *builder, const Op *op, Value *y) {
  Value *repaired = unsaturate(builder, op, y);
  FOR_EACH(operand, op->operands) {
    if (value_dense(operand) && !has_magnitude(operand, 1, 1) &&
        !has_magnitude(operand, FLT_MAX, FLT_MAX))
      return repaired;
  }
  Value *a = TF(Abs, op_operand(op, 0)), *b = TF(Abs, op_operand(op, 1));
  Value *has_largest = TF(Equal, TF(Maximum, a, b), scalar(builder, y, FLT_MAX));
  Value *has_one = TF(Equal, TF(Minimum, a, b), scalar(builder, y, 1));
  return TF(SelectV2, TF(LogicalAnd, has_largest, has_one), y, repaired);
}

static Value *restore_infinities(Builder *builder, const Op *op, Value *y) {
  if (!tfl_is_unfused(op) && !attr_is_string(op_attr(op, ACTIVATION), "RELU")) return y;
  switch (op->id) {
  case OP_TFL_add:
  case OP_TFL_sub: return unsaturate_sum(builder, op, y);
  case OP_TFL_mul:
  case OP_TFL_div: return unsaturate_product(builder, op, y);
  case OP_TFL_add_n:
  case OP_TFL_average_pool_2d:
  case OP_TFL_conv_2d:
  case OP_TFL_conv_3d:
  case OP_TFL_conv_3d_transpose:
  case OP_TFL_depthwise_conv_2d:
  case OP_TFL_fully_connected:
  case OP_TFL_max_pool_2d:
  case OP_TFL_transpose_conv: return unsaturate(builder, op, y);
  default: return y;
  }
}

// A copy of the op on another input, with no activation.
static Value *applied_to(Builder *builder, const Op *op, Value *input) {
  Op *copy = rule_copy(builder, op, op->operands, NO_TYPES, NO_ATTRS);
  op_set_operand(copy, 0, input);
  if (!tfl_is_unfused(op)) op_set_attr(copy, ACTIVATION, attr_string(op->context, "NONE"));
  return op_result(copy, 0);
}

// For each result of a reduction, whether the condition holds for any of its elements. `id` is the
// kind of op that takes their maximum.
static Value *holds_anywhere(Builder *builder, const Op *op, OpId id, Value *condition) {
  Value *zero = scalar(builder, op_result(op, 0), 0), *one = scalar(builder, zero, 1);
  Value *seen = applied_to(builder, op, TF(SelectV2, condition, one, zero));
  op_set_kind(seen->op, id);
  return TF(Greater, seen, zero);
}

static Value *restore_in_extremes(Builder *builder, const Op *op, OpId id, Value *y) {
  Value *has_nan = holds_anywhere(builder, op, id, is_nan(builder, op_operand(op, 0)));
  return TF(SelectV2, has_nan, scalar(builder, y, NAN), y);
}

// The kernels of TensorFlow Lite Micro start at the lowest or the largest float, and so miss it if
// all elements are the infinity beyond.
static Value *restore_in_reduction(Builder *builder, const Op *op, Value *y) {
  Value *beyond = scalar(builder, y, op->id == OP_TFL_reduce_max ? -INFINITY : INFINITY);
  Value *is_within = TF(NotEqual, op_operand(op, 0), beyond);
  y = TF(SelectV2, holds_anywhere(builder, op, OP_TFL_reduce_max, is_within), y, beyond);
  return restore_in_extremes(builder, op, OP_TFL_reduce_max, y);
}

// These kernels clamp a NaN to one end of the range. It stays there if the input is negated, where
// a true infinity changes its sign.
static Value *restore_in_linear_op(Builder *builder, const Op *op, Value *y) {
  Value *x = op_operand(op, 0);
  Value *plain = tfl_is_unfused(op) ? op_result(op, 0) : applied_to(builder, op, x);
  Value *is_extreme = TF(GreaterEqual, TF(Abs, plain), scalar(builder, y, FLT_MAX));
  Value *stays = TF(Equal, plain, applied_to(builder, op, TF(Neg, x)));
  return TF(SelectV2, TF(LogicalAnd, is_extreme, stays), scalar(builder, y, NAN), y);
}

static Value *restore_nans(Builder *builder, Op *op, Value *y) {
  switch (op->id) {
  case OP_TFL_exp: // In XNNPACK.
  case OP_TFL_maximum:
  case OP_TFL_minimum:
    FOR_EACH(x, op->operands) {
      if (!value_dense(x) || isnan(largest_product(value_dense(x), NULL, false)))
        y = TF(SelectV2, is_nan(builder, x), x, y);
    }
    return y;
  case OP_TFL_reduce_max:
  case OP_TFL_reduce_min: return restore_in_reduction(builder, op, y);
  case OP_TFL_unsorted_segment_max:
  case OP_TFL_unsorted_segment_min:
    return restore_in_extremes(builder, op, OP_TFL_unsorted_segment_max, y);
  case OP_TFL_average_pool_2d: // In XNNPACK.
  case OP_TFL_conv_3d:
  case OP_TFL_depthwise_conv_2d: return restore_in_linear_op(builder, op, y);
  default: return y;
  }
}

// TensorFlow's kernel passes over a NaN, and so does LiteRT's own, but not XNNPACK's.
static void hide_nans_from(Op *pool) {
  Builder before = builder_before(pool), *builder = &before;
  Value *x = op_operand(pool, 0), *lowest = scalar(builder, x, -FLT_MAX);
  Value *clean = TF(SelectV2, TF(Greater, x, lowest), x, lowest);
  value_set_type(clean, x->type);
  op_set_operand(pool, 0, clean);
}

static void repair(Arena *scratch, Op *op) {
  Value *result = op_result(op, 0);
  if (!has_dtype(result, DT_F32)) return;
  if (op->id == OP_TFL_max_pool_2d) hide_nans_from(op);
  Vec(Use *) uses = {0};
  FOR_USES(use, result) vec_push(scratch, &uses, use);
  Builder builder = builder_after(op);
  Value *repaired = restore_nans(&builder, op, restore_infinities(&builder, op, result));
  if (repaired == result) return;
  value_set_type(repaired, result->type);
  FOR_EACH(use, uses) op_set_operand(use->op, use_index(use), repaired);
}

static bool keep(PassRun *run) {
  if (!op_has_attr(run->op, TFL_IEEE_ARITHMETIC)) return true;
  op_set_attr(run->op, TFL_IEEE_ARITHMETIC, NULL);
  Slice slice = {run->scratch, run->op, .visited = {.arena = run->scratch}};
  FOR_NESTED_OPS(op, run->op) {
    Value *tested = tested_value(op);
    if (tested && !guards_log_sum_exp(op, tested) && !guards_log_add_exp(op, tested))
      add_source(&slice, tested);
  }
  complete(&slice);
  FOR_EACH(op, slice.ops) repair(run->scratch, op);
  return !slice.ops.count || run_passes(run->op, "tfl-legalize-tf{exact}, tfl-legalize-via-exec");
}

const Pass tfl_keep_nonfinite_pass = {
    .name = "tfl-keep-nonfinite",
    .summary = "Restore the NaNs and infinities that LiteRT would lose before a test for them",
    .anchor = ON_MODULES,
    .run = keep,
};
