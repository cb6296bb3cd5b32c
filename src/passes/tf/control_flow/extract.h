// Moving some ops of a block into a function.
#pragma once

#include "ir/ir.h"

typedef struct {
  Op *func;       // Detached and private.
  Values inputs;  // What its arguments stand for.
  Values outputs; // What its results stand for: those that other ops use.
} Extracted;

// Copies `ops`, which are in the order of their block. Those for which `is_private` holds give no
// output, as whoever else needs them has a copy. It may be NULL.
Extracted extract_function(Arena *arena, Context *context, const char *name, Ops ops,
                           bool (*is_private)(const Op *));
// A tf.StatefulPartitionedCall, with the callee's result types.
Op *call_function(Builder *builder, const Op *callee, Values arguments);
// Replaces the ops by a call, where the last of them stood, of a new function at the module's end.
Op *replace_by_call(Arena *arena, const char *name, Ops ops);
