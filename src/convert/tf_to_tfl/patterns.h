// The patterns from `tf` to `tfl`.
#pragma once

#include "passes/tfl/lite.h"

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

// What legalization aims for: no `tf` op, and no `tfl` op that LiteRT lacks a kernel for.
bool is_supported_tfl(Op *op);
