// The engine of element-wise arithmetic, casts and reductions, for every element type.
//
// A loop runs a short program over all the indices of a shape. Its operands are strided views, so a
// slice or a broadcast needs no copy in memory. It is a vectorised interpreter: the shape is cut
// into tiles that fit L1, and each step of the program is one routine (routines.h) on a whole tile.
//
//   Loop *loop = loop_create(arena, isa, &shape);
//   int x = loop_load(loop, dense_view(0, DT_F32, &shape, &shape));
//   int squares = loop_apply(loop, "mul", (int[]){x, x}, 2);
//   loop_reduce(loop, squares, "mean", is_reduced, (View){.array = 1, DT_F32});
//   if (loop_finish(loop)) loop_run(pool, loop, (void *[]){input, output}, scratch);
//
// Half types are computed in f32 and rounded after each step, but not within a reduction. A long
// sum is added up in a tree, whose form does not depend on the number of threads.
#pragma once

#include "base/tensor.h"
#include "kernels/cpu.h"

// Where an operand's elements lie, in one of the arrays that a run is given. It has a stride for
// each axis of the loop, which may be 0 or negative.
typedef struct {
  int array;
  DType dtype;
  int64_t start, strides[MAX_RANK];
} View;

// Of a dense array of shape `own`, broadcast to `shape` as in NumPy.
View dense_view(int array, DType dtype, const Shape *own, const Shape *shape);

typedef struct Loop Loop;

// `shape` is not empty, and `isa` is a tuned level.
Loop *loop_create(Arena *arena, Isa isa, const Shape *shape);

// These return the number of a new value. What the engine cannot do makes `loop_finish` fail.
int loop_load(Loop *loop, View view);
// Each index of the loop's outer axes reads a position (indexing.h) from a view of i64. That picks
// a slice of `slices`, which is dense along the last axes, has `length` elements, and no other
// stride.
int loop_gather(Loop *loop, View slices, int64_t length, View positions);
int loop_constant(Loop *loop, DType dtype, double number);
// `name` is that of an element-wise `exec` op, an activation on f32, or "saturate".
int loop_apply(Loop *loop, const char *name, const int *operands, int count);
int loop_cast(Loop *loop, int value, DType dtype);
DType loop_dtype(const Loop *loop, int value);

// No two indices may lead to one element of the view.
void loop_store(Loop *loop, int value, View view);
// Once at the most. The result is dense, so its view gives only an array and a type: that of the
// value, or a half type for f32. `combiner` is "mean", or the name of an associative op.
void loop_reduce(Loop *loop, int value, const char *combiner, const bool *is_reduced, View result);

bool loop_finish(Loop *loop);

// Whether the array that is stored to may be the same memory as one that is loaded from.
bool loop_may_overwrite(const Loop *loop, int stored, int loaded);
size_t loop_scratch(const Loop *loop);
void loop_run(ThreadPool *pool, const Loop *loop, void *const *arrays, void *scratch);
