// Verifies the ops of tf_saved_model, and its attributes on modules and functions.
#include "dialects/tf_saved_model/hooks.h"
#include "dialects/tf_saved_model/saved_model.h"

#define REJECT(op, ...) op_report(op, SEVERITY_ERROR, __VA_ARGS__)

bool verify_global_tensor(Op *op) {
  Type type = op_attr(op, "type")->type;
  Attr value = op_attr(op, "value");
  if (value && (!type_is_tensor(type) || !shapes_compatible(type, value->type)))
    return REJECT(op, "'type' and 'value' attributes should have compatible tensor types");
  if (!op_has_attr(op, "is_mutable") && !type_is_static(type))
    return REJECT(op, "'type' attribute for immutable 'tf_saved_model.global_tensor' should have a "
                      "static shape");
  return true;
}

bool verify_session_initializer(Op *op) {
  FOR_EACH(ref, op_attr(op, "initializers")->items) {
    const Op *func = symbol_lookup(op, ref);
    // The function's own verifier may not have run yet.
    if (!op_is(func, OP_FUNC_func) || !op_is_valid((Op *)func))
      return op_error(op, "the initializer function does not exist");
    if (func_type(func)->results.count)
      return op_error(op, "the initializer function should have no output");
    if (!is_exported(func)) return op_error(op, "the initializer function should be exported");
    if (exported_names(func).count > 1)
      return op_error(op, "the initializer function should have only one exported names");
  }
  return true;
}

static bool verify_index_path(Op *func, Attr path) {
  if (!attr_is(path, ATTR_ARRAY))
    return REJECT(func, "'" SAVED_MODEL_INDEX_PATH "' attribute should be an ArrayAttr");
  FOR_EACH(step, path->items) {
    if (!attr_is(step, ATTR_STRING) && !(attr_is(step, ATTR_INT) && step->type->width == 64))
      return REJECT(func,
                    "'" SAVED_MODEL_INDEX_PATH "' elements should be strings or 64-bit integers");
  }
  return true;
}

static bool verify_bound_input(Op *func, int index, Attr ref) {
  if (!attr_is(ref, ATTR_SYMBOL) || ref->items.count)
    return REJECT(func, "'" SAVED_MODEL_BOUND_INPUT "' attribute should be a FlatSymbolRefAttr");
  Op *symbol = symbol_lookup(func, ref);
  if (!symbol)
    return REJECT(func,
                  "'" SAVED_MODEL_BOUND_INPUT "' attribute must reference a valid symbol, got "
                  "invalid symbol '%s'",
                  ref->text.data);
  if (!op_is(symbol, OP_TF_SAVED_MODEL_global_tensor) && !op_is(symbol, OP_TF_SAVED_MODEL_asset))
    return REJECT(symbol, "unknown symbol operation");
  if (op_is(symbol, OP_TF_SAVED_MODEL_global_tensor) &&
      !attr_is(op_attr(symbol, "type"), ATTR_TYPE))
    return true; // The global tensor's own verifier reports it.
  Type actual = func_type(func)->inputs.items[index], wanted = bound_input_type(symbol);
  return actual == wanted || REJECT(func, "bound input with type '%s' expected to have type '%s'",
                                    type_text(actual), type_text(wanted));
}

bool verify_saved_model_arg_attr(Op *func, int index, NamedAttr attr) {
  if (strcmp(attr.name, SAVED_MODEL_BOUND_INPUT) == 0)
    return verify_bound_input(func, index, attr.value);
  if (strcmp(attr.name, SAVED_MODEL_INDEX_PATH) == 0) return verify_index_path(func, attr.value);
  return REJECT(func, "unknown tf_saved_model dialect arg attribute '%s'", attr.name);
}

bool verify_saved_model_result_attr(Op *func, int index, NamedAttr attr) {
  (void)index;
  if (strcmp(attr.name, SAVED_MODEL_INDEX_PATH) == 0) return verify_index_path(func, attr.value);
  return REJECT(func, "unknown tf_saved_model dialect result attribute '%s'", attr.name);
}

static bool verify_exported_args(Op *func, Arena *scratch) {
  bool finished = !op_has_attr(op_parent(func), SAVED_MODEL_UNDER_CONSTRUCTION);
  bool after_bound_input = false;
  PtrMap bound = {.arena = scratch};
  for (int i = 0; i < func_type(func)->inputs.count; i++) {
    Attr ref = func_arg_attr(func, i, SAVED_MODEL_BOUND_INPUT);
    if (ref) {
      after_bound_input = true;
      if (!map_add(&bound, ref) && finished)
        return REJECT(func, "duplicate '" SAVED_MODEL_BOUND_INPUT "' binding");
    } else if (func_arg_attr(func, i, SAVED_MODEL_INDEX_PATH)) {
      if (after_bound_input)
        return REJECT(func, "all '" SAVED_MODEL_INDEX_PATH "' arg attributes should precede all "
                            "'" SAVED_MODEL_BOUND_INPUT "' arg attributes");
    } else if (!func_arg_attr(func, i, "tf.resource_name")) {
      return REJECT(func, "all arguments should have '" SAVED_MODEL_INDEX_PATH "', "
                          "'" SAVED_MODEL_BOUND_INPUT "' or 'tf.resource_name' attributes");
    } else if (finished) {
      return REJECT(func, "'tf.resource_name' attribute is not allowed unless it is being under "
                          "construction");
    }
  }
  for (int i = 0; i < func_type(func)->results.count; i++) {
    if (!func_result_attr(func, i, SAVED_MODEL_INDEX_PATH))
      return REJECT(func, "all results should have '" SAVED_MODEL_INDEX_PATH "' attributes");
  }
  return true;
}

static bool verify_exported_names(Op *op, Attr names, Arena *scratch) {
  if (!op_is(op, OP_FUNC_func) && !op_is(op, OP_TF_SAVED_MODEL_global_tensor))
    return REJECT(op, "'" SAVED_MODEL_EXPORTED_NAMES "' must be on a 'func' or "
                      "'tf_saved_model.global_tensor' op");
  if (!attr_is_array_of(names, ATTR_STRING, DT_INVALID))
    return REJECT(op, "'" SAVED_MODEL_EXPORTED_NAMES "' must be an array of strings");
  if (!op_parent(op) || !is_saved_model(op_parent(op)))
    return REJECT(op, "'" SAVED_MODEL_EXPORTED_NAMES "' must be on an op whose immediate parent "
                      "has attribute '" SAVED_MODEL_SEMANTICS "'");
  return !op_is(op, OP_FUNC_func) || !attr_is(op_attr(op, "function_type"), ATTR_TYPE) ||
         verify_exported_args(op, scratch);
}

static bool verify_initializer_type(Op *op, Attr type) {
  if (!op_is(op, OP_FUNC_func))
    return REJECT(op, "Attribute " SAVED_MODEL_INITIALIZER_TYPE " should be on a func::FuncOp.");
  if (!attr_is(type, ATTR_STRING))
    return REJECT(op, "Attribute " SAVED_MODEL_INITIALIZER_TYPE " should be a StringAttr.");
  if (attr_is_string(type, "restore_op") || attr_is_string(type, "init_op")) return true;
  return REJECT(op,
                SAVED_MODEL_INITIALIZER_TYPE " should be one of 'restore_op' or 'init_op'. "
                                             "Got: %s",
                type->text.data);
}

static bool verify_names_are_unique(Op *module, Arena *scratch) {
  PtrMap owners = {.arena = scratch};
  FOR_OPS(op, op_body(module, 0)) {
    FOR_EACH(name, exported_names(op)) {
      const Op *earlier = map_get(&owners, name);
      map_put(&owners, name, op);
      if (!earlier || !attr_is(name, ATTR_STRING)) continue;
      REJECT(op, "duplicate exported name '%s'", name->text.data);
      return op_report(earlier, SEVERITY_NOTE, "previously seen here");
    }
  }
  return true;
}

static bool has_saved_model_arg_attrs(const Op *func) {
  Attr dicts = op_attr(func, "arg_attrs");
  if (!attr_is(dicts, ATTR_ARRAY)) return false;
  FOR_EACH(dict, dicts->items) {
    if (dict_get(dict, SAVED_MODEL_INDEX_PATH) || dict_get(dict, SAVED_MODEL_BOUND_INPUT))
      return true;
  }
  return false;
}

static bool verify_visibility(Op *func) {
  bool exported = is_exported(func);
  // A malformed list of names has a message of its own.
  if (!exported && op_has_attr(func, SAVED_MODEL_EXPORTED_NAMES) &&
      !attr_is(op_attr(func, SAVED_MODEL_EXPORTED_NAMES), ATTR_ARRAY))
    return true;
  if (exported != symbol_is_public(func))
    return REJECT(func, "%s function @%.*s should be %s", exported ? "exported" : "non-exported",
                  STR_ARG(symbol_name(func)), exported ? "public" : "private");
  if (!exported && has_saved_model_arg_attrs(func))
    return REJECT(func,
                  "can only apply 'tf_saved_model' argument attributes to exported functions");
  return true;
}

static bool verify_initializers(Op *module, Arena *scratch) {
  const Op *initializer = session_initializer(module);
  PtrMap types = {.arena = scratch};
  FOR_OPS(op, op_body(module, 0)) {
    if (op_is(op, OP_TF_SAVED_MODEL_session_initializer) && op != initializer)
      return REJECT(op, "there must be no more than one session_initializer op");
    Attr type = op_attr(op, SAVED_MODEL_INITIALIZER_TYPE);
    if (type && !map_add(&types, type))
      return REJECT(op,
                    "Attribute " SAVED_MODEL_INITIALIZER_TYPE " should not have duplicate "
                    "values. Found duplicate: %s",
                    attr_text(type));
  }
  return true;
}

static bool verify_module(Op *module, Arena *scratch) {
  if (!op_is(module, OP_BUILTIN_module))
    return REJECT(module, "'" SAVED_MODEL_SEMANTICS "' must be on a module op");
  if (module->regions.count != 1 || !op_body(module, 0)) return true;
  if (!verify_names_are_unique(module, scratch)) return false;
  FOR_EACH(func, module_funcs(scratch, module)) {
    if (!verify_visibility(func)) return false;
  }
  if (!verify_initializers(module, scratch)) return false;
  FOR_EACH(use, symbol_uses_within(scratch, module)) {
    const Op *func = symbol_lookup(use.user, use.ref);
    if (!op_is(func, OP_FUNC_func) || !is_exported(func) ||
        op_is(use.user, OP_TF_SAVED_MODEL_session_initializer))
      continue;
    REJECT(use.user, "exported function cannot be internally referenced");
    return op_report(func, SEVERITY_NOTE, "references this exported function");
  }
  return true;
}

bool verify_saved_model_attr(Op *op, NamedAttr attr) {
  Arena *scratch = arena_create(op->context->arena);
  Str name = str(attr.name);
  bool valid = str_is(name, SAVED_MODEL_EXPORTED_NAMES)
                   ? verify_exported_names(op, attr.value, scratch)
               : str_is(name, SAVED_MODEL_SEMANTICS) ? verify_module(op, scratch)
               : str_is(name, SAVED_MODEL_INITIALIZER_TYPE)
                   ? verify_initializer_type(op, attr.value)
                   : str_is(name, SAVED_MODEL_UNDER_CONSTRUCTION) ||
                         REJECT(op, "unknown tf_saved_model dialect attribute '%s'", attr.name);
  arena_destroy(scratch);
  return valid;
}
