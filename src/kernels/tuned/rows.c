// Reductions, softmax and layer normalisation.
//
// A reduction sees its input as [outer, count, inner]. With an inner size of 1 it combines vectors
// along each row, and then their lanes; else each lane is a column. Several accumulators hide the
// latency of additions, and blocked summation bounds the rounding error.
#include "kernels/rows.h"
#include "kernels/geometry.h"
#include "kernels/tuned/functions.h"
#include "kernels/tuned/long_sums.h"

// Long sums are made of partial ones of this many terms, which keeps their rounding errors small.
enum { SUM_BLOCK = 256, SUMS = 4 };
// Very long ones are cut again (long_sums.h), along a row or across that many rows.
enum { ROW_BLOCK = 512 * LANES, COLUMN_BLOCK = 16 << 10, STRIP_VECTORS = 64 };

// `kind` is a constant in these, so that each gets its own loops.

INLINE float neutral(ReduceKind kind) {
  return kind == REDUCE_MAX ? -INFINITY : kind == REDUCE_MIN ? INFINITY : 0;
}

INLINE Floats combine(ReduceKind kind, Floats a, Floats b) {
  return kind == REDUCE_MAX ? v_maximum(a, b) : kind == REDUCE_MIN ? v_minimum(a, b) : a + b;
}

// Of `count` vectors that lie `stride` apart.
INLINE Floats combine_vectors(ReduceKind kind, const float *values, int64_t count, int64_t stride,
                              int64_t left) {
  Floats start = v_splat(neutral(kind)), total = start;
  for (int64_t i = 0; i < count;) {
    Floats parts[SUMS] = {start, start, start, start};
    int64_t end = min_int(i + SUM_BLOCK, count);
    for (; i + SUMS <= end; i += SUMS) {
      UNROLL for (int j = 0; j < SUMS; j++) parts[j] =
          combine(kind, parts[j], v_load_part(values + (i + j) * stride, left));
    }
    for (; i < end; i++) parts[0] = combine(kind, parts[0], v_load_part(values + i * stride, left));
    total = combine(
        kind, total,
        combine(kind, combine(kind, parts[0], parts[1]), combine(kind, parts[2], parts[3])));
  }
  return total;
}

// In every lane.
INLINE Floats combine_row(ReduceKind kind, const float *row, int64_t count) {
  int64_t rest = count % LANES;
  Floats total = combine_vectors(kind, row, count / LANES, LANES, LANES);
  if (rest)
    total = combine(kind, total,
                    v_keep_part(v_load_part(row + count - rest, rest), rest, neutral(kind)));
  UNROLL for (int width = 1; width < LANES; width *= 2) total =
      combine(kind, v_zip_low(total, total), v_zip_high(total, total));
  return total;
}

static float mean_of_row(const float *row, int64_t count) {
  if (count <= ROW_BLOCK) return combine_row(REDUCE_SUM, row, count)[0] / (float)count;
  double total = 0;
  for (int64_t start = 0; start < count; start += ROW_BLOCK)
    total += combine_row(REDUCE_SUM, row + start, min_int(ROW_BLOCK, count - start))[0];
  return (float)(total / (double)count);
}

// An item is one vector of the output. The middle axis is the outer loop, in blocks, so that the
// input is read in nearly its own order.
INLINE void combine_columns(ReduceKind kind, ReduceF32 reduce, float divisor, int64_t start,
                            int64_t end) {
  int64_t vectors = divide_up(reduce.inner, LANES);
  for (int64_t item = start; item < end;) {
    int64_t outer = item / vectors, first = item % vectors * LANES;
    int64_t last = min_int(first + (end - item) * LANES, reduce.inner);
    float *output = reduce.output + outer * reduce.inner;
    fill_floats(output + first, neutral(kind), last - first);
    for (int64_t row = 0; row < reduce.count; row += SUM_BLOCK / SUMS) {
      const float *input = reduce.input + (outer * reduce.count + row) * reduce.inner;
      int64_t rows = min_int(SUM_BLOCK / SUMS, reduce.count - row);
      for (int64_t i = first; i < last; i += LANES) {
        Floats part = combine_vectors(kind, input + i, rows, reduce.inner, last - i);
        v_store_part(output + i, combine(kind, v_load_part(output + i, last - i), part), last - i);
      }
    }
    for (int64_t i = first; i < last; i += LANES, item++)
      v_store_part(output + i, v_load_part(output + i, last - i) / divisor, last - i);
  }
}

INLINE void combine_items(ReduceKind kind, ReduceF32 reduce, int64_t start, int64_t end) {
  float divisor = reduce.kind == REDUCE_MEAN ? (float)reduce.count : 1;
  if (reduce.inner > 1) combine_columns(kind, reduce, divisor, start, end);
  for (int64_t row = start; reduce.inner == 1 && row < end; row++)
    reduce.output[row] =
        combine_row(kind, reduce.input + row * reduce.count, reduce.count)[0] / divisor;
}

static void reduce_items(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const ReduceF32 *reduce = context;
  if (reduce->kind == REDUCE_MAX)
    combine_items(REDUCE_MAX, *reduce, start, end);
  else if (reduce->kind == REDUCE_MIN)
    combine_items(REDUCE_MIN, *reduce, start, end);
  else
    combine_items(REDUCE_SUM, *reduce, start, end);
}

// Reduces a block of the middle axis at a time into the output, for a strip of its vectors.
static void sum_long_items(void *context, int64_t start, int64_t end, int slot) {
  const ReduceF32 *reduce = context;
  int64_t vectors = divide_up(reduce->inner, LANES);
  for (int64_t item = start; item < end;) {
    int64_t outer = item / vectors;
    Span strip = span_at(item % vectors, min_int(end - item, STRIP_VECTORS), vectors);
    int64_t width =
        span_size(span_at(strip.start * LANES, span_size(strip) * LANES, reduce->inner));
    ReduceF32 block = {REDUCE_SUM, .outer = 1, .inner = reduce->inner,
                       .output = reduce->output + outer * reduce->inner};
    float *sums = block.output + strip.start * LANES;
    double totals[STRIP_VECTORS * LANES] = {0};
    for (int64_t done = 0; done < reduce->count; done += COLUMN_BLOCK) {
      block.count = min_int(COLUMN_BLOCK, reduce->count - done);
      block.input = reduce->input + (outer * reduce->count + done) * reduce->inner;
      reduce_items(&block, strip.start, strip.end, slot);
      add_to_totals(totals, sums, 1, width, 0);
    }
    double divisor = reduce->kind == REDUCE_MEAN ? (double)reduce->count : 1;
    for (int64_t i = 0; i < width; i++) sums[i] = (float)(totals[i] / divisor);
    item += span_size(strip);
  }
}

void LEVEL(reduce)(const Cpu *cpu, const ReduceF32 *reduce) {
  bool is_long_sum =
      reduce->count > COLUMN_BLOCK && (reduce->kind == REDUCE_SUM || reduce->kind == REDUCE_MEAN);
  parallel_ranges(cpu->pool, reduce->outer * divide_up(reduce->inner, LANES),
                  reduce->count * (reduce->inner > 1 ? LANES : 1),
                  is_long_sum ? sum_long_items : reduce_items, (void *)reduce);
}

// Over the vector at `i`, with `left` numbers from there on.
#define FOR_VECTORS(count) for (int64_t i = 0, left = (count); left > 0; i += LANES, left -= LANES)

// Adds a vector to the running sum of a row, and after each block moves that into `earlier`.
INLINE void accumulate(Floats *sum, double *earlier, Floats x, int64_t position) {
  *sum += x;
  if (__builtin_expect((position + LANES) % ROW_BLOCK != 0, 1)) return;
  *earlier += v_sum_across(*sum)[0];
  *sum = v_zero();
}

static void softmax_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const SoftmaxF32 softmax = *(const SoftmaxF32 *)context;
  for (int64_t row = start; row < end; row++) {
    const float *input = softmax.input + row * softmax.columns;
    float *output = softmax.output + row * softmax.columns;
    Floats largest = v_splat(-INFINITY), sum = v_zero();
    FOR_VECTORS(softmax.columns) {
      largest = v_max(largest, v_keep_part(v_load_part(input + i, left), left, -INFINITY));
    }
    largest = v_max_across(largest);
    double earlier = 0;
    FOR_VECTORS(softmax.columns) {
      Floats shifted = v_load_part(input + i, left) - largest;
      Floats power = v_exp(shifted);
      accumulate(&sum, &earlier, v_keep_part(power, left, 0), i);
      v_store_part(output + i, softmax.logarithm ? shifted : power, left);
    }
    sum = v_sum_across(sum) + (float)earlier;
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
    Floats mean = v_splat(mean_of_row(input, norm.columns)), squares = v_zero();
    double earlier = 0;
    FOR_VECTORS(norm.columns) {
      Floats deviation = v_keep_part(v_load_part(input + i, left) - mean, left, 0);
      accumulate(&squares, &earlier, deviation * deviation, i);
    }
    squares = v_sum_across(squares) + (float)earlier;
    Floats factor = 1 / v_sqrt(squares / (float)norm.columns + norm.epsilon);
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
