// Patterns that write `tf` ops with simpler ones, for the passes that target a smaller set of ops.
#pragma once

#include "dialects/tf/tf.h"
#include "rewrite/rule.h"

extern const PatternSet tf_lower_math_rules, tf_lower_layer_rules, tf_lower_array_rules,
    tf_lower_image_rules;
// These lose precision or mishandle special values; each rule says how.
extern const PatternSet tf_lower_inexact_rules;
extern const PatternSet tf_einsum_rules;
extern const PatternSet tf_unroll_batch_matmul_rules;
// Variable ops as reads, arithmetic and assignments.
extern const PatternSet tf_decompose_resource_rules;

static inline bool holds_numbers(const Value *value) {
  return dtype_class(type_dtype(value->type)) != CLASS_OTHER;
}

// A constant of rank 0 with the element type of `like`.
static inline Value *scalar(Builder *builder, const Value *like, double value) {
  return tf_const_scalar(builder, like->type, value);
}
// An op with no attributes, whose result type is inferred.
static inline Value *apply(Builder *builder, OpId id, Values operands) {
  return build(builder, id, operands, NULL, NO_ATTRS);
}
// For a value that the pattern has just built.
static inline bool replace_with_new(Op *op, Value *value) {
  value_set_type(value, result_type(op, 0));
  return op_replace_with(op, value);
}
