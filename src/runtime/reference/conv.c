// Convolution in any number of dimensions, and its two gradients. All three sum the same products
// of an input, a weight and an output; they differ in which of these is unknown.
#include "runtime/reference/conv.h"

#include "runtime/reference/numbers.h"

// The variant of an op: the roles of its first operand, of its second, and of its result.
typedef struct {
  Role first, second, unknown;
} Roles;

// Sets the groups, and returns the number of output channels.
static int64_t divide_into_groups(Call *call, Convolution *conv) {
  Ints input = conv->dims[CONV_INPUT], filter = conv->dims[CONV_FILTER];
  int rank = call->in[0]->shape.rank;
  bool fits = input.count == rank && filter.count == rank;
  int64_t channels = fits ? vec_last(input) : 0, depth = fits ? filter.items[rank - 2] : 0;
  int64_t outputs = fits ? vec_last(filter) : 0;
  if (param_bool(call->params, "depthwise")) {
    fits = fits && dim_merge(&channels, depth);
    conv->groups = channels, conv->group_inputs = 1, conv->group_outputs = outputs;
    outputs = dim_multiply(channels, outputs);
  } else if (channels != DYNAMIC && depth != DYNAMIC) {
    conv->groups = depth && channels ? channels / depth : 1;
    conv->group_inputs = depth, conv->group_outputs = dim_divide(outputs, conv->groups);
    fits = fits && conv->groups * depth == channels &&
           dims_compatible(dim_multiply(conv->groups, conv->group_outputs), outputs);
  }
  require(call, fits, "a filter of shape %s does not fit an input of shape %s",
          dims_text(filter).text, dims_text(input).text);
  return outputs;
}

// A gradient's third operand is the shape of its result.
Convolution read_convolution(Call *call) {
  const Roles *roles = call->kernel->variant;
  Convolution conv = {0};
  conv.dims[roles->first] = call_min_rank(call, 0, 2);
  conv.dims[roles->second] = dims_of(call->in[1]);
  int spatial = call->in[0]->shape.rank - 2;
  if (roles->unknown != CONV_OUTPUT)
    conv.dims[roles->unknown] =
        call_knows(call, 2) ? call_listed_dims(call, 2) : open_dims(call, spatial + 2);
  int64_t outputs = divide_into_groups(call, &conv);
  conv.windows = call_windows(call, call->params, SUBLIST(conv.dims[CONV_INPUT], 1, spatial),
                              SUBLIST(conv.dims[CONV_FILTER], 0, spatial));
  Ints output = dims_splice(call->arena, conv.dims[CONV_INPUT], 1, spatial, conv.windows.output);
  vec_last(output) = outputs;
  conv.dims[CONV_OUTPUT] =
      roles->unknown == CONV_OUTPUT ? output : call_same_dims(call, conv.dims[CONV_OUTPUT], output);
  return conv;
}

static void conv_shape(Call *call) {
  const Roles *roles = call->kernel->variant;
  Convolution conv = read_convolution(call);
  call_wide_dtype(call, call_common_dtype(call, 0, 2));
  call_result(call, 0, call->in[0]->dtype, conv.dims[roles->unknown]);
}

// Adds the products of one tap at one pixel. The lanes start at its channels.
static void add_tap(const Convolution *conv, Role unknown, Lane *lanes) {
  int64_t outputs = conv->groups * conv->group_outputs, length = conv->group_outputs;
  int64_t input = lanes[CONV_INPUT].start, weight = lanes[CONV_FILTER].start,
          output = lanes[CONV_OUTPUT].start;
  for (int64_t group = 0; group < conv->groups; group++)
    for (int64_t i = 0; i < conv->group_inputs; i++) {
      lanes[CONV_INPUT].start = input + group * conv->group_inputs + i;
      lanes[CONV_FILTER].start = weight + i * outputs + group * length;
      lanes[CONV_OUTPUT].start = output + group * length;
      multiply_add(length, lanes[unknown], lanes[(unknown + 1) % 3], lanes[(unknown + 2) % 3]);
    }
}

static void convolve(Call *call) {
  const Roles *roles = call->kernel->variant;
  Role unknown = roles->unknown;
  Convolution conv = read_convolution(call);
  DType wide = call_wide_dtype(call, call->in[0]->dtype);
  Tensor arrays[3];
  arrays[roles->first] = call_converted(call, call->in[0], wide);
  arrays[roles->second] = call_converted(call, call->in[1], wide);
  arrays[unknown] = call_zeros(call, call->out[0], wide);
  Ints input = conv.dims[CONV_INPUT];
  int64_t inputs = vec_last(input), outputs = vec_last(conv.dims[CONV_OUTPUT]);
  int64_t area = dims_product(conv.windows.output);
  int64_t input_area = dims_product(SUBLIST(input, 1, conv.windows.rank));
  Tap *taps = call_tap_buffer(call, &conv.windows);
  for (int64_t pixel = 0; inputs && outputs && pixel < input.items[0] * area; pixel++)
    for (int64_t k = 0, count = window_taps(&conv.windows, pixel % area, taps); k < count; k++)
      add_tap(
          &conv, unknown,
          (Lane[]){{&arrays[CONV_INPUT], (pixel / area * input_area + taps[k].input) * inputs, 0},
                   {&arrays[CONV_FILTER], taps[k].place * conv.group_inputs * outputs, 1},
                   {&arrays[CONV_OUTPUT], pixel * outputs, 1}});
  convert_elements(call->out[0], &arrays[unknown]);
}

const Kernel conv_kernels[] = {
    {"exec.conv", conv_shape, convolve,
     .variant = &(const Roles){CONV_INPUT, CONV_FILTER, CONV_OUTPUT}},
    {"exec.conv_input_grad", conv_shape, convolve,
     .variant = &(const Roles){CONV_OUTPUT, CONV_FILTER, CONV_INPUT}},
    {"exec.conv_filter_grad", conv_shape, convolve,
     .variant = &(const Roles){CONV_OUTPUT, CONV_INPUT, CONV_FILTER}},
    {0},
};
