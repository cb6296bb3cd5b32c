// Gives variables their saved values. Names cannot tell which value belongs to which variable, so
// this follows the graph's restore op from each RestoreV2 to the variable that it assigns.
#pragma once

#include "formats/graphdef/importer.h"

typedef struct {
  Op *func;           // The restore op, imported as an entry point of a module of its own.
  const char *prefix; // Of the checkpoint's files.
  const StrMap *globals;
  // Where the ops go that fill mutable hash tables.
  Builder *tables;
} Restore;

bool restore_variables(Arena *scratch, const Restore *restore, Error *error);
