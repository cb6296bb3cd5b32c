// Transposition of matrices, a square of registers at a time.
#pragma once

#include "kernels/tuned/vector.h"

// to[j * to_stride + i] = from[i * from_stride + j], for `rows` values of i and `columns` of j.
void LEVEL(transpose)(const float *from, int64_t from_stride, int64_t rows, int64_t columns,
                      float *to, int64_t to_stride);
