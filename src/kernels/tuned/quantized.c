// Convolution on 8-bit numbers.
//
// A dense one is the usual matrix product over words of 32 bits, each holding a few operands. A
// depthwise one, which has no depth to pack into words, runs on floats: they hold its sums exactly.
#include "kernels/band.h"
#include "kernels/tuned/bytes.h"
#include "kernels/tuned/conv.h"
#include "kernels/tuned/transpose.h"
#include "kernels/tuned/windows.h"

enum {
  PER_WORD = 4 / sizeof(Operand),
  PACK_BLOCK = 256,     // Words of each output that are packed at a time.
  SUMS_SIZE = 16 << 10, // The most sums that wait to be rescaled.
  BAND_SIZE = 12 << 10, // In floats, of the input and output of a depthwise convolution.
};

static int64_t depth_words(FilterShape shape) { return divide_up(filter_depth(shape), PER_WORD); }

// The parts of the packed memory. The first two have an item for each output channel.
typedef struct {
  float *multipliers, *bias, *weights;
} Packed;

static Packed packed_parts(FilterShape shape, const void *memory) {
  float *start = (float *)memory;
  int64_t size = round_up(shape.outputs, LINE_FLOATS);
  return (Packed){start, start + size, start + 2 * size};
}

size_t LEVEL(quantized_size)(const QuantizedLayer *layer) {
  FilterShape shape = layer->shape;
  size_t head = 2 * round_up(shape.outputs, LINE_FLOATS) * sizeof(float);
  if (layer->outputs_last)
    return head + LEVEL(filter_size)(shape, FILTER_DIRECT) +
           filter_depth(shape) * shape.outputs * sizeof(float);
  return head +
         shape.groups * panels_size(depth_words(shape), group_outputs(shape)) * sizeof(float);
}

// What is taken from an input to make an operand: bytes must not be negative.
static int operand_offset(const QuantizedLayer *layer) {
  return PER_WORD == 2 ? layer->input_zero : layer->is_unsigned ? 0 : INT8_MIN;
}

INLINE void make_operands(Operand *restrict to, const void *restrict from, int64_t count,
                          bool is_unsigned, int offset) {
  for (int64_t i = 0; i < count; i += LANES * PER_WORD)
    v_store((float *)(to + i),
            v_load_operands((const char *)from + i, count - i, is_unsigned, offset));
}

// Returns what the panel's sums would be for an input full of its zero.
static Floats pack_panel(const QuantizedLayer *layer, Span outputs, float *panel) {
  int64_t depth = filter_depth(layer->shape), words = depth_words(layer->shape);
  for (int64_t word = 0; word < words; word += PACK_BLOCK) {
    float rows[LANES][PACK_BLOCK];
    int64_t count = min_int(PACK_BLOCK * PER_WORD, depth - word * PER_WORD);
    for (int64_t i = 0; i < span_size(outputs); i++) {
      const char *from =
          (const char *)layer->weights + (outputs.start + i) * depth + word * PER_WORD;
      make_operands((Operand *)rows[i], from, count, layer->is_unsigned, layer->weight_zero);
      memset((Operand *)rows[i] + count, 0, -count % (uint64_t)PER_WORD * sizeof(Operand));
    }
    for (int64_t i = span_size(outputs); i < LANES; i++)
      fill_floats(rows[i], 0, divide_up(count, PER_WORD));
    LEVEL(transpose)
    (rows[0], PACK_BLOCK, LANES, divide_up(count, PER_WORD), panel + word * LANES, LANES);
  }
  Floats sums = v_zero(),
         zeros = (Floats)((Lanes){0} +
                          (int32_t)(0x01010101U * (layer->input_zero - operand_offset(layer))));
  for (int64_t word = 0; word < words; word++)
    sums = v_dot_integers(zeros, v_load(panel + word * LANES), sums);
  return sums;
}

static void pack_dense(const QuantizedLayer *layer, Packed packed) {
  int64_t columns = group_outputs(layer->shape);
  for (int64_t first = 0; first < layer->shape.outputs; first += columns)
    for (int64_t output = first; output < first + columns; output += LANES) {
      Span outputs = span_at(output, LANES, first + columns);
      Lanes excess = (Lanes)pack_panel(layer, outputs, packed.weights);
      packed.weights += depth_words(layer->shape) * LANES;
      for (int64_t i = 0; i < span_size(outputs); i++) {
        uint32_t bias = (layer->bias ? layer->bias[output + i] : 0) - (uint32_t)excess[i];
        memcpy(packed.bias + output + i, &bias, sizeof bias);
      }
    }
}

void LEVEL(quantized_pack)(const Cpu *cpu, const QuantizedLayer *layer, void *memory) {
  FilterShape shape = layer->shape;
  Packed packed = packed_parts(shape, memory);
  for (int64_t i = 0; i < shape.outputs; i++) {
    packed.multipliers[i] = (float)fmin(layer->multipliers[i], 1024); // More saturates anyway.
    packed.bias[i] = layer->bias ? (float)layer->bias[i] : 0;
  }
  if (!layer->outputs_last) {
    pack_dense(layer, packed);
    return;
  }
  float *floats = packed.weights + LEVEL(filter_size)(shape, FILTER_DIRECT) / sizeof(float);
  dequantize(floats, layer->weights, filter_depth(shape) * shape.outputs, layer->is_unsigned,
             layer->weight_zero);
  FilterSource source = filter_hwio(shape, floats);
  LEVEL(filter_pack)(cpu, &source, packed.weights);
}

// Rescales a block of sums, which are integers or floats, into the output.
INLINE void store_sums(bool are_integers, const QuantizedConv *conv, const float *sums, Span pixels,
                       Span channels) {
  const QuantizedLayer layer = conv->layer;
  const QuantizedSum sum = conv->sum;
  const float *multipliers = packed_parts(layer.shape, conv->packed).multipliers;
  char *output = conv->output;
  for (int64_t pixel = pixels.start; pixel < pixels.end; pixel++, sums += span_size(channels))
    for (int64_t i = 0, left = span_size(channels); left > 0; i += LANES, left -= LANES) {
      int64_t offset = pixel * layer.shape.outputs + channels.start + i;
      Floats x = v_load_part(sums + i, left);
      if (are_integers) x = __builtin_convertvector((Lanes)x, Floats);
      x = v_requantize(x, v_load_part(multipliers + channels.start + i, left), layer.output_zero,
                       layer.low, layer.high);
      if (sum.residual) {
        Floats other = v_load_quantized((const char *)sum.residual + offset, left,
                                        layer.is_unsigned, sum.residual_zero);
        x = (x - (ROUNDER + (float)layer.output_zero)) * sum.own_factor + other * sum.factor;
        x = v_requantize(x, v_splat(1), sum.zero, sum.low, sum.high);
      }
      v_store_bytes(output + offset, x, left);
    }
}

// A task's scratch has three parts, whose sizes count floats. For a dense convolution they are the
// operands, the sums and the gathered windows; for a depthwise one the input, the sums and the
// scratch of the convolution on floats.
typedef struct {
  const QuantizedConv *conv;
  Isa isa;
  Grid grid; // Its rows are pixels; or for a depthwise convolution, rows of the image.
  int64_t sizes[3];
  float *scratch;
} Plan;

static int64_t task_size(const Plan *plan) {
  return plan->sizes[0] + plan->sizes[1] + plan->sizes[2];
}
static int64_t operand_stride(FilterShape shape) { return odd_lines(depth_words(shape)); }
static int64_t window_stride(FilterShape shape) {
  return odd_lines(filter_depth(shape) / 4 + 1 + LANES);
}

static int64_t column_block(const Grid *grid) {
  return min_int(grid->column_step,
                 round_up(SUMS_SIZE / grid->row_step / 2 + 1, TILE_VECTORS * LANES));
}

static void multiply_pixels(void *context, int64_t task, int slot) {
  const Plan *plan = context;
  const QuantizedConv *conv = plan->conv;
  const QuantizedLayer *layer = &conv->layer;
  FilterShape shape = layer->shape;
  Packed packed = packed_parts(shape, conv->packed);
  float *operands = plan->scratch + slot * task_size(plan), *sums = operands + plan->sizes[0];
  Windows windows = {conv->input_shape, conv->output_shape, conv->y,
                     conv->x,           shape.height,       shape.width,
                     shape.inputs,      layer->input_zero,  conv->input};
  Span pixels = grid_rows(&plan->grid, task), columns = grid_columns(&plan->grid, task);
  int64_t depth = filter_depth(shape), words = depth_words(shape), outputs = group_outputs(shape);
  for (int64_t group = 0; group < shape.groups; group++) {
    const char *rows = windows.input + pixels.start * depth;
    int64_t stride = depth, step = column_block(&plan->grid);
    if (!windows_are_pixels(&windows)) {
      char *gathered = (char *)(sums + plan->sizes[1]);
      stride = window_stride(shape) * (int64_t)sizeof(float);
      LEVEL(gather_windows)(&windows, group, pixels, gathered, stride);
      rows = gathered;
    }
    Gemm gemm = {.kind = GEMM_INTEGERS,
                 .rows = span_size(pixels),
                 .depth = words,
                 .a = operands,
                 .a_stride = operand_stride(shape),
                 .output = sums};
    for (int64_t i = 0; i < gemm.rows; i++)
      make_operands((Operand *)(operands + i * gemm.a_stride), rows + i * stride, depth,
                    layer->is_unsigned, operand_offset(layer));
    for (int64_t column = columns.start; column < columns.end; column += step) {
      Span channels = span_at(group * outputs + column, step, group * outputs + columns.end);
      gemm.columns = gemm.output_stride = span_size(channels);
      gemm.b = packed_panels(packed.weights + group * panels_size(words, outputs) + column * words,
                             words);
      gemm.upcoming = gemm.b.data + panels_size(words, gemm.columns);
      gemm.epilogue.bias = packed.bias + channels.start;
      LEVEL(gemm)(&gemm);
      store_sums(true, conv, sums, pixels, channels);
    }
  }
}

// The convolution on floats for some rows of one image. It reads the rows `read` of the input.
static ConvF32 float_band(const QuantizedConv *conv, Span rows, Span read) {
  Packed packed = packed_parts(conv->layer.shape, conv->packed);
  ConvF32 band = {conv->input_shape,
                  conv->output_shape,
                  conv->y,
                  conv->x,
                  .filter = {conv->layer.shape, packed.weights, FILTER_DIRECT},
                  .epilogue.bias = packed.bias};
  return conv_band(band, rows, read);
}

// Rows that two bands read are converted twice, which costs little more than moving them would.
static void convolve_band(void *context, int64_t task, int slot) {
  const Plan *plan = context;
  const QuantizedConv *conv = plan->conv;
  ImageShape in = conv->input_shape, out = conv->output_shape;
  int64_t image = task / plan->grid.row_parts;
  Span rows = grid_rows(&plan->grid, task);
  Span read = rows_read(conv->y, conv->layer.shape.height, in.height, rows);
  float *floats = plan->scratch + slot * task_size(plan);
  dequantize(floats, (const char *)conv->input + pixel_offset(in, image, read.start, 0),
             span_size(read) * in.width * in.channels, conv->layer.is_unsigned,
             conv->layer.input_zero);
  ConvF32 band = float_band(conv, rows, read);
  band.input = floats;
  band.output = floats + plan->sizes[0];
  LEVEL(conv)(&(Cpu){plan->isa, NULL}, &band, band.output + plan->sizes[1]);
  int64_t first = (image * out.height + rows.start) * out.width;
  store_sums(false, conv, band.output, (Span){first, first + span_size(rows) * out.width},
             (Span){0, out.channels});
}

static void plan_bands(const Cpu *cpu, Plan *plan) {
  const QuantizedConv *conv = plan->conv;
  ImageShape in = conv->input_shape, out = conv->output_shape;
  int64_t taps = conv->layer.shape.height, row = in.width * in.channels;
  int64_t band = max_int(BAND_SIZE / (row * conv->y.stride + out.width * out.channels), 2 * taps);
  int64_t parts = round_up(divide_up(out.height, band), thread_pool_size(cpu->pool));
  band = divide_up(out.height, parts), parts = divide_up(out.height, band);
  plan->grid = (Grid){.rows = out.height,
                      .row_step = band,
                      .row_parts = parts,
                      .count = parts * out.batch,
                      .pool = cpu->pool};
  int64_t read =
      min_int((band - 1) * conv->y.stride + (taps - 1) * conv->y.dilation + 1, in.height);
  plan->sizes[0] = odd_lines(read * row);
  plan->sizes[1] = odd_lines(band * out.width * out.channels);
  ConvF32 whole = {in, out, conv->y, conv->x, .filter.shape = conv->layer.shape};
  plan->sizes[2] = odd_lines((int64_t)conv_band_scratch(cpu->isa, whole, band) / 4);
}

static Plan make_plan(const Cpu *cpu, const QuantizedConv *conv, void *scratch) {
  Plan plan = {conv, cpu->isa, .scratch = scratch};
  if (conv->layer.outputs_last) {
    plan_bands(cpu, &plan);
    return plan;
  }
  FilterShape shape = conv->layer.shape;
  ImageShape out = conv->output_shape;
  int64_t words = depth_words(shape), columns = group_outputs(shape);
  plan.grid = LEVEL(grid)(cpu->pool, out.batch * out.height * out.width, (words + 4) * shape.groups,
                          columns, LEVEL(gemm_row_block)(words, columns));
  plan.sizes[0] = plan.grid.row_step * operand_stride(shape);
  plan.sizes[1] = odd_lines(plan.grid.row_step * column_block(&plan.grid));
  plan.sizes[2] = plan.grid.row_step * window_stride(shape);
  return plan;
}

size_t LEVEL(quantized_scratch)(const Cpu *cpu, const QuantizedConv *conv) {
  Plan plan = make_plan(cpu, conv, NULL);
  return grid_slots(&plan.grid) * task_size(&plan) * sizeof(float);
}

void LEVEL(quantized)(const Cpu *cpu, const QuantizedConv *conv, void *scratch) {
  Plan plan = make_plan(cpu, conv, scratch);
  parallel_for(plan.grid.pool, plan.grid.count,
               conv->layer.outputs_last ? convolve_band : multiply_pixels, &plan);
}
