// An operation's attributes. A single value is read as a list of one.
#include "driver/job.h"
#include "dropin/tensorflow/handles.h"
#include "formats/graphdef/importer.h"
#include "wire/tensor_proto.h"

static trestle_status unpack_node(Arena *scratch UNUSED, void *argument) {
  TF_Operation *operation = argument;
  Error error;
  if (!operation->unpacked)
    operation->unpacked =
        proto_unpack(operation->graph->arena, &tf__node__descriptor, operation->node_def, &error);
  return operation->unpacked ? TRESTLE_OK : job_error(&error);
}

static const Tf__AttrValue *attribute(TF_Operation *operation, const char *name,
                                      TF_Status *status) {
  if (!with_graph(operation->graph, TF_INVALID_ARGUMENT, status, unpack_node, operation))
    return NULL;
  const Tf__AttrValue *value =
      find_attr_value(operation->unpacked->attr, operation->unpacked->n_attr, name);
  if (!value)
    status_fail(status, TF_INVALID_ARGUMENT, "node '%s' has no attribute '%s'", operation->name,
                name);
  return value;
}

typedef struct {
  TF_AttrType type;
  bool is_list;
  size_t count;
  const void *items;
} Items;

static Items items_of(const Tf__AttrValue *value) {
  static const TF_AttrType single[] = {[TF__ATTR_VALUE__VALUE_S] = TF_ATTR_STRING,
                                       [TF__ATTR_VALUE__VALUE_I] = TF_ATTR_INT,
                                       [TF__ATTR_VALUE__VALUE_F] = TF_ATTR_FLOAT,
                                       [TF__ATTR_VALUE__VALUE_B] = TF_ATTR_BOOL,
                                       [TF__ATTR_VALUE__VALUE_TYPE] = TF_ATTR_TYPE,
                                       [TF__ATTR_VALUE__VALUE_SHAPE] = TF_ATTR_SHAPE,
                                       [TF__ATTR_VALUE__VALUE_TENSOR] = TF_ATTR_TENSOR,
                                       [TF__ATTR_VALUE__VALUE_FUNC] = TF_ATTR_FUNC,
                                       [TF__ATTR_VALUE__VALUE_PLACEHOLDER] = TF_ATTR_PLACEHOLDER};
  if (value->value_case != TF__ATTR_VALUE__VALUE_LIST)
    return (Items){single[value->value_case], false, 1, &value->s};
  const Tf__AttrValue__List *list = value->list;
  const Items lists[] = {{TF_ATTR_STRING, true, list->n_s, list->s},
                         {TF_ATTR_FLOAT, true, list->n_f, list->f},
                         {TF_ATTR_BOOL, true, list->n_b, list->b},
                         {TF_ATTR_TYPE, true, list->n_type, list->type},
                         {TF_ATTR_SHAPE, true, list->n_shape, (const void *)list->shape},
                         {TF_ATTR_TENSOR, true, list->n_tensor, (const void *)list->tensor},
                         {TF_ATTR_FUNC, true, list->n_func, (const void *)list->func}};
  for (int i = 0; i < COUNT_OF(lists); i++)
    if (lists[i].count) return lists[i];
  return (Items){TF_ATTR_INT, true, list->n_i, list->i};
}

// A capacity of -1 asks for a single value. There are no items after a failure.
static Items read_items(TF_Operation *operation, const char *name, TF_AttrType type, int capacity,
                        TF_Status *status) {
  const Tf__AttrValue *value = attribute(operation, name, status);
  Items items = value ? items_of(value) : (Items){0};
  if (value && (items.is_list != (capacity >= 0) || (items.count && items.type != type))) {
    status_fail(status, TF_INVALID_ARGUMENT, "the attribute '%s' is of another kind", name);
    items.count = 0;
  }
  if (capacity >= 0 && items.count > (size_t)capacity) items.count = (size_t)capacity;
  return items;
}

static const Tf__TensorShape *shape_at(Items items, size_t index) {
  return ((const Tf__TensorShape *const *)items.items)[index];
}

static Str string_at(Items items, size_t index) {
  return bytes_str(((const ProtobufCBinaryData *)items.items)[index]);
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *operation, const char *name,
                                            TF_Status *status) {
  const Tf__AttrValue *value = attribute(operation, name, status);
  Items items = value ? items_of(value) : (Items){0};
  TF_AttrMetadata metadata = {items.is_list, items.is_list ? (int64_t)items.count : -1, items.type,
                              -1};
  for (size_t i = 0; i < items.count; i++) {
    if (items.type == TF_ATTR_STRING)
      metadata.total_size = max_int(metadata.total_size, 0) + (int64_t)string_at(items, i).size;
    if (items.type == TF_ATTR_SHAPE && (items.is_list || !shape_at(items, i)->unknown_rank))
      metadata.total_size = max_int(metadata.total_size, 0) + (int64_t)shape_at(items, i)->n_dim;
  }
  return metadata;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `T` and `Stored` are types.
#define SCALARS(Kind, type, T, Stored)                                                             \
  static void read_##Kind(Items items, T *values) {                                                \
    for (size_t i = 0; i < items.count; i++) values[i] = (T)((const Stored *)items.items)[i];      \
  }                                                                                                \
  void TF_OperationGetAttr##Kind(TF_Operation *operation, const char *name, T *value,              \
                                 TF_Status *status) {                                              \
    read_##Kind(read_items(operation, name, type, -1, status), value);                             \
  }                                                                                                \
  void TF_OperationGetAttr##Kind##List(TF_Operation *operation, const char *name, T *values,       \
                                       int capacity, TF_Status *status) {                          \
    read_##Kind(read_items(operation, name, type, capacity, status), values);                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

SCALARS(Int, TF_ATTR_INT, int64_t, int64_t)
SCALARS(Float, TF_ATTR_FLOAT, float, float)
SCALARS(Bool, TF_ATTR_BOOL, unsigned char, protobuf_c_boolean)
SCALARS(Type, TF_ATTR_TYPE, TF_DataType, Tf__DataType)

void TF_OperationGetAttrString(TF_Operation *operation, const char *name, void *value,
                               size_t capacity, TF_Status *status) {
  Items items = read_items(operation, name, TF_ATTR_STRING, -1, status);
  Str text = items.count ? string_at(items, 0) : str("");
  if (text.size && capacity) memcpy(value, text.data, text.size < capacity ? text.size : capacity);
}

static bool has_room(size_t needed, size_t left, TF_Status *status) {
  return needed <= left || status_fail(status, TF_INVALID_ARGUMENT, "the storage is too small");
}

void TF_OperationGetAttrStringList(TF_Operation *operation, const char *name, void **values,
                                   size_t *lengths, int capacity, void *storage,
                                   size_t storage_size, TF_Status *status) {
  Items items = read_items(operation, name, TF_ATTR_STRING, capacity, status);
  for (size_t i = 0, used = 0; i < items.count; used += lengths[i++]) {
    Str text = string_at(items, i);
    if (!has_room(text.size, storage_size - used, status)) return;
    values[i] = memcpy((char *)storage + used, text.data, text.size);
    lengths[i] = text.size;
  }
}

void TF_OperationGetAttrShape(TF_Operation *operation, const char *name, int64_t *dims,
                              int capacity, TF_Status *status) {
  Items items = read_items(operation, name, TF_ATTR_SHAPE, -1, status);
  for (int i = 0; items.count && i < capacity && (size_t)i < shape_at(items, 0)->n_dim; i++)
    dims[i] = shape_at(items, 0)->dim[i]->size;
}

void TF_OperationGetAttrShapeList(TF_Operation *operation, const char *name, int64_t **dims,
                                  int *ranks, int capacity, int64_t *storage, int storage_size,
                                  TF_Status *status) {
  Items items = read_items(operation, name, TF_ATTR_SHAPE, capacity, status);
  for (size_t i = 0, used = 0; i < items.count; i++) {
    const Tf__TensorShape *shape = shape_at(items, i);
    if (!has_room(shape->n_dim, (size_t)storage_size - used, status)) return;
    ranks[i] = shape->unknown_rank ? UNRANKED : (int)shape->n_dim;
    dims[i] = storage + used;
    for (size_t axis = 0; axis < shape->n_dim; axis++) storage[used++] = shape->dim[axis]->size;
  }
}

typedef struct {
  Items items;
  TF_Tensor **tensors;
} TensorReading;

static trestle_status read_tensors(Arena *scratch, void *argument) {
  const TensorReading *reading = argument;
  for (size_t i = 0; i < reading->items.count; i++) {
    Tensor tensor;
    bool is_splat;
    Error error;
    if (!tensor_from_proto(scratch, ((const Tf__Tensor *const *)reading->items.items)[i], &tensor,
                           &is_splat, &error))
      return job_error(&error);
    if (is_splat) tensor.data = tensor_expand_splat(scratch, &tensor);
    if (!(reading->tensors[i] = tensor_duplicate(&tensor))) out_of_memory();
  }
  return TRESTLE_OK;
}

void TF_OperationGetAttrTensorList(TF_Operation *operation, const char *name, TF_Tensor **values,
                                   int capacity, TF_Status *status) {
  TensorReading reading = {read_items(operation, name, TF_ATTR_TENSOR, capacity, status), values};
  if (reading.items.count)
    with_graph(operation->graph, TF_INVALID_ARGUMENT, status, read_tensors, &reading);
}

void TF_OperationGetAttrTensor(TF_Operation *operation, const char *name, TF_Tensor **value,
                               TF_Status *status) {
  *value = NULL;
  TF_OperationGetAttrTensorList(operation, name, value, -1, status);
}

void TF_OperationGetAttrValueProto(TF_Operation *operation, const char *name, TF_Buffer *value,
                                   TF_Status *status) {
  const Tf__AttrValue *found = attribute(operation, name, status);
  if (!found) return;
  size_t size = protobuf_c_message_get_packed_size(&found->base);
  uint8_t *bytes = malloc(size + 1);
  if (bytes)
    fill_buffer(value, (Str){(char *)bytes, protobuf_c_message_pack(&found->base, bytes)}, status);
  else
    status_fail(status, TF_RESOURCE_EXHAUSTED, "out of memory");
  free(bytes);
}
