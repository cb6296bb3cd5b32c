// Tensors. The caller deletes each one that it is given. Several may share their memory, which is
// aligned to 64 bytes, and lasts as long as any of them. A function that makes one gives NULL if it
// cannot.
#ifndef TRESTLE_TENSORFLOW_TF_TENSOR_H
#define TRESTLE_TENSORFLOW_TF_TENSOR_H

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

typedef struct TF_Tensor TF_Tensor;

typedef struct TF_AllocatorAttributes {
  size_t struct_size;
  TF_Bool on_host;
} TF_AllocatorAttributes;
#define TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE TF_OFFSET_OF_END(TF_AllocatorAttributes, on_host)

// Takes over `data`, and calls `release` when it is done with it.
TRESTLE_TF(TF_Tensor *, TF_NewTensor, TF_DataType type, const int64_t *dims, int rank, void *data,
           size_t size, void (*release)(void *data, size_t size, void *state), void *state);
// Numbers are uninitialised, and strings empty. The size follows from the shape.
TRESTLE_TF(TF_Tensor *, TF_AllocateTensor, TF_DataType type, const int64_t *dims, int rank,
           size_t size);
// The tensor if nothing else shares its memory, else NULL.
TRESTLE_TF(TF_Tensor *, TF_TensorMaybeMove, TF_Tensor *tensor);
TRESTLE_TF(void, TF_DeleteTensor, TF_Tensor *tensor);

TRESTLE_TF(TF_DataType, TF_TensorType, const TF_Tensor *tensor);
TRESTLE_TF(int, TF_NumDims, const TF_Tensor *tensor);
TRESTLE_TF(int64_t, TF_Dim, const TF_Tensor *tensor, int axis);
TRESTLE_TF(int64_t, TF_TensorElementCount, const TF_Tensor *tensor);
TRESTLE_TF(size_t, TF_TensorByteSize, const TF_Tensor *tensor);
TRESTLE_TF(void *, TF_TensorData, const TF_Tensor *tensor);
TRESTLE_TF(bool, TF_TensorIsAligned, const TF_Tensor *tensor);
TRESTLE_TF(size_t, TF_TensorDefaultAlignment, void);

// Makes `to` share the memory of `from`, under a type and a shape of the same size in bytes.
TRESTLE_TF(void, TF_TensorBitcastFrom, const TF_Tensor *from, TF_DataType type, TF_Tensor *to,
           const int64_t *dims, int rank, TF_Status *status);

#endif
