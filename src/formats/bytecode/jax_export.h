// The files of `jax.export.Exported.serialize`: a FlatBuffer around a portable artifact.
#pragma once

#include "base/error.h"
#include "ir/handles.h"

bool is_jax_export(Str content);
// A detached module, which is not verified. Its `main` takes and gives the leaves of the function's
// arguments and results, each named by its path: "arg0", "arg1.weights.0", "mask", "output0".
// `content` must last as long as the context.
Op *read_jax_export(Arena *scratch, Context *context, Str content, Error *error);
