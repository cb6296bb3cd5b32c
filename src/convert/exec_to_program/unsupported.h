// Telling the user which ops cannot run.
#pragma once

#include "base/error.h"
#include "ir/handles.h"

// Names each kind of op once, with the first node of that kind.
void explain_unsupported(Arena *scratch, Ops ops, Error *error);

// "node 'dense/MatMul'", or a line of MLIR text; or the op's name where it has no location.
typedef struct {
  char text[200];
} NodeText;
NodeText node_text(const Op *op);
