// Writes a module as a GraphDef.
#pragma once

#include "base/error.h"
#include "base/sink.h"
#include "ir/handles.h"

// The module has no global tensors left, and each function is a `tf_executor.graph` with one op in
// each island. Inputs become placeholders and outputs become nodes of the same names; those of a
// signature other than the default one are named SIGNATURE/NAME. Returns false after it has
// reported an error.
bool export_graphdef(Op *module, bool as_text, ByteSink *out);
