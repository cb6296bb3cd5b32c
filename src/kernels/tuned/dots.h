// Products of f32 that are too thin or too small to repay packing.
#pragma once

#include "kernels/tuned/vector.h"

enum { MAX_DOT_ROWS = 4 };

// A matrix whose rows are dense.
typedef struct {
  const float *data;
  int64_t count, stride;
} Rows;

// output[i * few_stride + j * many_stride] is the dot product of row `i` of `few` and row `j` of
// `many`. It takes up to MAX_DOT_ROWS of the first at a time.
void LEVEL(dot_products)(Rows few, Rows many, int64_t depth, float *output, int64_t few_stride,
                         int64_t many_stride);
