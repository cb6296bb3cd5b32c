// A context holds nothing, and the handle of a tensor is a tensor that shares its memory.
#include "dropin/tensorflow/handles.h"

TFE_ContextOptions *TFE_NewContextOptions(void) {
  return (TFE_ContextOptions *)TF_NewSessionOptions();
}
void TFE_DeleteContextOptions(TFE_ContextOptions *options) {
  TF_DeleteSessionOptions((TF_SessionOptions *)options);
}
void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options UNUSED, unsigned char enable UNUSED) {}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *config, size_t size,
                                 TF_Status *status) {
  TF_SetConfig((TF_SessionOptions *)options, config, size, status);
}

TFE_Context *TFE_NewContext(const TFE_ContextOptions *options UNUSED, TF_Status *status) {
  static char context;
  status_ok(status);
  return (TFE_Context *)&context;
}

void TFE_DeleteContext(TFE_Context *context UNUSED) {}

TF_DeviceList *TFE_ContextListDevices(TFE_Context *context UNUSED, TF_Status *status) {
  return TF_SessionListDevices(NULL, status);
}

static TF_Tensor *tensor_of(TFE_TensorHandle *handle, TF_Status *status) {
  status_ok(status);
  return (TF_Tensor *)handle;
}

TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *tensor, TF_Status *status) {
  TF_Tensor *alias = tensor_share(tensor);
  if (alias)
    status_ok(status);
  else
    status_fail(status, TF_RESOURCE_EXHAUSTED, "out of memory");
  return (TFE_TensorHandle *)alias;
}

TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle, TF_Status *status) {
  return TFE_NewTensorHandle(tensor_of(handle, NULL), status);
}

TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status) {
  return tensor_of(TFE_TensorHandleCopySharingTensor(handle, status), NULL);
}

void TFE_DeleteTensorHandle(TFE_TensorHandle *handle) { TF_DeleteTensor(tensor_of(handle, NULL)); }
TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle *handle) {
  return TF_TensorType(tensor_of(handle, NULL));
}
int TFE_TensorHandleNumDims(TFE_TensorHandle *handle, TF_Status *status) {
  return TF_NumDims(tensor_of(handle, status));
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle *handle, int axis, TF_Status *status) {
  check_index(status, "axis", axis, TFE_TensorHandleNumDims(handle, NULL));
  return TF_Dim(tensor_of(handle, NULL), axis);
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *handle, TF_Status *status) {
  return TF_TensorElementCount(tensor_of(handle, status));
}

const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *handle UNUSED, TF_Status *status) {
  status_ok(status);
  return CPU_DEVICE;
}

const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *handle, TF_Status *status) {
  return TFE_TensorHandleDeviceName(handle, status);
}
