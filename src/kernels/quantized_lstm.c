// One time step in fixed point, bit for bit as in LiteRT. Each gate sums its input, recurrent and
// peephole products in Q3.12, normalises them if it has weights for that, and applies a sigmoid or
// tanh, which gives Q0.15. The cell has `cell_integer_bits` before its point.
#include "kernels/quantized_lstm.h"

#include <stdbool.h>

enum { GATE_INTEGER_BITS = 3, BLOCK = 16 };

static int64_t product_at(const QuantizedProduct *product, int64_t row, const int8_t *x,
                          int64_t depth, int zero) {
  const int8_t *weights = product->weights + row * depth;
  uint32_t sum = product->bias ? product->bias[row] : 0;
  int64_t i = 0;
  for (; i + BLOCK <= depth; i += BLOCK) // A fixed count lets the compiler use vectors.
    for (int lane = 0; lane < BLOCK; lane++)
      sum += weights[i + lane] * (int16_t)(x[i + lane] - zero);
  for (; i < depth; i++) sum += weights[i] * (x[i] - zero);
  return multiply_rounding((int32_t)sum, product->multiplier);
}

// The mean has 10 bits after the point.
static void normalize(const QuantizedGate *gate, int16_t *sums, int64_t count) {
  int64_t total = 0, squares = 0;
  for (int64_t i = 0; i < count; i++) total += sums[i], squares += (int64_t)sums[i] * sums[i];
  int64_t mean = total * 1024 / count;
  int64_t variance = (squares * ((1 << 20) / count) - mean * mean) / (1 << 20);
  Multiplier inverse = inverse_square_root(variance < 1 ? gate->least_variance : (int32_t)variance);
  for (int64_t i = 0; i < count; i++) {
    int64_t normal = multiply_rounding((int32_t)(sums[i] * INT64_C(1024) - mean), inverse);
    int64_t scaled = shift_rounding(normal * gate->norm[i] + gate->norm_bias[i], 10);
    sums[i] = (int16_t)saturate(multiply_rounding((int32_t)scaled, gate->norm_multiplier), 16);
  }
}

static void compute_gate(const QuantizedLstm *lstm, int index, const int8_t *input,
                         const int8_t *output, const int16_t *cell, int16_t *values) {
  const QuantizedGate *gate = &lstm->gates[index];
  for (int64_t i = 0; i < lstm->cells; i++) {
    int64_t sum = saturate(product_at(&gate->input, i, input, lstm->inputs, lstm->input_zero), 16);
    sum += product_at(&gate->recurrent, i, output, lstm->outputs, lstm->output_zero);
    sum = saturate(sum, 16);
    if (gate->peephole)
      sum += multiply_rounding(gate->peephole[i] * cell[i], gate->peephole_multiplier);
    values[i] = (int16_t)saturate(sum, 16);
  }
  if (gate->norm) normalize(gate, values, lstm->cells);
  for (int64_t i = 0; i < lstm->cells; i++)
    values[i] = (index == GATE_CELL ? fixed_tanh : fixed_sigmoid)(values[i], GATE_INTEGER_BITS);
}

static int64_t clip(int64_t x, int limit) {
  return !limit ? x : x > limit ? limit : x < -limit ? -limit : x;
}

void quantized_lstm_step(const QuantizedLstm *lstm, const int8_t *input, int8_t *output,
                         int16_t *cell, int16_t *scratch) {
  int16_t *gates[GATES];
  for (int i = 0; i < GATES; i++) gates[i] = scratch + i * lstm->cells;
  bool is_coupled = !lstm->gates[GATE_INPUT].input.weights;
  for (int i = is_coupled; i < GATE_OUTPUT; i++)
    compute_gate(lstm, i, input, output, cell, gates[i]);
  for (int64_t i = 0; i < lstm->cells; i++) {
    int64_t keeps = gates[GATE_FORGET][i];
    int64_t admits = is_coupled ? INT16_MAX - keeps : gates[GATE_INPUT][i];
    int64_t sum = shift_rounding(keeps * cell[i], 15) +
                  shift_rounding(admits * gates[GATE_CELL][i], 15 + lstm->cell_integer_bits);
    cell[i] = (int16_t)clip(saturate(sum, 16), lstm->cell_clip);
  }

  compute_gate(lstm, GATE_OUTPUT, input, output, cell, gates[GATE_OUTPUT]);
  int8_t *hidden = lstm->projection.weights ? (int8_t *)(scratch + GATES * lstm->cells) : output;
  // Before a projection LiteRT takes the zero point off, which shows only where values saturate.
  int zero = lstm->projection.weights ? -lstm->hidden_zero : lstm->hidden_zero;
  for (int64_t i = 0; i < lstm->cells; i++) {
    int32_t opened = gates[GATE_OUTPUT][i] * fixed_tanh(cell[i], lstm->cell_integer_bits);
    int64_t scaled = multiply_rounding(opened, lstm->hidden_multiplier);
    hidden[i] = (int8_t)saturate(scaled + zero, 8);
  }
  for (int64_t i = 0; lstm->projection.weights && i < lstm->outputs; i++) {
    int64_t sum = product_at(&lstm->projection, i, hidden, lstm->cells, zero);
    output[i] = (int8_t)clip(saturate(sum + lstm->output_zero, 8), lstm->projection_clip);
  }
}
