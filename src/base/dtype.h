// The element types of tensors.
#pragma once

#include "base/str.h"

// The numbers are those of TensorFlow's DataType.
typedef enum {
  DT_INVALID = 0,
  DT_F32 = 1,
  DT_F64 = 2,
  DT_I32 = 3,
  DT_U8 = 4,
  DT_I16 = 5,
  DT_I8 = 6,
  DT_STRING = 7, // Stored as a Str.
  DT_C64 = 8,
  DT_I64 = 9,
  DT_BOOL = 10, // One byte, 0 or 1.
  DT_QI8 = 11,
  DT_QU8 = 12,
  DT_QI32 = 13,
  DT_BF16 = 14,
  DT_QI16 = 15,
  DT_QU16 = 16,
  DT_U16 = 17,
  DT_C128 = 18,
  DT_F16 = 19,
  DT_RESOURCE = 20, // Stored as a pointer, which only the runtime understands.
  DT_VARIANT = 21,  // Likewise.
  DT_U32 = 22,
  DT_U64 = 23,
  DT_F8E5M2 = 24,
  DT_F8E4M3FN = 25,
  DT_F8E4M3FNUZ = 26,
  DT_F8E4M3B11FNUZ = 27,
  DT_F8E5M2FNUZ = 28,
  DT_I4 = 29, // Integers narrower than a byte take a whole one.
  DT_U4 = 30,
  DT_I2 = 31,
  DT_U2 = 32,
  DT_F4E2M1FN = 33, // Floats narrower than a byte take a whole one too.
  DT_F6E2M3FN,      // From here on, only StableHLO has them.
  DT_F6E3M2FN,
  DT_F8E3M4,
  DT_F8E4M3,
  DT_COUNT
} DType;

typedef enum {
  CLASS_OTHER,
  CLASS_BOOL,
  CLASS_SIGNED,
  CLASS_UNSIGNED,
  CLASS_FLOAT,
  CLASS_COMPLEX,
} DTypeClass;

typedef struct {
  const char *name; // As TensorFlow's Python API spells it: "float32".
  DTypeClass class;
  int bits;    // Of the value.
  size_t size; // Of its storage, in bytes.
} DTypeInfo;

extern const DTypeInfo dtype_infos[DT_COUNT];

static inline const char *dtype_name(DType dtype) { return dtype_infos[dtype].name; }
static inline size_t dtype_size(DType dtype) { return dtype_infos[dtype].size; }
static inline int dtype_bits(DType dtype) { return dtype_infos[dtype].bits; }
static inline DTypeClass dtype_class(DType dtype) { return dtype_infos[dtype].class; }
static inline bool dtype_is_float(DType dtype) { return dtype_class(dtype) == CLASS_FLOAT; }
static inline bool dtype_is_complex(DType dtype) { return dtype_class(dtype) == CLASS_COMPLEX; }
// TensorFlow's quantized types count as integers, and bool does not.
static inline bool dtype_is_integer(DType dtype) {
  return dtype_class(dtype) == CLASS_SIGNED || dtype_class(dtype) == CLASS_UNSIGNED;
}
static inline bool dtype_is_quantized(DType dtype) {
  return (dtype >= DT_QI8 && dtype <= DT_QI32) || dtype == DT_QI16 || dtype == DT_QU16;
}
// The type of a complex number's parts. Any other type is its own.
static inline DType dtype_real_part(DType dtype) {
  return dtype == DT_C64 ? DT_F32 : dtype == DT_C128 ? DT_F64 : dtype;
}

// One element of a numeric or bool array, converted. A complex element gives its real part, and is
// stored with no imaginary one. Integers wrap; floats saturate into integers, and NaN becomes 0.
int64_t load_int(DType dtype, const void *data, int64_t index);
double load_float(DType dtype, const void *data, int64_t index);
void store_int(DType dtype, void *data, int64_t index, int64_t value);
void store_float(DType dtype, void *data, int64_t index, double value);
