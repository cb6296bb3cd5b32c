// Telling the user which ops cannot run.
#pragma once

#include "base/str.h"
#include "ir/handles.h"

// Names each kind of op once, with the first node of that kind.
Str explain_unsupported(Arena *scratch, Ops ops);
