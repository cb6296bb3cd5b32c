#include "dialects/tf/node_def.h"

#include "dialects/tf/tf.h"
#include "dialects/tf_type/attrs.h"
#include "wire/proto_text.h"
#include "wire/tensor_proto.h"

Tf__DataType export_dtype(Type type) {
  type = type_element(type);
  int number = type->dtype <= DT_U2 ? (int)type->dtype : DT_INVALID;
  return (Tf__DataType)(number && type->is_ref ? number + REF_DTYPE_OFFSET : number);
}

static Tf__TensorShape *export_shape(Arena *arena, Attr shape) {
  Ints dims = {0};
  bool is_ranked = tf_shape_attr_dims(shape, &dims);
  Tf__TensorShape *proto = dims_to_proto(arena, dims);
  proto->unknown_rank = !is_ranked;
  return proto;
}

static bool is_zero_bytes(const char *data, size_t size) {
  while (size && !data[size - 1]) size--;
  return !size;
}

Tf__Tensor *export_tensor(Arena *arena, Attr attr) {
  Error error;
  if (attr_is_dialect(attr, TF_TENSOR_PROTO_ATTR)) {
    Str text = tf_tensor_proto_attr_bytes(attr);
    str_consume(&text, "tftensor$");
    return proto_parse_text(arena, &tf__tensor__descriptor, text, &error);
  }
  if (!attr_is(attr, ATTR_DENSE) || !export_dtype(attr->type)) return NULL;
  // A tensor that lists no values is full of zeros.
  if (attr->is_splat && is_zero_bytes(dense_data(attr), attr->size)) {
    Tf__Tensor *zeros = PROTO_NEW(arena, tf__tensor);
    zeros->dtype = export_dtype(attr->type);
    zeros->tensor_shape = dims_to_proto(arena, attr->type->dims);
    return zeros;
  }
  Tensor tensor = {.dtype = dense_dtype(attr), .data = (void *)dense_data(attr)};
  if (!shape_from_dims(attr->type->dims, &tensor.shape, &error)) return NULL;
  return tensor_to_proto(arena, &tensor, attr->is_splat);
}

static Tf__FunctionRef *export_function_ref(Arena *arena, Attr attr) {
  Tf__FunctionRef *ref = PROTO_NEW(arena, tf__function_ref);
  AttrEntries entries = {0};
  if (!attr_is(attr, ATTR_SYMBOL)) {
    FOR_EACH(entry, tf_func_attr_dict(attr)->entries) {
      if (!export_attr(arena, entry.name, entry.value, &entries)) return NULL;
    }
    attr = tf_func_attr_symbol(attr);
  }
  ref->name = (char *)attr->text.data;
  ref->attr = entries.items;
  ref->n_attr = (size_t)entries.count;
  return ref;
}

static bool export_item(Arena *arena, Attr attr, Tf__AttrValue *value) {
  if (attr_is_bool(attr) || attr->kind == ATTR_UNIT) {
    value->value_case = TF__ATTR_VALUE__VALUE_B;
    value->b = attr->kind == ATTR_UNIT || attr->integer;
  } else if (attr->kind == ATTR_INT) {
    value->value_case = TF__ATTR_VALUE__VALUE_I;
    value->i = attr->integer;
  } else if (attr->kind == ATTR_FLOAT) {
    value->value_case = TF__ATTR_VALUE__VALUE_F;
    value->f = (float)attr->real;
  } else if (attr->kind == ATTR_STRING) {
    value->value_case = TF__ATTR_VALUE__VALUE_S;
    value->s = str_bytes(attr->text);
  } else if (attr->kind == ATTR_TYPE) {
    value->value_case = TF__ATTR_VALUE__VALUE_TYPE;
    return (value->type = export_dtype(attr->type));
  } else if (attr_is_dialect(attr, TF_SHAPE_ATTR)) {
    value->value_case = TF__ATTR_VALUE__VALUE_SHAPE;
    value->shape = export_shape(arena, attr);
  } else if (attr->kind == ATTR_SYMBOL || attr_is_dialect(attr, TF_FUNC_ATTR)) {
    value->value_case = TF__ATTR_VALUE__VALUE_FUNC;
    return (value->func = export_function_ref(arena, attr));
  } else {
    value->value_case = TF__ATTR_VALUE__VALUE_TENSOR;
    return (value->tensor = export_tensor(arena, attr));
  }
  return true;
}

#define APPEND(list, field, item, capacity)                                                        \
  do {                                                                                             \
    if (!(list)->field) (list)->field = arena_alloc(arena, capacity, sizeof *(list)->field);       \
    (list)->field[(list)->n_##field++] = (item).field;                                             \
  } while (0)

static bool export_list(Arena *arena, Attrs items, Tf__AttrValue *value) {
  Tf__AttrValue__List *list = value->list = PROTO_NEW(arena, tf__attr_value__list);
  value->value_case = TF__ATTR_VALUE__VALUE_LIST;
  size_t count = (size_t)items.count;
  FOR_EACH(attr, items) {
    Tf__AttrValue item;
    if (!export_item(arena, attr, &item)) return false;
    if (item.value_case == TF__ATTR_VALUE__VALUE_B) APPEND(list, b, item, count);
    if (item.value_case == TF__ATTR_VALUE__VALUE_I) APPEND(list, i, item, count);
    if (item.value_case == TF__ATTR_VALUE__VALUE_F) APPEND(list, f, item, count);
    if (item.value_case == TF__ATTR_VALUE__VALUE_S) APPEND(list, s, item, count);
    if (item.value_case == TF__ATTR_VALUE__VALUE_TYPE) APPEND(list, type, item, count);
    if (item.value_case == TF__ATTR_VALUE__VALUE_SHAPE) APPEND(list, shape, item, count);
    if (item.value_case == TF__ATTR_VALUE__VALUE_FUNC) APPEND(list, func, item, count);
    if (item.value_case == TF__ATTR_VALUE__VALUE_TENSOR) APPEND(list, tensor, item, count);
  }
  return true;
}

bool export_attr(Arena *arena, const char *name, Attr attr, AttrEntries *entries) {
  Tf__AttrEntry *entry = PROTO_NEW(arena, tf__attr_entry);
  entry->key = (char *)name;
  entry->value = PROTO_NEW(arena, tf__attr_value);
  vec_push(arena, entries, entry);
  return attr->kind == ATTR_ARRAY ? export_list(arena, attr->items, entry->value)
                                  : export_item(arena, attr, entry->value);
}

static Attr shapes_of(Arena *arena, const Op *op) {
  Attrs shapes = {0};
  FOR_EACH(result, op->results) vec_push(arena, &shapes, tf_shape_attr_of(result->type));
  return attr_array(op->context, shapes);
}

static Attr derived_attr(Arena *arena, const Op *op, const char *name) {
  Attr attr = op_derived_attr(op, name);
  if (attr) return attr_is(attr, ATTR_TYPE) ? attr_type(tf_drop_ref(attr->type)) : attr;
  if (!strcmp(name, "output_shapes")) return shapes_of(arena, op);
  if (!op->results.count) return NULL;
  Type held = tf_subtype(result_type(op, 0)), type = held ? held : result_type(op, 0);
  if (!strcmp(name, "shape")) return tf_shape_attr_of(type);
  return str_ends_with(str(name), "dtype") ? attr_type(type_element(type)) : NULL;
}

// What the dialect adds to TensorFlow's ops, or keeps elsewhere in a node.
static bool is_dialect_only(const Op *op, const char *name) {
  static const char *const names[] = {
      "device",          "name",      "operandSegmentSizes", "resultSegmentSizes",
      "shape_invariant", "arg_attrs", "res_attrs",           "is_stateless"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (!strcmp(name, names[i])) return true;
  return strchr(name, '.') || (op->id == OP_TF_LegacyCall && !strcmp(name, "f"));
}

NamedAttrs node_attrs(Arena *arena, const Op *op) {
  Attr attrs = op->attrs;
  for (int i = 0; op->id != OP_TF_LegacyCall && i < op->info->attr_count; i++) {
    const AttrDecl *decl = &op->info->attrs[i];
    Attr derived = decl->role == ATTR_DERIVED && op_in_dialect(op, "tf")
                       ? derived_attr(arena, op, decl->name)
                       : NULL;
    if (derived) attrs = dict_with(attrs, decl->name, derived);
  }
  NamedAttrs kept = {0};
  FOR_EACH(entry, attrs->entries) {
    if (!is_dialect_only(op, entry.name)) vec_push(arena, &kept, entry);
  }
  return kept;
}

bool export_op_attrs(Arena *arena, const Op *op, AttrEntries *entries) {
  FOR_EACH(entry, node_attrs(arena, op)) {
    if (!export_attr(arena, entry.name, entry.value, entries))
      return op_error(op, "has the attribute '%s', which a GraphDef cannot hold", entry.name);
  }
  return true;
}
