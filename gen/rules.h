// Turns a .rules file into C.
#pragma once

#include "model.h"
#include "tables.h"

// The C names of the pattern sets of all the files so far.
typedef struct {
  Names all, canonical;
} RuleSets;

void emit_rules(Buffer *out, const Model *model, Tables tables, const char *path, RuleSets *sets);
