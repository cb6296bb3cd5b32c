#include "dialects/tf/node_def.h"

#include "dialects/tf/tf.h"
#include "dialects/tf_type/attrs.h"
#include "wire/proto_text.h"

static bool export_dtype(Type type, Tf__DataType *dtype, Error *error) {
  Type element = type_element(type);
  if (element->dtype == DT_INVALID || (int)element->dtype > TF__DATA_TYPE__DT_UINT2)
    return fail(error, "TensorFlow has no type '%s'", type_text(element));
  *dtype = (Tf__DataType)(element->dtype + (element->is_ref ? REF_DTYPE_OFFSET : 0));
  return true;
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

Tf__Tensor *tf_tensor_proto(Arena *arena, Attr constant, Error *error) {
  if (attr_is_dialect(constant, TF_TENSOR_PROTO_ATTR)) {
    Str text = tf_tensor_proto_attr_bytes(constant);
    str_consume(&text, "tftensor$");
    return proto_parse_text(arena, &tf__tensor__descriptor, text, error);
  }
  if (!attr_is(constant, ATTR_DENSE)) {
    fail(error, "only a dense constant can be written as a tensor");
    return NULL;
  }
  Tf__Tensor *proto = PROTO_NEW(arena, tf__tensor);
  if (!export_dtype(constant->type, &proto->dtype, error)) return NULL;
  proto->tensor_shape = dims_to_proto(arena, constant->type->dims);
  // A tensor that lists no values is full of zeros.
  if (constant->is_splat && is_zero_bytes(constant->data, constant->size)) return proto;
  Tensor tensor;
  if (!tensor_layout_from_proto(proto->dtype, proto->tensor_shape, &tensor, error)) return NULL;
  tensor.data = (void *)constant->data;
  return tensor_to_proto(arena, &tensor, constant->is_splat);
}

static Tf__FunctionRef *export_function_ref(Arena *arena, Attr symbol) {
  Tf__FunctionRef *ref = PROTO_NEW(arena, tf__function_ref);
  ref->name = str_copy(arena, symbol->text);
  return ref;
}

static bool export_entries(Arena *arena, Attr dict, Tf__AttrEntry ***entries, size_t *count,
                           Error *error);

// Appends `value` to one of the list's repeated fields, which has room for `capacity`.
#define APPEND(list, field, capacity, value)                                                       \
  do {                                                                                             \
    if (!(list)->field) (list)->field = arena_alloc(arena, capacity, sizeof(value));               \
    (list)->field[(list)->n_##field++] = (value);                                                  \
  } while (0)

static bool export_list(Arena *arena, Attrs items, Tf__AttrValue__List *list, Error *error) {
  size_t room = items.count;
  FOR_EACH(item, items) {
    const Tf__AttrValue *value = tf_attr_value(arena, item, error);
    if (!value) return false;
    switch (value->value_case) {
    case TF__ATTR_VALUE__VALUE_S: APPEND(list, s, room, value->s); break;
    case TF__ATTR_VALUE__VALUE_I: APPEND(list, i, room, value->i); break;
    case TF__ATTR_VALUE__VALUE_F: APPEND(list, f, room, value->f); break;
    case TF__ATTR_VALUE__VALUE_B: APPEND(list, b, room, value->b); break;
    case TF__ATTR_VALUE__VALUE_TYPE: APPEND(list, type, room, value->type); break;
    case TF__ATTR_VALUE__VALUE_SHAPE: APPEND(list, shape, room, value->shape); break;
    case TF__ATTR_VALUE__VALUE_TENSOR: APPEND(list, tensor, room, value->tensor); break;
    case TF__ATTR_VALUE__VALUE_FUNC: APPEND(list, func, room, value->func); break;
    default: return fail(error, "a list cannot hold %s", attr_text(item));
    }
  }
  return true;
}

static bool export_value(Arena *arena, Attr attr, Tf__AttrValue *value, Error *error) {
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
    return export_dtype(attr->type, &value->type, error);
  } else if (attr->kind == ATTR_ARRAY) {
    value->value_case = TF__ATTR_VALUE__VALUE_LIST;
    value->list = PROTO_NEW(arena, tf__attr_value__list);
    return export_list(arena, attr->items, value->list, error);
  } else if (attr->kind == ATTR_DENSE || attr_is_dialect(attr, TF_TENSOR_PROTO_ATTR)) {
    value->value_case = TF__ATTR_VALUE__VALUE_TENSOR;
    value->tensor = tf_tensor_proto(arena, attr, error);
    return value->tensor != NULL;
  } else if (attr->kind == ATTR_SYMBOL) {
    value->value_case = TF__ATTR_VALUE__VALUE_FUNC;
    value->func = export_function_ref(arena, attr);
  } else if (attr_is_dialect(attr, TF_FUNC_ATTR)) {
    value->value_case = TF__ATTR_VALUE__VALUE_FUNC;
    value->func = export_function_ref(arena, tf_func_attr_symbol(attr));
    return export_entries(arena, tf_func_attr_dict(attr), &value->func->attr, &value->func->n_attr,
                          error);
  } else if (attr_is_dialect(attr, TF_SHAPE_ATTR)) {
    value->value_case = TF__ATTR_VALUE__VALUE_SHAPE;
    value->shape = export_shape(arena, attr);
  } else if (attr_is_dialect(attr, TF_PLACEHOLDER_ATTR)) {
    value->value_case = TF__ATTR_VALUE__VALUE_PLACEHOLDER;
    value->placeholder = str_copy(arena, tf_placeholder_attr_name(attr));
  } else {
    return fail(error, "TensorFlow has no value like %s", attr_text(attr));
  }
  return true;
}

Tf__AttrValue *tf_attr_value(Arena *arena, Attr attr, Error *error) {
  Tf__AttrValue *value = PROTO_NEW(arena, tf__attr_value);
  return export_value(arena, attr, value, error) ? value : NULL;
}

// The attributes that a function `f` is instantiated with stand beside it, as "f.T". They go back
// inside it.
static bool export_entries(Arena *arena, Attr dict, Tf__AttrEntry ***entries, size_t *count,
                           Error *error) {
  Vec(Tf__AttrEntry *) done = {0};
  NamedAttrs attrs = dict->entries;
  for (int i = 0; i < attrs.count;) {
    NamedAttr attr = attrs.items[i++];
    const char *prefix = format(arena, "%s.", attr.name);
    NamedAttrs inner = {0};
    for (; attr.value->kind == ATTR_SYMBOL && i < attrs.count; i++) {
      Str name = str(attrs.items[i].name);
      if (!str_consume(&name, prefix)) break;
      vec_push(arena, &inner, (NamedAttr){name.data, attrs.items[i].value});
    }
    if (inner.count)
      attr.value = tf_func_attr(dict->context, attr.value->text, attr_dict(dict->context, inner));
    Tf__AttrEntry *entry = PROTO_NEW(arena, tf__attr_entry);
    entry->key = (char *)attr.name;
    entry->value = tf_attr_value(arena, attr.value, error);
    if (!entry->value) return fail_within(error, "attribute '%s'", attr.name);
    vec_push(arena, &done, entry);
  }
  *entries = done.items;
  *count = done.count;
  return true;
}

// The derived attributes that no group of operands or results gives.
static Attr derived_from_results(Arena *arena, const Op *op, const char *name) {
  if (!op->results.count) return attr_array(op->context, (Attrs){0});
  Type first = result_type(op, 0);
  if (type_element(first)->members.count == 1) first = type_element(first)->members.items[0];
  if (!strcmp(name, "dtype")) return attr_type(type_element(first));
  if (!strcmp(name, "shape")) return tf_shape_attr_of(first);
  if (!str_ends_with(str(name), "shapes")) return NULL;
  Attrs shapes = {0};
  FOR_EACH(result, op->results) vec_push(arena, &shapes, tf_shape_attr_of(result->type));
  return attr_array(op->context, shapes);
}

Tf__Node *tf_node_def(Arena *arena, const Op *op, Error *error) {
  NamedAttrs attrs = {0};
  vec_extend(arena, &attrs, op->attrs->entries);
  for (int i = 0; i < op->info->attr_count; i++) {
    const AttrDecl *decl = &op->info->attrs[i];
    Attr value = op_attr(op, decl->name);
    if (!value && decl->role == ATTR_DERIVED) value = derived_from_results(arena, op, decl->name);
    vec_push(arena, &attrs, (NamedAttr){decl->name, value});
  }
  static const char *const omitted[] = {"device", "operandSegmentSizes", "resultSegmentSizes"};
  Attr dict = attr_dict(op->context, attrs);
  for (int i = 0; i < COUNT_OF(omitted); i++) dict = dict_with(dict, omitted[i], NULL);

  Tf__Node *node = PROTO_NEW(arena, tf__node);
  Str kind = str(op_name(op));
  str_consume(&kind, "tf.");
  node->op = str_copy(arena, kind);
  node->device = str_copy(arena, tf_device(op));
  return export_entries(arena, dict, &node->attr, &node->n_attr, error) ? node : NULL;
}
