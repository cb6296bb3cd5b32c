// Plain matrix products.
#include "kernels/geometry.h"
#include "kernels/plain/scalar.h"

static void multiply_row(void *context, int64_t task, int slot) {
  (void)slot;
  const MatmulF32 *matmul = context;
  int64_t product = task / matmul->rows, row = task % matmul->rows;
  const MatrixStrides *a = &matmul->a_strides, *b = &matmul->b_strides;
  int64_t a_offset = strided_offset(&matmul->batch, a->batch, product) + row * a->row;
  int64_t b_offset = strided_offset(&matmul->batch, b->batch, product);
  int64_t offset = strided_offset(&matmul->batch, matmul->output_strides.batch, product) +
                   row * matmul->output_strides.row;
  for (int64_t first = 0; first < matmul->columns; first += PLAIN_STRIP) {
    int64_t count = min_int(PLAIN_STRIP, matmul->columns - first);
    double sums[PLAIN_STRIP] = {0};
    for (int64_t k = 0; k < matmul->depth; k++) {
      double value = matmul->a[a_offset + k * a->column];
      for (int64_t i = 0; i < count; i++)
        sums[i] += value * matmul->b[b_offset + k * b->row + (first + i) * b->column];
    }
    for (int64_t i = 0; i < count; i++) matmul->output[offset + first + i] = (float)sums[i];
  }
}

size_t LEVEL(matmul_scratch)(const Cpu *cpu, const MatmulF32 *matmul) {
  (void)cpu, (void)matmul;
  return 0;
}

void LEVEL(matmul)(const Cpu *cpu, const MatmulF32 *matmul, void *scratch) {
  (void)scratch;
  parallel_for(cpu->pool, shape_count(&matmul->batch) * matmul->rows, multiply_row, (void *)matmul);
}

void LEVEL(dense)(const Cpu *cpu, const DenseF32 *dense) {
  FilterShape shape = dense->filter.shape;
  MatmulF32 matmul = {.rows = dense->rows,
                      .depth = shape.inputs,
                      .columns = shape.outputs,
                      .a_strides = {.row = shape.inputs, .column = 1},
                      .b_strides = {.row = shape.outputs, .column = 1},
                      .output_strides = {.row = shape.outputs, .column = 1},
                      .a = dense->input,
                      .b = dense->filter.data,
                      .output = dense->output};
  LEVEL(matmul)(cpu, &matmul, NULL);
  for (int64_t i = 0; i < dense->rows * shape.outputs; i++)
    dense->output[i] = plain_finish(&dense->epilogue, dense->output[i], i % shape.outputs, i);
}
