// Convolution on 8-bit numbers, as in .tflite files. A dense layer is a 1x1 convolution.
//
// The reference level rounds as LiteRT's reference kernels do. The tuned ones round once, in single
// precision, and so may differ from it by one step.
#pragma once

#include "kernels/filter.h"
#include "kernels/image.h"
#include "kernels/integer_level.h"

// output = clamp(round((sum((input - input_zero) * (weight - weight_zero)) + bias) * multiplier) +
// output_zero). Every zero and bound lies in the range of the type.
typedef struct {
  FilterShape shape;
  bool is_unsigned; // The input, the weights and the output are of uint8_t, and else of int8_t.
  // [outputs, height, width, inputs], or [height, width, outputs] with `inputs` 1.
  const void *weights;
  bool outputs_last;
  bool is_dilated; // Along the width.
  int input_zero, weight_zero, output_zero, low, high;
  const int32_t *bias;       // For each output channel, or NULL.
  const double *multipliers; // For each output channel. They are finite, and not negative.
} QuantizedLayer;

// An addition that follows the layer:
// clamp(round((output - output_zero) * own_factor + (residual - residual_zero) * factor) + zero).
typedef struct {
  const void *residual; // Laid out as the output; or NULL for no addition.
  float own_factor, factor;
  int residual_zero, zero, low, high;
} QuantizedSum;

typedef struct {
  ImageShape input_shape, output_shape;
  Sliding y, x;
  QuantizedLayer layer;
  const void *packed; // From `quantized_pack`, for the same layer and instruction set.
  QuantizedSum sum;
  const void *input;
  void *output;
} QuantizedConv;

size_t quantized_packed_size(const Cpu *cpu, const QuantizedLayer *layer);
// `memory` is aligned to 64 bytes.
void quantized_pack(const Cpu *cpu, const QuantizedLayer *layer, void *memory);

size_t quantized_conv_scratch(const Cpu *cpu, const QuantizedConv *conv);
void quantized_conv(const Cpu *cpu, const QuantizedConv *conv, void *scratch);

DECLARE_INTEGER(size_t, quantized_size, const QuantizedLayer *layer);
DECLARE_INTEGER(void, quantized_pack, const Cpu *cpu, const QuantizedLayer *layer, void *memory);
DECLARE_INTEGER(size_t, quantized_scratch, const Cpu *cpu, const QuantizedConv *conv);
DECLARE_INTEGER(void, quantized, const Cpu *cpu, const QuantizedConv *conv, void *scratch);

static inline int byte_at(const void *bytes, int64_t index, bool is_unsigned) {
  return is_unsigned ? ((const uint8_t *)bytes)[index] : ((const int8_t *)bytes)[index];
}
