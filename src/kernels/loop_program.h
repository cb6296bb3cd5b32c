// The inside of a Loop, which loop_build.c fills in, loop_tile.c lays out and loop_run.c runs.
#pragma once

#include "kernels/copy.h"
#include "kernels/indexing.h"
#include "kernels/loop.h"
#include "kernels/routines.h"

enum {
  MAX_VALUES = 256,
  MAX_STREAMS = 64,
  BUFFERS_SIZE = 64 << 10, // Of all of a thread's buffers, which lie on its stack.
  NO_BUFFER = -1,
};

typedef struct {
  DType dtype;
  int defined, last_read; // Positions among the steps.
  int reads;              // By steps, stores and the reduction.
  int buffer;             // Where its tile lies, unless that is in an array itself.
} LoopValue;

typedef struct {
  Routine routine;
  int result, operands[3];
  const char *name; // Of a binary op on f32, which may be paired with another; else NULL.
} LoopStep;

// The traffic between a value and an array.
typedef struct {
  View view;
  const void *constant; // Stands for the array, unless it is NULL.
  int value;
  bool is_store;
  // Of a gather, whose positions the stream before it has brought, one for each slice in the tile.
  int64_t slice_length;
  bool holds_positions;
  // Copies a whole tile, or the last one along the cut axis. NULL if the steps use it in place.
  const Copy *copies[2];
  int64_t
      tile_strides[MAX_RANK]; // From one tile to the next, along each axis of `tiles`. In bytes.
} Stream;

typedef struct {
  int value, array;
  bool is_reduced[MAX_RANK];
  const char *combiner;
  Routine combine;
  FoldRoutine
      fold; // For a tile of whole or partial rows. Without it, rows are added to each other.
  // A tile is a matrix. This is the length of its rows, or 0 if it is all one row.
  int64_t row_length;
  int64_t result_strides[MAX_RANK]; // As `tile_strides`.
  int64_t result_count;
  // The result has the combiner's sums divided by this, in that type.
  int64_t divisor;
  DType result_dtype;
  int buffers[2];
} Reduction;

struct Loop {
  Arena *arena;
  Isa isa;
  GatherRoutine gather;
  Shape shape;
  bool has_failed;
  Vec(LoopValue) values;
  Vec(LoopStep) steps;
  Vec(Stream) streams;
  Reduction *reduction; // May be NULL.

  // A tile has some indices of one axis, the cut one, and all of the later axes.
  Shape tiles;            // How many there are along each axis. The reduced axes come last.
  int cut;                // Its position in `tiles`.
  int64_t tile_counts[2]; // The elements of a whole tile, and of the last along the cut axis.
  int64_t buffer_size;
  // A task takes one tile. In a reduction it takes a part of the `terms` tiles that add up.
  int64_t tasks, terms, parts;
  // Finishes a reduction from the parts' results, which lie at the start of the scratch. May be
  // NULL.
  struct Loop *next;
  size_t parts_size;
};

void lay_out_tiles(Loop *loop);
