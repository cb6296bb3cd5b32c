// Arrays to and from TensorFlow's TensorProto.
#pragma once

#include "base/tensor.h"
#include "wire/graph.pb-c.h"
#include "wire/proto.h"

// The number of a ref type is that of the type it refers to, plus this.
enum { REF_DTYPE_OFFSET = 100 };

// Sets the tensor's type and shape. Refuses resources, variants and shapes that are not static.
bool tensor_layout_from_proto(Tf__DataType dtype, const Tf__TensorShape *shape, Tensor *tensor,
                              Error *error);

// The data may borrow from the proto. If `*is_splat` is set, they hold one element, which stands
// for all.
bool tensor_from_proto(Arena *arena, const Tf__Tensor *proto, Tensor *tensor, bool *is_splat,
                       Error *error);
// The proto may borrow from the tensor.
Tf__Tensor *tensor_to_proto(Arena *arena, const Tensor *tensor, bool is_splat);
// The same, with the elements in the list for their type, and never as bytes.
Tf__Tensor *tensor_to_typed_proto(Arena *arena, const Tensor *tensor);
// A negative dimension is unknown.
Tf__TensorShape *dims_to_proto(Arena *arena, Ints dims);

// Strings as TensorFlow packs them: the lengths as varints, `gap` bytes, and then the contents,
// which the result borrows. NULL if `bytes` are not just that.
Str *strings_decode(Arena *arena, Str bytes, int64_t count, size_t gap);
