// What the tuned convolutions on 8-bit numbers share: their packed weights, and their last step.
//
// Both kinds multiply words of 32 bits, each of which holds a few operands. A dense convolution
// takes those from neighbouring channels, and a depthwise one from neighbouring rows.
#pragma once

#include "kernels/integer/dots.h"
#include "kernels/quantized.h"
#include "kernels/tuned/conv.h"

enum { MOST_VECTORS = 4 }; // Their bytes fill one.

// One channel in, one channel out. Any other depthwise layer runs as a dense one with groups.
INLINE bool is_channelwise(const QuantizedLayer *layer) {
  return layer->outputs_last && layer->shape.outputs == layer->shape.groups;
}

// A window is `count` runs of `size` operands that follow each other in the input. Their words are
// padded to whole steps.
typedef struct {
  int64_t count, size, words;
} Segments;

INLINE Segments segments_of(const QuantizedLayer *layer) {
  FilterShape shape = layer->shape;
  int64_t taps = shape.groups == 1 && !layer->is_dilated ? shape.width : 1;
  return (Segments){shape.height * shape.width / taps, taps * shape.inputs,
                    round_up(divide_up(taps * shape.inputs, PER_WORD), STEP_WORDS)};
}

// For each output channel.
INLINE int64_t weight_words(const QuantizedLayer *layer) {
  if (is_channelwise(layer)) return divide_up(layer->shape.height, PER_WORD) * layer->shape.width;
  return segments_of(layer).count * segments_of(layer).words;
}

// The weights are in panels (gemm.h), and those of each group start a new one. The other two have
// a number for each output channel and a vector to spare; the bias holds integers.
typedef struct {
  float *multipliers, *bias, *weights;
} Packed;

INLINE int64_t packed_list_size(const QuantizedLayer *layer) {
  return round_up(layer->shape.outputs + LANES, LINE_FLOATS);
}
INLINE Packed packed_parts(const QuantizedLayer *layer, const void *memory) {
  float *start = (float *)memory;
  return (Packed){start, start + packed_list_size(layer), start + 2 * packed_list_size(layer)};
}

// What is taken from an input to make an operand. Bytes serve only signed layers.
INLINE int operand_offset(const QuantizedLayer *layer) {
  return PER_WORD == 2 ? layer->input_zero : HAS_UNSIGNED_INPUTS ? INT8_MIN : 0;
}
// The operands for the input's zero point.
INLINE Floats padding_operands(const QuantizedLayer *layer) {
  return v_splat_byte(layer->input_zero - operand_offset(layer));
}

// Those of the `count` positions from `first` on that an input of that `size` has, counted from 0.
INLINE Span positions_inside(int64_t first, int64_t count, int64_t size) {
  int64_t start = min_int(max_int(-first, 0), count);
  return (Span){start, max_int(min_int(size - first, count), start)};
}

// From real numbers to bytes, which are worked out as signed ones.
typedef struct {
  Floats zero, high;
  Floats low, flip; // In each byte.
} Levels;

INLINE Levels levels_of(bool is_unsigned, int zero, int low, int high) {
  int shift = is_unsigned ? 128 : 0;
  return (Levels){v_splat((float)(zero - shift)), v_splat((float)(high - shift)),
                  v_splat_byte(low - shift), v_splat_byte(shift)};
}
INLINE Levels output_levels(const QuantizedLayer *layer) {
  return levels_of(layer->is_unsigned, layer->output_zero, layer->low, layer->high);
}

// Rounds numbers that have the zero point added, and stores the first `count`.
INLINE void store_levels(int vectors, const Levels *levels, const Floats *reals, char *output,
                         int64_t count) {
  Floats whole[MOST_VECTORS];
  UNROLL for (int v = 0; v < MOST_VECTORS; v++) whole[v] =
      v < vectors ? v_nearest_integers(v_min(levels->high, reals[v])) : whole[v - vectors];
  Lanes bytes = (Lanes)v_max_bytes(v_narrow_to_bytes(whole), levels->low);
  v_store_byte_run(output, (Floats)(bytes ^ (Lanes)levels->flip), count, vectors * LANES);
}

// The multipliers repeat after `period` vectors.
INLINE void store_sums(int vectors, int period, const Levels *levels, const Floats *sums,
                       const float *multipliers, char *output, int64_t count) {
  Floats reals[MOST_VECTORS];
  UNROLL for (int v = 0; v < vectors; v++) reals[v] =
      v_fma(__builtin_convertvector((Lanes)sums[v], Floats),
            v_load(multipliers + v % period * LANES), levels->zero);
  store_levels(vectors, levels, reals, output, count);
}

// Adds the convolution's residual, if it has one, to a run of the output.
void INTEGER_LEVEL(add_residual)(const QuantizedConv *conv, int64_t offset, int64_t count);
size_t INTEGER_LEVEL(channelwise_scratch)(const Cpu *cpu, const QuantizedConv *conv);
void INTEGER_LEVEL(channelwise)(const Cpu *cpu, const QuantizedConv *conv, void *scratch);
