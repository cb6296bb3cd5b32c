// Brings blocks of a product's operands into the form that the tiles read (gemm.h).
//
// Half types become f32, or pairs where the processor multiplies bf16. Narrow integers become i32.
// A complex product is a real one of twice the depth and twice the columns: a row of `a` is its
// parts as they lie, and each row of `b` is followed by itself times i (Van Zee's "1m" method).
#pragma once

#include "kernels/matmul.h"
#include "kernels/routines.h"
#include "kernels/tuned/gemm.h"

// How one element type is multiplied.
typedef struct {
  Isa isa;
  Arithmetic arithmetic;
  DType dtype, sum_dtype;
  int64_t size, sum_floats; // The bytes of an element; and the floats that a sum takes.
  Routine widen, narrow;    // NULL if the tiles read elements as they are; or write them so.
} ElementFormat;

ElementFormat LEVEL(element_format)(Isa isa, DType dtype);

// A part of an operand. The strides count elements.
typedef struct {
  const char *data;
  int64_t rows, columns, row_stride, column_stride;
} Block;

// The floats of scratch that the next three need at the most, for a block of that size.
int64_t LEVEL(block_scratch)(const ElementFormat *format, int64_t rows, int64_t columns);
// These two set `gemm->a` and the fields that go with it.
void LEVEL(place_left)(const ElementFormat *format, Block a, float *scratch, Gemm *gemm);
void LEVEL(place_windows)(const ElementFormat *format, const WindowMatrix *windows,
                          const char *image, Span rows, Span depth, float *scratch, Gemm *gemm);
// Sets `gemm->b`, the depth and the columns.
void LEVEL(place_right)(const ElementFormat *format, Block b, bool is_read_once, float *scratch,
                        Gemm *gemm);
