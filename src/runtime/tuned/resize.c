// Tuned resizes. The nearest pixel is a gather, in any type. Other methods blend f32, with weights
// that are worked out once for a plan.
#include "runtime/reference/resize.h"

#include "kernels/indexing.h"
#include "kernels/pooling.h"
#include "kernels/routines.h"
#include "runtime/nested.h"
#include "runtime/runner.h"
#include "runtime/tuned/tuned.h"

static void bilinear_step(Call *call) {
  BilinearF32 *resize = call->state;
  resize->input = call->in[0]->data;
  resize->output = call->out[0]->data;
  TUNED(call->cpu, bilinear)(call->cpu, resize);
}

// For each output of the op itself, be it a gradient or not.
static BlendAxis weigh_axis(Call *call, int axis) {
  Call brief = *call;
  brief.arena = call->runner->scratch;
  const Shares *shares = resize_shares(&brief, axis);
  bool is_gradient = is_resize_gradient(call);
  int64_t count = call->out[0]->shape.dims[axis];
  int64_t lists = is_gradient ? call->in[0]->shape.dims[axis] : count;
  int64_t *starts = NEW_ARRAY(call->arena, int64_t, count + 2), *next = starts + 1;
  for (int64_t i = 0; i < lists; i++)
    FOR_EACH(share, shares[i]) next[(is_gradient ? share.input : i) + 1]++;
  for (int64_t i = 0; i < count; i++) next[i + 1] += next[i];
  int64_t *inputs = NEW_ARRAY(call->arena, int64_t, next[count]);
  float *weights = NEW_ARRAY(call->arena, float, next[count]);
  for (int64_t i = 0; i < lists; i++)
    FOR_EACH(share, shares[i]) {
      int64_t at = next[is_gradient ? share.input : i]++;
      inputs[at] = is_gradient ? i : share.input, weights[at] = (float)share.weight;
    }
  return (BlendAxis){starts, inputs, weights};
}

static BlendF32 describe_blend(Call *call) {
  return (BlendF32){image_of(dims_of(call->in[0])), image_of(dims_of(call->out[0])),
                    weigh_axis(call, 1), .x = weigh_axis(call, 2)};
}

static void blend_step(Call *call) {
  BlendF32 blend = call->state ? *(const BlendF32 *)call->state : describe_blend(call);
  blend.input = call->in[0]->data, blend.output = call->out[0]->data;
  TUNED(call->cpu, blend)(call->cpu, &blend, call->scratch);
}

static void pick_rows(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Call *call = context;
  const BlendF32 *blend = call->state;
  ImageShape in = blend->input_shape, out = blend->output_shape;
  int64_t size = in.channels * (int64_t)dtype_size(call->in[0]->dtype);
  GatherRoutine gather = TUNED(call->cpu, gather_routine)();
  for (int64_t row = start; row < end; row++) {
    const int64_t *y = &blend->y.inputs[row % out.height];
    char *to = (char *)call->out[0]->data + row * out.width * size;
    if (row > start && row % out.height && y[0] == y[-1])
      memcpy(to, to - out.width * size, out.width * size);
    else
      gather(out.width, blend->x.inputs, size, size, to,
             (const char *)call->in[0]->data +
                 (row / out.height * in.height + *y) * in.width * size);
  }
}

static void nearest_step(Call *call) {
  ImageShape out = ((const BlendF32 *)call->state)->output_shape;
  parallel_ranges(call->cpu->pool, out.batch * out.height, out.width * (4 * out.channels + 32),
                  pick_rows, call);
}

static void plan_resize(Call *call) {
  const Tensor *x = call->in[0];
  ImageShape image = image_of(dims_of(x));
  bool is_forward = !is_resize_gradient(call);
  if (is_forward && param_is(call->params, "method", "nearest")) {
    BlendF32 blend = describe_blend(call);
    call_step(call, nearest_step, KEEP(call, blend), 0);
  } else if (is_half(x->dtype)) {
    call_step(call, run_widened, NULL, 0);
  } else if (is_f32(x) && is_forward && param_is(call->params, "method", "bilinear")) {
    BilinearF32 resize = {image, image_of(dims_of(call->out[0])),
                          param_bool(call->params, "align_corners"),
                          .half_pixel_centers = param_bool(call->params, "half_pixel_centers")};
    call_step(call, bilinear_step, KEEP(call, resize), 0);
  } else if (is_f32(x)) {
    bool has_scale = call->in_count == 2 || (call->in[2]->data && call->in[3]->data);
    BlendF32 blend = has_scale ? describe_blend(call) : (BlendF32){0};
    call_step(call, blend_step, has_scale ? KEEP(call, blend) : NULL,
              thread_pool_size(call->cpu->pool) * blend_row_size(image) * sizeof(float));
  }
}

const Kernel tuned_resize_kernels[] = {
    {"exec.resize", .plan = plan_resize},
    {"exec.resize_grad", .plan = plan_resize},
    {"exec.resample", .plan = plan_resize},
    {0},
};
