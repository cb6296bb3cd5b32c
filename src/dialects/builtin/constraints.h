// The predicates behind constraints.ops.
#pragma once

#include "ir/attr.h"
#include "ir/type.h"

static inline bool type_is_scalar(Type type, DType dtype) {
  return type->dtype == dtype && !type->is_ref;
}

// A dense attribute or dense array with elements of that dtype.
static inline bool attr_holds(Attr attr, AttrKind kind, DType dtype) {
  return attr_is(attr, kind) && type_dtype(attr->type) == dtype;
}

// A tensor constant in any form, a dialect's opaque one included.
static inline bool attr_is_elements(Attr attr) {
  return attr_is(attr, ATTR_DENSE) || attr_is(attr, ATTR_SPARSE) ||
         (attr_is(attr, ATTR_DIALECT) && attr->type && type_is_shaped(attr->type));
}
