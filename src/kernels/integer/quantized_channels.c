// Depthwise convolution on 8-bit numbers.
//
// For a piece of one output row, the input rows that it reads are interleaved into planes of words,
// PER_WORD rows to a plane. One product of words then covers a whole column of a 3x3 window.
#include "kernels/integer/quantized.h"

enum {
  PLANES_SIZE = 5 << 10, // In words: they stay in L1.
  LEAST_PIXELS = 8,      // In a piece.
  HELD_TAPS = 3,         // The words of a window that are kept in registers, if it has just these.
};

typedef struct {
  const QuantizedConv *conv;
  int64_t pixels, pieces; // Of a row of the output.
  int64_t plane_size, planes, taps;
  int64_t task_size; // In words: the planes, the offsets of the taps, and a row of padding.
  float *scratch;
} Partition;

static Partition choose_partition(const QuantizedConv *conv, void *scratch) {
  ImageShape out = conv->output_shape;
  Partition partition = {conv, .planes = divide_up(conv->layer.shape.height, PER_WORD),
                         .taps = weight_words(&conv->layer), .scratch = scratch};
  int64_t most = PLANES_SIZE / (partition.planes * out.channels * conv->x.stride);
  partition.pixels = divide_up(out.width, divide_up(out.width, max_int(most, LEAST_PIXELS)));
  partition.pieces = divide_up(out.width, partition.pixels);
  partition.plane_size = odd_lines(
      reach_of(conv->x, partition.pixels, conv->layer.shape.width) * out.channels + PER_VECTOR);
  partition.task_size = odd_lines(partition.planes * partition.plane_size + 2 * partition.taps +
                                  partition.plane_size / 4);
  return partition;
}

// The words have as many different rows as are used, and the weights of the others are 0.
INLINE void interleave(int used, const QuantizedLayer *layer, const char *const *rows,
                       int64_t count, float *plane) {
  const bool is_unsigned = layer->is_unsigned;
  const int offset = operand_offset(layer);
  const char *from[PER_WORD];
  UNROLL for (int r = 0; r < used; r++) from[r] = rows[r];
  for (int64_t i = 0; i < count; i += PER_VECTOR) {
    Floats operands[PER_WORD];
    if (__builtin_expect(count - i >= PER_VECTOR, 1)) {
      UNROLL for (int r = 0; r < used; r++) operands[r] =
          v_load_operands(from[r] + i, PER_VECTOR, is_unsigned, offset);
    } else {
      UNROLL for (int r = 0; r < used; r++) operands[r] =
          v_load_operands(from[r] + i, count - i, is_unsigned, offset);
    }
    UNROLL for (int r = used; r < PER_WORD; r++) operands[r] = operands[0];
    v_interleave_operands(operands);
    UNROLL for (int r = 0; r < PER_WORD; r++) v_store(plane + i + r * LANES, operands[r]);
  }
}

static void fill_planes(const Partition *partition, int64_t row, Span pixels, const char *padding,
                        float *plane) {
  const QuantizedConv *conv = partition->conv;
  const QuantizedLayer *layer = &conv->layer;
  ImageShape in = conv->input_shape;
  int64_t image = row / conv->output_shape.height, y = row % conv->output_shape.height;
  int64_t first = tap_position(conv->x, pixels.start, 0);
  int64_t columns = reach_of(conv->x, span_size(pixels), layer->shape.width);
  Span inside = positions_inside(first, columns, in.width);
  for (int64_t tap = 0; tap < layer->shape.height;
       tap += PER_WORD, plane += partition->plane_size) {
    const char *rows[PER_WORD];
    for (int r = 0; r < PER_WORD; r++) {
      int64_t at = tap_position(conv->y, y, tap + r);
      rows[r] = at < 0 || at >= in.height || !span_size(inside)
                    ? padding
                    : (const char *)conv->input + pixel_offset(in, image, at, first + inside.start);
    }
    fill_operands((Operand *)plane, padding_operands(layer), inside.start * in.channels * PER_WORD);
    float *middle = plane + inside.start * in.channels;
    if (layer->shape.height - tap < PER_WORD)
      interleave(PER_WORD - 1, layer, rows, span_size(inside) * in.channels, middle);
    else
      interleave(PER_WORD, layer, rows, span_size(inside) * in.channels, middle);
    fill_operands((Operand *)(plane + inside.end * in.channels), padding_operands(layer),
                  (columns - inside.end) * in.channels * PER_WORD);
  }
}

// Some channels of a piece. The pointers are to its first pixel and the first of those channels.
typedef struct {
  Levels levels;
  Packed packed;
  const float *planes;
  const int64_t *offsets;
  int64_t taps, pixels, channels, step, left;
  char *output;
} Strip;

INLINE void convolve_strip(int vectors, bool is_held, const Strip *shared) {
  const Strip strip = *shared;
  const int64_t taps = is_held ? HELD_TAPS : strip.taps;
  const int held_taps = is_held ? HELD_TAPS : 0;
  Floats held[HELD_TAPS][MOST_VECTORS], bias[MOST_VECTORS];
  int64_t offsets[HELD_TAPS];
  _Alignas(Floats) float multipliers[MOST_VECTORS * LANES];
  UNROLL for (int v = 0; v < vectors; v++) {
    bias[v] = v_load(strip.packed.bias + v * LANES);
    v_store(multipliers + v * LANES, v_load(strip.packed.multipliers + v * LANES));
    UNROLL for (int tap = 0; tap < held_taps; tap++) {
      held[tap][v] = v_load(strip.packed.weights + (v * taps + tap) * LANES);
      offsets[tap] = strip.offsets[tap];
    }
  }
  const float *words = strip.planes;
  for (int64_t at = 0; at < strip.pixels * strip.channels; at += strip.channels) {
    Floats sums[MOST_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) sums[v] = bias[v];
    UNROLL for (int tap = 0; tap < held_taps; tap++) {
      UNROLL for (int v = 0; v < vectors; v++) sums[v] =
          v_dot_integers(v_load(words + offsets[tap] + v * LANES), held[tap][v], sums[v]);
    }
    for (int64_t tap = 0; !is_held && tap < taps; tap++) {
      UNROLL for (int v = 0; v < vectors; v++) sums[v] =
          v_dot_integers(v_load(words + strip.offsets[tap] + v * LANES),
                         v_load(strip.packed.weights + (v * taps + tap) * LANES), sums[v]);
    }
    store_sums(vectors, vectors, &strip.levels, sums, multipliers, strip.output + at, strip.left);
    words += strip.step;
  }
}

#define DEFINE_STRIPS(vectors)                                                                     \
  static void any_##vectors(const Strip *strip) { convolve_strip(vectors, false, strip); }         \
  static void held_##vectors(const Strip *strip) { convolve_strip(vectors, true, strip); }
DEFINE_STRIPS(1)
DEFINE_STRIPS(2)
DEFINE_STRIPS(3)
DEFINE_STRIPS(4)

static void convolve_pieces(void *context, int64_t start, int64_t end, int slot) {
  static void (*const kernels[2][MOST_VECTORS])(const Strip *) = {{any_1, any_2, any_3, any_4},
                                                                  {held_1, held_2, held_3, held_4}};
  const Partition *partition = context;
  const QuantizedConv *conv = partition->conv;
  const int64_t channels = conv->output_shape.channels, width = conv->layer.shape.width;
  float *planes = partition->scratch + slot * partition->task_size;
  int64_t *offsets = (int64_t *)(planes + partition->planes * partition->plane_size);
  for (int64_t tap = 0; tap < partition->taps; tap++)
    offsets[tap] = tap / width * partition->plane_size + tap % width * conv->x.dilation * channels;
  const char *padding =
      memset(offsets + partition->taps, conv->layer.input_zero, partition->plane_size);
  const Packed packed = packed_parts(&conv->layer, conv->packed);
  Strip strip = {output_levels(&conv->layer), .offsets = offsets, .taps = partition->taps,
                 .channels = channels, .step = conv->x.stride * channels};
  for (int64_t piece = start; piece < end; piece++) {
    int64_t row = piece / partition->pieces;
    Span pixels = span_at(piece % partition->pieces * partition->pixels, partition->pixels,
                          conv->output_shape.width);
    fill_planes(partition, row, pixels, padding, planes);
    strip.pixels = span_size(pixels);
    int64_t offset = (row * conv->output_shape.width + pixels.start) * channels;
    for (int64_t first = 0; first < channels; first += MOST_VECTORS * LANES) {
      strip.packed = (Packed){packed.multipliers + first, packed.bias + first,
                              packed.weights + first * partition->taps};
      strip.planes = planes + first;
      strip.left = min_int(channels - first, MOST_VECTORS * LANES);
      strip.output = (char *)conv->output + offset + first;
      kernels[partition->taps == HELD_TAPS][(strip.left - 1) / LANES](&strip);
    }
    INTEGER_LEVEL(add_residual)(conv, offset, strip.pixels * channels);
  }
}

size_t INTEGER_LEVEL(channelwise_scratch)(const Cpu *cpu, const QuantizedConv *conv) {
  return thread_pool_size(cpu->pool) * choose_partition(conv, NULL).task_size * sizeof(float);
}

void INTEGER_LEVEL(channelwise)(const Cpu *cpu, const QuantizedConv *conv, void *scratch) {
  Partition partition = choose_partition(conv, scratch);
  ImageShape out = conv->output_shape;
  parallel_ranges(cpu->pool, out.batch * out.height * partition.pieces,
                  partition.pixels * out.channels * (partition.taps + 2), convolve_pieces,
                  &partition);
}
