// Packs stored weights into strips.
#include "kernels/tuned/strips.h"

#include "kernels/tuned/transpose.h"

enum { CHUNK = 128 }; // Words of each output that are transposed at a time.

size_t LEVEL(strips_size)(const HybridLayer *layer) {
  Strips strips = strips_of(layer);
  return strips.count * strips.size * sizeof(float);
}

// Words and outputs past the end are 0.
static void transpose_chunk(const HybridLayer *layer, Span outputs, Span words, float *to) {
  float rows[STRIP_COLUMNS][CHUNK];
  int64_t row_size = hybrid_depth(layer) * layer->bits / 8, wanted = 4 * span_size(words);
  for (int64_t i = 0; i < STRIP_COLUMNS; i++) {
    int64_t size = i < span_size(outputs) ? min_int(wanted, row_size - 4 * words.start) : 0;
    if (size)
      memcpy(rows[i], layer->weights + (outputs.start + i) * row_size + 4 * words.start, size);
    if (size < wanted) memset((char *)rows[i] + size, 0, wanted - size);
  }
  LEVEL(transpose)(rows[0], CHUNK, STRIP_COLUMNS, span_size(words), to, STRIP_COLUMNS);
}

static void pack_words(const HybridLayer *layer, const Strips *strips, Span outputs, float *to) {
  float chunk[CHUNK][STRIP_COLUMNS];
  for (int64_t first = 0, count = strips->blocks * strips->block_words, left = 0; first < count;
       first += CHUNK) {
    Span words = span_at(first, CHUNK, count);
    transpose_chunk(layer, outputs, words, chunk[0]);
    for (int64_t i = 0; i < span_size(words); i++, left--, to += STRIP_COLUMNS) {
      if (!left) left = strips->block_words, to += strips->scales_size;
      copy_floats(to, chunk[i], STRIP_COLUMNS);
    }
  }
}

static void pack_scales(const HybridLayer *layer, const Strips *strips, Span outputs, int64_t block,
                        float *to) {
  fill_floats(to, 0, strips->scales_size);
  if (!layer->block_size) {
    copy_floats(to, layer->scales + outputs.start, span_size(outputs));
    return;
  }
  const uint16_t *from = layer->block_scales + outputs.start * strips->blocks + block;
  for (int64_t i = 0; i < span_size(outputs); i++)
    memcpy((uint16_t *)to + i, from + i * strips->blocks, sizeof *from);
}

INLINE Floats sum_weights(int bits, const float *words, int64_t count) {
  Lanes sums = {0};
  for (int64_t word = 0; word < count; word++)
    UNROLL for (int i = 0; i < 32 / bits; i++) sums +=
        weight_of_words(v_load(words + word * STRIP_COLUMNS), bits, i);
  return __builtin_convertvector(sums, Floats);
}

typedef struct {
  const HybridLayer *layer;
  float *memory;
} Packing;

static void pack_strip(const HybridLayer *layer, const Strips *strips, Span outputs, float *strip) {
  float *block = strip + STRIP_COLUMNS;
  pack_words(layer, strips, outputs, block);
  fill_floats(strip, 0, STRIP_COLUMNS);
  for (int64_t i = 0; layer->zero_points && i < span_size(outputs); i++)
    strip[i] = (float)layer->zero_points[outputs.start + i];
  for (int64_t index = 0; index < strips->blocks; index++) {
    pack_scales(layer, strips, outputs, index, block);
    const float *words = block + strips->scales_size;
    for (int v = 0; layer->rounding != INPUT_FLOAT && v < STRIP_VECTORS; v++) {
      Floats sums = layer->bits == 8   ? sum_weights(8, words + v * LANES, strips->block_words)
                    : layer->bits == 4 ? sum_weights(4, words + v * LANES, strips->block_words)
                                       : sum_weights(2, words + v * LANES, strips->block_words);
      v_store(strip + v * LANES,
              v_fma(sums, block_scales(strips, block, v), v_load(strip + v * LANES)));
    }
    block += strips->scales_size + strips->block_words * STRIP_COLUMNS;
  }
}

static void pack_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Packing *packing = context;
  Strips strips = strips_of(packing->layer);
  for (int64_t i = start; i < end; i++)
    pack_strip(packing->layer, &strips,
               span_at(i * STRIP_COLUMNS, STRIP_COLUMNS, packing->layer->shape.outputs),
               packing->memory + i * strips.size);
}

void LEVEL(pack_strips)(const Cpu *cpu, const HybridLayer *layer, void *memory) {
  Strips strips = strips_of(layer);
  parallel_ranges(cpu->pool, strips.count, 16 * strips.size, pack_range, &(Packing){layer, memory});
}
