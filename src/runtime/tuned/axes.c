// Tuned softmax, reductions and transposition.
#include <math.h>

#include "kernels/permute.h"
#include "kernels/rows.h"
#include "runtime/tuned/tuned.h"

static void softmax_step(Call *call) {
  SoftmaxF32 *softmax = call->state;
  softmax->input = call->in[0]->data;
  softmax->output = call->out[0]->data;
  TUNED(call->cpu, softmax)(call->cpu, softmax);
}

static void plan_softmax(Call *call) {
  const Tensor *x = call->in[0];
  if (!is_f32(x)) return;
  int64_t columns = vec_last(dims_of(x));
  SoftmaxF32 softmax = {tensor_count(x) / columns, columns,
                        .logarithm = param_bool(call->params, "logarithm")};
  call->may_overwrite = 1;
  call_step(call, softmax_step, KEEP(call, softmax), 0);
}

static void reduce_step(Call *call) {
  ReduceF32 *reduce = call->state;
  reduce->input = call->in[0]->data;
  reduce->output = call->out[0]->data;
  TUNED(call->cpu, reduce)(call->cpu, reduce);
}

// The few results that are NaN are worked out again, an element at a time.
static void restarting_step(Call *call) {
  const ReduceF32 *reduce = call->state;
  reduce_step(call);
  for (int64_t i = 0; i < reduce->outer * reduce->inner; i++) {
    float *extreme = &reduce->output[i];
    if (!isnan(*extreme)) continue;
    const float *x =
        reduce->input + i / reduce->inner * reduce->count * reduce->inner + i % reduce->inner;
    for (int64_t k = 0; k < reduce->count; k++, x += reduce->inner)
      if (!(reduce->kind == REDUCE_MAX ? *extreme > *x : *extreme < *x)) *extreme = *x;
  }
}

// Takes the axes if they are neighbours.
static void plan_reduce(Call *call) {
  static const char *const combiners[] = {
      [REDUCE_SUM] = "add", [REDUCE_MEAN] = "mean", [REDUCE_MAX] = "max", [REDUCE_MIN] = "min"};
  const Shape *shape = &call->in[0]->shape;
  int kind = 0;
  while (kind < COUNT_OF(combiners) && !param_is(call->params, "combiner", combiners[kind])) kind++;
  if (!is_f32(call->in[0]) || kind == COUNT_OF(combiners) || !shape_count(shape)) return;
  const bool *is_reduced = call_reduced_axes(call);
  int start = 0, end = shape->rank;
  while (start < end && !is_reduced[start]) start++;
  while (start < end && !is_reduced[end - 1]) end--;
  for (int axis = start; axis < end; axis++)
    if (!is_reduced[axis] && shape->dims[axis] != 1) return;
  ReduceF32 reduce = {(ReduceKind)kind, shape_product(shape, 0, start),
                      shape_product(shape, start, end),
                      .inner = shape_product(shape, end, shape->rank)};
  call_step(call, param_bool(call->params, "restarts_after_nan") ? restarting_step : reduce_step,
            KEEP(call, reduce), 0);
}

static void transpose_step(Call *call) {
  Permute32 *permute = call->state;
  permute->input = call->in[0]->data;
  permute->output = call->out[0]->data;
  TUNED(call->cpu, permute)(call->cpu, permute);
}

static void plan_transpose(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  if (dtype_size(call->in[0]->dtype) != 4) return;
  Permute32 permute = {.shape = call->out[0]->shape};
  Ints order = call_ints(call, 1);
  for (int i = 0; i < order.count; i++)
    permute.strides[i] =
        shape_product(shape, call_axis(call, order.items[i], shape->rank) + 1, shape->rank);
  call_step(call, transpose_step, KEEP(call, permute), 0);
}

const Kernel tuned_axis_kernels[] = {
    {"exec.softmax", .plan = plan_softmax},
    {"exec.reduce", .plan = plan_reduce},
    {"exec.transpose", .plan = plan_transpose},
    {0},
};
