// Reads a GraphDef.
#pragma once

#include "base/error.h"
#include "ir/handles.h"

// The module has one signature, from the placeholders that `fetches` depend on. With no fetches,
// they are the nodes that nothing uses. The module is not verified, and does not borrow `content`.
Op *import_graphdef(Arena *scratch, Context *context, Str content, Strs fetches, Error *error);
