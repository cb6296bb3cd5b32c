// Scales and zero points from ranges of real values, and types that follow a tensor's axes.
#pragma once

#include "dialects/quant/types.h"

// The narrowest of 4, 8, 16 and 32 bits that holds `bits`. A narrow range leaves out the lowest
// value.
Quantization quantization_for_bits(bool is_signed, int bits, bool is_narrow);
// The scale that maps [min, max] onto the storage's range, and the zero point that comes nearest.
void quantization_fit(const Quantization *storage, double min, double max, double *scale,
                      int64_t *zero_point);
// The element type for the ranges in two dense constants, which have one element for each index
// along `storage.axis`, or one in all.
Type quantized_type_for_ranges(Quantization storage, Attr mins, Attr maxs);

// A quantized tensor type after a transposition, and after a reshape to `dims`. NULL if no axis of
// the result stands for the one that the scales run along.
Type quantized_type_transposed(Type type, Ints permutation);
Type quantized_type_reshaped(Type type, Ints dims);
