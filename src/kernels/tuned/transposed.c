// Transposed convolution. Each tap multiplies a row of the input and adds the product to every
// `stride`th pixel of a row of the output, so no time goes on the zeros between the inputs.
#include "kernels/tuned/conv.h"

static void start_row(const ConvF32 *conv, int64_t offset) {
  int64_t channels = conv->output_shape.channels;
  Epilogue epilogue = conv->epilogue;
  for (int64_t x = 0; x < conv->output_shape.width; x++, offset += channels)
    for (int64_t i = 0, left = channels; left > 0; i += LANES, left -= LANES) {
      Floats sum = epilogue.bias ? v_load_part(epilogue.bias + i, left) : v_zero();
      if (epilogue.residual) sum += v_load_part(epilogue.residual + offset + i, left);
      v_store_part(conv->output + offset + i, sum, left);
    }
}

static void add_depthwise_tap(const ConvF32 *conv, int64_t tap, const float *input, int64_t pixels,
                              float *output) {
  int64_t channels = conv->output_shape.channels;
  const float *weights = conv->filter.data + tap * channels;
  for (int64_t x = 0; x < pixels; x++)
    for (int64_t i = 0, left = channels; left > 0; i += LANES, left -= LANES) {
      float *sums = output + x * conv->x.stride * channels + i;
      Floats value = v_load_part(input + x * channels + i, left);
      v_store_part(sums, v_fma(value, v_load_part(weights + i, left), v_load_part(sums, left)),
                   left);
    }
}

static void add_dense_tap(const ConvF32 *conv, int64_t tap, const float *input, int64_t pixels,
                          float *output) {
  FilterShape shape = conv->filter.shape;
  for (int64_t group = 0; group < shape.groups; group++) {
    Gemm gemm = {.rows = pixels,
                 .depth = shape.inputs,
                 .columns = group_outputs(shape),
                 .a = input + group * shape.inputs,
                 .a_stride = conv->input_shape.channels,
                 .b = group_panels(&conv->filter, group),
                 .output = output + group * group_outputs(shape),
                 .output_stride = conv->x.stride * shape.outputs};
    gemm.b.data += tap * shape.inputs * LANES;
    gemm.epilogue.residual = gemm.output;
    LEVEL(gemm)(&gemm);
  }
}

static void add_tap_row(const ConvF32 *conv, int64_t tap_row, const float *input, float *output) {
  FilterShape shape = conv->filter.shape;
  for (int64_t tap = 0; tap < shape.width; tap++) {
    // Seen from one tap, the inputs are the taps of a window with the stride as its dilation.
    Sliding reach = {conv->x.dilation, conv->x.stride, conv->x.padding};
    Span xs = taps_inside(reach, tap, conv->input_shape.width, conv->output_shape.width);
    if (!span_size(xs)) continue;
    (is_depthwise(shape) ? add_depthwise_tap : add_dense_tap)(
        conv, tap_row * shape.width + tap, input + xs.start * conv->input_shape.channels,
        span_size(xs), output + tap_position(conv->x, xs.start, tap) * shape.outputs);
  }
}

static void compute_rows(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const ConvF32 *conv = context;
  ImageShape in = conv->input_shape, out = conv->output_shape;
  int64_t row_size = out.width * out.channels;
  for (int64_t row = start; row < end; row++) {
    float *output = conv->output + row * row_size;
    start_row(conv, row * row_size);
    for (int64_t tap = 0; tap < conv->filter.shape.height; tap++) {
      int64_t distance = row % out.height + conv->y.padding - tap * conv->y.dilation;
      int64_t y = distance / conv->y.stride;
      if (distance % conv->y.stride == 0 && y >= 0 && y < in.height)
        add_tap_row(conv, tap, conv->input + pixel_offset(in, row / out.height, y, 0), output);
    }
    LEVEL(activate)(conv->epilogue.activation, output, 1, row_size, 0);
  }
}

void LEVEL(transposed)(const Cpu *cpu, const ConvF32 *conv) {
  ImageShape out = conv->output_shape;
  int64_t row_cost = conv->input_shape.width * filter_depth(conv->filter.shape) * out.channels;
  parallel_ranges(cpu->pool, out.batch * out.height, row_cost / conv->y.stride, compute_rows,
                  (void *)conv);
}
