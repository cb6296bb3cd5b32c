// StableHLO's portable artifacts: MLIR bytecode whose ops are those of VHLO, the versioned copy of
// StableHLO. In the IR they are plain `stablehlo` and `func` ops.
#pragma once

#include "base/error.h"
#include "base/sink.h"
#include "ir/handles.h"

#define BYTECODE_MAGIC "ML\xefR"

static inline bool is_bytecode(Str content) { return str_starts_with(content, BYTECODE_MAGIC); }

// The release of StableHLO that it is for, such as "1.8.0". Empty if it does not say.
Str bytecode_release(Str content);

// A detached module, which is not verified. Its constants borrow `content`, which must last as long
// as the context. Shardy's hints are left out.
Op *read_bytecode(Context *context, Str content, Error *error);

// Writes for the oldest release of StableHLO, from 1.8.0 on, that has all of the module. Returns
// false, with nothing written, after it has reported an error.
bool write_bytecode(Op *module, ByteSink *out);
// The same as a string, from `release` on if that is given. NULL after an error.
Attr bytecode_attr(Arena *arena, Op *module, Str release);
