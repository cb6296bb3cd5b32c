// Matrix products with packed weights, and with operands that must be packed on the way.
//
// Both end in the GEMM of gemm.h. If `b` is no constant, each task takes a block of M by N, packs
// as many columns of `b` as fit L2 into panels, and runs its rows over them. A transposed `a` is
// first copied into dense rows. A very large K is cut into blocks, whose sums are added in double.
#include "kernels/matmul.h"
#include "kernels/tuned/conv.h"
#include "kernels/tuned/transpose.h"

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

enum { PACKED_BLOCK = 64 << 10, MAX_TASK_ROWS = 384 }; // The first counts floats.
enum { LONG_DEPTH_STEP = 256 }; // Leaves room in that block for many columns.

// A task takes a block of one product. Its scratch holds some panels of `b`, and then its rows of
// `a` if those are not dense. A long depth is packed a block at a time, and then the scratch starts
// with the totals.
typedef struct {
  const MatmulF32 *matmul;
  Grid grid;
  ThreadPool *pool;
  int64_t tasks, depth_step, packed_columns, b_offset, a_offset, task_size;
  float *scratch;
} Blocking;

static Blocking choose_blocking(const Cpu *cpu, const MatmulF32 *matmul, float *scratch) {
  int64_t products = shape_count(&matmul->batch), depth = matmul->depth;
  ThreadPool *inner = products < thread_pool_size(cpu->pool) * 2 ? cpu->pool : NULL;
  Blocking blocking = {.matmul = matmul, .scratch = scratch};
  blocking.grid = LEVEL(grid)(inner, matmul->rows, depth, matmul->columns, MAX_TASK_ROWS);
  blocking.pool = LEVEL(grid)(cpu->pool, products * matmul->rows, depth, matmul->columns, 1).pool;
  blocking.tasks = products * blocking.grid.count;
  bool is_long = depth > LONG_SUM;
  blocking.depth_step = is_long ? LONG_DEPTH_STEP : depth;
  blocking.packed_columns =
      min_int(round_up(PACKED_BLOCK / (blocking.depth_step + 1) + 1, TILE_VECTORS * LANES),
              blocking.grid.column_step);
  blocking.b_offset =
      is_long ? round_up(2 * blocking.grid.row_step * blocking.packed_columns, LINE_FLOATS) : 0;
  blocking.a_offset = blocking.b_offset + panels_size(blocking.depth_step, blocking.packed_columns);
  int64_t a_size = matmul->a_strides.column == 1 ? 0 : blocking.grid.row_step * blocking.depth_step;
  blocking.task_size = round_up(blocking.a_offset + a_size, LINE_FLOATS);
  return blocking;
}

static void make_rows_dense(Gemm *gemm, int64_t column_stride, float *to) {
  if (gemm->a_stride == 1)
    LEVEL(transpose)(gemm->a, column_stride, gemm->depth, gemm->rows, to, gemm->depth);
  else
    for (int64_t row = 0; row < gemm->rows; row++)
      for (int64_t k = 0; k < gemm->depth; k++)
        to[row * gemm->depth + k] = gemm->a[row * gemm->a_stride + k * column_stride];
  gemm->a = to;
  gemm->a_stride = gemm->depth;
}

// Multiplies by those columns of `b`, which it packs into `panels`.
static void multiply_columns(Gemm gemm, const FilterSource *b, Span columns, float *panels) {
  gemm.columns = span_size(columns);
  gemm.output += columns.start;
  // Packing does not pay for weights that are read once.
  if (gemm.rows <= TILE_ROWS && b->output_stride == 1 && gemm.columns % LANES == 0) {
    gemm.b = (Panels){b->data + columns.start, LANES, b->input_stride, false};
  } else {
    LEVEL(pack_panels)(b, columns, panels);
    gemm.b = packed_panels(panels, gemm.depth);
  }
  LEVEL(gemm)(&gemm);
}

static void multiply_long(const Blocking *blocking, Gemm whole, FilterSource b, Span columns,
                          float *scratch) {
  int64_t a_step = blocking->matmul->a_strides.column, width = span_size(columns);
  double *totals = memset(scratch, 0, whole.rows * width * sizeof *totals);
  float *output = whole.output + columns.start;
  for (int64_t done = 0; done < whole.depth; done += blocking->depth_step) {
    Gemm gemm = whole;
    FilterSource part = b;
    gemm.depth = part.shape.inputs = min_int(blocking->depth_step, whole.depth - done);
    gemm.a += done * a_step;
    part.data += done * b.input_stride;
    if (a_step != 1) make_rows_dense(&gemm, a_step, scratch + blocking->a_offset);
    multiply_columns(gemm, &part, columns, scratch + blocking->b_offset);
    add_to_totals(totals, output, whole.rows, width, whole.output_stride);
  }
  store_totals(output, totals, whole.rows, width, whole.output_stride);
}

static void multiply_block(void *context, int64_t task, int slot) {
  const Blocking *blocking = context;
  const MatmulF32 *matmul = blocking->matmul;
  int64_t product = task / blocking->grid.count;
  Span rows = grid_rows(&blocking->grid, task % blocking->grid.count);
  Span columns = grid_columns(&blocking->grid, task % blocking->grid.count);
  const MatrixStrides *a = &matmul->a_strides, *b = &matmul->b_strides;
  int64_t offset = strided_offset(&matmul->batch, matmul->output_strides.batch, product) +
                   rows.start * matmul->output_strides.row;
  Gemm gemm = {.rows = span_size(rows),
               .depth = matmul->depth,
               .a = matmul->a + strided_offset(&matmul->batch, a->batch, product) +
                    rows.start * a->row,
               .output = matmul->output + offset,
               .a_stride = a->row,
               .output_stride = matmul->output_strides.row};
  float *scratch = blocking->scratch + slot * blocking->task_size;
  bool is_long = blocking->depth_step < matmul->depth;
  if (a->column != 1 && !is_long) make_rows_dense(&gemm, a->column, scratch + blocking->a_offset);

  FilterSource source = {.shape = {1, 1, matmul->depth, matmul->columns, 1},
                         .data = matmul->b + strided_offset(&matmul->batch, b->batch, product),
                         .input_stride = b->row,
                         .output_stride = b->column};
  for (int64_t column = columns.start; column < columns.end; column += blocking->packed_columns) {
    Span part = span_at(column, blocking->packed_columns, columns.end);
    if (is_long)
      multiply_long(blocking, gemm, source, part, scratch);
    else
      multiply_columns(gemm, &source, part, scratch);
  }
}

size_t LEVEL(matmul_scratch)(const Cpu *cpu, const MatmulF32 *matmul) {
  Blocking blocking = choose_blocking(cpu, matmul, NULL);
  return min_int(thread_pool_size(blocking.pool), blocking.tasks) * blocking.task_size *
         sizeof(float);
}

void LEVEL(matmul)(const Cpu *cpu, const MatmulF32 *matmul, void *scratch) {
  Blocking blocking = choose_blocking(cpu, matmul, scratch);
  parallel_for(blocking.pool, blocking.tasks, multiply_block, &blocking);
}
