// The patterns from `tf` to `tfl`.
#pragma once

#include "passes/tfl/lite.h"

// To `tfl` ops.
extern const PatternSet tfl_equivalent_rules, tfl_legalize_rules, tfl_legalize_exact_rules,
    tfl_legalize_inexact_rules, tfl_window_rules, tfl_convolution_rules;
// Among `tf` ops.
extern const PatternSet tfl_prepare_rules, tfl_prepare_inexact_rules, tfl_strided_slice_rules,
    tfl_dilated_conv_rules;
// What legalization aims for: no `tf` op, and no `tfl` op that LiteRT lacks a kernel for.
bool is_supported_tfl(Op *op);

// The builtin `id` on the op's operands, with its attributes of the same names.
Values tfl_build_equivalent(Builder *builder, const Op *op, OpId id);
// Gives each operand the shape of the result. False if they have it, or a rank is unknown.
bool tfl_broadcast_operands(Builder *builder, Op *op);
// The one number of a constant as an attribute, or NULL.
Attr tfl_constant_i32(const Value *value);
