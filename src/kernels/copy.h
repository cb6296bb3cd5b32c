// Copies between strided arrays of any element size: slices, transposes, broadcasts and reversals.
//
// Planning merges the axes, takes a run that is contiguous on both sides as one wide element, and
// picks the kernel that suits the last three axes. The other axes are a plain loop around it.
#pragma once

#include "base/tensor.h"
#include "kernels/level.h"

typedef struct Copy Copy;
typedef void (*CopyKernel)(const Copy *copy, char *to, const char *from);

struct Copy {
  Shape shape;                          // Of rank 3 or more.
  int64_t to[MAX_RANK], from[MAX_RANK]; // Strides, in bytes.
  int64_t size;                         // Of one element.
  CopyKernel kernel;
};

// The strides count elements of `size` bytes, and may be 0 or negative. The shape is not empty.
Copy copy_plan(Isa isa, int64_t size, const Shape *shape, const int64_t *to, const int64_t *from);
// No element may be both read and written.
void copy_run(const Copy *copy, void *to, const void *from);
void copy_in_parallel(ThreadPool *pool, const Copy *copy, void *to, const void *from);

// It may exchange the last two axes. `is_aligned` says that each element is.
DECLARE_TUNED(CopyKernel, copy_kernel, Copy *copy, bool is_aligned);
