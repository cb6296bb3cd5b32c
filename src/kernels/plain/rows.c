// Plain reductions, softmax, layer normalisation and summaries, summed in double precision.
#include "kernels/plain/scalar.h"

static double reduced(ReduceKind kind, const float *values, int64_t count, int64_t stride) {
  double total = values[0];
  for (int64_t i = 1; i < count; i++) {
    double value = values[i * stride];
    if (kind == REDUCE_SUM || kind == REDUCE_MEAN)
      total += value;
    else if (isnan(value) || (kind == REDUCE_MAX ? value > total : value < total))
      total = value;
  }
  return kind == REDUCE_MEAN ? total / (double)count : total;
}

void LEVEL(reduce)(const Cpu *cpu, const ReduceF32 *reduce) {
  (void)cpu;
  for (int64_t outer = 0; outer < reduce->outer; outer++)
    for (int64_t inner = 0; inner < reduce->inner; inner++)
      reduce->output[outer * reduce->inner + inner] = (float)reduced(
          reduce->kind, reduce->input + outer * reduce->count * reduce->inner + inner,
          reduce->count, reduce->inner);
}

void LEVEL(softmax)(const Cpu *cpu, const SoftmaxF32 *softmax) {
  (void)cpu;
  for (int64_t row = 0; row < softmax->rows; row++) {
    const float *input = softmax->input + row * softmax->columns;
    float *output = softmax->output + row * softmax->columns;
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < softmax->columns; i++) largest = fmax(largest, input[i]);
    for (int64_t i = 0; i < softmax->columns; i++) sum += exp(input[i] - largest);
    for (int64_t i = 0; i < softmax->columns; i++) {
      double shifted = input[i] - largest;
      output[i] = (float)(softmax->logarithm ? shifted - log(sum) : exp(shifted) / sum);
    }
  }
}

void LEVEL(layer_norm)(const Cpu *cpu, const LayerNormF32 *norm) {
  (void)cpu;
  for (int64_t row = 0; row < norm->rows; row++) {
    const float *input = norm->input + row * norm->columns;
    float *output = norm->output + row * norm->columns;
    double mean = reduced(REDUCE_MEAN, input, norm->columns, 1), squares = 0;
    for (int64_t i = 0; i < norm->columns; i++) squares += (input[i] - mean) * (input[i] - mean);
    double deviation = sqrt(squares / (double)norm->columns + norm->epsilon);
    for (int64_t i = 0; i < norm->columns; i++)
      output[i] = (float)((input[i] - mean) / deviation * (norm->scale ? norm->scale[i] : 1) +
                          (norm->offset ? norm->offset[i] : 0));
  }
}

void LEVEL(summary)(const Cpu *cpu UNUSED, const SummaryF32 *summary) {
  for (int64_t column = 0; column < summary->columns; column++) {
    float low = 0, high = 0;
    double sum = 0;
    for (int64_t row = 0; row < summary->rows; row++) {
      float x = summary->input[row * summary->columns + column];
      low = fminf(low, x), high = fmaxf(high, x), sum += x;
    }
    summary->output[column] = low;
    summary->output[summary->columns + column] = high;
    summary->output[2 * summary->columns + column] = (float)sum;
  }
}
