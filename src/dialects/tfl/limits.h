// The tests behind limits.ops.
#pragma once

#include "dialects/tfl/tfl.h"

bool tfl_can_requantize(const Op *op);
// Of a convolution, a dense layer or a batch_matmul.
static inline Type tfl_layer_input(const Op *op) {
  return operand_type(op, op->id == OP_TFL_transpose_conv ? 2 : 0);
}
bool tfl_layer_types_fit(const Op *op);
bool tfl_lookup_types_fit(const Op *op);

bool tfl_activation_is_clamp(const Op *op);
bool tfl_ellipsis_has_axes(const Op *op);

bool tfl_reverses_adjacent_axes(const Op *op);
bool tfl_segments_are_dense(const Op *op);
bool tfl_range_is_whole(const Op *op);
bool tfl_last_length_is_above_one(const Op *op);

// That the operand has a rank that XNNPACK takes, or a type that it leaves to LiteRT.
bool tfl_fits_xnnpack(const Op *op, int operand);
