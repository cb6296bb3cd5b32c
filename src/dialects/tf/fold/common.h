// What the folds of `tf` ops share.
#pragma once

#include "dialects/tf/hooks.h"
#include "dialects/tf/tf.h"

// These fold the only result, and return whether they did.

static inline bool fold_to_value(const Op *op, Value *value, Folded *results) {
  if (value->type != result_type(op, 0)) return false;
  results[0].value = value;
  return true;
}
// `attr` may be NULL.
static inline bool fold_to_attr(Attr attr, Folded *results) {
  results[0].attr = attr;
  return attr != NULL;
}

// Calls `fold` with an arena that lasts for the call.
static inline bool fold_with_scratch(Op *op, Folded *results,
                                     bool (*fold)(Op *, Folded *, Arena *)) {
  Arena *scratch = arena_create(op->context->arena);
  bool has_folded = fold(op, results, scratch);
  arena_destroy(scratch);
  return has_folded;
}

static inline bool holds_numbers(Type type) {
  return dtype_class(type_dtype(type)) != CLASS_OTHER && !tf_is_ref(type);
}
// A constant of that type full of `value`. NULL unless the type is static and holds numbers.
static inline Attr filled_with(Type type, double value) {
  return type_element_count(type) != DYNAMIC && holds_numbers(type) ? attr_splat_float(type, value)
                                                                    : NULL;
}
