// Finds the layers that integers would ruin, without trying them.
#pragma once

#include "passes/quantize/distribution.h"

// Gives a set of ops. `distributions` has one for each activation.
PtrMap find_sensitive_layers(Arena *arena, Op *module, const Distribution *distributions);
