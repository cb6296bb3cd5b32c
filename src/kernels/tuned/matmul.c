// Matrix products with packed weights, and with operands that must be packed on the way.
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

// A task takes a block of one product. Its scratch holds some panels of `b`, and then its rows of
// `a` if those are not dense.
typedef struct {
  const MatmulF32 *matmul;
  Grid grid;
  ThreadPool *pool;
  int64_t tasks, packed_columns, a_offset, task_size;
  float *scratch;
} Plan;

static Plan make_plan(const Cpu *cpu, const MatmulF32 *matmul, float *scratch) {
  int64_t products = shape_count(&matmul->batch), depth = matmul->depth;
  ThreadPool *inner = products < thread_pool_size(cpu->pool) * 2 ? cpu->pool : NULL;
  Plan plan = {.matmul = matmul, .scratch = scratch};
  plan.grid = LEVEL(grid)(inner, matmul->rows, depth, matmul->columns, MAX_TASK_ROWS);
  plan.pool = LEVEL(grid)(cpu->pool, products * matmul->rows, depth, matmul->columns, 1).pool;
  plan.tasks = products * plan.grid.count;
  plan.packed_columns = min_int(round_up(PACKED_BLOCK / (depth + 1) + 1, TILE_VECTORS * LANES),
                                plan.grid.column_step);
  plan.a_offset = panels_size(depth, plan.packed_columns);
  int64_t a_size = matmul->a_strides.column == 1 ? 0 : plan.grid.row_step * depth;
  plan.task_size = round_up(plan.a_offset + a_size, LINE_FLOATS);
  return plan;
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

static void multiply_block(void *context, int64_t task, int slot) {
  const Plan *plan = context;
  const MatmulF32 *matmul = plan->matmul;
  int64_t product = task / plan->grid.count;
  Span rows = grid_rows(&plan->grid, task % plan->grid.count);
  Span columns = grid_columns(&plan->grid, task % plan->grid.count);
  const MatrixStrides *a = &matmul->a_strides, *b = &matmul->b_strides;
  int64_t offset = strided_offset(&matmul->batch, matmul->output_strides.batch, product) +
                   rows.start * matmul->output_strides.row;
  Gemm gemm = {.rows = span_size(rows),
               .depth = matmul->depth,
               .a = matmul->a + strided_offset(&matmul->batch, a->batch, product) +
                    rows.start * a->row,
               .a_stride = a->row,
               .output_stride = matmul->output_strides.row};
  float *scratch = plan->scratch + slot * plan->task_size;
  if (a->column != 1) make_rows_dense(&gemm, a->column, scratch + plan->a_offset);

  FilterSource source = {.shape = {1, 1, matmul->depth, matmul->columns, 1},
                         .data = matmul->b + strided_offset(&matmul->batch, b->batch, product),
                         .input_stride = b->row,
                         .output_stride = b->column};
  for (int64_t column = columns.start; column < columns.end; column += plan->packed_columns) {
    Span part = span_at(column, plan->packed_columns, columns.end);
    gemm.columns = span_size(part);
    gemm.output = matmul->output + offset + column;
    // Packing does not pay for weights that are read once.
    if (gemm.rows <= TILE_ROWS && b->column == 1 && gemm.columns % LANES == 0) {
      gemm.b = (Panels){source.data + column, LANES, b->row, false};
    } else {
      LEVEL(pack_panels)(&source, part, scratch);
      gemm.b = packed_panels(scratch, gemm.depth);
    }
    LEVEL(gemm)(&gemm);
  }
}

size_t LEVEL(matmul_scratch)(const Cpu *cpu, const MatmulF32 *matmul) {
  Plan plan = make_plan(cpu, matmul, NULL);
  return min_int(thread_pool_size(plan.pool), plan.tasks) * plan.task_size * sizeof(float);
}

void LEVEL(matmul)(const Cpu *cpu, const MatmulF32 *matmul, void *scratch) {
  Plan plan = make_plan(cpu, matmul, scratch);
  parallel_for(plan.pool, plan.tasks, multiply_block, &plan);
}
