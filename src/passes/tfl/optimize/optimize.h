// The pattern sets of tfl-optimize, and the guards that they share.
#pragma once

#include "dialects/tf/tf.h"
#include "passes/tfl/build.h"
#include "rewrite/rule.h"

extern const PatternSet tfl_activation_rules, tfl_composite_rules, tfl_logic_rules,
    tfl_weight_rules, tfl_padding_rules, tfl_product_rules, tfl_reshape_rules, tfl_transpose_rules,
    tfl_slice_rules;
// These would break up the forms that the others look for, so they come in a second round.
extern const PatternSet tfl_late_weight_rules, tfl_late_product_rules, tfl_late_transpose_rules;
// These change results by more than rounding; each rule says how.
extern const PatternSet tfl_inexact_activation_rules, tfl_inexact_logic_rules,
    tfl_inexact_weight_rules, tfl_inexact_late_weight_rules, tfl_inexact_slice_rules;
extern const PatternSet tfl_scale_before_product_rules, tfl_transposed_factor_rules;

// LiteRT's element-wise kernels broadcast up to this rank.
enum { MAX_BROADCAST_RANK = 4 };
// Its kernels add in order, which keeps enough digits of this many terms (split_long_sums.c).
enum { MAX_TERMS_IN_ORDER = 1 << 15 };

// For the result of an op.
static inline bool unfused(const Value *value) { return tfl_is_unfused(value->op); }
static inline bool is_plain(const Value *value) { return !is_quantized(value->type); }

// Whether `axes` is a constant that names just the last axis of `value`.
static inline bool is_last_axis(const Value *axes, const Value *value) {
  int64_t axis;
  return value_int(axes, &axis) && (axis == -1 || (axis >= 0 && axis == value->type->rank - 1));
}

// Whether it is a constant with one value throughout, and that value.
static inline bool is_uniform(const Value *value, double *number) {
  Attr constant = value_dense(value);
  if (!constant || !dense_count(constant) || (!constant->is_splat && dense_count(constant) > 1) ||
      dtype_class(dense_dtype(constant)) == CLASS_OTHER)
    return false;
  *number = dense_float(constant, 0);
  return true;
}

// Whether the elements are 0, 1, 2 and so on.
static inline bool counts_from_zero(Attr constant) {
  if (!dtype_is_integer(dense_dtype(constant))) return false;
  for (int64_t i = 0; i < dense_count(constant); i++)
    if (dense_int(constant, i) != i) return false;
  return true;
}

// The order of a tfl.transpose that defines `value`. False unless it is a constant permutation.
static inline bool transposition_of(Arena *scratch, const Value *value, Ints *order) {
  return defined_by(value, OP_TFL_transpose) &&
         value_ints(scratch, op_operand(value->op, 1), order) && is_permutation(*order);
}

static inline bool has_order(Arena *scratch, const Value *transposed, Ints expected) {
  Ints order;
  return transposition_of(scratch, transposed, &order) && ints_equal(order, expected);
}

// A copy of `op` with other operands, and one result of that type.
static inline Value *copy_with(Builder *builder, const Op *op, Values operands, Type type) {
  return op_result(rule_copy(builder, op, operands, TYPES(type), NO_ATTRS), 0);
}
