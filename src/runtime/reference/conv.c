// Convolution in any number of dimensions, and its two gradients. All three sum the same products
// of an input, a weight and an output; they differ in which of these is unknown.
#include "runtime/reference/kernels.h"
#include "runtime/reference/numbers.h"
#include "runtime/reference/window.h"

static Ints given_dims(Call *call) {
  Ints dims = call_ints(call, 2);
  call_check(call, shape_from_dims(dims, &(Shape){0}, call_error(call)));
  return dims;
}

Convolution call_convolution(Call *call) {
  Convolution conv = {.input = dims_of(call_min_rank(call, 0, 2)), .filter = dims_of(call->in[1])};
  int rank = conv.input.count, spatial = rank - 2;
  if (op_is(call->op, OP_EXEC_conv_input_grad)) conv.input = given_dims(call);
  if (op_is(call->op, OP_EXEC_conv_filter_grad)) {
    conv.input = conv.filter;
    conv.filter = given_dims(call);
  }
  bool fits = conv.input.count == rank && conv.filter.count == rank;
  int64_t channels = fits ? vec_last(conv.input) : 0, depth = fits ? conv.filter.items[spatial] : 0;
  if (fits && op_bool(call->op, "depthwise")) {
    fits = depth == channels;
    conv.groups = channels;
    conv.group_inputs = 1;
    conv.group_outputs = vec_last(conv.filter);
  } else if (fits) {
    conv.groups = depth && channels ? channels / depth : 1;
    conv.group_inputs = depth;
    conv.group_outputs = dim_divide(vec_last(conv.filter), conv.groups);
    fits = conv.groups * depth == channels &&
           conv.groups * conv.group_outputs == vec_last(conv.filter);
  }
  require(call, fits, "a filter of shape %s does not fit an input of shape %s",
          dims_text(conv.filter).text, dims_text(conv.input).text);
  conv.windows =
      call_windows(call, SUBLIST(conv.input, 1, spatial), SUBLIST(conv.filter, 0, spatial));
  conv.output = dims_splice(call->arena, conv.input, 1, spatial, conv.windows.output);
  vec_last(conv.output) = conv.groups * conv.group_outputs;
  if (!op_is(call->op, OP_EXEC_conv)) call_same_dims(call, dims_of(call->in[0]), conv.output);
  return conv;
}

typedef enum { INPUT, FILTER, OUTPUT } Role;

// Adds the products of one tap at one pixel. The lanes start at its channels.
static void add_tap(const Convolution *conv, Role unknown, Lane *lanes) {
  int64_t outputs = conv->groups * conv->group_outputs, length = conv->group_outputs;
  int64_t input = lanes[INPUT].start, weight = lanes[FILTER].start, output = lanes[OUTPUT].start;
  for (int64_t group = 0; group < conv->groups; group++)
    for (int64_t i = 0; i < conv->group_inputs; i++) {
      lanes[INPUT].start = input + group * conv->group_inputs + i;
      lanes[FILTER].start = weight + i * outputs + group * length;
      lanes[OUTPUT].start = output + group * length;
      multiply_add(length, lanes[unknown], lanes[(unknown + 1) % 3], lanes[(unknown + 2) % 3]);
    }
}

// The roles are those of the first operand, of the second, and of the result.
static void convolve(Call *call, Role first, Role second, Role unknown) {
  Convolution conv = call_convolution(call);
  DType dtype = call_common_dtype(call, 0, 2), wide = call_wide_dtype(call, dtype);
  if (!call_result(call, 0, dtype, (Ints[]){conv.input, conv.filter, conv.output}[unknown])) return;
  Tensor arrays[3];
  arrays[first] = call_converted(call, call->in[0], wide);
  arrays[second] = call_converted(call, call->in[1], wide);
  arrays[unknown] = call_zeros(call, call->out[0], wide);
  int64_t inputs = vec_last(conv.input), outputs = vec_last(conv.output);
  int64_t area = dims_product(conv.windows.output);
  int64_t input_area = dims_product(SUBLIST(conv.input, 1, conv.windows.rank));
  Tap *taps = call_tap_buffer(call, &conv.windows);
  for (int64_t pixel = 0; inputs && outputs && pixel < conv.input.items[0] * area; pixel++)
    for (int64_t k = 0, count = window_taps(&conv.windows, pixel % area, taps); k < count; k++)
      add_tap(&conv, unknown,
              (Lane[]){{&arrays[INPUT], (pixel / area * input_area + taps[k].input) * inputs, 0},
                       {&arrays[FILTER], taps[k].place * conv.group_inputs * outputs, 1},
                       {&arrays[OUTPUT], pixel * outputs, 1}});
  convert_elements(call->out[0], &arrays[unknown]);
}

static void conv(Call *call) { convolve(call, INPUT, FILTER, OUTPUT); }
static void conv_input_grad(Call *call) { convolve(call, OUTPUT, FILTER, INPUT); }
static void conv_filter_grad(Call *call) { convolve(call, OUTPUT, INPUT, FILTER); }

const Kernel conv_kernels[] = {
    {OP_EXEC_conv, .run = conv},
    {OP_EXEC_conv_input_grad, .run = conv_input_grad},
    {OP_EXEC_conv_filter_grad, .run = conv_filter_grad},
    {0},
};
