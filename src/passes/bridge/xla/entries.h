// The functions that a model is entered by.
#pragma once

#include "analysis/functions.h"

static inline Ops entry_functions(Arena *arena, Op *module) {
  Ops entries = {0};
  FOR_EACH(func, defined_funcs(arena, module))
    if (op_has_attr(func, "tf.entry_function") ||
        op_has_attr(func, "tf_saved_model.exported_names") ||
        op_has_attr(func, "tf_saved_model.initializer_type"))
      vec_push(arena, &entries, func);
  return entries;
}
