// Tensor constants.
//
// Elements are stored as in a Tensor of `storage_dtype`, aligned. Equal elements collapse to a
// splat, which stays unexpanded: check `dense_count` before looping over a constant from a model.
// Weights may be computed only when they are read: see lazy.h.
#pragma once

#include "base/tensor.h"
#include "ir/attr.h"

// How elements of a scalar type are stored. An index is an i64, an integer of odd width takes the
// next wider dtype, and a type that is no number holds strings.
DType storage_dtype(Type element);
// Whether every bit of an element's storage belongs to its value.
bool fills_storage(Type element);

// In all of these `type` is shaped and static.

// Copies `data`, and the bytes of its strings.
Attr attr_dense(Type type, const void *data);
// Copies only misaligned data, so the rest must live as long as the context.
Attr attr_dense_borrowed(Type type, const void *data);
Attr attr_splat(Type type, const void *element);
Attr attr_splat_int(Type type, int64_t value);
Attr attr_splat_float(Type type, double value);
// One value for each element, converted to the element type.
Attr attr_dense_ints(Type type, Ints values);
Attr attr_dense_floats(Type type, const double *values);
Attr attr_dense_tensor(Context *context, const Tensor *tensor);
// A tensor of rank 0, and one of rank 1.
Attr attr_int_scalar(Context *context, DType dtype, int64_t value);
Attr attr_int_vector(Context *context, DType dtype, Ints values);
// array<i32: 1, 2>. The reading functions below serve it too.
Attr attr_dense_array(Type element, int64_t count, const void *data);
Attr attr_dense_int_array(Context *context, DType dtype, Ints values);

// The same elements under a type with as many of them, and the same storage.
Attr dense_reshape(Attr dense, Type type);
// Of rank 1, and so the same attribute for all constants that differ only in their shapes.
Attr dense_flatten(Attr dense);

// For `dense_data` alone.
const void *keep_lazy_elements(Attr dense);
// The elements, or the one element of a splat. They last as long as the context.
static inline const void *dense_data(Attr dense) {
  return dense->lazy ? keep_lazy_elements(dense) : dense->stored;
}
int64_t dense_count(Attr dense);
DType dense_dtype(Attr dense);
const void *dense_element(Attr dense, int64_t index);
int64_t dense_int(Attr dense, int64_t index);
double dense_float(Attr dense, int64_t index);
Str dense_string(Attr dense, int64_t index);
// Read a dense integer constant of at most MAX_LISTED_ELEMENTS, and of one element. False if `attr`
// is anything else, or NULL.
bool dense_ints(Arena *arena, Attr attr, Ints *values);
bool dense_single_int(Attr attr, int64_t *value);
// Whether `attr`, which may be anything or NULL, is a dense numeric constant full of `value`.
bool dense_is_all(Attr attr, double value);
