// The attributes of the IR, as TensorFlow's.
#pragma once

#include "ir/ir.h"
#include "wire/graph.pb-c.h"

typedef Vec(Tf__AttrEntry *) AttrEntries;

// DT_INVALID for a type that TensorFlow lacks.
Tf__DataType export_dtype(Type type);
// From a dense constant or a `#tf_type<tensor_proto>`. NULL for anything else.
Tf__Tensor *export_tensor(Arena *arena, Attr attr);
// Appends an entry. False if TensorFlow has no such value.
bool export_attr(Arena *arena, const char *name, Attr attr, AttrEntries *entries);
// Those of the op's node, derived ones included, sorted by name.
NamedAttrs node_attrs(Arena *arena, const Op *op);
// Appends them. Returns false after it has reported.
bool export_op_attrs(Arena *arena, const Op *op, AttrEntries *entries);
