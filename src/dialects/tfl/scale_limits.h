// The tests behind scale_limits.ops. Each holds for an op that is not quantized.
#pragma once

#include <math.h>

#include "dialects/tfl/tfl.h"

// Whether the first operand is stored in that many bits, with a scale.
bool tfl_takes_bits(const Op *op, int bits);
// That quantized activations share one storage type and have one scale each, and that those of 16
// bits have no zero point.
bool tfl_activations_are_uniform(const Op *op);
// That all quantized operands and results have one scale and zero point.
bool tfl_keeps_scale(const Op *op);
// That the result's stored integers span this range of reals.
bool tfl_result_spans(const Op *op, double low, double high);

// That no result overflows before it is clamped, whatever the operands hold.
bool tfl_sum_fits(const Op *op);
bool tfl_product_fits(const Op *op);
bool tfl_rescaled_fits(const Op *op);
bool tfl_reduction_fits(const Op *op);
// That the bounds of the op, or of its activation function, can be counted in steps of its result.
bool tfl_clamp_fits(const Op *op);

bool tfl_sum_multiplier_fits(const Op *op);
bool tfl_exp_table_fits(const Op *op);
bool tfl_hard_swish_scales_fit(const Op *op);
bool tfl_resize_steps_fit(const Op *op);
bool tfl_square_scales_fit(const Op *op);
// That each operand's scale lies in [low, high).
bool tfl_operand_scales_within(const Op *op, double low, double high);
bool tfl_rsqrt_scales_fit(const Op *op);
bool tfl_softmax_scales_fit(const Op *op);
// Of a convolution, a dense layer or a batch_matmul.
bool tfl_layer_scales_fit(const Op *op);
bool tfl_bias_scale_fits(const Op *op);
bool tfl_bias_leaves_room(const Op *op);
