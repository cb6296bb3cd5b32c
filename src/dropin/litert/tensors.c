// Tensors and arrays of integers.
#include "dropin/litert/handles.h"

TfLiteType TfLiteTensorType(const TfLiteTensor *tensor) { return tensor->type; }
int32_t TfLiteTensorNumDims(const TfLiteTensor *tensor) {
  return tensor->dims ? tensor->dims->size : -1;
}
int32_t TfLiteTensorDim(const TfLiteTensor *tensor, int32_t axis) {
  return tensor->dims->data[axis];
}
size_t TfLiteTensorByteSize(const TfLiteTensor *tensor) { return tensor->bytes; }
void *TfLiteTensorData(const TfLiteTensor *tensor) { return tensor->data.raw; }
const char *TfLiteTensorName(const TfLiteTensor *tensor) { return tensor->name; }
TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor *tensor) {
  return tensor->params;
}

static TfLiteStatus copy(const TfLiteTensor *tensor, void *to, const void *from, size_t size) {
  if (size != tensor->bytes || (size && !tensor->data.raw)) return kTfLiteError;
  if (size) memcpy(to, from, size);
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor *tensor, const void *data, size_t size) {
  if (tensor->allocation_type == kTfLiteMmapRo) return kTfLiteError;
  return copy(tensor, tensor->data.raw, data, size);
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor *tensor, void *data, size_t size) {
  return copy(tensor, data, tensor->data.raw, size);
}

TfLiteStatus TfLiteTensorRealloc(size_t size, TfLiteTensor *tensor) {
  if (tensor->allocation_type != kTfLiteDynamic) return kTfLiteOk;
  return trestle_lite_resize_strings(tensor, size) ? kTfLiteOk : kTfLiteError;
}

const char *TfLiteTypeGetName(TfLiteType type) {
  static const char *const names[] = {
      "NOTYPE",    "FLOAT32", "INT32",   "UINT8",    "INT64",      "STRING", "BOOL",     "INT16",
      "COMPLEX64", "INT8",    "FLOAT16", "FLOAT64",  "COMPLEX128", "UINT64", "RESOURCE", "VARIANT",
      "UINT32",    "UINT16",  "INT4",    "BFLOAT16", "INT2",       "UINT4"};
  return (unsigned)type < COUNT_OF(names) ? names[type] : "Unknown type";
}

TfLiteIntArray *TfLiteIntArrayCreate(int size) {
  TfLiteIntArray *array = size < 0 ? NULL : calloc((size_t)size + 1, sizeof(int));
  if (array) array->size = size;
  return array;
}

TfLiteIntArray *TfLiteIntArrayCopy(const TfLiteIntArray *array) {
  TfLiteIntArray *result = array ? TfLiteIntArrayCreate(array->size) : NULL;
  if (result) memcpy(result->data, array->data, (size_t)array->size * sizeof(int));
  return result;
}

int TfLiteIntArrayEqualsArray(const TfLiteIntArray *a, int size, const int *data) {
  if (!a || !size) return (a ? a->size : 0) == size;
  return a->size == size && !memcmp(a->data, data, (size_t)size * sizeof(int));
}

int TfLiteIntArrayEqual(const TfLiteIntArray *a, const TfLiteIntArray *b) {
  return a == b || (a && b && TfLiteIntArrayEqualsArray(a, b->size, b->data));
}

void TfLiteIntArrayFree(TfLiteIntArray *array) { free(array); }
