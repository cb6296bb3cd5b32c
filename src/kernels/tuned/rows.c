// Softmax and layer normalisation. Each reads a row from memory once, and again from L1.
#include "kernels/rows.h"
#include "kernels/tuned/activate.h"
#include "kernels/tuned/functions.h"
#include "kernels/tuned/long_sums.h"

static float mean_of_row(const float *row, int64_t count) {
  Floats sum = v_zero();
  double earlier = 0;
  FOR_VECTORS(count, accumulate(&sum, &earlier, v_load_part(row + i, left), i));
  return (v_sum_across(sum)[0] + (float)earlier) / (float)count;
}

static void softmax_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const SoftmaxF32 softmax = *(const SoftmaxF32 *)context;
  for (int64_t row = start; row < end; row++) {
    const float *input = softmax.input + row * softmax.columns;
    float *output = softmax.output + row * softmax.columns;
    Floats largest = v_splat(-INFINITY), sum = v_zero();
    FOR_VECTORS(softmax.columns, {
      largest = v_max(largest, v_keep_part(v_load_part(input + i, left), left, -INFINITY));
    });
    largest = v_max_across(largest);
    double earlier = 0;
    FOR_VECTORS(softmax.columns, {
      Floats shifted = v_load_part(input + i, left) - largest;
      Floats power = v_exp_of_negative(shifted);
      accumulate(&sum, &earlier, v_keep_part(power, left, 0), i);
      v_store_part(output + i, softmax.logarithm ? shifted : power, left);
    });
    sum = v_sum_across(sum) + (float)earlier;
    Floats factor = softmax.logarithm ? v_splat(1) : 1 / sum;
    Floats term = softmax.logarithm ? -v_log(sum) : v_zero();
    FOR_VECTORS(softmax.columns, {
      v_store_part(output + i, v_fma(v_load_part(output + i, left), factor, term), left);
    });
  }
}

enum { SHORT_ROW = 24, SHORT_BLOCK = 64 };

// Short rows are transposed, a block at a time, so that each has a lane.
static void softmax_short_rows(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const SoftmaxF32 softmax = *(const SoftmaxF32 *)context;
  const int64_t columns = softmax.columns;
  _Alignas(64) float block[SHORT_ROW][SHORT_BLOCK];
  for (; start < end; start += SHORT_BLOCK) {
    const int64_t rows = min_int(SHORT_BLOCK, end - start);
    for (int64_t j = 0; j < columns; j++)
      for (int64_t i = 0; i < rows; i++) block[j][i] = softmax.input[(start + i) * columns + j];
    for (int64_t i = 0; i < rows; i += LANES) {
      Floats largest = v_splat(-INFINITY), sum = v_zero();
      for (int64_t j = 0; j < columns; j++)
        largest = v_max(largest, v_load_part(block[j] + i, rows - i));
      for (int64_t j = 0; j < columns; j++) {
        Floats shifted = v_load_part(block[j] + i, rows - i) - largest;
        Floats power = v_exp_of_negative(shifted);
        sum += power;
        v_store(block[j] + i, softmax.logarithm ? shifted : power);
      }
      Floats total = softmax.logarithm ? v_log(sum) : 1 / sum;
      for (int64_t j = 0; j < columns; j++)
        v_store(block[j] + i,
                softmax.logarithm ? v_load(block[j] + i) - total : v_load(block[j] + i) * total);
    }
    for (int64_t j = 0; j < columns; j++)
      for (int64_t i = 0; i < rows; i++) softmax.output[(start + i) * columns + j] = block[j][i];
  }
}

void LEVEL(softmax)(const Cpu *cpu, const SoftmaxF32 *softmax) {
  parallel_ranges(cpu->pool, softmax->rows, 20 * max_int(softmax->columns, LANES),
                  softmax->columns <= SHORT_ROW ? softmax_short_rows : softmax_rows,
                  (void *)softmax);
}

static void normalise_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const LayerNormF32 norm = *(const LayerNormF32 *)context;
  for (int64_t row = start; row < end; row++) {
    const float *input = norm.input + row * norm.columns;
    float *output = norm.output + row * norm.columns;
    Floats mean = v_splat(norm.is_rms ? 0 : mean_of_row(input, norm.columns)), squares = v_zero();
    double earlier = 0;
    FOR_VECTORS(norm.columns, {
      Floats deviation = v_keep_part(v_load_part(input + i, left) - mean, left, 0);
      accumulate(&squares, &earlier, deviation * deviation, i);
    });
    squares = v_sum_across(squares) + (float)earlier;
    Floats factor = 1 / v_sqrt(squares / (float)norm.columns + norm.epsilon);
    FOR_VECTORS(norm.columns, {
      Floats x = (v_load_part(input + i, left) - mean) * factor;
      if (norm.scale) x *= v_load_part(norm.scale + i, left);
      if (norm.offset) x += v_load_part(norm.offset + i, left);
      v_store_part(output + i, x, left);
    });
    if (norm.activation.kind) LEVEL(activate)(norm.activation, output, 1, norm.columns, 0);
  }
}

void LEVEL(layer_norm)(const Cpu *cpu, const LayerNormF32 *norm) {
  parallel_ranges(cpu->pool, norm->rows, 8 * max_int(norm->columns, LANES), normalise_rows,
                  (void *)norm);
}
