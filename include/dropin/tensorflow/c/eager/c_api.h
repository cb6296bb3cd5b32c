// The handles in which some bindings keep their tensors. Eager ops report an error.
#ifndef TRESTLE_TENSORFLOW_EAGER_C_API_H
#define TRESTLE_TENSORFLOW_EAGER_C_API_H

#include "tensorflow/c/c_api.h"

typedef struct TFE_ContextOptions TFE_ContextOptions;
typedef struct TFE_Context TFE_Context;
typedef struct TFE_TensorHandle TFE_TensorHandle;

TF_DROP_IN TFE_ContextOptions *TFE_NewContextOptions(void);
TF_DROP_IN void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *config,
                                            size_t size, TF_Status *status);
TF_DROP_IN void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char enable);
TF_DROP_IN void TFE_DeleteContextOptions(TFE_ContextOptions *options);
TF_DROP_IN TFE_Context *TFE_NewContext(const TFE_ContextOptions *options, TF_Status *status);
TF_DROP_IN TF_DeviceList *TFE_ContextListDevices(TFE_Context *context, TF_Status *status);
TF_DROP_IN void TFE_DeleteContext(TFE_Context *context);

// A handle and its tensors share their memory.
TF_DROP_IN TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *tensor, TF_Status *status);
TF_DROP_IN TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle,
                                                               TF_Status *status);
TF_DROP_IN TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status);
TF_DROP_IN void TFE_DeleteTensorHandle(TFE_TensorHandle *handle);
TF_DROP_IN TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle *handle);
TF_DROP_IN int TFE_TensorHandleNumDims(TFE_TensorHandle *handle, TF_Status *status);
TF_DROP_IN int64_t TFE_TensorHandleDim(TFE_TensorHandle *handle, int axis, TF_Status *status);
TF_DROP_IN int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *handle, TF_Status *status);
TF_DROP_IN const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *handle, TF_Status *status);
TF_DROP_IN const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *handle,
                                                         TF_Status *status);

#endif
