// Matrix products on f32.
#pragma once

#include "base/tensor.h"
#include "kernels/epilogue.h"
#include "kernels/filter.h"

// output[rows, outputs] = epilogue(input[rows, inputs] * filter), with a packed 1x1 filter of one
// group. It needs no scratch.
typedef struct {
  int64_t rows;
  Filter filter;
  Epilogue epilogue;
  const float *input;
  float *output;
  // Reads the weights from the last to the first, if there is one row. The result is the same,
  // but a layer that alternates finds in the cache what it read last.
  bool backwards;
} DenseF32;

void dense_f32(const Cpu *cpu, const DenseF32 *dense);
DECLARE_TUNED(void, dense, const Cpu *cpu, const DenseF32 *dense);

// Where the elements of a batch of matrices lie. Any strides will do, so transposes and slices fold
// in, and a stride of 0 broadcasts.
typedef struct {
  int64_t batch[MAX_RANK], row, column;
} MatrixStrides;

// output[batch..., rows, columns] = a[batch..., rows, depth] * b[batch..., depth, columns], for
// operands that are known only at run time.
typedef struct {
  Shape batch; // Of rank 0 for one product.
  int64_t rows, depth, columns;
  MatrixStrides a_strides, b_strides;
  MatrixStrides output_strides; // Its `column` is 1.
  const float *a, *b;
  float *output;
} MatmulF32;

DECLARE_TUNED(size_t, matmul_scratch, const Cpu *cpu, const MatmulF32 *matmul);
DECLARE_TUNED(void, matmul, const Cpu *cpu, const MatmulF32 *matmul, void *scratch);
