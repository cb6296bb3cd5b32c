#include "dialects/tf_saved_model/saved_model.h"

Attrs exported_names(const Op *op) {
  Attr names = dict_get(op->attrs, SAVED_MODEL_EXPORTED_NAMES);
  return attr_is(names, ATTR_ARRAY) ? names->items : (Attrs){0};
}

Op *bound_input(const Op *func, int index) {
  return symbol_lookup(func, func_arg_attr(func, index, SAVED_MODEL_BOUND_INPUT));
}

Type bound_input_type(const Op *symbol) {
  Context *context = symbol->context;
  if (op_is(symbol, OP_TF_SAVED_MODEL_asset))
    return type_scalar_tensor(type_of_dtype(context, DT_STRING));
  Types held = TYPES(op_attr(symbol, "type")->type);
  return type_scalar_tensor(type_with_members(type_of_dtype(context, DT_RESOURCE), held));
}

Op *session_initializer(const Op *module) {
  FOR_OPS(op, op_body(module, 0)) {
    if (op_is(op, OP_TF_SAVED_MODEL_session_initializer)) return op;
  }
  return NULL;
}

Ops initializer_funcs(Arena *arena, const Op *module) {
  Ops funcs = {0};
  const Op *initializer = session_initializer(module);
  if (!initializer) return funcs;
  FOR_EACH(ref, op_attr(initializer, "initializers")->items)
    vec_push(arena, &funcs, symbol_lookup(initializer, ref));
  return funcs;
}
