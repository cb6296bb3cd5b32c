// The kernels that work along rows: softmax, dynamic quantization, and the
// summary that calibration takes of a tensor while it is still in cache.
#include "kernels/rows.h"

#include "kernels/rounding.h"
#include "kernels/routines.h"
#include "kernels/scalar.h"
#include "runtime/tuned/loops.h"
#include "runtime/tuned/tuned.h"

static void softmax_step(Call *call) {
  SoftmaxF32 *softmax = call->state;
  softmax->input = call->in[0]->data;
  softmax->output = call->out[0]->data;
  TUNED(call->cpu, softmax)(call->cpu, softmax);
}

enum { WIDENED_BLOCK = 2048 }; // A half type is widened about that many elements at a time.

static int64_t widened_rows(const SoftmaxF32 *softmax) {
  return divide_up(WIDENED_BLOCK, softmax->columns);
}

static void half_softmax_rows(void *context, int64_t start, int64_t end, int slot) {
  const Call *call = context;
  SoftmaxF32 block = *(const SoftmaxF32 *)call->state;
  const Cpu cpu = {.isa = call->cpu->isa};
  DType dtype = call->in[0]->dtype;
  Routine widen = find_cast(cpu.isa, DT_F32, dtype), narrow = find_cast(cpu.isa, dtype, DT_F32);
  int64_t step = widened_rows(&block);
  block.input = block.output = (float *)call->scratch + slot * step * block.columns;
  for (; start < end; start += step) {
    block.rows = min_int(step, end - start);
    int64_t count = block.rows * block.columns;
    widen(count, block.output, element_at(call->in[0], start * block.columns), NULL, NULL);
    TUNED(&cpu, softmax)(&cpu, &block);
    narrow(count, element_at(call->out[0], start * block.columns), block.output, NULL, NULL);
  }
}

static void half_softmax_step(Call *call) {
  const SoftmaxF32 *softmax = call->state;
  parallel_ranges(call->cpu->pool, softmax->rows, 24 * softmax->columns, half_softmax_rows, call);
}

// Three loops: for the largest of each row, for the powers and their sums, and for the result.
static void f64_softmax_step(Call *call) {
  const SoftmaxF32 *softmax = call->state;
  const Shape shape = {2, {softmax->rows, softmax->columns}};
  enum { INPUT, OUTPUT, LARGEST, SUMS };
  void *arrays[] = {call->in[0]->data, call->out[0]->data, BUFFER(call, double, softmax->rows),
                    BUFFER(call, double, softmax->rows)};
  View views[4];
  for (int i = 0; i < 4; i++)
    views[i] =
        dense_view(i, DT_F64, i < LARGEST ? &shape : &(Shape){2, {softmax->rows, 1}}, &shape);
  Loop *loop = call_loop(call, &shape);
  loop_reduce(loop, loop_load(loop, views[INPUT]), "max", (bool[]){false, true}, views[LARGEST]);
  run_loop(call, loop, arrays);

  loop = call_loop(call, &shape);
  int shifted = loop_apply(
      loop, "sub", (int[]){loop_load(loop, views[INPUT]), loop_load(loop, views[LARGEST])}, 2);
  int powers = loop_apply(loop, "exp", &shifted, 1);
  loop_store(loop, softmax->logarithm ? shifted : powers, views[OUTPUT]);
  loop_reduce(loop, powers, "add", (bool[]){false, true}, views[SUMS]);
  run_loop(call, loop, arrays);

  double *sums = arrays[SUMS];
  for (int64_t i = 0; i < softmax->rows; i++)
    sums[i] = softmax->logarithm ? log(sums[i]) : 1 / sums[i];
  loop = call_loop(call, &shape);
  int operands[] = {loop_load(loop, views[OUTPUT]), loop_load(loop, views[SUMS])};
  loop_store(loop, loop_apply(loop, softmax->logarithm ? "sub" : "mul", operands, 2),
             views[OUTPUT]);
  run_loop(call, loop, arrays);
}

static void plan_softmax(Call *call) {
  const Tensor *x = call->in[0];
  if (!arithmetic_dtype(x->dtype)) return;
  int64_t columns = vec_last(dims_of(x));
  SoftmaxF32 softmax = {tensor_count(x) / columns, columns,
                        .logarithm = param_bool(call->params, "logarithm")};
  call->may_overwrite = 1;
  if (is_half(x->dtype))
    call_step(call, half_softmax_step, KEEP(call, softmax),
              thread_pool_size(call->cpu->pool) * widened_rows(&softmax) * columns * sizeof(float));
  else
    call_step(call, is_f32(x) ? softmax_step : f64_softmax_step, KEEP(call, softmax), 0);
}

static void rounding_shape(Call *call) {
  Ints dims = dims_of(call->in[0]);
  int64_t row_rank = param_int(call->params, "row_rank");
  call_expect_dtype(call, 0, DT_F32);
  require(call, row_rank >= 0 && row_rank <= dims.count, "the operand has too few axes");
  call_result(call, 0, DT_F32, dims);
}

static int64_t row_length(const Call *call) {
  const Shape *shape = &call->in[0]->shape;
  return shape_product(shape, shape->rank - (int)param_int(call->params, "row_rank"), shape->rank);
}

static void round_rows(Call *call) {
  int64_t columns = row_length(call);
  for (int64_t start = 0; start < tensor_count(call->in[0]); start += columns)
    plain_round_row(param_bool(call->params, "asymmetric"), element_at(call->in[0], start), columns,
                    element_at(call->out[0], start));
}

static void rounding_step(Call *call) {
  RoundingF32 *rounding = call->state;
  rounding->input = call->in[0]->data;
  rounding->output = call->out[0]->data;
  TUNED(call->cpu, rounding)(call->cpu, rounding);
}

static void plan_rounding(Call *call) {
  RoundingF32 rounding = {tensor_count(call->in[0]) / row_length(call), row_length(call),
                          .is_asymmetric = param_bool(call->params, "asymmetric")};
  call->may_overwrite = 1;
  call_step(call, rounding_step, KEEP(call, rounding), 0);
}

enum { MOST_CHANNELS = 1 << 14 };

static void summary_shape(Call *call) {
  Ints dims = dims_of(call->in[0]);
  call_expect_dtype(call, 0, DT_F32);
  int64_t channels = dims.count ? vec_last(dims) : 1;
  int64_t draws = min_int(max_int(param_int(call->params, "draws"), 0), dims_product(dims));
  call_result(call, 0, DT_F32, INTS(4, !channels || channels > MOST_CHANNELS ? 1 : channels));
  call_result(call, 1, DT_F32, INTS(draws, 2));
}

// Steps of the golden ratio fall into no rhythm with the tensor's axes.
static void draw(const Tensor *x, int64_t channels, uint64_t position, Tensor *drawn) {
  int64_t count = tensor_count(x), draws = drawn->shape.dims[0];
  float *pair = drawn->data;
  for (int64_t i = 0; i < draws; i++, pair += 2) {
    position += UINT64_C(0x9e3779b97f4a7c15);
    int64_t index = (int64_t)((double)(position >> 11) * 0x1p-53 * (double)count);
    index = draws == count ? i : min_int(index, count - 1);
    pair[0] = ((const float *)x->data)[index];
    pair[1] = (float)(index % channels);
  }
}

// Adds the counts and the draws.
static void finish_summary(Call *call) {
  int64_t channels = call->out[0]->shape.dims[1], rows = tensor_count(call->in[0]) / channels;
  float *columns = call->out[0]->data;
  uint64_t seed = 0; // It differs from one sample to the next, and so do the places of the draws.
  for (int64_t i = 0; i < channels; i++) {
    uint32_t bits;
    memcpy(&bits, &columns[2 * channels + i], sizeof bits);
    seed += bits;
    columns[3 * channels + i] = (float)rows;
  }
  draw(call->in[0], channels, seed * UINT64_C(0x2545f4914f6cdd1d), call->out[1]);
}

static void summarize(Call *call) {
  int64_t channels = call->out[0]->shape.dims[1], count = tensor_count(call->in[0]);
  const float *x = call->in[0]->data;
  float *columns = call->out[0]->data;
  for (int64_t column = 0; column < channels; column++) {
    float low = 0, high = 0;
    double sum = 0;
    for (int64_t i = column; i < count; i += channels)
      low = fminf(low, x[i]), high = fmaxf(high, x[i]), sum += x[i];
    columns[column] = low, columns[channels + column] = high;
    columns[2 * channels + column] = (float)sum;
  }
  finish_summary(call);
}

static void summary_step(Call *call) {
  int64_t channels = call->out[0]->shape.dims[1], rows = tensor_count(call->in[0]) / channels;
  SummaryF32 summary = {rows, channels, call->in[0]->data, call->out[0]->data};
  TUNED(call->cpu, summary)(call->cpu, &summary);
  finish_summary(call);
}

static void plan_summary(Call *call) { call_step(call, summary_step, NULL, 0); }

const Kernel row_kernels[] = {
    {"exec.round_rows", rounding_shape, .run = round_rows},
    {"exec.summarize", summary_shape, .run = summarize},
    {0},
};

const Kernel tuned_row_kernels[] = {
    {"exec.softmax", .plan = plan_softmax},
    {"exec.round_rows", .plan = plan_rounding},
    {"exec.summarize", .plan = plan_summary},
    {0},
};
