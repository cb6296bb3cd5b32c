// LiteRT's LSTM on integers: 8 bits for inputs, weights and outputs, and 16 for gates and cells.
#pragma once

#include "kernels/fixed_point.h"

// bias + weights * (x - zero), times the multiplier.
typedef struct {
  const int8_t *weights; // [outputs, inputs]
  const int32_t *bias;   // Or NULL.
  Multiplier multiplier;
} QuantizedProduct;

// Its sum ends with 3 bits before the point.
typedef struct {
  QuantizedProduct input, recurrent;
  const int16_t *peephole, *norm; // Either may be NULL.
  const int32_t *norm_bias;
  Multiplier peephole_multiplier, norm_multiplier;
  int32_t least_variance;
} QuantizedGate;

enum { GATE_INPUT, GATE_FORGET, GATE_CELL, GATE_OUTPUT, GATES };

typedef struct {
  int64_t inputs, cells, outputs;
  QuantizedGate gates[GATES];  // An input gate without weights is 1 less the forget gate.
  QuantizedProduct projection; // It may have no weights.
  Multiplier hidden_multiplier;
  int input_zero, hidden_zero, output_zero;
  int cell_integer_bits;          // From 0 to 6.
  int cell_clip, projection_clip; // 0 for none.
} QuantizedLstm;

// Updates the two states of one sequence. `scratch` has room for `(GATES + 1) * cells` numbers.
void quantized_lstm_step(const QuantizedLstm *lstm, const int8_t *input, int8_t *output,
                         int16_t *cell, int16_t *scratch);
