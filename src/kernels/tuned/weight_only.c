// Weight-only dense layers. A task expands a few strips (strips.h) into panels of f32, a part of
// the depth at a time, and multiplies its rows by them while they are in the cache.
#include "kernels/tuned/gemm.h"
#include "kernels/tuned/strips.h"

enum {
  GROUP = 3, // Strips that are expanded together: a whole number of the product's tiles.
  GROUP_COLUMNS = GROUP * STRIP_COLUMNS,
  // In floats. With few rows, writing and reading the panels is most of the work.
  PANELS_IN_L1 = 6 << 10,
  PANELS_IN_L2 = 48 << 10,
  ROW_BLOCK = 256,
  PREFETCH_DISTANCE = 512, // In floats.
};

typedef struct {
  const HybridConv *conv;
  Strips strips;
  int64_t chunk_words, groups;
  float *scratch;
} Partition;

static Partition choose_partition(const HybridConv *conv, void *scratch) {
  Strips strips = strips_of(&conv->layer);
  int64_t floats = conv->output_shape.batch < TILE_ROWS ? PANELS_IN_L1 : PANELS_IN_L2;
  return (Partition){conv, strips, floats / GROUP_COLUMNS * conv->layer.bits / 32,
                     divide_up(strips.count, GROUP), scratch};
}

static int64_t panel_size(const Partition *partition) {
  return partition->chunk_words * (32 / partition->conv->layer.bits) * LANES;
}

INLINE void expand(int bits, const Partition *partition, const float *strip, Span words,
                   float *panels) {
  const Strips strips = partition->strips;
  const int64_t size = panel_size(partition);
  int64_t index = words.start / strips.block_words, at = words.start % strips.block_words;
  for (int64_t left = span_size(words); left; index++, at = 0) {
    const float *block =
        strip + STRIP_COLUMNS + index * (strips.scales_size + strips.block_words * STRIP_COLUMNS);
    Floats scales[STRIP_VECTORS], offsets[STRIP_VECTORS];
    UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
      scales[v] = block_scales(&strips, block, v);
      offsets[v] = -v_load(strip + v * LANES) * scales[v];
    }
    for (; at < strips.block_words && left; at++, left--, panels += 32 / bits * LANES) {
      const float *from = block + strips.scales_size + at * STRIP_COLUMNS;
      UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
        __builtin_prefetch(from + v * LANES + PREFETCH_DISTANCE, 0, 2);
        Floats loaded = v_load(from + v * LANES);
        UNROLL for (int i = 0; i < 32 / bits; i++) {
          Floats stored = __builtin_convertvector(weight_of_words(loaded, bits, i), Floats);
          v_store(panels + v * size + i * LANES, v_fma(stored, scales[v], offsets[v]));
        }
      }
    }
  }
}

static void expand_group(const Partition *partition, int64_t group, Span words, float *panels) {
  Span strips = span_at(group * GROUP, GROUP, partition->strips.count);
  for (int64_t i = strips.start; i < strips.end; i++) {
    const float *strip = (const float *)partition->conv->packed + i * partition->strips.size;
    switch (partition->conv->layer.bits) {
    case 8: expand(8, partition, strip, words, panels); break;
    case 4: expand(4, partition, strip, words, panels); break;
    default: expand(2, partition, strip, words, panels); break;
    }
    panels += STRIP_VECTORS * panel_size(partition);
  }
}

static void multiply_group(const Partition *partition, Span rows, int64_t group, float *panels) {
  const HybridConv *conv = partition->conv;
  const int64_t depth = hybrid_depth(&conv->layer), outputs = conv->layer.shape.outputs;
  const int64_t per_word = 32 / conv->layer.bits, count = divide_up(depth, per_word);
  Span columns = span_at(group * GROUP_COLUMNS, GROUP_COLUMNS, outputs);
  int64_t offset = rows.start * outputs + columns.start;
  Epilogue whole = epilogue_at(conv->epilogue, offset, columns.start);
  Gemm gemm = {span_size(rows),
               .columns = span_size(columns),
               .b = {panels, panel_size(partition), LANES, ARITHMETIC_F32},
               .output = conv->output + offset,
               .a_stride = depth,
               .output_stride = outputs,
               .epilogue = {.bias = whole.bias, .residual = whole.residual}};
  for (int64_t first = 0; first < count; first += partition->chunk_words) {
    Span words = span_at(first, partition->chunk_words, count);
    expand_group(partition, group, words, panels);
    gemm.a = conv->input + rows.start * depth + first * per_word;
    gemm.depth = min_int(words.end * per_word, depth) - first * per_word;
    if (words.end == count) gemm.epilogue.activation = whole.activation;
    LEVEL(gemm)(&gemm);
    gemm.epilogue = (Epilogue){.residual = gemm.output};
  }
}

static int64_t task_size(const Partition *partition) {
  return GROUP * STRIP_VECTORS * panel_size(partition);
}

static void multiply_groups(void *context, int64_t start, int64_t end, int slot) {
  const Partition *partition = context;
  for (int64_t i = start; i < end; i++)
    multiply_group(
        partition,
        span_at(i / partition->groups * ROW_BLOCK, ROW_BLOCK, partition->conv->output_shape.batch),
        i % partition->groups, partition->scratch + slot * task_size(partition));
}

size_t LEVEL(weight_only_scratch)(const Cpu *cpu, const HybridConv *conv) {
  Partition partition = choose_partition(conv, NULL);
  return thread_pool_size(cpu->pool) * task_size(&partition) * sizeof(float);
}

void LEVEL(weight_only)(const Cpu *cpu, const HybridConv *conv, void *scratch) {
  Partition partition = choose_partition(conv, scratch);
  int64_t rows = conv->output_shape.batch;
  parallel_ranges(cpu->pool, divide_up(rows, ROW_BLOCK) * partition.groups,
                  (min_int(rows, ROW_BLOCK) + 4) * hybrid_depth(&conv->layer) * GROUP_COLUMNS / 2,
                  multiply_groups, &partition);
}
