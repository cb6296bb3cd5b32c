// What the passes on `tfl` and the conversions to it share.
//
// A set that is marked inexact holds rewrites of TensorFlow's converter that can change results.
// A pass leaves those out under its `exact` option, which `tfl-pipeline` sets.
#pragma once

#include "dialects/tf/tf.h"
#include "dialects/tfl/tfl.h"
#include "passes/tf/lowering/lowering.h"
#include "rewrite/pass.h"

#define EXACT_OPTION                                                                               \
  { "exact", OPTION_FLAG, NULL, "Leave out the rewrites that can change results", NULL }

// Moves reshapes and transpositions before a tfl.quantize and its tfl.dequantize.
extern const PatternSet tfl_fake_quant_rules;

// A tfl.quantize of `value` to that element type; and the same with a tfl.dequantize after it.
Value *build_quantize(Builder *builder, Value *value, Type element);
Value *quantize_and_back(Builder *builder, Value *value, Type element);
// The element type that a tf.FakeQuant* op stands for, or NULL if its range is not constant.
// It has all the values of its storage type, unless `in_own_bits` limits it to `num_bits`.
Type fake_quant_type(const Op *op, bool in_own_bits);
// Puts a tfl.quantize and a tfl.dequantize after each tf.FakeQuant* op that has a constant range.
void mark_fake_quant_results(Op *root, bool in_own_bits, Arena *scratch);
