#include "dialects/tf_saved_model/saved_model.h"

#include "dialects/tf/types.h"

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
  return tf_resource_type(op_attr(symbol, "type")->type);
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

void export_function(Op *func, Str name) {
  symbol_set_public(func, true);
  op_set_attr(func, SAVED_MODEL_EXPORTED_NAMES,
              attr_array(func->context, ATTR_LIST(attr_str(func->context, name))));
}

void add_initializer(Op *func, const char *type) {
  Context *context = func->context;
  export_function(func, symbol_name(func));
  op_set_attr(func, SAVED_MODEL_INITIALIZER_TYPE, attr_string(context, type));
  Op *list = session_initializer(op_parent(func));
  Attrs earlier = list ? op_attr(list, "initializers")->items : (Attrs){0}, refs = {0};
  bool goes_first = !strcmp(type, "restore_op");
  if (!goes_first) vec_extend(context->arena, &refs, earlier);
  vec_push(context->arena, &refs, symbol_ref(func));
  if (goes_first) vec_extend(context->arena, &refs, earlier);
  if (list) op_erase(list);
  Builder builder = builder_at_start(func->block, NULL);
  build_op(&builder, OP_TF_SAVED_MODEL_session_initializer, NO_VALUES, NO_TYPES,
           ATTRS({"initializers", attr_array(context, refs)}));
}
