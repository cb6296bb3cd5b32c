// The patterns that lower `tfl` ops to `exec`. They define what a builtin means: what LiteRT's own
// kernel computes, where that differs from TensorFlow's. A builtin that has the operands and the
// meaning of a `tf` op shares that op's rule in tf_to_exec.
//
// No pattern sees a quantized type, since quantized.h takes those away first.
#pragma once

#include "convert/to_exec/patterns.h"
#include "dialects/tfl/layers.h"
#include "dialects/tfl/tfl.h"

extern const PatternSet exec_from_tfl_math_rules, exec_from_tfl_layers_rules,
    exec_from_tfl_arrays_rules, exec_from_tfl_state_rules, exec_from_tfl_recurrent_rules,
    exec_from_tfl_features_rules, exec_from_tfl_stablehlo_rules, exec_from_tfl_custom_rules;
#define EXEC_FROM_TFL                                                                              \
  &exec_from_tfl_math_rules, &exec_from_tfl_layers_rules, &exec_from_tfl_arrays_rules,             \
      &exec_from_tfl_state_rules, &exec_from_tfl_recurrent_rules, &exec_from_tfl_features_rules,   \
      &exec_from_tfl_stablehlo_rules, &exec_from_tfl_custom_rules

// LiteRT clamps to an activation's range even where there is none, so an infinity becomes the
// largest float. This is the `saturate` attribute for an op on such values.
static inline Attr saturation(const Value *x) {
  const Op *module = block_parent(value_block(x));
  while (module && module->block) module = op_parent(module);
  bool saturates = has_dtype(x, DT_F32) && !(module && op_has_attr(module, TFL_IEEE_ARITHMETIC));
  return saturates ? attr_bool(x->type->context, true) : NULL;
}

// `x` through the op's fused activation function.
Value *fused_activation(Builder *builder, const Op *op, Value *x);
// The op's integer attribute as one of i64, which is what `exec` declares.
static inline Attr wide_attr(const Op *op, const char *name) {
  return attr_i64(op->context, op_int(op, name));
}
