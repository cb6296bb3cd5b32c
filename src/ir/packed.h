// Constants of integers narrower than a byte, which stay packed until their elements are read.
//
// The elements follow each other with no padding between rows, lowest bits first, as in a .tflite
// file.
#pragma once

#include "ir/dense.h"

static inline bool is_packed_dtype(DType dtype) {
  return dtype_is_integer(dtype) && dtype_bits(dtype) < 8;
}
static inline size_t packed_size(DType dtype, int64_t count) {
  return (size_t)divide_up(count * dtype_bits(dtype), 8);
}

// A lazy constant (lazy.h) of such a type. `bytes` must live as long as the context.
Attr attr_dense_packed(Type type, const void *bytes);
// The bytes of any constant of such a type, as a ui8 vector. They are copied only if they must be
// packed first.
Attr dense_packed_bytes(Attr dense);
