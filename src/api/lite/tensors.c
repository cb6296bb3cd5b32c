// The memory of an interpreter's tensors. It comes from malloc, since a caller may reallocate
// strings. For numbers, `allocation` points to it, so that a caller may put its own in `data`.
#include <stdlib.h>

#include "api/lite/interpreter.h"
#include "formats/tflite/elements.h"

enum { ALIGNMENT = 64 };

static const DType dtypes[] = {DT_INVALID, DT_F32,  DT_I32,      DT_U8,      DT_I64, DT_STRING,
                               DT_BOOL,    DT_I16,  DT_C64,      DT_I8,      DT_F16, DT_F64,
                               DT_C128,    DT_U64,  DT_RESOURCE, DT_VARIANT, DT_U32, DT_U16,
                               DT_I4,      DT_BF16, DT_I2,       DT_U4};

DType lite_dtype(TfLiteType type) {
  return (int)type < COUNT_OF(dtypes) ? dtypes[type] : DT_INVALID;
}

TfLiteType lite_type(DType dtype) {
  int type = COUNT_OF(dtypes) - 1;
  while (type && dtypes[type] != dtype) type--;
  return (TfLiteType)type;
}

Shape lite_shape(const TfLiteTensor *tensor) {
  Shape shape = {tensor->dims->size, {0}};
  if (shape.rank > MAX_RANK) out_of_memory();
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = tensor->dims->data[i];
  return shape;
}

bool lite_set_shape(TfLiteTensor *tensor, Ints dims) {
  bool is_same = tensor->dims && tensor->dims->size == dims.count;
  for (int i = 0; is_same && i < dims.count; i++) is_same = tensor->dims->data[i] == dims.items[i];
  if (is_same) return false;
  FOR_EACH(dim, dims)
    if (dim > INT32_MAX) out_of_memory();
  if (!tensor->dims || tensor->dims->size != dims.count) {
    TfLiteIntArray *array = malloc(sizeof *array + (size_t)dims.count * sizeof(int));
    if (!array) out_of_memory();
    free(tensor->dims);
    tensor->dims = array;
  }
  tensor->dims->size = dims.count;
  for (int i = 0; i < dims.count; i++) tensor->dims->data[i] = (int)dims.items[i];
  return true;
}

// The capacity is stored in front of the elements.
void lite_allocate_tensor(TfLiteTensor *tensor) {
  if (tensor->allocation_type == kTfLiteDynamic || tensor->allocation_type == kTfLiteMmapRo) return;
  Shape shape = lite_shape(tensor);
  int64_t count;
  if (!checked_element_count(shape_dims(&shape), &count)) out_of_memory();
  size_t size = (size_t)count * dtype_size(lite_dtype(tensor->type));
  size_t *memory = (size_t *)tensor->allocation;
  if (!memory || *memory < size) {
    limits_check_size(size);
    memory = aligned_alloc(ALIGNMENT, (size_t)round_up((int64_t)size, ALIGNMENT) + ALIGNMENT);
    if (!memory) out_of_memory();
    memset(memory, 0, ALIGNMENT + size);
    *memory = size;
    free((void *)tensor->allocation);
    tensor->allocation = memory;
  }
  tensor->data.raw = (char *)memory + ALIGNMENT;
  tensor->bytes = size;
}

bool trestle_lite_resize_strings(TfLiteTensor *tensor, size_t size) {
  void *data = realloc(tensor->data.raw, size ? size : 1);
  if (!data) return false;
  tensor->data.raw = data;
  tensor->bytes = size;
  return true;
}

bool lite_store(TfLiteTensor *tensor, const trestle_tensor *value) {
  if (tensor->allocation_type == kTfLiteMmapRo) return false;
  Ints dims = {(int64_t *)value->dims, value->rank, 0};
  bool has_moved = lite_set_shape(tensor, dims) || !tensor->data.raw;
  if (tensor->allocation_type == kTfLiteDynamic) {
    int64_t count = dims_product(dims);
    size_t size = tflite_strings_size(value->data, count, false);
    if (size > FLAT_MAX_SIZE || !trestle_lite_resize_strings(tensor, size)) out_of_memory();
    tflite_strings_encode(value->data, count, false, tensor->data.raw);
    return true;
  }
  if (has_moved || tensor->bytes != (size_t)dims_product(dims) * dtype_size((DType)value->dtype)) {
    lite_allocate_tensor(tensor);
    has_moved = true;
  }
  if (tensor->bytes) memcpy(tensor->data.raw, value->data, tensor->bytes);
  return has_moved;
}

void lite_release_tensor(TfLiteTensor *tensor) {
  free(tensor->allocation_type == kTfLiteDynamic ? tensor->data.raw : (void *)tensor->allocation);
  free(tensor->dims);
}
