// What the passes from `tf` to `tfl` share.
//
// A set that is marked inexact holds rewrites of TensorFlow's converter that can change results.
// A pass leaves those out under its `exact` option, which `tfl-pipeline` sets.
#pragma once

#include "dialects/tfl/tfl.h"
#include "passes/lowering/lowering.h"
#include "rewrite/pass.h"

#define EXACT_OPTION                                                                               \
  { "exact", OPTION_FLAG, NULL, "Leave out the rewrites that can change results", NULL }

// To `tfl` ops.
extern const PatternSet tfl_twin_rules, tfl_legalize_rules, tfl_legalize_exact_rules,
    tfl_legalize_inexact_rules, tfl_window_rules, tfl_convolution_rules, tfl_any_convolution_rules;
// Among `tf` ops.
extern const PatternSet tfl_prepare_rules, tfl_prepare_inexact_rules, tfl_strided_slice_rules,
    tfl_dilated_conv_rules;
// For the ops that LiteRT lacks, or lacks for some element type.
extern const PatternSet tfl_decompose_math_rules, tfl_decompose_array_rules,
    tfl_decompose_image_rules, tfl_decompose_gradient_rules, tfl_decompose_complex_rules,
    tfl_decompose_type_rules, tfl_decompose_limit_rules, tfl_decompose_suppression_rules;
// Moves reshapes and transpositions before a tfl.quantize and its tfl.dequantize.
extern const PatternSet tfl_fake_quant_rules;

// What legalization aims for: no `tf` op, and no `tfl` op that LiteRT lacks a kernel for.
bool is_supported_tfl(Op *op);

// A tfl.quantize of `value` to that element type; and the same with a tfl.dequantize after it.
Value *build_quantize(Builder *builder, Value *value, Type element);
Value *quantize_and_back(Builder *builder, Value *value, Type element);
// The element type that a tf.FakeQuant* op stands for, or NULL if its range is not constant.
// It has all the values of its storage type, unless `in_own_bits` limits it to `num_bits`.
Type fake_quant_type(const Op *op, bool in_own_bits);
// Puts a tfl.quantize and a tfl.dequantize after each tf.FakeQuant* op that has a constant range.
void mark_fake_quant_results(Op *root, bool in_own_bits, Arena *scratch);
