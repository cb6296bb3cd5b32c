// How the interpreter is told of a TensorFlow kernel.
#pragma once

#include "ir/ir.h"

// Whether the kernel may return before its results are ready.
bool is_async_kernel(const Op *op);
// The op's NodeDef in text, as a string. NULL after an error has been reported.
Attr node_def_attr(Arena *arena, const Op *op);
// A tf.Const's serialised TensorProto, likewise.
Attr tensor_proto_attr(Arena *arena, const Op *op);
