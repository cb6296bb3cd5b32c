#include "ir/dense.h"

#include "ir/context.h"
#include "ir/type.h"

typedef struct AttrStorage AttrStorage;

DType storage_dtype(Type element) {
  if (element->kind == TYPE_INDEX) return DT_I64;
  if (element->dtype == DT_INVALID && element->kind == TYPE_FLOAT) return DT_F64;
  if (element->dtype == DT_INVALID && element->kind == TYPE_INTEGER) {
    bool is_unsigned = element->signedness == UNSIGNED;
    if (element->width <= 8) return is_unsigned ? DT_U8 : DT_I8;
    if (element->width <= 16) return is_unsigned ? DT_U16 : DT_I16;
    if (element->width <= 32) return is_unsigned ? DT_U32 : DT_I32;
    return is_unsigned ? DT_U64 : DT_I64;
  }
  bool is_number = dtype_class(element->dtype) != CLASS_OTHER && !element->is_ref;
  return is_number ? element->dtype : DT_STRING;
}

bool fills_storage(Type element) {
  return element->kind != TYPE_INTEGER ||
         (size_t)element->width == 8 * dtype_size(storage_dtype(element));
}

static bool all_equal(DType dtype, const void *data, int64_t count) {
  size_t size = dtype_size(dtype);
  if (dtype != DT_STRING)
    return memcmp(data, (const char *)data + size, (size_t)(count - 1) * size) == 0;
  const Str *strings = data;
  for (int64_t i = 1; i < count; i++)
    if (!str_equal(strings[0], strings[i])) return false;
  return true;
}

static const void *copy_data(Arena *arena, Attr dense) {
  // Only what a kernel may stream over is worth a cache line's alignment.
  if (dense->size >= 64 && dense_dtype(dense) != DT_STRING)
    return memcpy(arena_alloc_data(arena, dense->size), dense->stored, dense->size);
  void *copy = arena_copy(arena, dense->stored, dense->size);
  if (dense_dtype(dense) == DT_STRING) {
    Str *strings = copy;
    for (size_t i = 0; i < dense->size / sizeof(Str); i++)
      strings[i].data = str_copy(arena, strings[i]);
  }
  return copy;
}

// `data` holds `count` elements. It is copied only if no equal attribute exists yet.
static Attr intern_elements(AttrKind kind, Type type, const void *data, int64_t count, bool copy) {
  Context *context = type->context;
  DType dtype = storage_dtype(type->element);
  if (!type_element_count(type)) count = 0;
  bool is_splat = kind == ATTR_DENSE && count && all_equal(dtype, data, count);
  size_t size = (size_t)(is_splat ? 1 : count) * dtype_size(dtype);
  size_t known = context->attrs.used;
  AttrStorage *dense = (AttrStorage *)attr_intern(
      context, (AttrStorage){
                   .kind = kind, .type = type, .is_splat = is_splat, .stored = data, .size = size});
  if (copy && context->attrs.used > known) dense->stored = copy_data(context->arena, dense);
  return dense;
}

Attr attr_dense(Type type, const void *data) {
  return intern_elements(ATTR_DENSE, type, data, type_element_count(type), true);
}

Attr attr_dense_borrowed(Type type, const void *data) {
  size_t alignment = dtype_size(dtype_real_part(storage_dtype(type->element)));
  bool is_misaligned = (uintptr_t)data % (alignment < 8 ? alignment : 8);
  return intern_elements(ATTR_DENSE, type, data, type_element_count(type), is_misaligned);
}

Attr attr_splat(Type type, const void *element) {
  return intern_elements(ATTR_DENSE, type, element, 1, true);
}

Attr attr_splat_int(Type type, int64_t value) {
  uint64_t element[2] = {0};
  store_int(storage_dtype(type->element), element, 0, value);
  return attr_splat(type, element);
}

Attr attr_splat_float(Type type, double value) {
  uint64_t element[2] = {0};
  store_float(storage_dtype(type->element), element, 0, value);
  return attr_splat(type, element);
}

static Attr intern_ints(AttrKind kind, Type type, Ints values) {
  Arena *scratch = type->context->scratch;
  DType dtype = storage_dtype(type->element);
  void *data = arena_alloc(scratch, (size_t)values.count, dtype_size(dtype));
  for (int i = 0; i < values.count; i++) store_int(dtype, data, i, values.items[i]);
  Attr dense = intern_elements(kind, type, data, values.count, true);
  arena_reset(scratch);
  return dense;
}

Attr attr_dense_ints(Type type, Ints values) { return intern_ints(ATTR_DENSE, type, values); }

Attr attr_dense_floats(Type type, const double *values) {
  Arena *scratch = type->context->scratch;
  DType dtype = storage_dtype(type->element);
  int64_t count = type_element_count(type);
  void *data = arena_alloc(scratch, (size_t)count, dtype_size(dtype));
  for (int64_t i = 0; i < count; i++) store_float(dtype, data, i, values[i]);
  Attr dense = attr_dense(type, data);
  arena_reset(scratch);
  return dense;
}

Attr attr_dense_tensor(Context *context, const Tensor *tensor) {
  Type element = type_of_dtype(context, tensor->dtype);
  return attr_dense(type_tensor(element, shape_dims(&tensor->shape)), tensor->data);
}

Attr attr_int_scalar(Context *context, DType dtype, int64_t value) {
  return attr_splat_int(type_scalar_tensor(type_of_dtype(context, dtype)), value);
}

Attr attr_int_vector(Context *context, DType dtype, Ints values) {
  return attr_dense_ints(type_tensor(type_of_dtype(context, dtype), INTS(values.count)), values);
}

Attr attr_dense_array(Type element, int64_t count, const void *data) {
  return intern_elements(ATTR_DENSE_ARRAY, type_tensor(element, INTS(count)), data, count, true);
}

Attr attr_dense_int_array(Context *context, DType dtype, Ints values) {
  Type type = type_tensor(type_of_dtype(context, dtype), INTS(values.count));
  return intern_ints(ATTR_DENSE_ARRAY, type, values);
}

Attr dense_reshape(Attr dense, Type type) {
  if (dense->type == type) return dense;
  AttrStorage prototype = *dense;
  prototype.type = type;
  return attr_intern(dense->context, prototype);
}

Attr dense_flatten(Attr dense) {
  return dense_reshape(dense, type_tensor(dense->type->element, INTS(dense_count(dense))));
}

// A splat can claim any shape. Sizes that follow from its count must be too large, and not wrap.
int64_t dense_count(Attr dense) {
  int64_t count = type_element_count(dense->type);
  if (count == DYNAMIC) return type_is_static(dense->type) ? MAX_TENSOR_ELEMENTS + 1 : DYNAMIC;
  return min_int(count, MAX_TENSOR_ELEMENTS + 1);
}

DType dense_dtype(Attr dense) { return storage_dtype(dense->type->element); }

const void *dense_element(Attr dense, int64_t index) {
  if (dense->is_splat) return dense_data(dense);
  return (const char *)dense_data(dense) + (size_t)index * dtype_size(dense_dtype(dense));
}

int64_t dense_int(Attr dense, int64_t index) {
  return load_int(dense_dtype(dense), dense_data(dense), dense->is_splat ? 0 : index);
}

double dense_float(Attr dense, int64_t index) {
  return load_float(dense_dtype(dense), dense_data(dense), dense->is_splat ? 0 : index);
}

Str dense_string(Attr dense, int64_t index) { return *(const Str *)dense_element(dense, index); }

bool dense_is_all(Attr attr, double value) {
  if (!attr_is(attr, ATTR_DENSE) || !attr->is_splat) return false;
  DType dtype = dense_dtype(attr);
  if (dtype == DT_STRING || dense_float(attr, 0) != value) return false;
  return !dtype_is_complex(dtype) || load_float(dtype_real_part(dtype), dense_data(attr), 1) == 0;
}

static bool holds_integers(Attr attr) {
  return attr_is(attr, ATTR_DENSE) &&
         (dtype_is_integer(dense_dtype(attr)) || dense_dtype(attr) == DT_BOOL);
}

bool dense_ints(Arena *arena, Attr attr, Ints *values) {
  if (!holds_integers(attr) || dense_count(attr) > MAX_LISTED_ELEMENTS) return false;
  *values = attr_ints(arena, attr);
  return true;
}

bool dense_single_int(Attr attr, int64_t *value) {
  if (!holds_integers(attr) || dense_count(attr) != 1) return false;
  *value = dense_int(attr, 0);
  return true;
}
