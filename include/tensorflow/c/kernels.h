// Registering the kernels of an op, and what they may do.
#ifndef TRESTLE_TENSORFLOW_KERNELS_H
#define TRESTLE_TENSORFLOW_KERNELS_H

#include "tensorflow/c/c_api.h"

typedef struct TF_KernelBuilder TF_KernelBuilder;
typedef struct TF_OpKernelConstruction TF_OpKernelConstruction;
typedef struct TF_OpKernelContext TF_OpKernelContext;
typedef struct TF_AsyncOpKernelDoneCallback TF_AsyncOpKernelDoneCallback;

// The plugin defines this, and registers its ops and kernels in it.
TRESTLE_C_LINKAGE TF_CAPI_EXPORT void TF_InitKernel(void);

// `create` makes the state of one node, and `destroy` frees it, even after a failure. Both may be
// NULL. Several threads may `compute` with one state at once. Only the device "CPU" is ever chosen.
TRESTLE_TF(TF_KernelBuilder *, TF_NewKernelBuilder, const char *op_name, const char *device,
           void *(*create)(TF_OpKernelConstruction *),
           void (*compute)(void *, TF_OpKernelContext *), void (*destroy)(void *));
// The op ends when some thread runs the callback.
TRESTLE_TF(TF_KernelBuilder *, TF_NewAsyncKernelBuilder, const char *op_name, const char *device,
           void *(*create)(TF_OpKernelConstruction *),
           void (*compute)(void *, TF_OpKernelContext *, TF_AsyncOpKernelDoneCallback *),
           void (*destroy)(void *));
TRESTLE_TF(void, TF_RunAsyncOpKernelDoneCallback, TF_AsyncOpKernelDoneCallback *done);
// A node's kernel meets all its type constraints and has the label in its attribute `_kernel`, if
// any. Of several, it has the highest priority.
TRESTLE_TF(void, TF_KernelBuilder_TypeConstraint, TF_KernelBuilder *builder, const char *attr_name,
           TF_DataType type, TF_Status *status);
TRESTLE_TF(void, TF_KernelBuilder_Label, TF_KernelBuilder *builder, const char *label);
TRESTLE_TF(void, TF_KernelBuilder_Priority, TF_KernelBuilder *builder, int32_t priority);
// All memory is the host's anyway.
TRESTLE_TF(void, TF_KernelBuilder_HostMemory, TF_KernelBuilder *builder, const char *arg_name);
// Both of these use up the builder.
TRESTLE_TF(void, TF_RegisterKernelBuilder, const char *kernel_name, TF_KernelBuilder *builder,
           TF_Status *status);
TRESTLE_TF(void, TF_DeleteKernelBuilder, TF_KernelBuilder *builder);

// While `create` runs.

TRESTLE_TF(void, TF_OpKernelConstruction_Failure, TF_OpKernelConstruction *node, TF_Status *status);
TRESTLE_TF(TF_StringView, TF_OpKernelConstruction_GetName, TF_OpKernelConstruction *node);
TRESTLE_TF(bool, TF_OpKernelConstruction_HasAttr, TF_OpKernelConstruction *node, const char *name,
           TF_Status *status);
// The length of a list; and the bytes of strings or the axes of shapes in all. Else -1.
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrSize, TF_OpKernelConstruction *node,
           const char *name, int32_t *list_size, int32_t *total_size, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrType, TF_OpKernelConstruction *node,
           const char *name, TF_DataType *value, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrInt32, TF_OpKernelConstruction *node,
           const char *name, int32_t *value, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrInt64, TF_OpKernelConstruction *node,
           const char *name, int64_t *value, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrFloat, TF_OpKernelConstruction *node,
           const char *name, float *value, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrBool, TF_OpKernelConstruction *node,
           const char *name, TF_Bool *value, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrTensor, TF_OpKernelConstruction *node,
           const char *name, TF_Tensor **value, TF_Status *status);
// These take as much as fits. No NUL follows a string.
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrString, TF_OpKernelConstruction *node,
           const char *name, char *value, size_t capacity, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrTypeList, TF_OpKernelConstruction *node,
           const char *name, TF_DataType *values, int capacity, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrInt32List, TF_OpKernelConstruction *node,
           const char *name, int32_t *values, int capacity, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrInt64List, TF_OpKernelConstruction *node,
           const char *name, int64_t *values, int capacity, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrFloatList, TF_OpKernelConstruction *node,
           const char *name, float *values, int capacity, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrBoolList, TF_OpKernelConstruction *node,
           const char *name, TF_Bool *values, int capacity, TF_Status *status);
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrTensorList, TF_OpKernelConstruction *node,
           const char *name, TF_Tensor **values, int capacity, TF_Status *status);
// The bytes go into `storage`, which must hold them.
TRESTLE_TF(void, TF_OpKernelConstruction_GetAttrStringList, TF_OpKernelConstruction *node,
           const char *name, char **values, size_t *sizes, int capacity, void *storage,
           size_t storage_size, TF_Status *status);

// While `compute` runs. It must set each output, and must not write to an input.

TRESTLE_TF(void, TF_OpKernelContext_Failure, TF_OpKernelContext *context, TF_Status *status);
TRESTLE_TF(TF_StringView, TF_GetOpKernelName, TF_OpKernelContext *context);
TRESTLE_TF(int, TF_NumInputs, TF_OpKernelContext *context);
TRESTLE_TF(int, TF_NumOutputs, TF_OpKernelContext *context);
TRESTLE_TF(TF_DataType, TF_InputDatatype, TF_OpKernelContext *context, int index);
TRESTLE_TF(TF_DataType, TF_ExpectedOutputDataType, TF_OpKernelContext *context, int index);
TRESTLE_TF(void, TF_GetInput, TF_OpKernelContext *context, int index, TF_Tensor **tensor,
           TF_Status *status);

typedef struct {
  size_t struct_size;
  void *priv;
  int start, stop;
  TF_Status *status;
} TF_InputRange_Args;
#define TF_InputRange_Args_STRUCT_SIZE TF_OFFSET_OF_END(TF_InputRange_Args, status)

// Finds the inputs that a name of the op's definition stands for.
TRESTLE_TF(void, TF_InputRange, TF_OpKernelContext *context, const char *name,
           TF_InputRange_Args *range);

TRESTLE_TF(void, TF_SetOutput, TF_OpKernelContext *context, int index, const TF_Tensor *tensor,
           TF_Status *status);
TRESTLE_TF(TF_Tensor *, TF_GetMutableOutput, TF_OpKernelContext *context, int index,
           TF_Status *status);
TRESTLE_TF(TF_Tensor *, TF_AllocateOutput, TF_OpKernelContext *context, int index, TF_DataType type,
           const int64_t *dims, int rank, size_t size, TF_Status *status);
// It always allocates, and so sets `forwarded` to -1.
TRESTLE_TF(TF_Tensor *, TF_ForwardInputOrAllocateOutput, TF_OpKernelContext *context,
           const int *candidates, int candidate_count, int index, const int64_t *dims, int rank,
           int *forwarded, TF_Status *status);
TRESTLE_TF(TF_Tensor *, TF_AllocateTemp, TF_OpKernelContext *context, TF_DataType type,
           const int64_t *dims, int rank, TF_AllocatorAttributes *attributes, TF_Status *status);

#endif
