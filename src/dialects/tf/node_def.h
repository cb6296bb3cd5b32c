// Ops and attributes as TensorFlow's protocol buffers.
#pragma once

#include "ir/op.h"
#include "wire/tensor_proto.h"

// The results may borrow from the IR. Each is NULL after `error` is set.

// From a dense constant, or from a `#tf_type<tensor_proto>`.
Tf__Tensor *tf_tensor_proto(Arena *arena, Attr constant, Error *error);
Tf__AttrValue *tf_attr_value(Arena *arena, Attr attr, Error *error);
// With the op's device and its attributes, derived and default ones included, sorted by name. It
// has no name and no inputs yet.
Tf__Node *tf_node_def(Arena *arena, const Op *op, Error *error);
