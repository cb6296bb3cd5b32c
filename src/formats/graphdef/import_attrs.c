// TensorFlow's types and attribute values, as those of the IR.
#include "dialects/tf_type/attrs.h"
#include "formats/graphdef/importer.h"
#include "wire/proto_text.h"
#include "wire/tensor_proto.h"

const Tf__AttrValue *find_attr_value(Tf__AttrEntry *const *entries, size_t count,
                                     const char *name) {
  while (count--)
    if (!strcmp(entries[count]->key, name)) return entries[count]->value;
  return NULL;
}

static Type import_dtype(Importer *importer, Tf__DataType dtype) {
  bool is_ref = (int)dtype > REF_DTYPE_OFFSET;
  int number = (int)dtype - (is_ref ? REF_DTYPE_OFFSET : 0);
  if (number > DT_INVALID && number < DT_COUNT)
    return (is_ref ? type_ref_of_dtype : type_of_dtype)(importer->context, (DType)number);
  fail(importer->error, "the element type number %d is unknown", (int)dtype);
  return NULL;
}

static Attr import_shape(Importer *importer, const Tf__TensorShape *shape) {
  if (!shape || shape->unknown_rank) return tf_unranked_shape_attr(importer->context);
  Ints dims = {0};
  for (size_t i = 0; i < shape->n_dim; i++)
    vec_push(importer->arena, &dims, max_int(shape->dim[i]->size, DYNAMIC));
  return tf_shape_attr(importer->context, dims);
}

Type import_tensor_type(Importer *importer, Tf__DataType dtype, const Tf__TensorShape *shape) {
  Type element = import_dtype(importer, dtype);
  return element ? tf_shape_attr_type(import_shape(importer, shape), element) : NULL;
}

static Attr import_tensor(Importer *importer, const Tf__Tensor *proto, bool is_lasting) {
  static const Tf__TensorShape scalar = TF__TENSOR_SHAPE__INIT;
  Type type = import_tensor_type(importer, proto->dtype,
                                 proto->tensor_shape ? proto->tensor_shape : &scalar);
  if (!type) return NULL;
  if (type_dtype(type) == DT_VARIANT || type_dtype(type) == DT_RESOURCE) {
    Buffer text = {.arena = importer->arena};
    buffer_puts(&text, "tftensor$");
    proto_print_text(&text, &proto->base);
    return tf_tensor_proto_attr(type, buffer_str(&text));
  }
  Tensor tensor;
  bool is_splat;
  Arena *arena = is_lasting ? importer->context->arena : importer->arena;
  if (!tensor_from_proto(arena, proto, &tensor, &is_splat, importer->error)) return NULL;
  if (is_splat) return attr_splat(type, tensor.data);
  return (is_lasting ? attr_dense_borrowed : attr_dense)(type, tensor.data);
}

static Attr import_type_attr(Importer *importer, Tf__DataType dtype) {
  Type type = import_dtype(importer, dtype);
  return type ? attr_type(type) : NULL;
}

static Attr import_function_ref(Importer *importer, const Tf__FunctionRef *ref) {
  if (!*ref->name) return tf_func_attr(importer->context, str(""), importer->context->empty_dict);
  if (!importer->module) return attr_symbol(importer->context, str(ref->name));
  const Op *func = library_function(importer, str(ref->name));
  if (!func) fail(importer->error, "the graph has no function '%s'", ref->name);
  return func ? symbol_ref(func) : NULL;
}

static Attr import_list(Importer *importer, const Tf__AttrValue__List *list) {
  Context *context = importer->context;
  Arena *arena = importer->arena;
  Attrs items = {0};
  for (size_t i = 0; i < list->n_s; i++)
    vec_push(arena, &items, attr_str(context, bytes_str(list->s[i])));
  for (size_t i = 0; i < list->n_i; i++) vec_push(arena, &items, attr_i64(context, list->i[i]));
  for (size_t i = 0; i < list->n_f; i++) vec_push(arena, &items, attr_f32(context, list->f[i]));
  for (size_t i = 0; i < list->n_b; i++) vec_push(arena, &items, attr_bool(context, list->b[i]));
  for (size_t i = 0; i < list->n_type; i++)
    vec_push(arena, &items, import_type_attr(importer, list->type[i]));
  for (size_t i = 0; i < list->n_shape; i++)
    vec_push(arena, &items, import_shape(importer, list->shape[i]));
  for (size_t i = 0; i < list->n_tensor; i++)
    vec_push(arena, &items, import_tensor(importer, list->tensor[i], false));
  for (size_t i = 0; i < list->n_func; i++)
    vec_push(arena, &items, import_function_ref(importer, list->func[i]));
  FOR_EACH(item, items)
    if (!item) return NULL;
  return attr_array(context, items);
}

static Attr import_value(Importer *importer, const Tf__AttrValue *value, bool is_lasting) {
  Context *context = importer->context;
  switch (value->value_case) {
  case TF__ATTR_VALUE__VALUE_S: return attr_str(context, bytes_str(value->s));
  case TF__ATTR_VALUE__VALUE_I: return attr_i64(context, value->i);
  case TF__ATTR_VALUE__VALUE_F: return attr_f32(context, value->f);
  case TF__ATTR_VALUE__VALUE_B: return attr_bool(context, value->b);
  case TF__ATTR_VALUE__VALUE_TYPE: return import_type_attr(importer, value->type);
  case TF__ATTR_VALUE__VALUE_SHAPE: return import_shape(importer, value->shape);
  case TF__ATTR_VALUE__VALUE_TENSOR: return import_tensor(importer, value->tensor, is_lasting);
  case TF__ATTR_VALUE__VALUE_FUNC: return import_function_ref(importer, value->func);
  case TF__ATTR_VALUE__VALUE_PLACEHOLDER:
    return tf_placeholder_attr(context, str(value->placeholder));
  case TF__ATTR_VALUE__VALUE_LIST: return import_list(importer, value->list);
  default: // Old versions of TensorFlow leave an empty list unset.
    return attr_array(context, (Attrs){0});
  }
}

// These name nodes or count operands, and would go stale under the first pass.
static bool is_dropped(const char *name) {
  static const char *const dropped[] = {"_class", "_collective_manager_ids", "_input_shapes",
                                        "_read_only_resource_inputs", "_handle_data"};
  for (int i = 0; *name == '_' && i < COUNT_OF(dropped); i++)
    if (!strcmp(name, dropped[i])) return true;
  return !*name;
}

bool import_attrs(Importer *importer, Tf__AttrEntry *const *entries, size_t count,
                  const char *prefix, bool is_lasting, NamedAttrs *attrs) {
  for (size_t i = 0; i < count; i++) {
    const char *name = entries[i]->key;
    const Tf__AttrValue *value = entries[i]->value;
    if (!value || is_dropped(name)) continue;
    Attr attr = import_value(importer, value, is_lasting);
    if (!attr) return fail_within(importer->error, "attribute '%s'", name);
    if (*prefix) name = format(importer->arena, "%s%s", prefix, name);
    vec_push(importer->arena, attrs, (NamedAttr){name, attr});
    // The attributes that a function is instantiated with stand beside it, as "f.T".
    if (value->value_case == TF__ATTR_VALUE__VALUE_FUNC && value->func->n_attr &&
        !import_attrs(importer, value->func->attr, value->func->n_attr,
                      format(importer->arena, "%s.", name), is_lasting, attrs))
      return false;
  }
  return true;
}
