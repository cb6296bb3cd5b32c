// Means, softmax and layer normalisation.
#include "kernels/tuned/functions.h"

// Long sums are made of partial ones of this many terms, which keeps their rounding errors small.
enum { SUM_BLOCK = 256, SUMS = 4 };

// The sum of `count` vectors that lie `stride` apart.
INLINE Floats sum_vectors(const float *values, int64_t count, int64_t stride, int64_t left) {
  Floats total = v_zero();
  for (int64_t i = 0; i < count;) {
    Floats sums[SUMS] = {0};
    int64_t end = min_int(i + SUM_BLOCK, count);
    for (; i + SUMS <= end; i += SUMS) {
      UNROLL for (int j = 0; j < SUMS; j++) sums[j] += v_load_part(values + (i + j) * stride, left);
    }
    for (; i < end; i++) sums[0] += v_load_part(values + i * stride, left);
    total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  return total;
}

static Floats mean_of_row(const float *row, int64_t count) {
  Floats sums = sum_vectors(row, count / LANES, LANES, LANES);
  if (count % LANES) sums += v_load_part(row + count - count % LANES, count % LANES);
  return v_sum_across(sums) / (float)count;
}

static void mean_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const MeanF32 *mean = context;
  for (int64_t row = start; row < end; row++)
    mean->output[row] = mean_of_row(mean->input + row * mean->count, mean->count)[0];
}

// An item is one vector of the output. The middle axis is the outer loop, in blocks, so that the
// input is read in nearly its own order.
static void mean_columns(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const MeanF32 mean = *(const MeanF32 *)context;
  int64_t vectors = divide_up(mean.inner, LANES);
  for (int64_t item = start; item < end;) {
    int64_t outer = item / vectors, first = item % vectors * LANES;
    int64_t last = min_int(first + (end - item) * LANES, mean.inner);
    float *output = mean.output + outer * mean.inner;
    fill_floats(output + first, 0, last - first);
    for (int64_t row = 0; row < mean.count; row += SUM_BLOCK / SUMS) {
      const float *input = mean.input + (outer * mean.count + row) * mean.inner;
      int64_t rows = min_int(SUM_BLOCK / SUMS, mean.count - row);
      for (int64_t i = first; i < last; i += LANES) {
        Floats sum = sum_vectors(input + i, rows, mean.inner, last - i);
        v_store_part(output + i, v_load_part(output + i, last - i) + sum, last - i);
      }
    }
    for (int64_t i = first; i < last; i += LANES, item++)
      v_store_part(output + i, v_load_part(output + i, last - i) / (float)mean.count, last - i);
  }
}

void LEVEL(mean)(const Cpu *cpu, const MeanF32 *mean) {
  if (mean->inner == 1)
    parallel_ranges(cpu->pool, mean->outer, mean->count, mean_rows, (void *)mean);
  else
    parallel_ranges(cpu->pool, mean->outer * divide_up(mean->inner, LANES), mean->count * LANES,
                    mean_columns, (void *)mean);
}

// Over the vector at `i`, with `left` numbers from there on.
#define FOR_VECTORS(count) for (int64_t i = 0, left = (count); left > 0; i += LANES, left -= LANES)

static void softmax_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const SoftmaxF32 softmax = *(const SoftmaxF32 *)context;
  for (int64_t row = start; row < end; row++) {
    const float *input = softmax.input + row * softmax.columns;
    float *output = softmax.output + row * softmax.columns;
    // The largest product with beta comes from the smallest input if beta is negative.
    float sign = softmax.beta < 0 ? -1 : 1;
    Floats extreme = v_splat(-INFINITY), sum = v_zero();
    FOR_VECTORS(softmax.columns) {
      extreme = v_max(extreme, v_keep_part(v_load_part(input + i, left) * sign, left, -INFINITY));
    }
    extreme = v_max_across(extreme) * sign;
    FOR_VECTORS(softmax.columns) {
      Floats shifted = (v_load_part(input + i, left) - extreme) * softmax.beta;
      Floats power = v_exp(shifted);
      sum += v_keep_part(power, left, 0);
      v_store_part(output + i, softmax.logarithm ? shifted : power, left);
    }
    sum = v_sum_across(sum);
    Floats factor = softmax.logarithm ? v_splat(1) : 1 / sum;
    Floats term = softmax.logarithm ? -v_log(sum) : v_zero();
    FOR_VECTORS(softmax.columns) {
      v_store_part(output + i, v_fma(v_load_part(output + i, left), factor, term), left);
    }
  }
}

void LEVEL(softmax)(const Cpu *cpu, const SoftmaxF32 *softmax) {
  parallel_ranges(cpu->pool, softmax->rows, 20 * max_int(softmax->columns, LANES), softmax_rows,
                  (void *)softmax);
}

static void normalise_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const LayerNormF32 norm = *(const LayerNormF32 *)context;
  for (int64_t row = start; row < end; row++) {
    const float *input = norm.input + row * norm.columns;
    float *output = norm.output + row * norm.columns;
    Floats mean = mean_of_row(input, norm.columns), squares = v_zero();
    FOR_VECTORS(norm.columns) {
      Floats deviation = v_keep_part(v_load_part(input + i, left) - mean, left, 0);
      squares = v_fma(deviation, deviation, squares);
    }
    Floats factor = 1 / v_sqrt(v_sum_across(squares) / (float)norm.columns + norm.epsilon);
    FOR_VECTORS(norm.columns) {
      Floats x = (v_load_part(input + i, left) - mean) * factor;
      if (norm.scale) x *= v_load_part(norm.scale + i, left);
      if (norm.offset) x += v_load_part(norm.offset + i, left);
      v_store_part(output + i, x, left);
    }
  }
}

void LEVEL(layer_norm)(const Cpu *cpu, const LayerNormF32 *norm) {
  parallel_ranges(cpu->pool, norm->rows, 8 * max_int(norm->columns, LANES), normalise_rows,
                  (void *)norm);
}
