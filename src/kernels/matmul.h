// Matrix products.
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
  // Reads the weights from the last to the first, if there are few rows. The result is the same,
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

// The windows of a convolution, as a matrix with a row for each pixel of the output. The image has
// its padding written out. A row is made of runs of neighbouring elements.
typedef struct {
  Shape pixels; // Of rank 1 or more.
  int64_t pixel_strides[MAX_RANK];
  int64_t run_length;
  const int64_t *run_offsets;
  bool is_transposed; // The pixels are its columns. Not for complex numbers.
} WindowMatrix;

// output[batch..., rows, columns] = a[batch..., rows, depth] * b[batch..., depth, columns], for
// operands that are known only at run time. None is empty.
typedef struct {
  DType dtype; // Any that has an `arithmetic_dtype`, but bool.
  Shape batch; // Of rank 0 for one product.
  int64_t rows, depth, columns;
  MatrixStrides a_strides, b_strides;
  MatrixStrides output_strides; // Its `column` is 1.
  // If set, `a` is an image whose elements take 4 bytes or more, and has only strides for the
  // batch.
  const WindowMatrix *windows;
  const void *a, *b;
  void *output;
} Matmul;

DECLARE_TUNED(size_t, matmul_scratch, const Cpu *cpu, const Matmul *matmul);
DECLARE_TUNED(void, matmul, const Cpu *cpu, const Matmul *matmul, void *scratch);
