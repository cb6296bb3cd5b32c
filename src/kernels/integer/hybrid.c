// Hybrid layers: products of bytes by weights of 8, 4 or 2 bits, which are unpacked in registers.
//
// A task makes operands of a block of rows, and multiplies them by some strips of weights. A tile
// sums one block of the depth in integers, and adds that to its floats times the block's scales.
// The input's zero point is taken out once, through the sums of the weights.
#include "kernels/integer/hybrid.h"

#include "kernels/tuned/activate.h"

// In bytes.
enum {
  WEIGHTS_IN_L2 = 96 << 10,
  ROWS_IN_L1 = 24 << 10,
  ROWS_IN_L2 = 256 << 10,
  PREFETCH_DISTANCE = 4 << 10
};
enum { MIN_TASK_COST = 12000 * LANES, TASKS_PER_THREAD = 4, ACTIVATED_AT_ONCE = 2 << 10 };

// One strip, and some rows. The pointers are to the first row and column.
typedef struct {
  Strips strips;
  const float *strip;
  const char *operands;
  const RowFactors *factors;
  int64_t operand_stride, output_stride, rows, columns;
  Epilogue epilogue;
  bool is_gated;
  float *output;
  const char *upcoming; // Weights to fetch meanwhile, `upcoming_step` bytes for each word.
  int64_t upcoming_step;
} Tile;

typedef int16_t Shorts __attribute__((vector_size(sizeof(Floats))));

INLINE Floats unpack_operands(int bits, Floats words, int index) {
  if (PER_WORD == 2)
    return (Floats)((Shorts)((Bits)words << (16 - bits * (index + 1))) >> (16 - bits));
  return (Floats)((Bits)words << (8 - bits * (index + 1)) & (Bits)v_splat_byte(0xff << (8 - bits)));
}

// With `is_whole`, the tile has all its rows and columns.
INLINE void store_tile(int rows, bool is_whole, const Tile *tile, const Floats *totals) {
  const int vectors = STRIP_VECTORS;
  const Epilogue epilogue = tile->epilogue;
  const RowFactors *factors = tile->factors;
  const int64_t stride = tile->output_stride, count = tile->rows;
  const int64_t columns = is_whole ? STRIP_COLUMNS : tile->columns;
  const bool is_gated = tile->is_gated, clamps = epilogue.activation.kind == ACTIVATION_CLAMP;
  const float low = clamps ? epilogue.activation.low : -INFINITY;
  const float high = clamps ? epilogue.activation.high : INFINITY;
  float *output = tile->output;
  Floats sums[STRIP_VECTORS], bias[STRIP_VECTORS];
  UNROLL for (int v = 0; v < vectors; v++) {
    int64_t left = columns - v * LANES;
    sums[v] = -v_load(tile->strip + v * LANES);
    bias[v] = epilogue.bias && left > 0 ? v_load_part(epilogue.bias + v * LANES, left) : v_zero();
  }
  FOR_TILE {
    int64_t left = columns - v * LANES, at = r * stride + v * LANES;
    if (!is_whole && (r >= count || left <= 0)) continue;
    Floats y = v_fma(sums[v], v_splat(factors[r].zero), totals[r * vectors + v]);
    y = v_fma(y, v_splat(factors[r].scale), bias[v]);
    if (epilogue.residual) {
      Floats other = v_load_part(epilogue.residual + at, left);
      y = is_gated ? y * other : y + other;
    }
    v_store_part(output + at, v_clamp(y, low, high), left);
  }
}

static void store_partial_tile(const Tile *tile, const Floats *totals) {
  store_tile(TILE_ROWS, false, tile, totals);
}

// Where the weights and the operands have been read to.
typedef struct {
  const float *words;
  int64_t at;
  const char *upcoming;
} Cursor;

// The sums of the next block, times its scales, plus `totals` unless that is NULL.
INLINE void multiply_block(int bits, int rows, const Tile *tile, Cursor *cursor,
                           const volatile Floats *totals, Floats *sums) {
  const int vectors = STRIP_VECTORS, per_word = operand_words(bits);
  const int unrolled = per_word > STEP_WORDS ? per_word : STEP_WORDS; // Words of operands.
  const float *block = cursor->words, *words = block + tile->strips.scales_size;
  const int64_t end = cursor->at + tile->strips.block_words * per_word * 4;
  FOR_TILE sums[r * vectors + v] = v_zero();
  do {
    if (rows == TILE_ROWS) {
      __builtin_prefetch(cursor->upcoming, 0, 2), cursor->upcoming += tile->upcoming_step;
    } else {
      UNROLL for (int i = 0; i < STRIP_COLUMNS; i += LINE_FLOATS)
          __builtin_prefetch((const char *)(words + i) + PREFETCH_DISTANCE);
    }
    const char *inputs[TILE_ROWS], *first_row = tile->operands + operand_offset(rows, cursor->at);
    UNROLL for (int r = 0; r < rows; r++) inputs[r] = first_row + r * LINE_SIZE;
    UNROLL for (int first = 0; first < unrolled; first += STEP_WORDS) {
      Floats weights[STEP_WORDS * STRIP_VECTORS];
      UNROLL for (int i = 0; i < STEP_WORDS * vectors; i++) {
        int index = first + i / vectors;
        weights[i] = unpack_operands(
            bits, v_load(words + index / per_word * STRIP_COLUMNS + i % vectors * LANES),
            index % per_word);
      }
      multiply_step(rows, vectors, inputs, 4 * first, weights, sums);
    }
    words += unrolled / per_word * STRIP_COLUMNS;
  } while ((cursor->at += 4 * unrolled) < end);
  cursor->words = words;
  if (rows < TILE_ROWS) __builtin_prefetch((const char *)words + PREFETCH_DISTANCE);
  FOR_TILE sums[r * vectors + v] = v_opaque(sums[r * vectors + v]);
  interleave_sums(rows, vectors, sums);
  Floats scales[STRIP_VECTORS] = {block_scales(&tile->strips, block, 0),
                                  block_scales(&tile->strips, block, 1)};
  FOR_TILE {
    Floats sum = __builtin_convertvector((Lanes)sums[r * vectors + v], Floats);
    sums[r * vectors + v] =
        totals ? v_fma(sum, scales[v], totals[r * vectors + v]) : sum * scales[v];
  }
}

// It computes that many rows, and stores those that the tile has.
INLINE void multiply_tile(int bits, int rows, Tile *tile) {
  const int vectors = STRIP_VECTORS;
  Cursor cursor = {tile->strip + STRIP_COLUMNS, 0, tile->upcoming};
  Floats sums[TILE_ROWS * STRIP_VECTORS];
  if (bits == 8) {
    multiply_block(bits, rows, tile, &cursor, NULL, sums);
  } else {
    // The registers are for the integers. Left to itself, the compiler would spill those.
    volatile Floats totals[TILE_ROWS * STRIP_VECTORS];
    FOR_TILE totals[r * vectors + v] = v_zero();
    for (int64_t left = tile->strips.blocks; left; left--) {
      multiply_block(bits, rows, tile, &cursor, totals, sums);
      FOR_TILE totals[r * vectors + v] = sums[r * vectors + v];
    }
    FOR_TILE sums[r * vectors + v] = totals[r * vectors + v];
  }
  tile->upcoming = cursor.upcoming;
  if (tile->rows >= rows && tile->columns == STRIP_COLUMNS) {
    store_tile(rows, true, tile, sums);
  } else {
    Floats stored[TILE_ROWS * STRIP_VECTORS];
    FOR_TILE stored[r * vectors + v] = sums[r * vectors + v];
    store_partial_tile(tile, stored);
  }
}

#define DEFINE_TILES(bits)                                                                         \
  static void tile_##bits##_1(Tile *tile) { multiply_tile(bits, 1, tile); }                        \
  static void tile_##bits##_2(Tile *tile) { multiply_tile(bits, 2, tile); }                        \
  static void tile_##bits##_4(Tile *tile) { multiply_tile(bits, 4, tile); }                        \
  static void tile_##bits##_all(Tile *tile) { multiply_tile(bits, TILE_ROWS, tile); }
#define LIST_TILES(bits)                                                                           \
  { tile_##bits##_1, tile_##bits##_2, tile_##bits##_4, tile_##bits##_all }
DEFINE_TILES(2)
DEFINE_TILES(4)
DEFINE_TILES(8)

// `tile` has all the rows of the task.
static void multiply_strip(int bits, Tile tile) {
  static void (*const kernels[3][4])(Tile *) = {LIST_TILES(2), LIST_TILES(4), LIST_TILES(8)};
  const int64_t step = TILE_ROWS * tile.output_stride;
  tile.upcoming = (const char *)(tile.strip + tile.strips.size);
  for (;; tile.rows -= TILE_ROWS) {
    kernels[bits / 4][min_int(tile_height(tile.rows) / 2, 3)](&tile);
    if (tile.rows <= TILE_ROWS) return;
    tile.operands += TILE_ROWS * tile.operand_stride;
    tile.factors += TILE_ROWS;
    tile.output += step;
    if (tile.epilogue.residual) tile.epilogue.residual += step;
  }
}

// The tasks of one block of rows follow each other, and a thread keeps the block that it made last.
typedef struct {
  const HybridConv *conv;
  Strips strips;
  int64_t rows, block_rows, strip_step, column_parts, count;
  int64_t operand_stride, task_size, images_size; // In bytes.
  ThreadPool *pool;
  char *scratch; // The rounded images, and then the memory of each thread.
} Partition;

// The start of a thread's memory. The operands of its rows follow, and then their factors.
typedef struct {
  _Alignas(64) int64_t block;
} Made;

static Made *made_by(const Partition *partition, int64_t slot) {
  return (Made *)(partition->scratch + partition->images_size + slot * partition->task_size);
}

static Partition choose_partition(const Cpu *cpu, const HybridConv *conv, void *scratch) {
  ImageShape out = conv->output_shape;
  Partition partition = {conv, strips_of(&conv->layer), out.batch * out.height * out.width,
                         .column_parts = 1, .scratch = scratch};
  const Strips *strips = &partition.strips;
  int64_t depth = hybrid_depth(&conv->layer), threads = thread_pool_size(cpu->pool);
  partition.operand_stride = round_up(depth + 64, 64) * (int64_t)sizeof(Operand);
  // Weights that stay in the cache let a few rows at a time go from the input to the output.
  int64_t most = strips->count * strips->size * (int64_t)sizeof(float) <= WEIGHTS_IN_L2
                     ? ROWS_IN_L1 / (partition.operand_stride + out.channels)
                     : ROWS_IN_L2 / partition.operand_stride;
  most = max_int(most, 4 * TILE_ROWS);
  // Reading a weight takes as long as using it for a few rows.
  double cost = (double)(partition.rows + 8) * (double)depth * (double)out.channels / PER_WORD;
  int64_t tasks = (int64_t)fmin(cost / MIN_TASK_COST, (double)(threads * TASKS_PER_THREAD));
  if (threads > 1 && tasks > 1) {
    partition.pool = cpu->pool;
    // Every thread reads all of the operand that is not cut, so that should be the smaller one.
    if (partition.rows > out.channels)
      most = min_int(most, round_up(divide_up(partition.rows, tasks), TILE_ROWS));
    if (tasks > threads) tasks -= tasks % threads;
    partition.column_parts = divide_up(tasks, divide_up(partition.rows, most));
  }
  partition.block_rows =
      round_up(divide_up(partition.rows, divide_up(partition.rows, most)), TILE_ROWS);
  partition.block_rows = min_int(partition.block_rows, partition.rows);
  partition.strip_step = divide_up(strips->count, partition.column_parts);
  partition.column_parts = divide_up(strips->count, partition.strip_step);
  partition.count = divide_up(partition.rows, partition.block_rows) * partition.column_parts;
  partition.images_size = (int64_t)INTEGER_LEVEL(rounded_images_size)(conv);
  partition.task_size =
      (int64_t)sizeof(Made) +
      (round_up(partition.block_rows, TILE_ROWS) + TILE_ROWS) * partition.operand_stride +
      round_up(partition.block_rows * (int64_t)sizeof(RowFactors), 64);
  return partition;
}

static void run_task(void *context, int64_t task, int slot) {
  const Partition *partition = context;
  const HybridConv *conv = partition->conv;
  const Strips *strips = &partition->strips;
  const int64_t block = task / partition->column_parts, outputs = conv->output_shape.channels;
  Span rows = span_at(block * partition->block_rows, partition->block_rows, partition->rows);
  Made *made = made_by(partition, slot);
  OperandRows input = {(char *)(made + 1), .stride = partition->operand_stride};
  input.bytes = input.operands + round_up(partition->block_rows, TILE_ROWS) * input.stride;
  input.factors = (RowFactors *)(input.bytes + TILE_ROWS * input.stride);
  if (made->block != block) INTEGER_LEVEL(make_operand_rows)(conv, partition->scratch, rows, input);
  made->block = block;

  Tile tile = {*strips,         .operands = input.operands, input.factors, input.stride, outputs,
               span_size(rows), .is_gated = conv->is_gated};
  int64_t words = strips->blocks * strips->block_words * divide_up(tile.rows, TILE_ROWS);
  tile.upcoming_step = divide_up(strips->size * (int64_t)sizeof(float), words);
  Span own = span_at(task % partition->column_parts * partition->strip_step, partition->strip_step,
                     strips->count);
  for (int64_t i = own.start, activated = i * STRIP_COLUMNS; i < own.end; i++) {
    Span columns = span_at(i * STRIP_COLUMNS, STRIP_COLUMNS, outputs);
    int64_t offset = rows.start * outputs + columns.start;
    tile.strip = (const float *)conv->packed + i * strips->size;
    tile.columns = span_size(columns);
    tile.epilogue = epilogue_at(conv->epilogue, offset, columns.start);
    tile.output = conv->output + offset;
    multiply_strip(conv->layer.bits, tile);
    if ((columns.end - activated) * tile.rows < ACTIVATED_AT_ONCE && i + 1 < own.end) continue;
    activate_unless_clamp(conv->epilogue.activation,
                          conv->output + rows.start * outputs + activated, tile.rows,
                          columns.end - activated, outputs);
    activated = columns.end;
  }
}

static int64_t slot_count(const Partition *partition) {
  return min_int(thread_pool_size(partition->pool), partition->count);
}

size_t INTEGER_LEVEL(hybrid_scratch)(const Cpu *cpu, const HybridConv *conv) {
  Partition partition = choose_partition(cpu, conv, NULL);
  return partition.images_size + slot_count(&partition) * partition.task_size;
}

void INTEGER_LEVEL(hybrid)(const Cpu *cpu, const HybridConv *conv, void *scratch) {
  Partition partition = choose_partition(cpu, conv, scratch);
  INTEGER_LEVEL(round_images)(cpu, conv, scratch);
  for (int64_t slot = 0; slot < slot_count(&partition); slot++)
    made_by(&partition, slot)->block = -1;
  parallel_for(partition.pool, partition.count, run_task, &partition);
}
