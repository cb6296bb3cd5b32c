// TensorFlow's view of types: refs, the subtypes of resources and variants, and which types may
// describe the same value. Each function takes a tensor type or a bare element type.
#pragma once

#include "ir/type.h"

static inline bool tf_is_resource(Type type) {
  return type_dtype(type) == DT_RESOURCE && !type_element(type)->is_ref;
}
static inline bool tf_is_variant(Type type) {
  return type_dtype(type) == DT_VARIANT && !type_element(type)->is_ref;
}
static inline bool tf_is_ref(Type type) { return type_element(type)->is_ref; }

// What a resource or a variant holds. Empty where that is unknown, and for any other type.
static inline Types tf_subtypes(Type type) {
  return tf_is_resource(type) || tf_is_variant(type) ? type_element(type)->members : NO_TYPES;
}
// The subtype if there is exactly one, else NULL.
static inline Type tf_subtype(Type type) {
  return tf_subtypes(type).count == 1 ? tf_subtypes(type).items[0] : NULL;
}
// A resource or variant type of the same shape with other subtypes.
Type tf_with_subtypes(Type type, Types subtypes);
// tensor<!tf_type.resource<subtype>> and tensor<!tf_type.variant<subtype>>.
Type tf_resource_type(Type subtype);
Type tf_variant_type(Type subtype);

Type tf_drop_ref(Type type);
Type tf_drop_subtypes(Type type);

// The type with all that either knows, or NULL if no value can have both. A ref type differs from
// the type that it refers to: drop the ref first where it does not matter. Variants are compatible
// whatever they hold, and keep the subtypes of `a`.
Type tf_refined_type(Type a, Type b);
static inline bool tf_cast_compatible(Type a, Type b) { return tf_refined_type(a, b) != NULL; }
// The same, whatever their shapes.
static inline bool tf_elements_compatible(Type a, Type b) {
  return tf_cast_compatible(type_element(a), type_element(b));
}
// `a` with only what both agree on, of the shape and of the subtypes.
Type tf_common_type(Type a, Type b);
// Whether one value can have all the types.
bool tf_all_cast_compatible(Types types);
