// Layers on f32 whose weights stay integers of 8, 4 or 2 bits, as in the hybrid and the weight-only
// layers of .tflite files. A dense layer is a 1x1 convolution on images of one pixel.
//
// A hybrid layer rounds each image of its input to 8 bits (rounding.h), and multiplies integers. A
// weight-only layer must be dense, and multiplies floats.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/filter.h"
#include "kernels/image.h"
#include "kernels/integer_level.h"

enum {
  HYBRID_BLOCK_UNIT = 16,     // A block's size is a multiple of it.
  MAX_HYBRID_DEPTH = 1 << 16, // No sum of 32 bits overflows up to here.
};

typedef enum { INPUT_FLOAT, INPUT_SYMMETRIC, INPUT_ASYMMETRIC } InputRounding;

// A weight is (stored - zero_point) * scale.
typedef struct {
  FilterShape shape; // With one group.
  InputRounding rounding;
  int bits;
  // [outputs, height, width, inputs], signed, lowest bits first. An output has whole bytes.
  const uint8_t *weights;
  const float *scales;          // For each output, unless there are blocks.
  const int64_t *zero_points;   // For each output of a weight-only layer without blocks; or NULL.
  int64_t block_size;           // 0 for none, as with 8 bits.
  const uint16_t *block_scales; // Of f16: [outputs, blocks].
} HybridLayer;

typedef struct {
  ImageShape input_shape, output_shape;
  Sliding y, x;
  HybridLayer layer;
  const void *packed; // From `hybrid_pack`. The tuned levels read no pointer of `layer`.
  Epilogue epilogue;
  bool is_gated; // The residual is a factor, and no term.
  const float *input;
  float *output;
} HybridConv;

size_t hybrid_packed_size(const Cpu *cpu, const HybridLayer *layer);
// `memory` is aligned to 64 bytes.
void hybrid_pack(const Cpu *cpu, const HybridLayer *layer, void *memory);

size_t hybrid_conv_scratch(const Cpu *cpu, const HybridConv *conv);
void hybrid_conv(const Cpu *cpu, const HybridConv *conv, void *scratch);

DECLARE_TUNED(size_t, strips_size, const HybridLayer *layer);
DECLARE_TUNED(void, pack_strips, const Cpu *cpu, const HybridLayer *layer, void *memory);
DECLARE_TUNED(size_t, weight_only_scratch, const Cpu *cpu, const HybridConv *conv);
DECLARE_TUNED(void, weight_only, const Cpu *cpu, const HybridConv *conv, void *scratch);
DECLARE_INTEGER(size_t, hybrid_scratch, const Cpu *cpu, const HybridConv *conv);
DECLARE_INTEGER(void, hybrid, const Cpu *cpu, const HybridConv *conv, void *scratch);

static inline int64_t hybrid_depth(const HybridLayer *layer) {
  return layer->shape.height * layer->shape.width * layer->shape.inputs;
}
