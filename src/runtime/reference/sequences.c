// Algorithms that walk along sequences: edit distance, isotonic regression and joining segments.
#include "base/limits.h"
#include "runtime/reference/splits.h"
#include "runtime/reference/text.h"

static void edit_distance_shape(Call *call) {
  call_ranked(call, 0, 1);
  call_ranked(call, 2, 1);
  call_expect_dtype(call, 2, call->in[0]->dtype);
  call_domain(call, 0);
  int64_t rows = call_row_count(call, 1);
  require(call, dim_merge(&rows, call_row_count(call, 3)), "the numbers of rows differ");
  call_result(call, 0, DT_I64, INTS(rows));
}

// Wagner and Fischer's table, one row at a time.
static void edit_distance(Call *call) {
  DType dtype = call->in[0]->dtype;
  bool has_integers = domain_of(dtype) == DOMAIN_INTEGER;
  const int64_t *a_splits = call_splits(call, call->in[1], tensor_count(call->in[0]));
  const int64_t *b_splits = call_splits(call, call->in[3], tensor_count(call->in[2]));
  const Number *a = call_numbers(call, call->in[0]), *all_b = call_numbers(call, call->in[2]);
  int64_t *costs = BUFFER(call, int64_t, tensor_count(call->in[2]) + 1);
  for (int64_t row = 0; row < tensor_count(call->out[0]); row++) {
    const Number *b = all_b + b_splits[row];
    int64_t length = b_splits[row + 1] - b_splits[row];
    for (int64_t j = 0; j <= length; j++) costs[j] = j;
    for (int64_t i = a_splits[row]; i < a_splits[row + 1]; i++) {
      if (i % 64 == 63) limits_check();
      int64_t diagonal = costs[0]++;
      for (int64_t j = 0; j < length; j++) {
        bool differs =
            has_integers ? a[i].i != b[j].i : compare_numbers(dtype, a[i], b[j]) != ORDER_EQUAL;
        int64_t replaced = diagonal + differs;
        diagonal = costs[j + 1];
        costs[j + 1] = min_int(replaced, min_int(costs[j], diagonal) + 1);
      }
    }
    ((int64_t *)call->out[0]->data)[row] = costs[length];
  }
}

static void isotonic_shape(Call *call) {
  Ints dims = is_ranked_tensor(call->in[0]) ? call_min_rank(call, 0, 1) : dims_of(call->in[0]);
  call_result(call, 0, call_real_dtype(call, 0), dims);
  call_result(call, 1, DT_I64, dims);
}

// Pools adjacent violators: a stack of runs, whose means decrease.
static void isotonic(Call *call) {
  const Tensor *x = call->in[0];
  int64_t length = vec_last(dims_of(x)), *sizes = BUFFER(call, int64_t, length);
  double *sums = BUFFER(call, double, length);
  for (int64_t start = 0; start < tensor_count(x); start += length) {
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++) {
      double sum = load_float(x->dtype, x->data, start + i);
      int64_t size = 1;
      while (count && !(sums[count - 1] / (double)sizes[count - 1] > sum / (double)size)) {
        sum += sums[--count];
        size += sizes[count];
      }
      sums[count] = sum;
      sizes[count++] = size;
    }
    for (int64_t run = 0, at = start; run < count; run++)
      for (int64_t i = 0; i < sizes[run]; i++, at++) {
        store_number(call->out[0], at, (Number){.f = sums[run] / (double)sizes[run]});
        ((int64_t *)call->out[1]->data)[at] = run;
      }
  }
}

static void join_segments_shape(Call *call) {
  Ints dims = call_ranked(call, 0, 2);
  call_expect_dtype(call, 0, DT_STRING);
  call_expect_integers(call, 1);
  call_same_dims(call, SUBLIST(dims, 0, 1), call_ranked(call, 1, 1));
  call_single(call, 2);
  int64_t count = call_knows(call, 2) ? call_listed_dims(call, 2).items[0] : DYNAMIC;
  call_result(call, 0, DT_STRING, INTS(count, dims.items[1]));
}

// A counting sort puts the parts of each result side by side.
static void join_segments(Call *call) {
  const Tensor *x = call->in[0];
  int64_t rows = x->shape.dims[0], width = x->shape.dims[1], count = call->out[0]->shape.dims[0];
  const int64_t *ids = call_converted(call, call->in[1], DT_I64).data;
  int64_t *ends = memset(BUFFER(call, int64_t, count + 1), 0, (count + 1) * sizeof *ends);
  for (int64_t row = 0; row < rows; row++) {
    require(call, ids[row] >= 0 && ids[row] < count, "a segment id is out of range");
    ends[ids[row] + 1]++;
  }
  for (int64_t id = 0; id < count; id++) ends[id + 1] += ends[id];
  Str *parts = BUFFER(call, Str, rows * width), *results = call->out[0]->data;
  for (int64_t row = 0; row < rows; ends[ids[row++]]++)
    for (int64_t i = 0; i < width; i++)
      parts[i * rows + ends[ids[row]]] = ((const Str *)x->data)[row * width + i];
  Str separator = param_string(call->params, "separator");
  for (int64_t id = 0, start = 0; id < count; start = ends[id++])
    for (int64_t i = 0; i < width; i++) {
      const Str *first = parts + i * rows + start, *end = parts + i * rows + ends[id];
      while (first < end && !first->size) first++;
      results[id * width + i] = join_strings(call, first, end - first, separator);
    }
}

const Kernel sequence_kernels[] = {
    {"exec.string_join_segments", join_segments_shape, join_segments, .takes_unranked = true},
    {"exec.edit_distance", edit_distance_shape, edit_distance, .takes_unranked = true},
    {"exec.isotonic", isotonic_shape, isotonic, .takes_unranked = true},
    {0},
};
