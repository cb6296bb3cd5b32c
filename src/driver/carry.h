// The option "carry", which pairs inputs with the outputs that give their next values.
#pragma once

#include <trestle/trestle.h>

#include "ir/handles.h"

// Marks the pairs for `exec-carry-state`. A request is INPUT=OUTPUT, or one name for both. A `*`
// stands for the same text in each.
trestle_status mark_carried(Op *module, Strs requests, const char *path);
