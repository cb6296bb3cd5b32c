// Loops over several strided arrays at once, a row at a time.
#pragma once

#include "runtime/kernel.h"

enum { SWEEP_ARRAYS = 4, SWEEP_AXES = 3 * MAX_RANK };

// One number for each array, in elements.
typedef struct {
  int64_t of[SWEEP_ARRAYS];
} Offsets;
#define OFFSETS(...) ((Offsets){{__VA_ARGS__}})

// Zeroed, it has one row of one element.
typedef struct {
  int rank;
  bool is_empty;
  Offsets start;
  int64_t dims[SWEEP_AXES];
  Offsets strides[SWEEP_AXES];
} Sweep;

// Adds an innermost axis, and merges it with the one before if it can.
void sweep_add(Sweep *sweep, int64_t size, Offsets strides);
// Over `dims`, with dense arrays of the given shapes broadcast to them.
Sweep sweep_broadcast(Ints dims, int count, const Ints *shapes);
Ints dense_strides(Arena *arena, Ints dims);

typedef struct {
  int64_t length; // 0 after the last row.
  Offsets at, step;
  int64_t index[SWEEP_AXES];
} Row;

void first_row(const Sweep *sweep, Row *row);
void next_row(const Sweep *sweep, Row *row);
// NOLINTBEGIN(bugprone-macro-parentheses): the macro declares its first argument.
#define FOR_ROWS(row, sweep)                                                                       \
  for (Row row, *row##_once = (first_row(sweep, &row), &row); row##_once->length;                  \
       next_row(sweep, &row))
// NOLINTEND(bugprone-macro-parentheses)

// Copies the sweep's second array into its first, with the tuned kernel unless the level is the
// reference.
void sweep_copy(Call *call, const Sweep *sweep, Tensor *to, const Tensor *from);

// The variant of an op whose result is its first operand under other strides. The sweep's first
// array is the result's own order, and its second runs over the operand.
typedef struct {
  Sweep (*source)(Call *call);
} Strided;

// The `plan` of such an op. It makes a view where the elements already lie that way.
void plan_strided(Call *call);
static inline bool has_strided_source(const Kernel *kernel) { return kernel->plan == plan_strided; }
static inline Sweep strided_source(Call *call) {
  return ((const Strided *)call->kernel->variant)->source(call);
}
