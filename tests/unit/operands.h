// Random operands for trials, in guarded memory.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/filter.h"
#include "trial.h"

static inline float *random_floats(Trial *trial, int64_t count, double size) {
  float *values = guarded_bytes(trial, count * sizeof(float));
  for (int64_t i = 0; i < count; i++) values[i] = (float)random_float(&trial->random, -size, size);
  return values;
}

static inline uint8_t *random_bytes(Trial *trial, int64_t count) {
  uint8_t *bytes = guarded_bytes(trial, count);
  for (int64_t i = 0; i < count; i++) bytes[i] = pick(trial, 0, 255);
  return bytes;
}

static inline Epilogue random_epilogue(Trial *trial, int64_t channels, int64_t count) {
  Epilogue epilogue = {.activation = {pick(trial, 0, ACTIVATION_COUNT - 1), -0.5F, 0.75F, 0.2F}};
  if (one_in(trial, 2)) epilogue.activation.kind = pick(trial, ACTIVATION_NONE, ACTIVATION_CLAMP);
  if (one_in(trial, 2)) epilogue.bias = random_floats(trial, channels, 1);
  if (one_in(trial, 2)) epilogue.residual = random_floats(trial, count, 1);
  return epilogue;
}

// In any of the usual layouts, and such that sums of products stay near 1.
static inline Filter random_filter(Trial *trial, FilterShape shape, FilterForm form) {
  FilterSource (*const layouts[])(FilterShape, const float *) = {filter_hwio, filter_hwoi,
                                                                 filter_ohwi};
  int64_t depth = shape.height * shape.width * shape.inputs;
  const float *data = random_floats(trial, depth * shape.outputs, 2 / sqrt((double)depth));
  FilterSource source = layouts[pick(trial, 0, 2)](shape, data);
  if (one_in(trial, 2)) source.scale = random_floats(trial, shape.outputs, 2);
  source.form = form;
  return filter_pack(&trial->cpu, &source,
                     guarded_bytes(trial, filter_packed_size(&trial->cpu, shape, form)));
}

// Types and shapes.

#define FLOAT_DTYPES DT_F32, DT_F64, DT_F16, DT_BF16
#define COMPLEX_DTYPES DT_C64, DT_C128
#define INTEGER_DTYPES DT_I32, DT_I64, DT_I16, DT_I8, DT_U32, DT_U64, DT_U16, DT_U8
#define REAL_DTYPES FLOAT_DTYPES, INTEGER_DTYPES
#define NUMBER_DTYPES REAL_DTYPES, COMPLEX_DTYPES
// The first of them, a third of the time and more.
#define PICK_DTYPE(trial, ...)                                                                     \
  (one_in(trial, 3) ? ((DType[]){__VA_ARGS__})[0] : PICK_OF(trial, DType, __VA_ARGS__))

// Of that rank, and with up to `most` elements. Any of its axes may be the long one.
static inline Ints random_dims(Trial *trial, int rank, int64_t most) {
  Ints dims = ints_filled(trial->arena, rank, 1);
  for (int i = 0; i < rank; i++) {
    int64_t size = pick_size(trial, min_int(most, one_in(trial, rank) ? most : 40));
    if (size && one_in(trial, 6)) size = INT64_C(1) << (63 - __builtin_clzll(size));
    most /= max_int(size, 1);
    int64_t other = pick(trial, 0, i);
    dims.items[i] = dims.items[other], dims.items[other] = size;
  }
  return dims;
}

static inline Ints nonempty_dims(Trial *trial, int rank, int64_t most) {
  Ints dims = random_dims(trial, rank, most);
  for (int i = 0; i < rank; i++) dims.items[i] = max_int(dims.items[i], 1);
  return dims;
}

// A shape that is broadcast to `dims`.
static inline Ints broadcast_dims(Trial *trial, Ints dims) {
  int dropped = one_in(trial, 3) ? (int)pick(trial, 0, dims.count) : 0;
  Ints own = {0};
  for (int i = dropped; i < dims.count; i++) {
    int64_t size = one_in(trial, 3) ? 1 : dims.items[i];
    vec_push(trial->arena, &own, size);
  }
  return own;
}

static inline Ints random_permutation(Trial *trial, int count) {
  Ints order = ints_filled(trial->arena, count, 0);
  for (int i = 0; i < count; i++) {
    int64_t other = pick(trial, 0, i);
    order.items[i] = order.items[other], order.items[other] = i;
  }
  return order;
}

// Tensors.

static inline Tensor tensor_of(DType dtype, Ints dims, void *data) {
  Tensor tensor = {dtype, .data = data};
  assert_true(shape_from_dims(dims, &tensor.shape, &(Error){0}));
  return tensor;
}
static inline Tensor blank_tensor(Trial *trial, DType dtype, Ints dims) {
  return tensor_of(dtype, dims, guarded_bytes(trial, dims_product(dims) * dtype_size(dtype)));
}
static inline Tensor scalar_tensor(Trial *trial, DType dtype, double value) {
  Tensor tensor = blank_tensor(trial, dtype, NO_INTS);
  store_float(dtype, tensor.data, 0, value);
  return tensor;
}
// A complex element is two numbers.
static inline int64_t part_count(const Tensor *tensor) {
  return tensor_count(tensor) * (dtype_is_complex(tensor->dtype) ? 2 : 1);
}

static inline Tensor uniform_tensor(Trial *trial, DType dtype, Ints dims, double low, double high) {
  Tensor tensor = blank_tensor(trial, dtype, dims);
  for (int64_t i = 0, count = part_count(&tensor); i < count; i++)
    store_float(dtype_real_part(dtype), tensor.data, i, random_float(&trial->random, low, high));
  return tensor;
}
static inline Tensor random_tensor(Trial *trial, Ints dims, double size) {
  return tensor_of(DT_F32, dims, random_floats(trial, dims_product(dims), size));
}
// Whole numbers, both bounds included. Small ones make sums that are exact in any order.
static inline Tensor whole_tensor(Trial *trial, DType dtype, Ints dims, int64_t low, int64_t high) {
  Tensor tensor = blank_tensor(trial, dtype, dims);
  for (int64_t i = 0, count = part_count(&tensor); i < count; i++)
    store_int(dtype_real_part(dtype), tensor.data, i, pick(trial, low, high));
  return tensor;
}

// Of any size, and now and then one at an edge of the type, of a rounding or of a function.
static inline double hard_float(Trial *trial, DType dtype) {
  const uint64_t infinity = float_to_bits(dtype, INFINITY);
  double sign = one_in(trial, 2) ? 1 : -1;
  switch (pick(trial, 0, 11)) {
  case 0: return sign * PICK_OF(trial, double, 0, 0, 1, 2, 0.5, 1.5, 2.5, NAN, INFINITY);
  case 1: return sign * float_from_bits(dtype, PICK_OF(trial, uint64_t, 1, 5, infinity - 1));
  case 2:
  case 3: return sign * float_from_bits(dtype, random_bits(&trial->random) % infinity);
  case 4: { // Beside a power of two.
    uint64_t bits = float_to_bits(dtype, ldexp(1, (int)pick(trial, -2, one_in(trial, 2) ? 1 : 65)));
    return sign * float_from_bits(dtype, bits + pick(trial, -2, 2));
  }
  case 5: return sign * (double)pick(trial, 0, 600) / 2;
  default: return ldexp(random_float(&trial->random, -1, 1), (int)pick(trial, -3, 10));
  }
}

static inline int64_t hard_integer(Trial *trial, DType dtype) {
  int bits = dtype_bits(dtype);
  switch (pick(trial, 0, 4)) {
  case 0: return (int64_t)((UINT64_C(1) << (bits - 1)) + pick(trial, -2, 1));
  case 1: return pick(trial, -3, 3);
  case 2: return pick(trial, -70, 70);
  default: {
    int64_t word = (int64_t)random_bits(&trial->random);
    return word >> pick(trial, 64 - bits, 63);
  }
  }
}

static inline Tensor hard_tensor(Trial *trial, DType dtype, Ints dims) {
  Tensor tensor = blank_tensor(trial, dtype, dims);
  DType part = dtype_real_part(dtype);
  for (int64_t i = 0, count = part_count(&tensor); i < count; i++)
    if (dtype_is_float(part))
      store_float(part, tensor.data, i, hard_float(trial, part));
    else
      store_int(part, tensor.data, i,
                part == DT_BOOL ? one_in(trial, 2) : hard_integer(trial, part));
  return tensor;
}

// Puts a few of NaN, the infinities and the zeros among floats.
static inline Tensor with_specials(Trial *trial, Tensor tensor) {
  for (int64_t left = pick(trial, 1, 4);
       left && dtype_is_float(tensor.dtype) && tensor_count(&tensor); left--) {
    double special = PICK_OF(trial, double, NAN, NAN, INFINITY, -INFINITY, 0.0, -0.0);
    store_float(tensor.dtype, tensor.data, pick(trial, 0, tensor_count(&tensor) - 1), special);
  }
  return tensor;
}

// Any bits, for ops that only move them. It is the quickest to make.
static inline Tensor noise_tensor(Trial *trial, DType dtype, Ints dims) {
  Tensor tensor = blank_tensor(trial, dtype, dims);
  for (int64_t i = 0, size = (int64_t)tensor_size(&tensor); i < size; i += 8) {
    uint64_t bits = random_bits(&trial->random);
    if (dtype == DT_BOOL) bits &= UINT64_C(0x0101010101010101);
    memcpy((char *)tensor.data + i, &bits, min_int(8, size - i));
  }
  return tensor;
}
