// The tests behind the constraints and checks of the declarations.
#pragma once

#include "dialects/tf/constraints.h"
#include "dialects/tfl/tfl.h"

static inline bool tfl_has_storage_bits(Type type, int bits) {
  return is_quantized(type) && quantization_of(type).bits == bits;
}
bool tfl_is_activation(Attr attr);

// What is not known is taken to hold.
bool tfl_rank_is_within(const Op *op, int operand, int low, int high);
bool tfl_dims_match(const Op *op, int a, int a_axis, int b, int b_axis);
// Of a constant second operand.
bool tfl_axes_are_adjacent(const Op *op);
bool tfl_lengths_are_powers_of_two(const Op *op);
// By their static types, or as they were broadcast to it.
bool tfl_operands_have_one_shape(const Op *op);
// The limits of add, sub and mul, which depend on their types.
bool tfl_arithmetic_is_supported(const Op *op);

// These report "failed to verify that ...". An operand that is left out passes.

bool tfl_check_rank(const Op *op, int operand, int rank);
// Of its operands and its result. Only the kernel for unsigned bytes rescales.
bool tfl_check_same_scale(const Op *op);
bool tfl_check_min_rank(const Op *op, int operand, int rank);
bool tfl_check_max_rank(const Op *op, int operand, int rank);
// Operands of different shapes are broadcast only up to this rank.
bool tfl_check_broadcast_rank(const Op *op, int rank);
// That element types are the same, but for their scales: an operand's and the first result's, two
// operands', or all.
bool tfl_check_element(const Op *op, int operand, const char *claim);
bool tfl_check_operands(const Op *op, int a, int b, const char *claim);
bool tfl_check_all_elements(const Op *op, const char *claim);
// That optional operands which belong together are there together.
bool tfl_check_lstm_options(const Op *op);
