// Sorting, searching and picking out elements.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/reference/numbers.h"
#include "runtime/reference/truths.h"

// Things to compare: slices of `numbers`, which is [outer, count, inner].
typedef struct {
  DType dtype;
  const Number *numbers;
  int64_t outer, count, inner;
  int direction;
} Keys;

static bool is_nan(DType dtype, Number x) { return compare_numbers(dtype, x, x) == ORDER_NONE; }

// 0 for slices that are equal or, with `has_nan` set, would be but for their NaNs.
static int compare_slices(const Keys *keys, int64_t a, int64_t b, bool *has_nan) {
  for (int64_t outer = 0; outer < keys->outer; outer++)
    for (int64_t i = 0; i < keys->inner; i++) {
      const Number *row = keys->numbers + outer * keys->count * keys->inner + i;
      Number x = row[a * keys->inner], y = row[b * keys->inner];
      Order order = compare_numbers(keys->dtype, x, y);
      int sign = order == ORDER_NONE ? is_nan(keys->dtype, x) - is_nan(keys->dtype, y)
                                     : (order == ORDER_GREATER) - (order == ORDER_LESS);
      if (sign) return sign * keys->direction;
      *has_nan |= order == ORDER_NONE;
    }
  return 0;
}

static int compare_stably(const void *left, const void *right, void *keys) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  int sign = compare_slices(keys, a, b, &(bool){false});
  return sign ? sign : (a > b) - (a < b);
}

static void sort_positions(Keys *keys, int64_t *positions) {
  for (int64_t i = 0; i < keys->count; i++) positions[i] = i;
  qsort_r(positions, keys->count, sizeof *positions, compare_stably, keys);
}

static void arg_sort_shape(Call *call) {
  Ints dims = ints_copy(call->arena, call_min_rank(call, 0, 1));
  int64_t length = vec_last(dims), kept = DYNAMIC;
  call_domain(call, 0);
  if (call_knows(call, 1)) {
    kept = call_int(call, 1);
    require(call, kept >= 0 && (length == DYNAMIC || kept <= length),
            "cannot take %" PRId64 " of %" PRId64 " elements", kept, length);
  }
  vec_last(dims) = kept;
  call_result(call, 0, DT_I64, dims);
}

static void arg_sort(Call *call) {
  const Tensor *x = call->in[0];
  int64_t length = vec_last(dims_of(x)), kept = vec_last(dims_of(call->out[0]));
  Keys keys = {x->dtype, NULL, 1, length, 1, param_bool(call->params, "descending") ? -1 : 1};
  int64_t *positions = BUFFER(call, int64_t, length);
  keys.numbers = call_numbers(call, x);
  for (int64_t row = 0; row < tensor_count(x) / length; row++, keys.numbers += length) {
    sort_positions(&keys, positions);
    memcpy(element_at(call->out[0], row * kept), positions, kept * sizeof *positions);
  }
}

static void search_sorted_shape(Call *call) {
  Ints sorted = call_min_rank(call, 0, 1), values = call_min_rank(call, 1, 1);
  call_same_dims(call, SUBLIST(sorted, 0, sorted.count - 1), SUBLIST(values, 0, values.count - 1));
  call_common_dtype(call, 0, 2);
  call_domain(call, 0);
  call_result(call, 0, DT_I64, values);
}

static void search_sorted(Call *call) {
  const Tensor *sorted = call->in[0], *values = call->in[1];
  int64_t length = vec_last(dims_of(sorted)), row_values = vec_last(dims_of(values));
  DType dtype = sorted->dtype;
  Order before =
      param_bool(call->params, "right") ? ORDER_LESS | ORDER_EQUAL | ORDER_NONE : ORDER_LESS;
  for (int64_t i = 0; i < tensor_count(values); i++) {
    int64_t low = 0, high = length;
    while (low < high) {
      int64_t middle = low + (high - low) / 2;
      Number pivot = load_number(sorted, i / row_values * length + middle);
      if (compare_numbers(dtype, pivot, load_number(values, i)) & before)
        low = middle + 1;
      else
        high = middle;
    }
    ((int64_t *)call->out[0]->data)[i] = low;
  }
}

static int64_t count_nonzero(const Tensor *x) {
  int64_t count = 0, i = 0, total = tensor_count(x);
  // The product adds up the eight bytes of a word.
  for (uint64_t word; x->dtype == DT_BOOL && i + 8 <= total; i += 8) {
    memcpy(&word, (const bool *)x->data + i, sizeof word);
    count += (int64_t)(normalised_truths(word) * UINT64_C(0x0101010101010101) >> 56);
  }
  for (; i < total; i++)
    count += x->dtype == DT_BOOL ? ((const uint8_t *)x->data)[i] != 0
                                 : !number_is_zero(x->dtype, load_number(x, i));
  return count;
}

static void where_shape(Call *call) {
  const Tensor *x = call->in[0];
  call_domain(call, 0);
  call_result(call, 0, DT_I64,
              INTS(call_knows(call, 0) ? count_nonzero(x) : DYNAMIC, x->shape.rank));
}

static void where(Call *call) {
  const Tensor *x = call->in[0];
  int64_t *position = call->out[0]->data;
  for (int64_t i = 0, total = tensor_count(x); i < total; i++) {
    if (number_is_zero(x->dtype, load_number(x, i))) continue;
    int64_t rest = i;
    for (int axis = x->shape.rank - 1; axis >= 0; rest /= x->shape.dims[axis--])
      position[axis] = rest % x->shape.dims[axis];
    position += x->shape.rank;
  }
}

static void unique_shape(Call *call) {
  Ints dims = dims_of(call->in[0]);
  call_domain(call, 0);
  int64_t length =
      call_knows(call, 1) ? dims.items[call_axis(call, call_int(call, 1), dims.count)] : DYNAMIC;
  call_result(call, 0, DT_I64, INTS(DYNAMIC));
  call_result(call, 1, DT_I64, INTS(length));
}

static void unique(Call *call) {
  const Tensor *x = call->in[0];
  const Shape *shape = &x->shape;
  int axis = call_axis(call, call_int(call, 1), shape->rank);
  int64_t length = shape->dims[axis], count = 0;
  Keys keys = {x->dtype,
               NULL,
               shape_product(shape, 0, axis),
               length,
               shape_product(shape, axis + 1, shape->rank),
               1};
  keys.numbers = call_numbers(call, x);
  int64_t *sorted = BUFFER(call, int64_t, length), *first_of = BUFFER(call, int64_t, length);
  sort_positions(&keys, sorted);
  for (int64_t i = 0; i < length; i++) {
    bool has_nan = false;
    bool is_new = !i || compare_slices(&keys, sorted[i - 1], sorted[i], &has_nan) || has_nan;
    first_of[sorted[i]] = is_new ? sorted[i] : first_of[sorted[i - 1]];
    count += is_new;
  }
  call_allocate(call, 0, DT_I64, INTS(count));
  if (!call_allocate(call, 1, DT_I64, INTS(length))) return;
  int64_t *firsts = call->out[0]->data, *groups = call->out[1]->data;
  count = 0;
  for (int64_t i = 0; i < length; i++) {
    if (first_of[i] == i) firsts[count++] = i;
    groups[i] = first_of[i] == i ? count - 1 : groups[first_of[i]];
  }
}

const Kernel order_kernels[] = {
    {"exec.arg_sort", arg_sort_shape, .run = arg_sort},
    {"exec.search_sorted", search_sorted_shape, .run = search_sorted},
    {"exec.where", where_shape, .run = where},
    {"exec.unique", unique_shape, unique, .runs_alone = true},
    {0},
};
