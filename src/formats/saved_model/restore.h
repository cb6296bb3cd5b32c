// Gives variables their saved values. Names cannot tell which value belongs to which variable, so
// this follows the graph's restore op from each RestoreV2 to the variable that it assigns. The
// restore op of a Keras 3 layer in a plain module assigns copies of its variables; those that it
// misses get their values through the object graph, as in `tf.saved_model.load`.
#pragma once

#include "formats/graphdef/importer.h"
#include "formats/saved_model/origin.h"

typedef struct {
  Op *func;           // The restore op, imported as an entry point of a module of its own.
  const char *prefix; // Of the checkpoint's files.
  const StrMap *globals;
  Ops entry_points;
  Str object_graph; // Empty for a model of TensorFlow 1.
  // Where the ops go that fill mutable hash tables.
  Builder *tables;
  SavedModelOrigin *origin; // Learns where each value lies. May be NULL.
} Restore;

bool restore_variables(Arena *scratch, const Restore *restore, Error *error);
