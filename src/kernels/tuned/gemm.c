// Cuts a matrix product into tasks for threads, blocks for the caches and tiles for the registers.
#include "kernels/matmul.h"
#include "kernels/tuned/conv.h"
#include "kernels/tuned/tiles.h"

// In floats. They suit an L1 of 32 KiB and an L2 of 512 KiB or more.
enum {
  SMALL_WEIGHTS = 48 << 10, // These stay in L2 while rows stream past.
  FIRST_CACHE_BLOCK = 5 << 10,
  SECOND_CACHE_BLOCK = 80 << 10,
  MIN_TASK_COST = 6000 * LANES, // Multiplications that are worth another thread's while.
  TASKS_PER_THREAD = 4,
};

int64_t LEVEL(gemm_row_block)(int64_t depth, int64_t columns) {
  int64_t rows = depth * columns <= SMALL_WEIGHTS
                     ? max_int(FIRST_CACHE_BLOCK / (depth + columns), 2 * TILE_ROWS)
                     : max_int(SECOND_CACHE_BLOCK / depth, 7 * TILE_ROWS);
  return round_up(rows, TILE_ROWS);
}

Gemm LEVEL(gemm_block)(const Gemm *gemm, Span rows, Span columns) {
  Gemm block = *gemm;
  int64_t offset = rows.start * gemm->output_stride + columns.start;
  block.rows = rows.end - rows.start;
  block.columns = columns.end - columns.start;
  block.a += rows.start * gemm->a_stride;
  block.b.data += columns.start / LANES * gemm->b.panel_stride;
  block.output += offset;
  block.epilogue = epilogue_at(gemm->epilogue, offset, columns.start);
  if (columns.end < gemm->columns)
    block.upcoming = gemm->b.data + columns.end / LANES * gemm->b.panel_stride;
  return block;
}

// What the next block of rows will read and write, one array after another.
typedef struct {
  const char *next[3];
  int64_t left[3]; // In bytes.
  int64_t step;
} Streams;

static Streams streams_of(const Gemm *gemm, Span rows) {
  int64_t offset = rows.start * gemm->output_stride,
          count = span_size(rows) * (int64_t)sizeof(float);
  const float *residual = gemm->epilogue.residual;
  Streams streams = {{(const char *)(residual ? residual + offset : NULL),
                      (const char *)(gemm->a + rows.start * gemm->a_stride),
                      (const char *)(gemm->output + offset)},
                     {residual ? count * gemm->output_stride : 0, count * gemm->a_stride,
                      count * gemm->output_stride},
                     0};
  int64_t steps = 1 + gemm->depth * divide_up(span_size(rows), TILE_ROWS) *
                          divide_up(gemm->columns, TILE_VECTORS * LANES);
  streams.step = min_int(divide_up(streams.left[0] + streams.left[1] + streams.left[2], steps), 64);
  return streams;
}

static Lookahead take_from_streams(Streams *streams, int64_t steps, const void *idle) {
  for (int i = 0; i < 3; i++) {
    if (streams->left[i] <= 0) continue;
    Lookahead lookahead = {streams->next[i], streams->step};
    streams->next[i] += min_int(steps * streams->step, streams->left[i]);
    streams->left[i] -= steps * streams->step;
    return lookahead;
  }
  return (Lookahead){idle, 0};
}

// For each block of N (a strip of panels), it loops over M. Meanwhile the next strip is fetched or,
// if the weights are in the cache, the `streams`.
static void multiply_rows(const Gemm *gemm, const TileKernels kernels, int64_t row, int64_t rows,
                          Streams *streams) {
  // Tiles of two heights share the rows out evenly.
  int64_t tiles = divide_up(rows, TILE_ROWS), height = rows / tiles, taller = rows % tiles;
  int64_t panels = divide_up(gemm->columns, LANES);
  int64_t step = divide_up(TILE_VECTORS * sizeof(Floats), tiles);
  for (int64_t panel = 0; panel < panels;) {
    int vectors = strip_vectors(rows, panels - panel, WIDE_VECTORS / 2);
    int64_t column = panel * LANES;
    panel += vectors;
    const float *next =
        panel < panels ? gemm->b.data + panel * gemm->b.panel_stride : gemm->upcoming;
    Lookahead lookahead = {(const char *)(next ? next : gemm->a), next ? step : 0};
    if (streams) lookahead = take_from_streams(streams, tiles * gemm->depth, gemm->a);
    if (taller) kernels[height][vectors - 1](gemm, row, column, taller, &lookahead);
    kernels[height - 1][vectors - 1](gemm, row + taller * (height + 1), column, tiles - taller,
                                     &lookahead);
    activate_unless_clamp(gemm->epilogue.activation,
                          gemm->output + row * gemm->output_stride + column, rows,
                          min_int(vectors * LANES, gemm->columns - column), gemm->output_stride);
  }
}

// Wide strips take as many columns as they can, in either order.
static void multiply_one_row(const Gemm *gemm, const TileKernels kernels) {
  const int64_t width = WIDE_VECTORS * LANES, strips = gemm->columns / width;
  for (int64_t i = 0; i < strips; i++)
    kernels[0][WIDE_VECTORS - 1](gemm, 0, (gemm->backwards ? strips - 1 - i : i) * width, 1,
                                 &(Lookahead){0});
  activate_unless_clamp(gemm->epilogue.activation, gemm->output, 1, strips * width, 0);
  if (strips * width == gemm->columns) return;
  Gemm rest = LEVEL(gemm_block)(gemm, (Span){0, 1}, (Span){strips * width, gemm->columns});
  multiply_rows(&rest, kernels, 0, 1, NULL);
}

// Going backwards, it takes blocks of the columns from the last to the first.
static void multiply_few_rows(const Gemm *gemm, const TileKernels kernels) {
  const int64_t width =
      round_up(divide_up(SMALL_WEIGHTS, max_int(gemm->depth, 1)), TILE_VECTORS * LANES);
  if (!gemm->backwards || gemm->columns <= 4 * width) {
    multiply_rows(gemm, kernels, 0, gemm->rows, NULL);
    return;
  }
  for (int64_t first = (gemm->columns - 1) / width * width; first >= 0; first -= width) {
    Gemm block =
        LEVEL(gemm_block)(gemm, (Span){0, gemm->rows}, span_at(first, width, gemm->columns));
    block.upcoming = first ? block.b.data - width / LANES * block.b.panel_stride : NULL;
    multiply_rows(&block, kernels, 0, gemm->rows, NULL);
  }
}

static const TileKernels *tiles_for(Arithmetic arithmetic) {
  switch (arithmetic) {
  case ARITHMETIC_F16: return &LEVEL(f16_tiles);
  case ARITHMETIC_BF16: return HAS_BF16 ? &LEVEL(bf16_tiles) : NULL;
  case ARITHMETIC_F64: return &LEVEL(f64_tiles);
  case ARITHMETIC_I32: return &LEVEL(i32_tiles);
  case ARITHMETIC_I64: return &LEVEL(i64_tiles);
  default: return &LEVEL(f32_tiles);
  }
}

void LEVEL(gemm_in_tiles)(const Gemm *gemm) {
  const TileKernel(*kernels)[WIDE_VECTORS] = *tiles_for(gemm->b.arithmetic);
  if (gemm->rows == 1) {
    multiply_one_row(gemm, kernels);
    return;
  }
  if (gemm->rows <= 2 * TILE_ROWS) {
    multiply_few_rows(gemm, kernels);
    return;
  }
  bool weights_are_small = gemm->depth * gemm->columns <= SMALL_WEIGHTS;
  int64_t step =
      even_step(gemm->rows, LEVEL(gemm_row_block)(gemm->depth, gemm->columns), TILE_ROWS);
  for (int64_t row = 0; row < gemm->rows; row += step) {
    Span rows = span_at(row, step, gemm->rows);
    Streams streams = streams_of(gemm, span_at(rows.end, step, gemm->rows));
    multiply_rows(gemm, kernels, row, span_size(rows), weights_are_small && row ? &streams : NULL);
  }
}

static void multiply_depth_block(const Gemm *gemm) {
  if (HAS_BF16 && gemm->b.arithmetic == ARITHMETIC_BF16)
    LEVEL(bf16_gemm)(gemm);
  else
    LEVEL(gemm_in_tiles)(gemm);
}

// A long depth is cut into blocks, so that a strip of panels and a block of rows stay in L2. Each
// adds to the sums of those before it, which also keeps their digits.
void LEVEL(gemm)(const Gemm *gemm) {
  bool has_pairs = gemm->b.arithmetic == ARITHMETIC_BF16;
  int64_t most = gemm->rows > 2 * TILE_ROWS || has_pairs ? MAX_DEPTH_BLOCK : LONG_SUM;
  if (gemm->depth <= most || gemm->run) {
    multiply_depth_block(gemm);
    return;
  }
  int64_t step = even_step(gemm->depth, gemm->depth > LONG_SUM ? MAX_DEPTH_BLOCK : most / 2, LANES);
  for (int64_t done = 0; done < gemm->depth; done += step) {
    Gemm block = *gemm;
    block.depth = min_int(step, gemm->depth - done);
    block.a += done;
    block.b.data += (done >> has_pairs) * gemm->b.depth_stride;
    if (done) block.epilogue.bias = NULL, block.epilogue.residual = gemm->output;
    if (done + step < gemm->depth) block.epilogue.activation.kind = ACTIVATION_NONE;
    multiply_depth_block(&block);
  }
}

Grid LEVEL(grid)(ThreadPool *pool, int64_t rows, int64_t depth, int64_t columns, int64_t max_rows) {
  int64_t threads = thread_pool_size(pool), row_parts = divide_up(rows, max_rows), column_parts = 1;
  // Reading a weight takes as long as using it for a few rows.
  double worth = (double)(rows + 3) * (double)depth * (double)columns / MIN_TASK_COST;
  int64_t wanted = (int64_t)fmin(worth, (double)(threads * TASKS_PER_THREAD));
  if (threads == 1 || wanted < 2) {
    pool = NULL;
  } else {
    // Every thread reads all of the operand that is not cut, so that should be the smaller one.
    if (wanted > threads) wanted -= wanted % threads;
    int64_t strips = divide_up(columns, TILE_VECTORS * LANES);
    if (columns > rows) column_parts = min_int(strips < wanted ? threads : wanted, strips);
    int64_t more_rows = min_int(wanted / column_parts, divide_up(rows, 4 * TILE_ROWS));
    if (column_parts < threads) row_parts = round_up(max_int(row_parts, more_rows), threads);
  }
  Grid grid = {.rows = rows, .columns = columns, .pool = pool};
  grid.row_step = min_int(max_rows, round_up(divide_up(rows, row_parts), TILE_ROWS));
  grid.column_step = round_up(divide_up(columns, column_parts), LANES);
  grid.row_parts = divide_up(rows, grid.row_step);
  grid.count = grid.row_parts * divide_up(columns, grid.column_step);
  return grid;
}

typedef struct {
  const Gemm *gemm;
  Grid grid;
} SharedGemm;

static void multiply_block(void *context, int64_t task, int slot) {
  (void)slot;
  const SharedGemm *shared = context;
  Gemm block = LEVEL(gemm_block)(shared->gemm, grid_rows(&shared->grid, task),
                                 grid_columns(&shared->grid, task));
  LEVEL(gemm)(&block);
}

void LEVEL(parallel_gemm)(ThreadPool *pool, const Gemm *gemm) {
  if (thread_pool_size(pool) == 1) {
    LEVEL(gemm)(gemm);
    return;
  }
  SharedGemm shared = {gemm, LEVEL(grid)(pool, gemm->rows, gemm->depth, gemm->columns, gemm->rows)};
  parallel_for(shared.grid.pool, shared.grid.count, multiply_block, &shared);
}

void LEVEL(dense)(const Cpu *cpu, const DenseF32 *dense) {
  FilterShape shape = dense->filter.shape;
  Gemm gemm = {.rows = dense->rows,
               .depth = shape.inputs,
               .columns = shape.outputs,
               .a = dense->input,
               .b = group_panels(&dense->filter, 0),
               .output = dense->output,
               .a_stride = shape.inputs,
               .output_stride = shape.outputs,
               .epilogue = dense->epilogue,
               .backwards = dense->backwards};
  LEVEL(parallel_gemm)(cpu->pool, &gemm);
}
