// Each thread takes a range of the last convolution's rows and walks down it in bands. A buffer for
// each other convolution holds the rows that the next one reads; those that the following band
// reads too are moved to its top, so only the rows where two threads meet are computed twice.
#include "kernels/stack.h"

#include "kernels/band.h"

enum {
  BUFFERS_SIZE = 80 << 10, // In floats: they leave room in L2 for weights.
  MIN_BAND_PIXELS = 48,    // Fewer would not repay the reading of the weights.
};

typedef struct {
  const StackF32 *stack;
  Isa isa;
  int64_t band, tasks;
  int64_t offsets[STACK_MAX_CONVS]; // Of each buffer, and last of the convolutions' own scratch.
  int64_t task_size;
  float *scratch;
} Banding;

static int64_t row_size(ImageShape shape) { return shape.width * shape.channels; }

// Sets how many rows each convolution makes for a band at the most. Returns the buffers' size.
static int64_t count_rows(const StackF32 *stack, int64_t band, int64_t *rows) {
  int64_t size = 0;
  rows[stack->count - 1] = band;
  for (int i = stack->count - 1; i > 0; i--) {
    const ConvF32 *conv = &stack->convs[i];
    rows[i - 1] =
        min_int(reach_of(conv->y, rows[i], conv->filter.shape.height), conv->input_shape.height);
    size += rows[i - 1] * row_size(conv->input_shape);
  }
  return size;
}

static int64_t choose_band(const StackF32 *stack) {
  ImageShape out = stack->convs[stack->count - 1].output_shape;
  int64_t unit = 1, rows[STACK_MAX_CONVS];
  for (int i = 0; i < stack->count; i++) unit = max_int(unit, stack->convs[i].filter.form);
  int64_t band = round_up(divide_up(MIN_BAND_PIXELS, out.width), unit);
  while (band < out.height && count_rows(stack, band + unit, rows) <= BUFFERS_SIZE) band += unit;
  return band;
}

static Banding choose_banding(const Cpu *cpu, const StackF32 *stack, float *scratch) {
  ImageShape out = stack->convs[stack->count - 1].output_shape;
  Banding banding = {stack, cpu->isa, choose_band(stack), .scratch = scratch};
  banding.tasks = min_int(thread_pool_size(cpu->pool), out.batch * out.height);
  int64_t rows[STACK_MAX_CONVS];
  count_rows(stack, banding.band, rows);
  int64_t own_scratch = 0;
  for (int i = 0; i < stack->count; i++) {
    ConvF32 conv = stack->convs[i];
    own_scratch = max_int(own_scratch, (int64_t)conv_band_scratch(cpu->isa, conv, rows[i]) / 4);
    banding.offsets[i] = banding.task_size;
    bool is_last = i + 1 == stack->count;
    banding.task_size +=
        round_up(is_last ? own_scratch : rows[i] * row_size(conv.output_shape), 16);
  }
  return banding;
}

// `held` says which rows each buffer has.
static void run_band(const Banding *banding, float *scratch, int64_t image, Span band, Span *held) {
  const ConvF32 *convs = banding->stack->convs;
  int last = banding->stack->count - 1;
  Span fresh[STACK_MAX_CONVS], read[STACK_MAX_CONVS];
  fresh[last] = band;
  for (int i = last; i >= 0; i--) {
    read[i] =
        rows_read(convs[i].y, convs[i].filter.shape.height, convs[i].input_shape.height, fresh[i]);
    if (i)
      fresh[i - 1] =
          (Span){min_int(max_int(read[i].start, held[i - 1].end), read[i].end), read[i].end};
  }

  for (int i = 0; i <= last; i++) {
    ConvF32 part = convs[i];
    part.input = i ? scratch + banding->offsets[i - 1]
                   : part.input + pixel_offset(part.input_shape, image, read[0].start, 0);
    if (i == last) {
      int64_t offset = pixel_offset(part.output_shape, image, band.start, 0);
      part.output += offset;
      if (part.epilogue.residual) part.epilogue.residual += offset;
    } else if (span_size(read[i + 1])) {
      float *buffer = scratch + banding->offsets[i];
      int64_t size = row_size(part.output_shape), kept = fresh[i].start - read[i + 1].start;
      if (kept)
        memmove(buffer, buffer + (read[i + 1].start - held[i].start) * size,
                kept * size * sizeof(float));
      part.output = buffer + kept * size;
      held[i] = read[i + 1];
    }
    part = conv_band(part, fresh[i], read[i]);
    conv_f32(&(Cpu){.isa = banding->isa}, &part, scratch + banding->offsets[last]);
  }
}

static void run_rows(void *context, int64_t task, int slot) {
  const Banding *banding = context;
  ImageShape out = banding->stack->convs[banding->stack->count - 1].output_shape;
  int64_t total = out.batch * out.height, end = total * (task + 1) / banding->tasks;
  for (int64_t row = total * task / banding->tasks; row < end;) {
    Span rows = span_at(row % out.height, end - row, out.height), held[STACK_MAX_CONVS] = {0};
    for (int64_t y = rows.start; y < rows.end; y += banding->band)
      run_band(banding, banding->scratch + slot * banding->task_size, row / out.height,
               span_at(y, banding->band, rows.end), held);
    row += span_size(rows);
  }
}

size_t stack_f32_scratch(const Cpu *cpu, const StackF32 *stack) {
  if (stack->count == 1) return conv_f32_scratch(cpu, stack->convs);
  if (!image_count(stack->convs[stack->count - 1].output_shape)) return 0;
  Banding banding = choose_banding(cpu, stack, NULL);
  return banding.tasks * banding.task_size * sizeof(float);
}

void stack_f32(const Cpu *cpu, const StackF32 *stack, void *scratch) {
  if (stack->count == 1) {
    conv_f32(cpu, stack->convs, scratch);
  } else if (image_count(stack->convs[stack->count - 1].output_shape)) {
    Banding banding = choose_banding(cpu, stack, scratch);
    parallel_for(cpu->pool, banding.tasks, run_rows, &banding);
  }
}
