// What a kernel reads of its node while it is being created.
#include "dialects/tf_type/attrs.h"
#include "plugin/internal.h"

const Attr *declared_attrs(Arena *arena, const Op *op) {
  Attr *attrs = NEW_ARRAY(arena, Attr, op->info->attr_count);
  for (int i = 0; i < op->info->attr_count; i++) attrs[i] = op_attr(op, op->info->attrs[i].name);
  return attrs;
}

Attr find_attr(const Op *op, const Attr *declared, const char *name, TF_Status *status) {
  const AttrDecl *decl = attr_decl(op->info, name);
  Attr attr = decl ? declared[decl - op->info->attrs] : dict_get(op->attrs, name);
  if (attr)
    status_ok(status);
  else
    status_fail(status, TF_NOT_FOUND, "there is no attribute '%s'", name);
  return attr;
}

bool check_kind(Attr attr, const char *name, SpecKind kind, TF_Status *status) {
  return attr &&
         (attr_is_of_kind(attr, kind) ||
          status_fail(status, TF_INVALID_ARGUMENT, "the attribute '%s' is of another kind", name));
}

static Attr node_attr(const TF_OpKernelConstruction *node, const char *name, TF_Status *status) {
  return find_attr(node->op, node->attrs, name, status);
}

void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction *node, TF_Status *status) {
  if (node->status.code == TF_OK) node->status = *status;
}

TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction *node) {
  return node_name(node->op);
}

bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction *node, const char *name,
                                     TF_Status *status) {
  return status_ok(status) && node_attr(node, name, NULL);
}

// The bytes of a string or the axes of a shape, else -1.
static int32_t size_of(Attr attr) {
  Ints dims;
  if (attr->kind == ATTR_STRING) return (int32_t)attr->text.size;
  return attr_is_of_kind(attr, SPEC_SHAPE) && tf_shape_attr_dims(attr, &dims) ? dims.count : -1;
}

void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction *node, const char *name,
                                         int32_t *list_size, int32_t *total_size,
                                         TF_Status *status) {
  Attr attr = node_attr(node, name, status);
  bool is_list = attr_is(attr, ATTR_ARRAY);
  *list_size = is_list ? attr->items.count : -1;
  *total_size = attr && !is_list ? size_of(attr) : -1;
  FOR_EACH(item, is_list ? attr->items : (Attrs){0})
    if (size_of(item) >= 0) *total_size = (int32_t)max_int(*total_size, 0) + size_of(item);
}

// The forms in which a plugin takes a value.
typedef enum { AS_TYPE, AS_INT32, AS_INT64, AS_FLOAT, AS_BOOL, AS_TENSOR } Form;

static TF_Tensor *copy_constant(Attr dense) {
  if (dense->kind != ATTR_DENSE) return NULL;
  DType dtype = dense_dtype(dense);
  TF_Tensor *tensor =
      TF_AllocateTensor((TF_DataType)dtype, dense->type->dims.items, dense->type->rank, 0);
  for (int64_t i = 0; tensor && i < dense_count(dense); i++) {
    if (dtype == DT_STRING)
      TF_StringCopy((TF_TString *)TF_TensorData(tensor) + i, dense_string(dense, i).data,
                    dense_string(dense, i).size);
    else
      memcpy((char *)TF_TensorData(tensor) + i * (int64_t)dtype_size(dtype),
             dense_element(dense, i), dtype_size(dtype));
  }
  return tensor;
}

static bool store(Attr attr, const char *name, Form form, void *values, int index,
                  TF_Status *status) {
  static const SpecKind kinds[] = {SPEC_TYPE,  SPEC_INT,  SPEC_INT,
                                   SPEC_FLOAT, SPEC_BOOL, SPEC_TENSOR};
  if (!check_kind(attr, name, kinds[form], status)) return false;
  switch (form) {
  case AS_TYPE: ((TF_DataType *)values)[index] = (TF_DataType)attr->type->dtype; break;
  case AS_INT32:
    if (attr->integer != (int32_t)attr->integer)
      return status_fail(status, TF_INVALID_ARGUMENT, "the attribute '%s' exceeds 32 bits", name);
    ((int32_t *)values)[index] = (int32_t)attr->integer;
    break;
  case AS_INT64: ((int64_t *)values)[index] = attr->integer; break;
  case AS_FLOAT: ((float *)values)[index] = (float)attr->real; break;
  case AS_BOOL: ((TF_Bool *)values)[index] = (TF_Bool)attr->integer; break;
  case AS_TENSOR:
    if (!(((TF_Tensor **)values)[index] = copy_constant(attr)))
      return status_fail(status, TF_RESOURCE_EXHAUSTED, "the attribute '%s' cannot be copied",
                         name);
  }
  return true;
}

// As many items as fit.
static Attrs list_items(const TF_OpKernelConstruction *node, const char *name, int capacity,
                        TF_Status *status) {
  Attr list = node_attr(node, name, status);
  if (attr_is(list, ATTR_ARRAY))
    return SUBLIST(list->items, 0, (int)min_int(list->items.count, max_int(capacity, 0)));
  if (list) status_fail(status, TF_INVALID_ARGUMENT, "the attribute '%s' is no list", name);
  return (Attrs){0};
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DEFINE_GETTERS(Kind, T, form)                                                              \
  void TF_OpKernelConstruction_GetAttr##Kind(TF_OpKernelConstruction *node, const char *name,      \
                                             T *value, TF_Status *status) {                        \
    store(node_attr(node, name, status), name, form, (void *)value, 0, status);                    \
  }                                                                                                \
  void TF_OpKernelConstruction_GetAttr##Kind##List(TF_OpKernelConstruction *node,                  \
                                                   const char *name, T *values, int capacity,      \
                                                   TF_Status *status) {                            \
    Attrs items = list_items(node, name, capacity, status);                                        \
    for (int i = 0; i < items.count; i++)                                                          \
      if (!store(items.items[i], name, form, (void *)values, i, status)) return;                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GETTERS(Type, TF_DataType, AS_TYPE)
DEFINE_GETTERS(Int32, int32_t, AS_INT32)
DEFINE_GETTERS(Int64, int64_t, AS_INT64)
DEFINE_GETTERS(Float, float, AS_FLOAT)
DEFINE_GETTERS(Bool, TF_Bool, AS_BOOL)
DEFINE_GETTERS(Tensor, TF_Tensor *, AS_TENSOR)

void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction *node, const char *name,
                                           char *value, size_t capacity, TF_Status *status) {
  Attr attr = node_attr(node, name, status);
  if (check_kind(attr, name, SPEC_STRING, status) && capacity)
    memcpy(value, attr->text.data, attr->text.size < capacity ? attr->text.size : capacity);
}

void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction *node, const char *name,
                                               char **values, size_t *sizes, int capacity,
                                               void *storage, size_t storage_size,
                                               TF_Status *status) {
  size_t used = 0;
  FOR_EACH(item, list_items(node, name, capacity, status)) {
    if (!check_kind(item, name, SPEC_STRING, status)) return;
    if (item->text.size > storage_size - used) {
      status_fail(status, TF_INVALID_ARGUMENT, "the storage is too small for the attribute '%s'",
                  name);
      return;
    }
    *values++ = item->text.size ? memcpy((char *)storage + used, item->text.data, item->text.size)
                                : storage;
    used += *sizes++ = item->text.size;
  }
}
