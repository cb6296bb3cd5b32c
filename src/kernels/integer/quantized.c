// Dense convolution on 8-bit numbers.
//
// A task turns the patch of the input that its pixels read into operands, padding included. Tiles
// of sums then read their windows where they lie in the patch, and leave the registers as bytes.
#include "kernels/integer/quantized.h"

// In bytes.
enum {
  SMALL_WEIGHTS = 160 << 10, // These stay in L2 while pixels stream past.
  FIRST_CACHE_BLOCK = 24 << 10,
  SECOND_CACHE_BLOCK = 256 << 10,
};
enum { LEAST_PIXELS = 7 * TILE_ROWS, MIN_TASK_COST = 6000 * LANES, TASKS_PER_THREAD = 4 };

// Some channels of a task's pixels. The pointers are to the first of both.
typedef struct {
  Levels levels;
  Packed packed;
  const char *patch;
  const int64_t *windows, *segments; // Offsets in bytes: in the patch, and in a window.
  int64_t segment_count, segment_size, panel_size, channels, left;
  char *output;
  const char *upcoming; // Weights to fetch meanwhile, `upcoming_step` bytes for each step.
  int64_t upcoming_step;
} Strip;

// If the pixels have no other channels, their bytes follow each other and fill whole vectors.
INLINE void store_tile(int rows, int vectors, bool is_packed, const Strip *strip, int64_t pixel,
                       const Floats *sums) {
  const float *multipliers = strip->packed.multipliers;
  const int64_t channels = strip->channels, left = strip->left;
  const int together = is_packed ? MOST_VECTORS / vectors : 1;
  char *output = strip->output + pixel * channels;
  UNROLL for (int r = 0; r < rows; r += together, output += together * channels) {
    int count = (rows - r < together ? rows - r : together) * vectors;
    store_sums(count, vectors, &strip->levels, sums + r * vectors, multipliers, output,
               is_packed ? count * LANES : left);
  }
}

// Computes `count` tiles, one below the other.
INLINE void multiply_tiles(int rows, int vectors, bool is_packed, Strip *strip, int64_t pixel,
                           int64_t count) {
  const int64_t panel_size = strip->panel_size;
  const char *upcoming = strip->upcoming;
  for (; count; count--, pixel += rows) {
    Floats sums[TILE_ROWS * MOST_VECTORS];
    const char *windows[TILE_ROWS];
    UNROLL for (int r = 0; r < rows; r++) windows[r] = strip->patch + strip->windows[pixel + r];
    FOR_TILE sums[r * vectors + v] = r ? sums[v] : v_load(strip->packed.bias + v * LANES);
    interleave_sums(rows, vectors, sums);
    const float *weights = strip->packed.weights;
    int64_t segment = 0;
    do {
      int64_t at = strip->segments[segment], end = at + strip->segment_size;
      do {
        if (rows > 1) __builtin_prefetch(upcoming, 0, 2), upcoming += strip->upcoming_step;
        Floats loaded[STEP_WORDS * MOST_VECTORS];
        UNROLL for (int i = 0; i < STEP_WORDS * vectors; i++) loaded[i] =
            v_load(weights + i / vectors * LANES + i % vectors * panel_size);
        multiply_step(rows, vectors, windows, at, loaded, sums);
        weights += STEP_WORDS * LANES;
      } while ((at += STEP_WORDS * sizeof(float)) < end);
    } while (++segment < strip->segment_count);
    interleave_sums(rows, vectors, sums);
    store_tile(rows, vectors, is_packed, strip, pixel, sums);
  }
  strip->upcoming = upcoming;
}

#define DEFINE_TILE(rows, vectors)                                                                 \
  static void tile_##rows##x##vectors(Strip *strip, int64_t pixel, int64_t count) {                \
    if (2 * (vectors) <= MOST_VECTORS && strip->channels == (vectors)*LANES &&                     \
        strip->left == strip->channels)                                                            \
      multiply_tiles(rows, vectors, true, strip, pixel, count);                                    \
    else                                                                                           \
      multiply_tiles(rows, vectors, false, strip, pixel, count);                                   \
  }
#define LIST_TILE(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##x##vectors,
#define TILES(X) TILE_SHAPES(X) X(1, 4)

TILES(DEFINE_TILE)

// Moves the strip over `count` channels.
static void multiply_strips(Strip *strip, int64_t pixels, int64_t count) {
  static void (*const kernels[TILE_ROWS][MOST_VECTORS])(Strip *, int64_t,
                                                        int64_t) = {TILES(LIST_TILE)};
  // Tiles of two heights share the pixels out evenly.
  int64_t tiles = divide_up(pixels, TILE_ROWS), height = pixels / tiles, taller = pixels % tiles;
  strip->upcoming_step = divide_up(STEP_WORDS * TILE_VECTORS * sizeof(Floats), tiles);
  for (; count > 0; count -= strip->left) {
    int vectors = strip_vectors(pixels, divide_up(count, LANES), MOST_VECTORS);
    float *next = strip->packed.weights + vectors * strip->panel_size;
    strip->left = min_int(count, vectors * LANES);
    strip->upcoming = (const char *)next;
    if (taller) kernels[height][vectors - 1](strip, 0, taller);
    kernels[height - 1][vectors - 1](strip, taller * (height + 1), tiles - taller);
    strip->packed =
        (Packed){strip->packed.multipliers + strip->left, strip->packed.bias + strip->left, next};
    strip->output += strip->left;
  }
}

// A task has whole rows of one image, or a part of one row; and some channels of each group.
typedef struct {
  QuantizedConv conv;
  int64_t rows, columns, channels;
  int64_t row_parts, column_parts, channel_parts, count;
  int64_t patch_size, task_size; // In bytes. The offsets follow the patch.
  ThreadPool *pool;
  char *scratch;
} Partition;

static void fill_patch(const QuantizedConv *conv, int64_t image, Span rows, Span columns,
                       Operand *patch) {
  const QuantizedLayer *layer = &conv->layer;
  ImageShape in = conv->input_shape;
  int64_t first = tap_position(conv->x, columns.start, 0);
  int64_t height = reach_of(conv->y, span_size(rows), layer->shape.height),
          width = reach_of(conv->x, span_size(columns), layer->shape.width);
  Floats padding = padding_operands(layer);
  for (int64_t i = 0; i<height; i += layer->shape.height> 1 ? 1 : conv->y.stride) {
    int64_t y = tap_position(conv->y, rows.start, 0) + i;
    Span inside = y >= 0 && y < in.height ? positions_inside(first, width, in.width) : (Span){0};
    Operand *row = patch + i * width * in.channels;
    fill_operands(row, padding, inside.start * in.channels);
    if (span_size(inside))
      make_operands(row + inside.start * in.channels,
                    (const char *)conv->input + pixel_offset(in, image, y, first + inside.start),
                    span_size(inside) * in.channels, layer->is_unsigned, operand_offset(layer));
    fill_operands(row + inside.end * in.channels, padding, (width - inside.end) * in.channels);
  }
}

// Where the windows start in the patch, and then where the segments start in a window.
static void list_offsets(const QuantizedConv *conv, int64_t rows, int64_t columns, int64_t *list) {
  FilterShape shape = conv->layer.shape;
  const int64_t pixel = conv->input_shape.channels * (int64_t)sizeof(Operand);
  const int64_t row = reach_of(conv->x, columns, shape.width) * pixel,
                step = conv->x.stride * pixel;
  for (int64_t y = 0; y < rows; y++)
    for (int64_t x = 0, start = y * conv->y.stride * row; x < columns; x++)
      *list++ = start + x * step;
  int64_t per_row = segments_of(&conv->layer).count / shape.height;
  for (int64_t y = 0; y < shape.height; y++)
    for (int64_t x = 0; x < per_row; x++)
      *list++ = y * conv->y.dilation * row + x * conv->x.dilation * pixel;
}

static void run_task(void *context, int64_t task, int slot) {
  const Partition *partition = context;
  const QuantizedConv *conv = &partition->conv;
  const QuantizedLayer *layer = &conv->layer;
  ImageShape out = conv->output_shape;
  int64_t outputs = group_outputs(layer->shape), words = weight_words(layer);
  Span channels =
      span_at(task % partition->channel_parts * partition->channels, partition->channels, outputs);
  task /= partition->channel_parts;
  Span columns =
      span_at(task % partition->column_parts * partition->columns, partition->columns, out.width);
  task /= partition->column_parts;
  Span rows = span_at(task % partition->row_parts * partition->rows, partition->rows, out.height);
  int64_t image = task / partition->row_parts, pixels = span_size(rows) * span_size(columns);

  char *patch = partition->scratch + slot * partition->task_size;
  int64_t *offsets = (int64_t *)(patch + partition->patch_size);
  fill_patch(conv, image, rows, columns, (Operand *)patch);
  list_offsets(conv, span_size(rows), span_size(columns), offsets);
  Segments segments = segments_of(layer);
  Packed packed = packed_parts(layer, conv->packed);
  Strip strip = {output_levels(layer),
                 .windows = offsets,
                 .segments = offsets + pixels,
                 .segment_count = segments.count,
                 .segment_size = segments.words * (int64_t)sizeof(float),
                 .panel_size = words * LANES,
                 .channels = out.channels};
  int64_t offset = pixel_offset(out, image, rows.start, columns.start);
  for (int64_t group = 0; group < layer->shape.groups; group++) {
    int64_t first = group * outputs + channels.start;
    strip.packed =
        (Packed){packed.multipliers + first, packed.bias + first,
                 packed.weights + group * panels_size(words, outputs) + channels.start * words};
    strip.patch = patch + group * layer->shape.inputs * sizeof(Operand);
    strip.output = (char *)conv->output + offset + first;
    multiply_strips(&strip, pixels, span_size(channels));
    for (int64_t i = 0; partition->channel_parts > 1 && i < pixels; i++)
      INTEGER_LEVEL(add_residual)(conv, offset + i * out.channels + first, span_size(channels));
  }
  if (partition->channel_parts == 1)
    INTEGER_LEVEL(add_residual)(conv, offset, pixels * out.channels);
}

// If each window is a pixel, all the pixels might as well be in one row.
static void flatten(QuantizedConv *conv) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  if (conv->layer.shape.height > 1 || conv->layer.shape.width > 1 || conv->y.stride > 1 ||
      conv->x.stride > 1 || conv->y.padding || conv->x.padding || in.height != out.height ||
      in.width != out.width)
    return;
  conv->input_shape = (ImageShape){1, 1, in.batch * in.height * in.width, in.channels};
  conv->output_shape = (ImageShape){1, 1, conv->input_shape.width, out.channels};
}

// How many pixels are best multiplied at a time, given the caches.
static int64_t pixel_block(const QuantizedConv *conv, int64_t weights) {
  int64_t read = conv->input_shape.channels * (int64_t)sizeof(Operand) * conv->x.stride;
  int64_t pixels = weights * (int64_t)sizeof(float) <= SMALL_WEIGHTS
                       ? FIRST_CACHE_BLOCK / (read + conv->output_shape.channels)
                       : SECOND_CACHE_BLOCK / read;
  return max_int(pixels, LEAST_PIXELS);
}

static Partition choose_partition(const Cpu *cpu, const QuantizedConv *conv, void *scratch) {
  Partition partition = {*conv, .channel_parts = 1, .scratch = scratch};
  flatten(&partition.conv);
  FilterShape shape = conv->layer.shape;
  ImageShape out = partition.conv.output_shape;
  int64_t weights = weight_words(&conv->layer) * shape.outputs, outputs = group_outputs(shape);
  int64_t all = out.batch * out.height * out.width, block = pixel_block(conv, weights);
  int64_t threads = thread_pool_size(cpu->pool);
  // Reading a weight takes as long as using it for a few pixels.
  int64_t tasks = (int64_t)fmin((double)(all + 3) * (double)weights / MIN_TASK_COST,
                                (double)(threads * TASKS_PER_THREAD));
  if (threads > 1 && tasks > 1) {
    partition.pool = cpu->pool;
    // Every thread reads all of the operand that is not cut, so that should be the smaller one.
    if (outputs > all) partition.channel_parts = min_int(threads, divide_up(outputs, 2 * LANES));
    if (tasks > threads) tasks -= tasks % threads;
    if (partition.channel_parts < threads)
      block =
          min_int(block, max_int(divide_up(all * partition.channel_parts, tasks), 2 * TILE_ROWS));
  }
  partition.channels = round_up(divide_up(outputs, partition.channel_parts), LANES);
  partition.columns = divide_up(out.width, divide_up(out.width, block));
  if (out.width > 2 * block || out.height == 1)
    partition.columns = min_int(round_up(partition.columns, TILE_ROWS), out.width);
  else
    partition.columns = out.width;
  partition.rows = divide_up(out.height, divide_up(out.height, divide_up(block, out.width)));
  partition.channel_parts = divide_up(outputs, partition.channels);
  partition.column_parts = divide_up(out.width, partition.columns);
  partition.row_parts = divide_up(out.height, partition.rows);
  partition.count =
      out.batch * partition.row_parts * partition.column_parts * partition.channel_parts;
  int64_t operands = reach_of(conv->y, partition.rows, shape.height) *
                     reach_of(conv->x, partition.columns, shape.width) * conv->input_shape.channels;
  int64_t offsets = partition.rows * partition.columns + segments_of(&conv->layer).count;
  partition.patch_size = round_up((operands + PER_VECTOR) * (int64_t)sizeof(Operand), 64);
  partition.task_size = partition.patch_size + round_up(offsets * (int64_t)sizeof(int64_t), 64);
  return partition;
}

size_t INTEGER_LEVEL(quantized_scratch)(const Cpu *cpu, const QuantizedConv *conv) {
  if (is_channelwise(&conv->layer)) return INTEGER_LEVEL(channelwise_scratch)(cpu, conv);
  Partition partition = choose_partition(cpu, conv, NULL);
  return min_int(thread_pool_size(partition.pool), partition.count) * partition.task_size;
}

void INTEGER_LEVEL(quantized)(const Cpu *cpu, const QuantizedConv *conv, void *scratch) {
  if (is_channelwise(&conv->layer)) {
    INTEGER_LEVEL(channelwise)(cpu, conv, scratch);
    return;
  }
  Partition partition = choose_partition(cpu, conv, scratch);
  parallel_for(partition.pool, partition.count, run_task, &partition);
}
