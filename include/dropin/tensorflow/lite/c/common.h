// A tensor, whose layout is public.
#ifndef TRESTLE_TENSORFLOW_LITE_COMMON_H
#define TRESTLE_TENSORFLOW_LITE_COMMON_H

#include "tensorflow/lite/c/c_api_types.h"

typedef struct TfLiteIntArray {
  int size;
  int data[];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
  int size;
  float data[];
} TfLiteFloatArray;

typedef enum TfLiteQuantizationType {
  kTfLiteNoQuantization,
  kTfLiteAffineQuantization,
  kTfLiteBlockwiseQuantization,
} TfLiteQuantizationType;

typedef struct TfLiteQuantization {
  TfLiteQuantizationType type;
  void *params; // One of the two structures below.
} TfLiteQuantization;

typedef struct TfLiteAffineQuantization {
  TfLiteFloatArray *scale;
  TfLiteIntArray *zero_point;
  int32_t quantized_dimension;
} TfLiteAffineQuantization;

typedef struct TfLiteBlockwiseQuantization {
  int32_t scale, zero_point; // The indices of tensors.
  int32_t blocksize, quantized_dimension;
} TfLiteBlockwiseQuantization;

typedef enum TfLiteDimensionType { kTfLiteDimDense, kTfLiteDimSparseCSR } TfLiteDimensionType;

typedef struct TfLiteDimensionMetadata {
  TfLiteDimensionType format;
  int dense_size;
  TfLiteIntArray *array_segments, *array_indices;
} TfLiteDimensionMetadata;

typedef struct TfLiteSparsity {
  TfLiteIntArray *traversal_order, *block_map;
  TfLiteDimensionMetadata *dim_metadata;
  int dim_metadata_size;
} TfLiteSparsity;

typedef struct TfLiteComplex64 {
  float re, im;
} TfLiteComplex64;

typedef struct TfLiteComplex128 {
  double re, im;
} TfLiteComplex128;

typedef struct TfLiteFloat16 {
  uint16_t data;
} TfLiteFloat16;

typedef union TfLitePtrUnion {
  void *data;
  char *raw;
  const char *raw_const;
  bool *b;
  int8_t *int8;
  uint8_t *uint8;
  int16_t *i16;
  uint16_t *ui16;
  int32_t *i32;
  uint32_t *u32;
  int64_t *i64;
  uint64_t *u64;
  TfLiteFloat16 *f16;
  float *f;
  double *f64;
  TfLiteComplex64 *c64;
  TfLiteComplex128 *c128;
} TfLitePtrUnion;

typedef enum TfLiteAllocationType {
  kTfLiteMemNone,
  kTfLiteMmapRo, // A constant.
  kTfLiteArenaRw,
  kTfLiteArenaRwPersistent, // A variable.
  kTfLiteDynamic,           // Strings.
  kTfLitePersistentRo,
  kTfLiteCustom,
} TfLiteAllocationType;

typedef int TfLiteBufferHandle;

// Strings are stored as their count, the offset of each and of their end, all int32_t, and then
// their bytes.
struct TfLiteTensor {
  TfLiteType type;
  TfLitePtrUnion data;
  TfLiteIntArray *dims;
  TfLiteQuantizationParams params;
  TfLiteAllocationType allocation_type;
  size_t bytes;
  const void *allocation;
  const char *name;
  TfLiteDelegate *delegate;
  TfLiteBufferHandle buffer_handle;
  bool data_is_stale, is_variable;
  TfLiteQuantization quantization;
  TfLiteSparsity *sparsity;
  const TfLiteIntArray *dims_signature; // -1 for an open dimension. It may be empty.
};

typedef struct TfLiteRegistration TfLiteRegistration;

TFL_CAPI_EXPORT const char *TfLiteTypeGetName(TfLiteType type);
TFL_CAPI_EXPORT TfLiteIntArray *TfLiteIntArrayCreate(int size);
TFL_CAPI_EXPORT TfLiteIntArray *TfLiteIntArrayCopy(const TfLiteIntArray *array);
TFL_CAPI_EXPORT int TfLiteIntArrayEqual(const TfLiteIntArray *a, const TfLiteIntArray *b);
TFL_CAPI_EXPORT int TfLiteIntArrayEqualsArray(const TfLiteIntArray *a, int size, const int *data);
TFL_CAPI_EXPORT void TfLiteIntArrayFree(TfLiteIntArray *array);
// Gives a tensor of strings that many bytes. It does nothing to any other.
TFL_CAPI_EXPORT TfLiteStatus TfLiteTensorRealloc(size_t size, TfLiteTensor *tensor);

#endif
