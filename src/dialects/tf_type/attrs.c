// Builds and reads the attributes of the tf_type dialect.
#include "dialects/tf_type/attrs.h"

Attr tf_shape_attr(Context *context, Ints dims) {
  return attr_dialect(context, TF_SHAPE_ATTR,
                      ATTR_LIST(attr_dense_int_array(context, DT_I64, dims)));
}

Attr tf_unranked_shape_attr(Context *context) {
  return attr_dialect(context, TF_SHAPE_ATTR, (Attrs){0});
}

Attr tf_shape_attr_of(Type type) {
  return type_is_ranked(type) ? tf_shape_attr(type->context, type->dims)
                              : tf_unranked_shape_attr(type->context);
}

bool tf_shape_attr_dims(Attr shape, Ints *dims) {
  if (!shape->items.count) return false;
  Attr array = shape->items.items[0];
  *dims = (Ints){(int64_t *)dense_data(array), (int)dense_count(array), 0};
  return true;
}

Type tf_shape_attr_type(Attr shape, Type element) {
  Ints dims;
  return tf_shape_attr_dims(shape, &dims) ? type_tensor(element, dims) : type_unranked(element);
}

Attr tf_func_attr(Context *context, Str name, Attr dict) {
  return attr_dialect(context, TF_FUNC_ATTR, ATTR_LIST(attr_symbol(context, name), dict));
}

Attr tf_placeholder_attr(Context *context, Str name) {
  return attr_dialect(context, TF_PLACEHOLDER_ATTR, ATTR_LIST(attr_str(context, name)));
}

Attr tf_tensor_proto_attr(Type type, Str bytes) {
  Context *context = type->context;
  return attr_intern(context, (struct AttrStorage){.kind = ATTR_DIALECT,
                                                   .type = type,
                                                   .text = str(TF_TENSOR_PROTO_ATTR),
                                                   .items = ATTR_LIST(attr_str(context, bytes))});
}

Attr tf_version_attr(Context *context, int64_t producer, int64_t min_consumer, Ints bad_consumers) {
  return attr_dialect(context, TF_VERSION_ATTR,
                      ATTR_LIST(attr_i32(context, producer), attr_i32(context, min_consumer),
                                attr_int_array(context, bad_consumers)));
}

Attr tf_gpu_metadata_attr(Context *context, int64_t major, int64_t minor) {
  return attr_dialect(context, TF_GPU_METADATA_ATTR,
                      ATTR_LIST(attr_i32(context, major), attr_i32(context, minor)));
}
