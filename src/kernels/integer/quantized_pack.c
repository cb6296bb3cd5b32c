// Packs the weights of a convolution on 8-bit numbers (quantized.h).
//
// The panels are those of floats (pack.c), but each lane is a word of several consecutive weights,
// as the dot-product instructions take them. The input's zero point is folded into the bias.
#include "kernels/integer/quantized.h"
#include "kernels/tuned/transpose.h"

enum { BLOCK = 256 }; // Words of each output that are packed at a time.

// The outputs that share panels.
static int64_t panel_columns(const QuantizedLayer *layer) {
  return is_channelwise(layer) ? layer->shape.outputs : group_outputs(layer->shape);
}

size_t INTEGER_LEVEL(quantized_size)(const QuantizedLayer *layer) {
  int64_t columns = panel_columns(layer);
  int64_t weights = layer->shape.outputs / columns * panels_size(weight_words(layer), columns);
  return (2 * packed_list_size(layer) + weights) * sizeof(float);
}

static Operand last_axis_weight(const QuantizedLayer *layer, int64_t tap, int64_t output) {
  return (
      Operand)(byte_at(layer->weights, tap * layer->shape.outputs + output, layer->is_unsigned) -
               layer->weight_zero);
}

// A word holds the taps of one column.
static void pack_channels(const QuantizedLayer *layer, Span outputs, Operand *panel) {
  FilterShape shape = layer->shape;
  memset(panel, 0, weight_words(layer) * sizeof(Floats));
  for (int64_t y = 0; y < shape.height; y++)
    for (int64_t x = 0; x < shape.width; x++) {
      Operand *words = panel + (y / PER_WORD * shape.width + x) * PER_VECTOR + y % PER_WORD;
      for (int64_t i = 0; i < span_size(outputs); i++)
        words[i * PER_WORD] = last_axis_weight(layer, y * shape.width + x, outputs.start + i);
    }
}

// `taps` count through an output's whole window.
static void pack_block(const QuantizedLayer *layer, Span outputs, Span taps, float *panel) {
  float rows[LANES][BLOCK];
  int64_t count = span_size(taps), words = round_up(divide_up(count, PER_WORD), STEP_WORDS);
  for (int64_t i = 0; i < span_size(outputs); i++) {
    Operand *row = (Operand *)rows[i];
    int64_t output = outputs.start + i;
    if (layer->outputs_last)
      for (int64_t j = 0; j < count; j++) row[j] = last_axis_weight(layer, taps.start + j, output);
    else
      make_operands(row,
                    (const char *)layer->weights + output * filter_depth(layer->shape) + taps.start,
                    count, layer->is_unsigned, layer->weight_zero);
    memset(row + count, 0, (words * PER_WORD - count) * sizeof(Operand));
  }
  for (int64_t i = span_size(outputs); i < LANES; i++) fill_floats(rows[i], 0, words);
  LEVEL(transpose)(rows[0], BLOCK, LANES, words, panel, LANES);
}

static void pack_segments(const QuantizedLayer *layer, Span outputs, float *panel) {
  Segments segments = segments_of(layer);
  for (int64_t i = 0; i < segments.count; i++)
    for (int64_t word = 0; word < segments.words; word += BLOCK)
      pack_block(
          layer, outputs,
          span_at(i * segments.size + word * PER_WORD, BLOCK * PER_WORD, (i + 1) * segments.size),
          panel + (i * segments.words + word) * LANES);
}

// It cancels the sums of an input that is full of its zero point.
static void pack_bias(const QuantizedLayer *layer, Span outputs, const float *panel,
                      float *packed) {
  Floats excess = v_zero(), zeros = padding_operands(layer);
  for (int64_t word = 0, words = weight_words(layer); word < words; word++)
    excess = v_dot_integers(zeros, v_load(panel + word * LANES), excess);
  for (int64_t i = outputs.start; i < outputs.end; i++) {
    uint32_t bias =
        (layer->bias ? layer->bias[i] : 0) - (uint32_t)((Lanes)excess)[i - outputs.start];
    memcpy(packed + i, &bias, sizeof bias);
  }
}

void INTEGER_LEVEL(quantized_pack)(const Cpu *cpu UNUSED, const QuantizedLayer *layer,
                                   void *memory) {
  Packed packed = packed_parts(layer, memory);
  fill_floats(memory, 0, 2 * packed_list_size(layer));
  int64_t count = layer->shape.outputs, columns = panel_columns(layer);
  for (int64_t i = 0; i < count; i++)
    packed.multipliers[i] = (float)fmin(layer->multipliers[i], 1024); // More saturates anyway.
  for (int64_t first = 0; first < count; first += columns)
    for (int64_t output = first; output < first + columns; output += LANES) {
      Span outputs = span_at(output, LANES, first + columns);
      if (is_channelwise(layer))
        pack_channels(layer, outputs, (Operand *)packed.weights);
      else
        pack_segments(layer, outputs, packed.weights);
      pack_bias(layer, outputs, packed.weights, packed.bias);
      packed.weights += weight_words(layer) * LANES;
    }
}
