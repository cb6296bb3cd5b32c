// Reductions, scans and softmax.
#include <math.h>

#include "runtime/reference/arithmetic.h"
#include "runtime/reference/sweep.h"

typedef struct {
  Combiner combiner;
  bool is_mean, restarts;
  Sweep sweep; // The totals and the operand.
} Reduction;

static void reduce_step(Call *call) {
  Reduction *reduction = call->state;
  reduction->combiner.call = call;
  const Tensor *x = call->in[0];
  int64_t total_count = tensor_count(call->out[0]);
  Number *totals = call->scratch, identity = combiner_identity(&reduction->combiner), block[BLOCK];
  for (int64_t i = 0; i < total_count; i++) totals[i] = identity;
  FOR_ROWS(row, &reduction->sweep) {
    Number *total = &totals[row.at.of[0]];
    for (int64_t done = 0; done < row.length; done += BLOCK) {
      int64_t count = min_int(BLOCK, row.length - done);
      load_numbers(x, row.at.of[1] + done, 1, count, block);
      for (int i = 0; i < count; i++, total += row.step.of[0])
        *total = reduction->restarts && isnan(total->f)
                     ? block[i]
                     : combine(&reduction->combiner, *total, block[i]);
    }
  }
  for (int64_t i = 0; reduction->is_mean && i < total_count; i++)
    totals[i] = mean_of(x->dtype, totals[i], tensor_count(x) / total_count);
  store_numbers(call->out[0], 0, total_count, totals);
}

static void reduce_shape(Call *call) {
  call_named_combiner(call, call->in[0]->dtype);
  call_result(call, 0, call->in[0]->dtype, call_reduced_dims(call));
}

static void plan_reduce(Call *call) {
  const Tensor *x = call->in[0];
  Ints own = dims_of(x), kept = dims_reduce(call->arena, own, call_reduced_axes(call), true);
  Reduction reduction = {call_named_combiner(call, x->dtype),
                         param_is(call->params, "combiner", "mean"),
                         x->dtype == DT_F32 && param_bool(call->params, "restarts_after_nan"),
                         sweep_broadcast(own, 2, (Ints[]){kept, own})};
  call_step(call, reduce_step, KEEP(call, reduction), tensor_count(call->out[0]) * sizeof(Number));
}

// The first operand as lines along the axis that the second one gives.
typedef struct {
  int64_t count, length, step;
} Lines;

static Lines read_lines(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  int axis = call_axis(call, call_int(call, 1), shape->rank);
  int64_t step = shape_product(shape, axis + 1, shape->rank);
  return (Lines){shape_product(shape, 0, axis) * step, shape->dims[axis], step};
}

static int64_t line_start(Lines lines, int64_t line) {
  return line / lines.step * lines.length * lines.step + line % lines.step;
}

static void scan_shape(Call *call) {
  const Tensor *x = call->in[0];
  if (call_knows(call, 1)) call_axis(call, call_int(call, 1), x->shape.rank);
  call_named_combiner(call, x->dtype);
  call_result(call, 0, x->dtype, dims_of(x));
}

static void scan(Call *call) {
  const Tensor *x = call->in[0];
  Lines lines = read_lines(call);
  Combiner combiner = call_named_combiner(call, x->dtype);
  bool is_exclusive = param_bool(call->params, "exclusive"),
       is_reversed = param_bool(call->params, "reverse");
  Number *numbers = call_numbers(call, x);
  for (int64_t line = 0; line < lines.count; line++) {
    Number total = combiner_identity(&combiner), *start = numbers + line_start(lines, line);
    for (int64_t i = 0; i < lines.length; i++) {
      Number *number = start + (is_reversed ? lines.length - 1 - i : i) * lines.step,
             before = total;
      total = number_rounded(x->dtype, combine(&combiner, total, *number));
      *number = is_exclusive ? before : total;
    }
  }
  store_numbers(call->out[0], 0, tensor_count(x), numbers);
}

static void arg_max_shape(Call *call) {
  Ints own = call_min_rank(call, 0, 1), dims = open_dims(call, own.count - 1);
  call_wide_dtype(call, call->in[0]->dtype);
  if (call_knows(call, 1)) {
    int axis = call_axis(call, call_int(call, 1), own.count);
    require(call, own.items[axis], "axis %d of shape %s is empty", axis, dims_text(own).text);
    dims = dims_splice(call->arena, own, axis, 1, NO_INTS);
  }
  call_result(call, 0, DT_I64, dims);
}

// NaN never wins, as in TensorFlow.
static void arg_max(Call *call) {
  const Tensor *x = call->in[0];
  Lines lines = read_lines(call);
  Order better = param_bool(call->params, "smallest") ? ORDER_LESS : ORDER_GREATER;
  Number *numbers = BUFFER(call, Number, lines.length);
  for (int64_t line = 0; line < lines.count; line++) {
    load_numbers(x, line_start(lines, line), lines.step, lines.length, numbers);
    int64_t best = 0;
    for (int64_t i = 1; i < lines.length; i++) {
      Order order = compare_numbers(x->dtype, numbers[i], numbers[best]);
      if (order == better || (order == ORDER_NONE && !isnan(numbers[i].f))) best = i;
    }
    ((int64_t *)call->out[0]->data)[line] = best;
  }
}

static void softmax_shape(Call *call) {
  call_result(call, 0, call_real_dtype(call, 0), call_min_rank(call, 0, 1));
}

static void softmax(Call *call) {
  const Tensor *x = call->in[0];
  bool wants_logarithm = param_bool(call->params, "logarithm");
  int64_t length = vec_last(dims_of(x));
  Number *row = BUFFER(call, Number, length);
  for (int64_t start = 0; start < tensor_count(x); start += length) {
    load_numbers(x, start, 1, length, row);
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < length; i++) largest = fmax(largest, row[i].f);
    for (int64_t i = 0; i < length; i++) sum += exp(row[i].f -= largest);
    for (int64_t i = 0; i < length; i++)
      row[i].f = wants_logarithm ? row[i].f - log(sum) : exp(row[i].f) / sum;
    store_numbers(call->out[0], start, length, row);
  }
}

const Kernel reduce_kernels[] = {
    {"exec.reduce", reduce_shape, .plan = plan_reduce},
    {"exec.scan", scan_shape, .run = scan},
    {"exec.arg_max", arg_max_shape, .run = arg_max},
    {"exec.softmax", softmax_shape, .run = softmax},
    {0},
};
