// Sorting, searching and picking out elements.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/reference/kernels.h"
#include "runtime/reference/numbers.h"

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

static DType ordered_dtype(Call *call) {
  DType dtype = call->in[0]->dtype;
  if (!domain_of(dtype)) call_refuse_dtype(call, dtype);
  return dtype;
}

static void arg_sort(Call *call) {
  const Tensor *x = call_min_rank(call, 0, 1);
  Ints dims = ints_copy(call->arena, dims_of(x));
  int64_t length = vec_last(dims), kept = vec_last(dims) = call_int(call, 1);
  require(call, kept >= 0 && kept <= length, "cannot take %" PRId64 " of %" PRId64 " elements",
          kept, length);
  Keys keys = {ordered_dtype(call), NULL, 1, length, 1, op_bool(call->op, "descending") ? -1 : 1};
  if (!call_result(call, 0, DT_I64, dims)) return;
  int64_t *positions = BUFFER(call, int64_t, length);
  keys.numbers = call_numbers(call, x);
  for (int64_t row = 0; row < tensor_count(x) / length; row++, keys.numbers += length) {
    sort_positions(&keys, positions);
    memcpy(element_at(call->out[0], row * kept), positions, kept * sizeof *positions);
  }
}

static void search_sorted(Call *call) {
  const Tensor *sorted = call_min_rank(call, 0, 1), *values = call_min_rank(call, 1, 1);
  Ints rows = dims_of(sorted), value_rows = dims_of(values);
  int64_t length = vec_pop(&rows), row_values = vec_pop(&value_rows);
  call_same_dims(call, rows, value_rows);
  call_common_dtype(call, 0, 2);
  DType dtype = ordered_dtype(call);
  if (!call_result(call, 0, DT_I64, dims_of(values))) return;
  Order before = op_bool(call->op, "right") ? ORDER_LESS | ORDER_EQUAL | ORDER_NONE : ORDER_LESS;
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

static void where(Call *call) {
  const Tensor *x = call_needs_data(call, 0);
  DType dtype = ordered_dtype(call);
  int64_t count = 0, total = tensor_count(x);
  for (int64_t i = 0; i < total; i++) count += !number_is_zero(dtype, load_number(x, i));
  if (!call_result(call, 0, DT_I64, INTS(count, x->shape.rank))) return;
  int64_t *position = call->out[0]->data;
  for (int64_t i = 0; i < total; i++) {
    if (number_is_zero(dtype, load_number(x, i))) continue;
    int64_t rest = i;
    for (int axis = x->shape.rank - 1; axis >= 0; rest /= x->shape.dims[axis--])
      position[axis] = rest % x->shape.dims[axis];
    position += x->shape.rank;
  }
}

static void unique(Call *call) {
  const Tensor *x = call_needs_data(call, 0);
  const Shape *shape = &x->shape;
  int axis = call_axis(call, call_int(call, 1), shape->rank);
  int64_t length = shape->dims[axis], count = 0;
  Keys keys = {ordered_dtype(call),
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
  call_result(call, 0, DT_I64, INTS(count));
  if (!call_result(call, 1, DT_I64, INTS(length))) return;
  int64_t *firsts = call->out[0]->data, *groups = call->out[1]->data;
  count = 0;
  for (int64_t i = 0; i < length; i++) {
    if (first_of[i] == i) firsts[count++] = i;
    groups[i] = first_of[i] == i ? count - 1 : groups[first_of[i]];
  }
}

const Kernel order_kernels[] = {
    {OP_EXEC_arg_sort, .run = arg_sort},
    {OP_EXEC_search_sorted, .run = search_sorted},
    {OP_EXEC_where, .run = where},
    {OP_EXEC_unique, .run = unique},
    {0},
};
