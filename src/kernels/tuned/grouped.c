// Convolution in groups of at most one vector of channels, as in ResNeXt.
//
// A vector holds several whole groups, and each lane multiplies its own input, as in a depthwise
// convolution. In round r, lane i works for output i ^ r, so the sums change lanes only at the end
// of a round. The weights lie as [outputs / LANES][round][tap][LANES].
#include "kernels/tuned/conv.h"

enum { PIXELS = TILE_ROWS > 6 ? 8 : 4, ROUNDS = 2 }; // At a time.

void LEVEL(pack_small_groups)(const FilterSource *source, float *packed) {
  FilterShape shape = source->shape;
  for (int64_t first = 0; first < shape.outputs; first += LANES)
    for (int64_t round = 0; round < shape.inputs; round++)
      for (int64_t tap = 0; tap < shape.height * shape.width; tap++)
        for (int64_t lane = 0; lane < LANES; lane++) {
          int64_t output = first + (lane ^ round);
          *packed++ = source->data[tap_offset(source, tap) + output * source->output_stride +
                                   (lane & (shape.inputs - 1)) * source->input_stride] *
                      (source->scale ? source->scale[output] : 1);
        }
}

typedef const float *Pixels[PIXELS];

// For each tap, where the pixels' inputs lie.
static void find_inputs(const ConvF32 *conv, Span pixels, const float *zeros, Pixels *inputs) {
  const ImageShape in = conv->input_shape, out = conv->output_shape;
  const FilterShape shape = conv->filter.shape;
  for (int i = 0; i < PIXELS; i++) {
    int64_t pixel = min_int(pixels.start + i, pixels.end - 1), row = pixel / out.width;
    int64_t image = row / out.height;
    for (int64_t ty = 0; ty < shape.height; ty++)
      for (int64_t tx = 0; tx < shape.width; tx++) {
        int64_t y = tap_position(conv->y, row - image * out.height, ty);
        int64_t x = tap_position(conv->x, pixel - row * out.width, tx);
        inputs[ty * shape.width + tx][i] = y < 0 || y >= in.height || x < 0 || x >= in.width
                                               ? zeros
                                               : conv->input + pixel_offset(in, image, y, x);
      }
  }
}

static void convolve_pixels(const ConvF32 *conv, Span pixels, Pixels *inputs) {
  const FilterShape shape = conv->filter.shape;
  const Epilogue epilogue = conv->epilogue;
  const int64_t taps = shape.height * shape.width;
  const float *weights = conv->filter.data;
  const Lanes lanes = v_lane_indices();
  for (int64_t channel = 0; channel < shape.outputs; channel += LANES) {
    Floats totals[PIXELS];
    UNROLL for (int i = 0; i < PIXELS; i++) totals[i] =
        epilogue.bias ? v_load(epilogue.bias + channel) : v_zero();
    for (int round = 0; round < shape.inputs; round += ROUNDS, weights += taps * LANES) {
      Floats even[PIXELS] = {0}, odd[PIXELS] = {0};
      for (int64_t tap = 0; tap < taps; tap++, weights += LANES) {
        Floats first = v_load(weights), second = v_load(weights + taps * LANES);
        UNROLL for (int i = 0; i < PIXELS; i++) {
          Floats x = v_load(inputs[tap][i] + channel);
          even[i] = v_fma(x, first, even[i]), odd[i] = v_fma(x, second, odd[i]);
        }
      }
      UNROLL for (int i = 0; i < PIXELS; i++) totals[i] +=
          v_permute(even[i], lanes ^ round) + v_permute(odd[i], lanes ^ (round + 1));
    }
    UNROLL for (int i = 0; i < PIXELS; i++) {
      if (i >= span_size(pixels)) break;
      int64_t offset = (pixels.start + i) * shape.outputs + channel;
      if (epilogue.residual) totals[i] += v_load(epilogue.residual + offset);
      v_store(conv->output + offset, clamp_in_registers(epilogue.activation, totals[i]));
    }
  }
  activate_unless_clamp(epilogue.activation, conv->output + pixels.start * shape.outputs, 1,
                        span_size(pixels) * shape.outputs, 0);
}

typedef struct {
  const ConvF32 *conv;
  const float *zeros;
} Grouping;

static void convolve_tiles(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Grouping *grouping = context;
  Pixels inputs[MAX_GROUPED_TAPS];
  for (int64_t tile = start; tile < end; tile++) {
    Span pixels = span_at(tile * PIXELS, PIXELS, tile_count(grouping->conv->output_shape, 1));
    find_inputs(grouping->conv, pixels, grouping->zeros, inputs);
    convolve_pixels(grouping->conv, pixels, inputs);
  }
}

void LEVEL(small_groups)(const Cpu *cpu, const ConvF32 *conv, float *scratch) {
  FilterShape shape = conv->filter.shape;
  fill_floats(scratch, 0, shape.outputs);
  parallel_ranges(cpu->pool, divide_up(tile_count(conv->output_shape, 1), PIXELS),
                  PIXELS * filter_depth(shape) * shape.outputs, convolve_tiles,
                  &(Grouping){conv, scratch});
}
