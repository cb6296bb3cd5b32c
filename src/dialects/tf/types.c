// Refs, subtypes and compatibility of TensorFlow's types.
#include "dialects/tf/types.h"

#include "ir/context.h"

Type tf_with_subtypes(Type type, Types subtypes) {
  return type_with_element(type, type_with_members(type_element(type), subtypes));
}

static Type handle_type(DType dtype, Type subtype) {
  Type handle = type_of_dtype(subtype->context, dtype);
  return type_scalar_tensor(type_with_members(handle, TYPES(subtype)));
}

Type tf_resource_type(Type subtype) { return handle_type(DT_RESOURCE, subtype); }

Type tf_variant_type(Type subtype) { return handle_type(DT_VARIANT, subtype); }

Type tf_drop_ref(Type type) {
  if (!tf_is_ref(type)) return type;
  return type_with_element(type, type_of_dtype(type->context, type_dtype(type)));
}

Type tf_drop_subtypes(Type type) {
  return tf_subtypes(type).count ? tf_with_subtypes(type, NO_TYPES) : type;
}

static Type refined_resource(Type a, Type b) {
  if (!a->members.count) return b;
  if (!b->members.count) return a;
  if (a->members.count != b->members.count) return NULL;
  Types subtypes = {0};
  for (int i = 0; i < a->members.count; i++) {
    Type subtype = tf_refined_type(a->members.items[i], b->members.items[i]);
    if (!subtype) return NULL;
    vec_push(a->context->arena, &subtypes, subtype);
  }
  return type_with_members(a, subtypes);
}

Type tf_refined_type(Type a, Type b) {
  if (a == b) return a;
  if (type_is_tensor(a) && type_is_tensor(b)) {
    Type element = tf_refined_type(a->element, b->element);
    Type shaped = element ? type_refine_shape(a, b) : NULL;
    return shaped ? type_with_element(shaped, element) : NULL;
  }
  if (type_is_shaped(a) || type_is_shaped(b)) return NULL;
  if (tf_is_variant(a) && tf_is_variant(b)) return a;
  if (tf_is_resource(a) && tf_is_resource(b)) return refined_resource(a, b);
  return NULL;
}

Type tf_common_type(Type a, Type b) {
  if (a == b || !type_is_tensor(a) || !type_is_tensor(b)) return a;
  Type common = type_common_shape(a, b), held = tf_subtype(a), other = tf_subtype(b);
  if (a->element == b->element) return common;
  if (!held || !other || type_dtype(held) != type_dtype(other)) return tf_drop_subtypes(common);
  return tf_with_subtypes(common, TYPES(tf_common_type(held, other)));
}

bool tf_all_cast_compatible(Types types) {
  Type common = NULL;
  FOR_EACH(type, types) {
    common = common ? tf_refined_type(common, type) : type;
    if (!common) return false;
  }
  return true;
}
