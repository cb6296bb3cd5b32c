// Resizing of images. Every method blends along each axis by itself, so a method is only a way to
// weigh the inputs of one output. Positions are worked out in single precision, as in TensorFlow,
// since they decide which pixel is the nearest.
#include "runtime/reference/resize.h"

#include <math.h>

#include "runtime/reference/numbers.h"

typedef struct {
  Arena *arena;
  int64_t size; // Of the input.
  float scale;
  bool aligns_corners, has_half_pixels;
} Axis;

static void add_share(const Axis *axis, Shares *shares, int64_t input, double weight) {
  vec_push(axis->arena, shares, (Share){max_int(0, min_int(input, axis->size - 1)), weight});
}

static void normalise(Shares shares) {
  double sum = 0;
  FOR_EACH(share, shares) sum += share.weight;
  for (int i = 0; fabs(sum) > 1e-35 && i < shares.count; i++) shares.items[i].weight /= sum;
}

static float position_of(const Axis *axis, int64_t output) {
  return axis->has_half_pixels ? ((float)output + 0.5F) * axis->scale - 0.5F
                               : (float)output * axis->scale;
}

static void nearest(const Axis *axis, int64_t output, Shares *shares) {
  float position = ((float)output + (axis->has_half_pixels ? 0.5F : 0)) * axis->scale;
  add_share(axis, shares, (int64_t)(axis->aligns_corners ? roundf(position) : position), 1);
}

static void bilinear(const Axis *axis, int64_t output, Shares *shares) {
  float position = position_of(axis, output), below = floorf(position);
  add_share(axis, shares, (int64_t)below, 1 - (double)(position - below));
  add_share(axis, shares, (int64_t)ceilf(position), position - below);
}

// Keys' kernel.
static double cubic(double a, double x) {
  if (x >= 2) return 0;
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

// TensorFlow looks its weights up in a table of 1024 steps.
static void bicubic(const Axis *axis, int64_t output, Shares *shares) {
  float position = position_of(axis, output), below = floorf(position);
  double fraction = rintf((position - below) * 1024) / 1024;
  for (int k = -1; k <= 2; k++) {
    int64_t input = (int64_t)below + k;
    if (axis->has_half_pixels && (input < 0 || input >= axis->size)) continue;
    add_share(axis, shares, input, cubic(axis->has_half_pixels ? -0.5 : -0.75, fabs(k - fraction)));
  }
  if (axis->has_half_pixels) normalise(*shares);
}

static void area(const Axis *axis, int64_t output, Shares *shares) {
  float start = (float)output * axis->scale, end = (float)(output + 1) * axis->scale;
  for (int64_t input = (int64_t)start; (float)input < end; input++)
    add_share(axis, shares, input,
              (fmin((double)input + 1, end) - fmax((double)input, start)) / axis->scale);
}

static Shares *weigh_by_method(Call *call, int64_t inputs, int64_t outputs) {
  Str method = param_string(call->params, "method");
  void (*weigh)(const Axis *, int64_t, Shares *) = area;
  if (str_is(method, "nearest")) weigh = nearest;
  if (str_is(method, "bilinear")) weigh = bilinear;
  if (str_is(method, "bicubic")) weigh = bicubic;
  Axis axis = {call->arena, inputs, 0, param_bool(call->params, "align_corners"),
               param_bool(call->params, "half_pixel_centers")};
  int corner = axis.aligns_corners && outputs > 1;
  axis.scale = (float)(inputs - corner) / (float)(outputs - corner);
  Shares *shares = NEW_ARRAY(call->arena, Shares, outputs);
  for (int64_t i = 0; i < outputs; i++) weigh(&axis, i, &shares[i]);
  return shares;
}

static double lanczos(double radius, double x) {
  if (x > radius) return 0;
  return x <= 1e-3 ? 1 : radius * sin(M_PI * x) * sin(M_PI * x / radius) / (M_PI * M_PI * x * x);
}
static double gaussian(double radius, double x) { return x >= radius ? 0 : exp(-2 * x * x); }
static double box(double radius UNUSED, double x) { return x < 0.5 ? 1 : x == 0.5 ? 0.5 : 0; }
static double triangle(double radius, double x) { return fmax(radius - x, 0); }
static double keys(double radius UNUSED, double x) { return cubic(-0.5, x); }
static double mitchell(double radius, double x) {
  if (x >= radius) return 0;
  return x >= 1 ? ((-7.0 / 18 * x + 2) * x - 10.0 / 3) * x + 16.0 / 9
                : (7.0 / 6 * x - 2) * x * x + 8.0 / 9;
}

static const struct Sampler {
  const char *name;
  float radius;
  double (*weight)(double radius, double x);
} samplers[] = {
    {"lanczos1", 1, lanczos}, {"lanczos3", 3, lanczos},
    {"lanczos5", 5, lanczos}, {"gaussian", 1.5F, gaussian},
    {"box", 1, box},          {"triangle", 1, triangle},
    {"keyscubic", 2, keys},   {"mitchellcubic", 2, mitchell},
};

static const struct Sampler *read_sampler(Call *call) {
  Str name = param_string(call->params, "sampler");
  for (int i = 0; i < COUNT_OF(samplers); i++)
    if (str_is(name, samplers[i].name)) return &samplers[i];
  call_fail(call, "unknown sampling kernel '%.*s'", STR_ARG(name));
}

static float float_pair(Call *call, int operand, int which) {
  return (float)load_float(call->in[operand]->dtype, call->in[operand]->data, which);
}

static Shares *weigh_by_sampler(Call *call, int which, int64_t inputs, int64_t outputs) {
  const struct Sampler *sampler = read_sampler(call);
  float step = 1 / float_pair(call, 2, which), shift = -step * float_pair(call, 3, which);
  require(call, step > 0 && isfinite(step) && isfinite(shift), "the scale must be positive");
  float spread = param_bool(call->params, "antialias") ? fmaxf(step, 1) : 1,
        reach = sampler->radius * spread;
  Axis axis = {.arena = call->arena, .size = inputs};
  Shares *shares = NEW_ARRAY(call->arena, Shares, outputs);
  for (int64_t i = 0; i < outputs; i++) {
    float centre = ((float)i + 0.5F) * step + shift;
    if (centre < 0 || centre > (float)inputs) continue;
    int64_t first = (int64_t)fmaxf(ceilf(centre - reach - 0.5F), 0);
    int64_t last = (int64_t)fminf(floorf(centre + reach - 0.5F), (float)(inputs - 1));
    for (int64_t input = first; input <= last; input++) {
      float distance = fabsf(((float)input + 0.5F - centre) * (1 / spread));
      add_share(&axis, &shares[i], input, sampler->weight(sampler->radius, distance));
    }
    normalise(shares[i]);
  }
  return shares;
}

bool is_resize_gradient(const Call *call) {
  return !strcmp(call->name, "exec.resize_grad") || param_bool(call->params, "gradient");
}

Shares *resize_shares(Call *call, int axis) {
  const int64_t sizes[] = {call->in[0]->shape.dims[axis], call->out[0]->shape.dims[axis]};
  int64_t inputs = sizes[is_resize_gradient(call)], outputs = sizes[!is_resize_gradient(call)];
  return call->in_count > 2 ? weigh_by_sampler(call, axis - 1, inputs, outputs)
                            : weigh_by_method(call, inputs, outputs);
}

// Resizes one axis. A gradient flows along the same shares, the other way.
static Tensor blend_axis(Call *call, const Tensor *x, int axis) {
  bool is_gradient = is_resize_gradient(call);
  Tensor result = *x;
  int64_t from = x->shape.dims[axis], to = result.shape.dims[axis] = call->out[0]->shape.dims[axis];
  call_check(call, shape_from_dims(dims_of(&result), &(Shape){0}, call_error(call)));
  result = call_zeros(call, &result, x->dtype);
  int64_t outputs = is_gradient ? from : to, inner = shape_product(&x->shape, axis + 1, 4);
  const Shares *shares = resize_shares(call, axis);
  for (int64_t outer = 0; outer < shape_product(&x->shape, 0, axis); outer++)
    for (int64_t output = 0; output < outputs; output++) {
      FOR_EACH(share, shares[output]) {
        int64_t source = is_gradient ? output : share.input;
        int64_t target = is_gradient ? share.input : output;
        void *weight = x->dtype == DT_I64 ? (void *)&(int64_t){1} : (void *)&share.weight;
        multiply_add(inner, (Lane){&result, (outer * to + target) * inner, 1},
                     (Lane){x, (outer * from + source) * inner, 1},
                     (Lane){&(Tensor){.data = weight}, 0, 0});
      }
    }
  return result;
}

static void resize_shape(Call *call) {
  DType dtype = call->in[0]->dtype;
  Ints own = call_ranked(call, 0, 4), size = open_dims(call, 2);
  if (call_knows(call, 1)) {
    size = call_ints(call, 1);
    require(call, size.count == 2 && size.items[0] > 0 && size.items[1] > 0,
            "the new size must be two positive numbers");
  }
  require(call, own.items[1] && own.items[2], "the image is empty");
  for (int i = 2; i < call->in_count; i++) { // The scale and the translation.
    call_real_dtype(call, i);
    call_same_dims(call, dims_of(call->in[i]), INTS(2));
  }
  if (!param_is(call->params, "method", "nearest") || !dtype_is_integer(dtype))
    call_real_dtype(call, 0);
  call_result(call, 0, dtype, dims_splice(call->arena, own, 1, 2, size));
}

static void blend(Call *call) {
  Tensor image = call_converted(call, call->in[0], call_wide_dtype(call, call->in[0]->dtype));
  for (int axis = 1; axis <= 2; axis++) image = blend_axis(call, &image, axis);
  convert_elements(call->out[0], &image);
}

const Kernel resize_kernels[] = {
    {"exec.resize", resize_shape, .run = blend},
    {"exec.resize_grad", resize_shape, .run = blend},
    {"exec.resample", resize_shape, .run = blend},
    {0},
};
