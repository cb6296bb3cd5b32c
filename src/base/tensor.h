// A row-major array in memory: what files, kernels and the runtime exchange.
#pragma once

#include "base/dtype.h"
#include "base/error.h"

enum { MAX_RANK = 12, UNRANKED = -1 };
// The most elements that are read out of a tensor into a list, such as a shape.
enum { MAX_LISTED_ELEMENTS = 1 << 20 };

typedef struct {
  int rank;
  int64_t dims[MAX_RANK];
} Shape;

// It does not own its data.
typedef struct {
  DType dtype;
  Shape shape;
  void *data;
} Tensor;

typedef struct {
  const char *name;
  Tensor tensor;
} NamedTensor;
typedef Vec(NamedTensor) NamedTensors;

#define MAX_TENSOR_ELEMENTS (INT64_C(1) << 56)
// The product of `dims`. False if one is negative, or if the others than 0 multiply to more than
// 2^56: below that, sizes and strides in bytes cannot overflow.
bool checked_element_count(Ints dims, int64_t *count);
// Makes a shape from untrusted dimensions.
bool shape_from_dims(Ints dims, Shape *shape, Error *error);
// The same, but a dimension may be -1, for an unknown one, and the count UNRANKED.
bool open_shape_from_dims(Ints dims, Shape *shape, Error *error);

static inline Ints shape_dims(const Shape *shape) {
  return (Ints){(int64_t *)shape->dims, shape->rank, 0};
}
static inline bool shape_equal(const Shape *a, const Shape *b) {
  return ints_equal(shape_dims(a), shape_dims(b));
}
// The product of the dimensions from `start` up to `end`, which is left out.
static inline int64_t shape_product(const Shape *shape, int start, int end) {
  int64_t product = 1;
  for (int i = start; i < end; i++) product *= shape->dims[i];
  return product;
}
static inline int64_t shape_count(const Shape *shape) {
  return shape_product(shape, 0, shape->rank);
}
static inline int64_t tensor_count(const Tensor *tensor) { return shape_count(&tensor->shape); }
static inline size_t tensor_size(const Tensor *tensor) {
  return (size_t)tensor_count(tensor) * dtype_size(tensor->dtype);
}

// All the elements of a tensor whose data is one element, which stands for all.
void *tensor_expand_splat(Arena *arena, const Tensor *splat);

// For messages: `dims_text(dims).text` is "[1, ?, 3]", with "?" for a negative dimension.
typedef struct {
  char text[128];
} DimsText;
DimsText dims_text(Ints dims);
static inline DimsText shape_text(const Shape *shape) { return dims_text(shape_dims(shape)); }
