// Tuned softmax, reductions and transposition.
#include <math.h>

#include "kernels/permute.h"
#include "kernels/rows.h"
#include "runtime/tuned/tuned.h"

static void softmax_step(Call *call) {
  SoftmaxF32 *softmax = call->state;
  softmax->input = call->in[0]->data;
  softmax->output = call->out[0]->data;
  softmax_f32(call->cpu, softmax);
}

void tuned_softmax(Call *call) {
  const Tensor *x = call->in[0];
  if (!is_f32(x)) return;
  int64_t columns = vec_last(dims_of(x));
  SoftmaxF32 softmax = {tensor_count(x) / columns, columns,
                        .logarithm = op_bool(call->op, "logarithm")};
  call->may_overwrite = 1;
  call_step(call, softmax_step, KEEP(call, softmax), 0);
}

static void reduce_step(Call *call) {
  ReduceF32 *reduce = call->state;
  reduce->input = call->in[0]->data;
  reduce->output = call->out[0]->data;
  reduce_f32(call->cpu, reduce);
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
void tuned_reduce(Call *call) {
  static const char *const combiners[] = {
      [REDUCE_SUM] = "add", [REDUCE_MEAN] = "mean", [REDUCE_MAX] = "max", [REDUCE_MIN] = "min"};
  const Shape *shape = &call->in[0]->shape;
  bool *is_reduced;
  int kind = 0;
  while (kind < COUNT_OF(combiners) && !str_is(op_string(call->op, "combiner"), combiners[kind]))
    kind++;
  if (!is_f32(call->in[0]) || kind == COUNT_OF(combiners) || !shape_count(shape) ||
      !axes_resolve(call->arena, call_ints(call, 1), shape->rank, &is_reduced, &(Error){0}))
    return;
  int start = 0, end = shape->rank;
  while (start < end && !is_reduced[start]) start++;
  while (start < end && !is_reduced[end - 1]) end--;
  for (int axis = start; axis < end; axis++)
    if (!is_reduced[axis] && shape->dims[axis] != 1) return;
  ReduceF32 reduce = {(ReduceKind)kind, shape_product(shape, 0, start),
                      shape_product(shape, start, end),
                      .inner = shape_product(shape, end, shape->rank)};
  call_step(call, op_bool(call->op, "restarts_after_nan") ? restarting_step : reduce_step,
            KEEP(call, reduce), 0);
}

static void transpose_step(Call *call) {
  permute_32(call->cpu, &call->in[0]->shape, call->state, call->in[0]->data, call->out[0]->data);
}

void tuned_transpose(Call *call) {
  if (dtype_size(call->in[0]->dtype) != 4) return;
  Ints permutation = ints_copy(call->arena, call_ints(call, 1));
  if (is_permutation(permutation)) call_step(call, transpose_step, permutation.items, 0);
}
