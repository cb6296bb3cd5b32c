// Cuts a matrix product into tasks for threads, blocks for the caches and tiles for the registers.
#include "kernels/tuned/tiles.h"

// In floats. They suit a first cache of 32 KiB and a second of 512 KiB or more.
enum {
  SMALL_WEIGHTS = 48 << 10, // These stay in the second cache while rows stream past.
  FIRST_CACHE_BLOCK = 5 << 10,
  SECOND_CACHE_BLOCK = 80 << 10,
  MIN_TASK_COST = 6000 * LANES, // Multiplications that are worth another thread's while.
  TASKS_PER_THREAD = 4,
};

// The size of the fewest equal parts, of about `most` at the most, in multiples of `unit`.
static int64_t even_step(int64_t count, int64_t most, int64_t unit) {
  return count <= most ? count : round_up(divide_up(count, divide_up(count, most)), unit);
}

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

// How many of the `left` panels the next strip takes. It avoids leaving a single one, whose tiles
// load more than they multiply.
static int strip_vectors(int64_t rows, int64_t left) {
  if (rows == 1 && left >= WIDE_VECTORS / 2)
    return left >= WIDE_VECTORS ? WIDE_VECTORS : WIDE_VECTORS / 2;
  if (TILE_VECTORS > 2 && left == TILE_VECTORS + 1) return TILE_VECTORS - 1;
  return (int)min_int(left, TILE_VECTORS);
}

// Each strip of panels meets all the rows while the next strip is fetched.
static void multiply_rows(const Gemm *gemm, int64_t row, int64_t rows, bool weights_are_cached) {
  const TileKernel(*kernels)[WIDE_VECTORS] = LEVEL(tile_kernels)[gemm->kind];
  // Tiles of two heights share the rows out evenly.
  int64_t tiles = divide_up(rows, TILE_ROWS), height = rows / tiles, taller = rows % tiles;
  int64_t panels = divide_up(gemm->columns, LANES);
  int64_t step = divide_up(TILE_VECTORS * sizeof(Floats), tiles);
  for (int64_t panel = 0; panel < panels;) {
    int vectors = strip_vectors(rows, panels - panel);
    int64_t column = panel * LANES;
    panel += vectors;
    const float *next =
        panel < panels ? gemm->b.data + panel * gemm->b.panel_stride : gemm->upcoming;
    Lookahead lookahead = {(const char *)gemm, 0};
    if (next && !weights_are_cached) lookahead = (Lookahead){(const char *)next, step};
    if (taller) kernels[height][vectors - 1](gemm, row, column, taller, &lookahead);
    kernels[height - 1][vectors - 1](gemm, row + taller * (height + 1), column, tiles - taller,
                                     &lookahead);
    activate_unless_clamp(gemm->epilogue.activation,
                          gemm->output + row * gemm->output_stride + column, rows,
                          min_int(vectors * LANES, gemm->columns - column), gemm->output_stride);
  }
}

void LEVEL(gemm)(const Gemm *gemm) {
  if (gemm->rows <= 2 * TILE_ROWS) {
    multiply_rows(gemm, 0, gemm->rows, false);
    return;
  }
  bool weights_are_small = gemm->depth * gemm->columns <= SMALL_WEIGHTS;
  int64_t row_step =
      even_step(gemm->rows, LEVEL(gemm_row_block)(gemm->depth, gemm->columns), TILE_ROWS);
  for (int64_t row = 0; row < gemm->rows; row += row_step)
    multiply_rows(gemm, row, min_int(row_step, gemm->rows - row), weights_are_small && row);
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
