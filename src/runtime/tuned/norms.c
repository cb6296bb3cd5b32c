// The kernels of layer, RMS, group and instance normalisation.
#include "kernels/group_norm.h"
#include "kernels/rows.h"
#include "kernels/scalar.h"
#include "runtime/tuned/tuned.h"

enum { PIXELS, GROUPS, CHANNELS, RUN_COUNT };

// Where each run of axes starts.
typedef struct {
  int starts[RUN_COUNT];
} AxisRuns;

static AxisRuns axis_runs(Call *call) {
  Ints ranks =
      param_entry(call->params, "ranks") ? param_ints(call->params, "ranks") : INTS(0, 0, 1);
  require(call,
          ranks.count == RUN_COUNT && !ranks.items[PIXELS] == !ranks.items[GROUPS] &&
              (!ranks.items[GROUPS] || !param_bool(call->params, "rms")),
          "the ranks are malformed");
  AxisRuns runs;
  for (int run = CHANNELS, end = call->in[0]->shape.rank; run >= 0; run--) {
    require(call, ranks.items[run] >= 0 && ranks.items[run] <= end, "the operand has too few axes");
    runs.starts[run] = end -= (int)ranks.items[run];
  }
  return runs;
}

static void norm_shape(Call *call) {
  Ints dims = call_min_rank(call, 0, 1);
  int first = axis_runs(call).starts[GROUPS];
  call_expect_dtype(call, 0, DT_F32);
  call_activation(call, call->params);
  for (int i = 1; i <= 2; i++)
    call_optional(call, i, DT_F32, dims_product(SUBLIST(dims, first, dims.count - first)));
  call_result(call, 0, DT_F32, dims);
}

static GroupNormF32 norm_of(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  const AxisRuns runs = axis_runs(call);
  const int *starts = runs.starts;
  return (GroupNormF32){shape_product(shape, 0, starts[PIXELS]),
                        shape_product(shape, starts[PIXELS], starts[GROUPS]),
                        shape_product(shape, starts[GROUPS], starts[CHANNELS]),
                        shape_product(shape, starts[CHANNELS], shape->rank),
                        (float)param_float(call->params, "epsilon"),
                        .activation = call_activation(call, call->params)};
}

static void normalise(Call *call) {
  const GroupNormF32 norm = norm_of(call);
  const float *scale = optional_data(call->in[1]), *bias = optional_data(call->in[2]);
  const int64_t size = norm.group_size, channels = norm.groups * size, count = norm.pixels * size;
  for (int64_t slice = 0; slice < norm.images * norm.groups; slice++) {
    int64_t first = slice % norm.groups * size,
            start = slice / norm.groups * norm.pixels * channels + first;
    const float *x = element_at(call->in[0], start);
    float *y = element_at(call->out[0], start);
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) sum += x[i / size * channels + i % size];
    double mean = param_bool(call->params, "rms") ? 0 : sum / (double)count;
    for (int64_t i = 0; i < count; i++) squares += pow(x[i / size * channels + i % size] - mean, 2);
    double deviation = sqrt(squares / (double)count + param_float(call->params, "epsilon"));
    for (int64_t i = 0; i < count; i++) {
      int64_t at = i / size * channels + i % size, channel = first + i % size;
      double value =
          (x[at] - mean) / deviation * (scale ? scale[channel] : 1) + (bias ? bias[channel] : 0);
      y[at] = plain_finish(&(Epilogue){.activation = norm.activation}, (float)value, 0, 0);
    }
  }
}

static void layer_norm_step(Call *call) {
  LayerNormF32 *norm = call->state;
  norm->input = call->in[0]->data, norm->output = call->out[0]->data;
  norm->scale = optional_data(call->in[1]), norm->offset = optional_data(call->in[2]);
  TUNED(call->cpu, layer_norm)(call->cpu, norm);
}

static void group_norm_step(Call *call) {
  GroupNormF32 norm = *(const GroupNormF32 *)call->state;
  norm.input = call->in[0]->data, norm.output = call->out[0]->data;
  norm.scale = optional_data(call->in[1]), norm.offset = optional_data(call->in[2]);
  TUNED(call->cpu, group_norm)(call->cpu, &norm, call->scratch);
}

static void plan_norm(Call *call) {
  GroupNormF32 norm = norm_of(call);
  call->may_overwrite = 1;
  if (norm.pixels * norm.groups > 1) {
    call_step(call, group_norm_step, KEEP(call, norm),
              TUNED(call->cpu, group_norm_scratch)(call->cpu, &norm));
    return;
  }
  LayerNormF32 rows = {norm.images, norm.group_size, norm.epsilon, param_bool(call->params, "rms"),
                       .activation = norm.activation};
  call_step(call, layer_norm_step, KEEP(call, rows), 0);
}

const Kernel norm_kernels[] = {
    {"exec.layer_norm", norm_shape, .run = normalise},
    {0},
};

const Kernel tuned_norm_kernels[] = {
    {"exec.layer_norm", .plan = plan_norm},
    {0},
};
