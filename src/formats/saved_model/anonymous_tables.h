// An anonymous table is new each time that its op runs. But one that a SavedModel's main graph
// creates is an object of the model, which `tf.saved_model.load` creates once for all signatures.
#pragma once

#include "ir/op.h"

// Gives such tables names, so that they are shared. `func` is an entry point, in a finished module.
void name_anonymous_tables(Arena *scratch, Op *func);
