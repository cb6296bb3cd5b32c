// Arithmetic on dimensions that may be unknown, for shape functions, verifiers and the runtime.
//
// Where every input is known, so is the result, unless it overflows. A function fails only for what
// is wrong whatever the unknown dimensions turn out to be. Results are new lists in `arena`.
#pragma once

#include "base/error.h"

enum { DYNAMIC = -1 };

static inline bool dims_compatible(int64_t a, int64_t b) {
  return a == DYNAMIC || b == DYNAMIC || a == b;
}
// Gives `dim` what `other` knows. False if they differ.
static inline bool dim_merge(int64_t *dim, int64_t other) {
  if (*dim == DYNAMIC) *dim = other;
  return dims_compatible(*dim, other);
}

// These give DYNAMIC for an operand that is negative, and on overflow. 0 times anything is 0.
int64_t dim_add(int64_t a, int64_t b);
int64_t dim_multiply(int64_t a, int64_t b);
int64_t dims_product(Ints dims);
// DYNAMIC unless `b` is positive and `a` known. Rounds down.
int64_t dim_divide(int64_t a, int64_t b);
// The number of steps from `start` up or down to `limit`, which is left out. `step` is not 0.
int64_t range_length(int64_t start, int64_t limit, int64_t step);
// The length of an axis after `interior` elements go between its own, and the edges are padded.
// DYNAMIC if it is unknown, negative or too large.
int64_t padded_length(int64_t length, int64_t low, int64_t high, int64_t interior);

// Counts a negative axis from the end. False if it is outside [-rank, rank).
bool axis_resolve(int64_t axis, int rank, int *resolved);
// One flag for each axis of the rank, set for those in `axes`, which may be negative or repeated.
bool axes_resolve(Arena *arena, Ints axes, int rank, bool **is_listed, Error *error);
// The axes of the rank that `listed` lacks, in order.
Ints unlisted_axes(Arena *arena, int rank, Ints listed);
bool is_permutation(Ints list);
Ints inverse_permutation(Arena *arena, Ints permutation);

// `dims` with `removed` items from `start` replaced by `inserted`.
Ints dims_splice(Arena *arena, Ints dims, int start, int removed, Ints inserted);
static inline Ints dims_concat(Arena *arena, Ints a, Ints b) {
  return dims_splice(arena, a, a.count, 0, b);
}
// Item i is dims[permutation[i]].
Ints dims_permute(Arena *arena, Ints dims, Ints permutation);
// Drops the reduced dimensions, or makes them 1.
Ints dims_reduce(Arena *arena, Ints dims, const bool *is_reduced, bool keep_dims);
bool dims_broadcast(Arena *arena, Ints a, Ints b, Ints *result, Error *error);
// The shape that `count` elements take on under `request`, in which one -1 stands for the rest.
bool dims_reshape(Arena *arena, int64_t count, Ints request, Ints *result, Error *error);
