// The product of operands that are known only at run time, for every element type.
//
// Each task takes a block of M by N. For each block of N and of K it packs that part of `b`, which
// then stays in L2 while the task's rows pass over it (operands.h). Sums are rounded to a narrow
// type only at the end. A product with little output and a long K is also cut along K, into parts
// whose results are added at the end: threads can share those, and a long sum keeps its digits.
#include "kernels/tuned/dots.h"
#include "kernels/tuned/operands.h"

enum {
  PACKED_BLOCK = 96 << 10, // In floats, as is the next.
  MAX_DEPTH_STEP = 512,
  MAX_TASK_ROWS = 768,
  STAGED_ROWS = 6 * TILE_ROWS, // Of `a` at a time, if they must be copied.
  MIN_PART_DEPTH = 2048,
  MAX_PART_DEPTH = 1 << 17,
};

typedef struct {
  const Matmul *matmul;
  ElementFormat format;
  Grid grid;
  ThreadPool *pool;
  bool has_dots;
  int64_t parts, part_depth, tasks, depth_step, column_step, row_step;
  // The scratch has the results of the parts, and then for each thread `b`, `a` and the sums.
  int64_t parts_size, a_offset, sums_offset, task_size;
  float *scratch;
} Blocking;

static int64_t count_parts(const Matmul *matmul) {
  int64_t blocks =
      shape_count(&matmul->batch) * divide_up(matmul->rows, 192) * divide_up(matmul->columns, 192);
  return max_int(min_int(matmul->depth / MIN_PART_DEPTH, 16 / blocks),
                 divide_up(matmul->depth, MAX_PART_DEPTH));
}

static Blocking choose_blocking(const Cpu *cpu, const Matmul *matmul, float *scratch) {
  Blocking blocking = {matmul, LEVEL(element_format)(cpu->isa, matmul->dtype), .scratch = scratch};
  const ElementFormat *format = &blocking.format;
  blocking.part_depth = divide_up(matmul->depth, count_parts(matmul));
  blocking.parts = divide_up(matmul->depth, blocking.part_depth);
  int64_t products = shape_count(&matmul->batch) * blocking.parts, depth = blocking.part_depth;
  ThreadPool *inner = products < thread_pool_size(cpu->pool) * 2 ? cpu->pool : NULL;
  blocking.grid = LEVEL(grid)(inner, matmul->rows, depth, matmul->columns, MAX_TASK_ROWS);
  blocking.pool = LEVEL(grid)(cpu->pool, products * matmul->rows, depth, matmul->columns, 1).pool;
  blocking.tasks = products * blocking.grid.count;
  if (blocking.parts > 1)
    blocking.parts_size =
        round_up(products * matmul->rows * matmul->columns * format->sum_floats, LINE_FLOATS);
  blocking.has_dots = matmul->dtype == DT_F32 && !matmul->windows && depth >= LANES &&
                      matmul->a_strides.column == 1 && matmul->b_strides.row == 1 &&
                      min_int(matmul->rows, matmul->columns) <= MAX_DOT_ROWS;
  if (blocking.has_dots) return blocking;

  int64_t floats = format->sum_floats * (dtype_is_complex(format->dtype) ? 2 : 1);
  bool is_transposed =
      matmul->windows ? matmul->windows->is_transposed : matmul->a_strides.column != 1;
  // A shorter depth leaves room for all the columns, so that `a` is read once. With few rows, it
  // is `b` that takes the time, and that is read fastest in order.
  int64_t most = max_int(PACKED_BLOCK / blocking.grid.column_step,
                         matmul->rows <= TILE_ROWS ? LANES : MAX_DEPTH_STEP / 2);
  most = min_int(most, is_transposed ? MAX_DEPTH_STEP / 2 : MAX_DEPTH_STEP) / format->sum_floats;
  blocking.depth_step = even_step(depth, most, LANES);
  blocking.column_step =
      even_step(blocking.grid.column_step, PACKED_BLOCK / (blocking.depth_step * floats),
                TILE_VECTORS * LANES);
  bool is_staged = matmul->windows || format->size < 4 || matmul->a_strides.column != 1;
  blocking.row_step = even_step(blocking.grid.row_step,
                                is_staged ? STAGED_ROWS << is_transposed : INT32_MAX, TILE_ROWS);
  blocking.a_offset = LEVEL(block_scratch)(format, blocking.depth_step, blocking.column_step);
  blocking.sums_offset = blocking.a_offset;
  if (is_staged)
    blocking.sums_offset += LEVEL(block_scratch)(format, blocking.row_step, blocking.depth_step);
  int64_t sums_size = format->narrow ? blocking.grid.row_step * blocking.column_step : 0;
  blocking.task_size = round_up(blocking.sums_offset + sums_size, LINE_FLOATS);
  return blocking;
}

// One task's share, in one product of the batch.
typedef struct {
  const char *a, *b;
  Span rows, depth, columns;
  float *sums; // At the first of those rows and columns.
  int64_t sums_stride;
} Task;

static void multiply_by_dots(const Matmul *matmul, Task task) {
  const int64_t a_stride = matmul->a_strides.row, b_stride = matmul->b_strides.column;
  Rows a = {(const float *)task.a + task.rows.start * a_stride + task.depth.start,
            span_size(task.rows), a_stride};
  Rows b = {(const float *)task.b + task.columns.start * b_stride + task.depth.start,
            span_size(task.columns), b_stride};
  if (a.count <= b.count)
    LEVEL(dot_products)(a, b, span_size(task.depth), task.sums, task.sums_stride, 1);
  else
    LEVEL(dot_products)(b, a, span_size(task.depth), task.sums, 1, task.sums_stride);
}

static Block block_of(const char *data, const MatrixStrides *strides, int64_t size, Span rows,
                      Span columns) {
  return (Block){data + (rows.start * strides->row + columns.start * strides->column) * size,
                 span_size(rows), span_size(columns), strides->row, strides->column};
}

// The task's columns are one block of N.
static void multiply_columns(const Blocking *blocking, Task task, float *scratch) {
  const Matmul *matmul = blocking->matmul;
  const ElementFormat *format = &blocking->format;
  for (int64_t k = task.depth.start; k < task.depth.end; k += blocking->depth_step) {
    Span depth = span_at(k, blocking->depth_step, task.depth.end);
    Gemm gemm = {.output_stride = task.sums_stride};
    LEVEL(place_right)
    (format, block_of(task.b, &matmul->b_strides, format->size, depth, task.columns),
     span_size(task.rows) <= TILE_ROWS, scratch, &gemm);
    for (int64_t row = task.rows.start; row < task.rows.end; row += blocking->row_step) {
      Span rows = span_at(row, blocking->row_step, task.rows.end);
      float *staged = scratch + blocking->a_offset;
      if (matmul->windows)
        LEVEL(place_windows)(format, matmul->windows, task.a, rows, depth, staged, &gemm);
      else
        LEVEL(place_left)
      (format, block_of(task.a, &matmul->a_strides, format->size, rows, depth), staged, &gemm);
      gemm.output = task.sums + (row - task.rows.start) * task.sums_stride;
      gemm.epilogue.residual = k > task.depth.start ? gemm.output : NULL;
      LEVEL(gemm_in_tiles)(&gemm);
    }
  }
}

static char *output_at(const Blocking *blocking, int64_t product, int64_t row, int64_t column) {
  const Matmul *matmul = blocking->matmul;
  int64_t offset = strided_offset(&matmul->batch, matmul->output_strides.batch, product) +
                   row * matmul->output_strides.row + column;
  return (char *)matmul->output + offset * blocking->format.size;
}

static void run_task(void *context, int64_t index, int slot) {
  const Blocking *blocking = context;
  const Matmul *matmul = blocking->matmul;
  const ElementFormat *format = &blocking->format;
  int64_t block = index % blocking->grid.count, result = index / blocking->grid.count;
  int64_t product = result / blocking->parts;
  Task task = {(char *)matmul->a +
                   strided_offset(&matmul->batch, matmul->a_strides.batch, product) * format->size,
               (char *)matmul->b +
                   strided_offset(&matmul->batch, matmul->b_strides.batch, product) * format->size,
               grid_rows(&blocking->grid, block),
               .depth = span_at(result % blocking->parts * blocking->part_depth,
                                blocking->part_depth, matmul->depth)};
  Span columns = grid_columns(&blocking->grid, block);
  int64_t step = blocking->has_dots ? span_size(columns) : blocking->column_step;
  float *scratch = blocking->has_dots
                       ? NULL
                       : blocking->scratch + blocking->parts_size + slot * blocking->task_size;
  for (int64_t column = columns.start; column < columns.end; column += step) {
    task.columns = span_at(column, step, columns.end);
    char *output = output_at(blocking, product, task.rows.start, column);
    bool narrows = format->narrow && blocking->parts == 1;
    task.sums = narrows ? scratch + blocking->sums_offset : (float *)output;
    task.sums_stride = narrows ? step : matmul->output_strides.row * format->sum_floats;
    if (blocking->parts > 1) {
      task.sums_stride = matmul->columns * format->sum_floats;
      task.sums = blocking->scratch + (result * matmul->rows + task.rows.start) * task.sums_stride +
                  column * format->sum_floats;
    }
    if (blocking->has_dots)
      multiply_by_dots(matmul, task);
    else
      multiply_columns(blocking, task, scratch);
    for (int64_t row = 0; narrows && row < span_size(task.rows); row++)
      format->narrow(span_size(task.columns),
                     output + row * matmul->output_strides.row * format->size,
                     task.sums + row * step, NULL, NULL);
  }
}

static void add_parts(const Blocking *blocking) {
  const Matmul *matmul = blocking->matmul;
  const ElementFormat *format = &blocking->format;
  Routine add = find_routine(format->isa, "add", format->sum_dtype);
  int64_t row_size = matmul->columns * format->sum_floats, size = matmul->rows * row_size;
  for (int64_t product = 0; product < shape_count(&matmul->batch); product++) {
    float *sums = blocking->scratch + product * blocking->parts * size;
    for (int64_t part = 1; part < blocking->parts; part++)
      add(matmul->rows * matmul->columns, sums, sums, sums + part * size, NULL);
    for (int64_t row = 0; row < matmul->rows; row++, sums += row_size)
      if (format->narrow)
        format->narrow(matmul->columns, output_at(blocking, product, row, 0), sums, NULL, NULL);
      else
        memcpy(output_at(blocking, product, row, 0), sums, row_size * sizeof(float));
  }
}

// Tiny products. A row of the output is one vector, and `b` stays in registers.

enum { MAX_TINY_DEPTH = 8 };

static bool is_tiny(const Matmul *matmul) {
  return matmul->dtype == DT_F32 && !matmul->windows && matmul->depth <= MAX_TINY_DEPTH &&
         matmul->columns <= LANES && matmul->rows <= 16;
}

INLINE void multiply_tiny(int depth, const Matmul *matmul, const float *a, const float *b,
                          float *output) {
  const int64_t columns = matmul->columns, b_column = matmul->b_strides.column;
  Floats rows[MAX_TINY_DEPTH];
  UNROLL for (int k = 0; k < depth; k++, b += matmul->b_strides.row) {
    rows[k] = b_column == 1 ? v_load_part(b, columns) : v_zero();
    for (int j = 0; b_column != 1 && j < columns; j++)
      rows[k] = v_select(v_lane_indices() == j, v_splat(b[j * b_column]), rows[k]);
  }
  for (int64_t i = 0; i < matmul->rows; i++, a += matmul->a_strides.row) {
    Floats sum = v_zero();
    UNROLL for (int k = 0; k < depth; k++) sum =
        v_fma(v_splat(a[k * matmul->a_strides.column]), rows[k], sum);
    v_store_part(output + i * matmul->output_strides.row, sum, columns);
  }
}

static void multiply_tiny_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Matmul matmul = *(const Matmul *)context;
  const int last = (int)max_int(matmul.batch.rank - 1, 0);
  const int64_t length = matmul.batch.rank ? matmul.batch.dims[last] : 1;
  while (start < end) {
    const float *a =
        (float *)matmul.a + strided_offset(&matmul.batch, matmul.a_strides.batch, start);
    const float *b =
        (float *)matmul.b + strided_offset(&matmul.batch, matmul.b_strides.batch, start);
    float *output =
        (float *)matmul.output + strided_offset(&matmul.batch, matmul.output_strides.batch, start);
    int64_t count = min_int(end - start, length - start % length);
    for (int64_t i = 0; i < count; i++) {
#define CASE(depth)                                                                                \
  case depth:                                                                                      \
    multiply_tiny(depth, &matmul, a + i * matmul.a_strides.batch[last],                            \
                  b + i * matmul.b_strides.batch[last],                                            \
                  output + i * matmul.output_strides.batch[last]);                                 \
    break;
      switch (matmul.depth) { CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) }
    }
    start += count;
  }
}

size_t LEVEL(matmul_scratch)(const Cpu *cpu, const Matmul *matmul) {
  if (is_tiny(matmul)) return 0;
  Blocking blocking = choose_blocking(cpu, matmul, NULL);
  int64_t threads = min_int(thread_pool_size(blocking.pool), blocking.tasks);
  return (blocking.parts_size + threads * blocking.task_size) * sizeof(float);
}

void LEVEL(matmul)(const Cpu *cpu, const Matmul *matmul, void *scratch) {
  if (is_tiny(matmul)) {
    parallel_ranges(cpu->pool, shape_count(&matmul->batch), matmul->rows * matmul->depth * LANES,
                    multiply_tiny_range, (void *)matmul);
    return;
  }
  Blocking blocking = choose_blocking(cpu, matmul, scratch);
  parallel_for(blocking.pool, blocking.tasks, run_task, &blocking);
  if (blocking.parts > 1) add_parts(&blocking);
}
