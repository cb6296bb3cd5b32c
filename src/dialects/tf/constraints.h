// The tests behind the constraints and traits of dialect.ops.
#pragma once

#include "dialects/tf/types.h"
#include "dialects/tf_type/attrs.h"

bool tf_is_element_type(Type type);
bool tf_is_elements(Attr attr);
bool tf_is_func(Attr attr);
bool tf_is_func_list(Attr attr);
bool tf_is_shape_list(Attr attr);

static inline bool tf_is_i64_list(Attr attr) { return attr_is_array_of(attr, ATTR_INT, DT_I64); }
static inline bool tf_is_f32_list(Attr attr) { return attr_is_array_of(attr, ATTR_FLOAT, DT_F32); }
static inline bool tf_is_string_list(Attr attr) {
  return attr_is_array_of(attr, ATTR_STRING, DT_INVALID);
}
static inline bool tf_is_dtype_list(Attr attr) {
  return attr_is_array_of(attr, ATTR_TYPE, DT_INVALID);
}

// These report what is wrong.
bool tf_verify_same_type(Op *op);
bool tf_verify_same_element_type(Op *op);
bool tf_verify_same_shape(Op *op);
bool tf_verify_broadcastable(Op *op);
