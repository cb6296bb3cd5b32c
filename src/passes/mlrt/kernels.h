// How the interpreter is told of a TensorFlow kernel.
#pragma once

#include "ir/ir.h"

// Whether the kernel may return before its results are ready.
bool is_async_kernel(const Op *op);
// A dataset finds its functions in the model's own library, so by the names that they had there.
Str library_name(const Op *op, Str name);
// The op's NodeDef in text, as a string. NULL after an error has been reported.
Attr node_def_attr(Arena *arena, const Op *op);
// A tf.Const's serialised TensorProto, likewise.
Attr tensor_proto_attr(Arena *arena, const Op *op);
