// A plugin with one op: the median of a sliding window along the last axis. The ends repeat.
//
// It is both C and C++, and builds against Trestle's headers or TensorFlow's (docs/plugins.md).
#include <stdlib.h>

#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

enum { MAX_WINDOW = 255, MAX_RANK = 8 };

static void infer_shape(TF_ShapeInferenceContext *context, TF_Status *status) {
  TF_ShapeHandle *shape = TF_NewShapeHandle();
  TF_ShapeInferenceContextGetInput(context, 0, shape, status);
  TF_ShapeInferenceContextWithRankAtLeast(context, shape, 1, shape, status);
  if (TF_GetCode(status) == TF_OK) TF_ShapeInferenceContextSetOutput(context, 0, shape, status);
  TF_DeleteShapeHandle(shape);
}

// The state of a node is the size of its window.
static void *create(TF_OpKernelConstruction *node) {
  TF_Status *status = TF_NewStatus();
  int32_t *window = (int32_t *)calloc(1, sizeof *window);
  TF_OpKernelConstruction_GetAttrInt32(node, "window", window, status);
  if (TF_GetCode(status) == TF_OK && (*window % 2 == 0 || *window > MAX_WINDOW))
    TF_SetStatus(status, TF_INVALID_ARGUMENT, "the window must be odd, and 255 at most");
  if (TF_GetCode(status) != TF_OK) TF_OpKernelConstruction_Failure(node, status);
  TF_DeleteStatus(status);
  return window;
}

static void filter_row(const float *row, int64_t length, int window, float *medians) {
  float sorted[MAX_WINDOW];
  for (int64_t centre = 0; centre < length; centre++) {
    for (int count = 0; count < window; count++) {
      int64_t place = centre + count - window / 2;
      float value = row[place < 0 ? 0 : place < length ? place : length - 1];
      int slot = count;
      for (; slot && sorted[slot - 1] > value; slot--) sorted[slot] = sorted[slot - 1];
      sorted[slot] = value;
    }
    medians[centre] = sorted[window / 2];
  }
}

static void filter(TF_OpKernelContext *context, const TF_Tensor *x, int window, TF_Status *status) {
  int rank = TF_NumDims(x);
  if (rank < 1 || rank > MAX_RANK) {
    TF_SetStatus(status, TF_INVALID_ARGUMENT, "the input must have 1 to 8 axes");
    return;
  }
  int64_t dims[MAX_RANK];
  for (int i = 0; i < rank; i++) dims[i] = TF_Dim(x, i);
  TF_Tensor *y = TF_AllocateOutput(context, 0, TF_FLOAT, dims, rank, TF_TensorByteSize(x), status);
  if (TF_GetCode(status) != TF_OK) return;
  for (int64_t start = 0; start < TF_TensorElementCount(x); start += dims[rank - 1])
    filter_row((const float *)TF_TensorData(x) + start, dims[rank - 1], window,
               (float *)TF_TensorData(y) + start);
  TF_DeleteTensor(y);
}

static void compute(void *window, TF_OpKernelContext *context) {
  TF_Status *status = TF_NewStatus();
  TF_Tensor *x = NULL;
  TF_GetInput(context, 0, &x, status);
  if (TF_GetCode(status) == TF_OK) filter(context, x, *(int32_t *)window, status);
  if (TF_GetCode(status) != TF_OK) TF_OpKernelContext_Failure(context, status);
  TF_DeleteTensor(x);
  TF_DeleteStatus(status);
}

void TF_InitKernel(void) {
  TF_Status *status = TF_NewStatus();
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder("MedianFilter");
  TF_OpDefinitionBuilderAddInput(op, "x: T");
  TF_OpDefinitionBuilderAddOutput(op, "medians: T");
  TF_OpDefinitionBuilderAddAttr(op, "T: {float, double}");
  TF_OpDefinitionBuilderAddAttr(op, "window: int >= 1 = 3");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, infer_shape);
  TF_RegisterOpDefinition(op, status);

  TF_KernelBuilder *kernel = TF_NewKernelBuilder("MedianFilter", "CPU", create, compute, free);
  TF_KernelBuilder_TypeConstraint(kernel, "T", TF_FLOAT, status);
  TF_RegisterKernelBuilder("MedianFilterOfFloats", kernel, status);
  TF_DeleteStatus(status);
}
