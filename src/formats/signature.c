#include "formats/signature.h"

#include <inttypes.h>

#include "dialects/tf_saved_model/saved_model.h"

// The steps joined by dots. NULL for a path that holds no name, only positions.
static const char *name_of_path(Arena *arena, Attr path) {
  if (!path || attr_is_array_of(path, ATTR_INT, DT_INVALID)) return NULL;
  Buffer name = {.arena = arena};
  for (int i = 0; i < path->items.count; i++) {
    Attr step = path->items.items[i];
    if (i) buffer_putc(&name, '.');
    if (attr_is(step, ATTR_INT))
      buffer_printf(&name, "%" PRId64, step->integer);
    else
      buffer_append(&name, step->text);
  }
  return buffer_str(&name).data;
}

static Ports ports_of(Arena *arena, const Op *func, bool inputs) {
  Types types = inputs ? func_type(func)->inputs : func_type(func)->results;
  Attr entry = op_attr(func, "tf.entry_function");
  Attr listed = attr_is(entry, ATTR_DICT) ? dict_get(entry, inputs ? "inputs" : "outputs") : NULL;
  Strs names = attr_is(listed, ATTR_STRING) ? str_split(arena, listed->text, ',') : (Strs){0};
  StrMap taken = {{.arena = arena}};
  Ports ports = {0};
  for (int i = 0; i < types.count; i++) {
    Attr attrs = inputs ? func_arg_attrs(func, i) : func_result_attrs(func, i);
    if (dict_get(attrs, SAVED_MODEL_BOUND_INPUT)) continue;
    const char *name = name_of_path(arena, dict_get(attrs, SAVED_MODEL_INDEX_PATH));
    if (!name && i < names.count) name = str_copy(arena, str_trim(names.items[i]));
    if (!name || !*name) name = format(arena, inputs ? "arg%d" : "output%d", i);
    while (strmap_get(&taken, str(name))) name = format(arena, "%s_%d", name, i);
    strmap_put(&taken, str(name), name);
    vec_push(arena, &ports, (Port){name, i, types.items[i]});
  }
  return ports;
}

Signatures module_signatures(Arena *arena, const Op *module) {
  PtrMap initializers = {.arena = arena};
  FOR_EACH(func, initializer_funcs(arena, module)) map_add(&initializers, func);
  Signatures signatures = {0};
  FOR_EACH(func, module_funcs(arena, module)) {
    if (!symbol_is_public(func) || !func_body(func) || map_has(&initializers, func)) continue;
    Signature signature = {symbol_name(func).data, func, ports_of(arena, func, true),
                           ports_of(arena, func, false)};
    if (!is_exported(func)) vec_push(arena, &signatures, signature);
    FOR_EACH(name, exported_names(func)) {
      signature.name = name->text.data;
      vec_push(arena, &signatures, signature);
    }
  }
  return signatures;
}

Attr named_port_dict(Context *context, Str name) {
  Attr path = attr_array(context, ATTR_LIST(attr_str(context, name)));
  return attr_dict(context, ATTRS({SAVED_MODEL_INDEX_PATH, path}));
}

int signature_position(Arena *arena, Strs names, Str name, Error *error) {
  int position = strs_find(names, name.size ? name : str(DEFAULT_SIGNATURE));
  if (position < 0 && !name.size) position = strs_find(names, str("main"));
  // A lone `main` also answers to the name that it has once it is converted.
  bool wants_default = !name.size || (str_is(name, DEFAULT_SIGNATURE) && names.count == 1 &&
                                      str_is(names.items[0], "main"));
  if (position < 0 && wants_default && names.count == 1) position = 0;
  if (position >= 0) return position;

  Buffer list = {.arena = arena};
  FOR_EACH(known, names) buffer_printf(&list, "%s'%.*s'", list.size ? ", " : "", STR_ARG(known));
  if (!names.count)
    fail(error, "the model has no signature");
  else if (!name.size)
    fail(error, "there is no default signature; choose one of %s", list.data);
  else
    fail(error, "there is no signature '%.*s'; the model has %s", STR_ARG(name), list.data);
  return -1;
}

const Signature *signature_find(Arena *arena, Signatures signatures, Str name, Error *error) {
  Strs names = {0};
  FOR_EACH(signature, signatures) vec_push(arena, &names, str(signature.name));
  int position = signature_position(arena, names, name, error);
  return position < 0 ? NULL : &signatures.items[position];
}

static bool keep_signatures(Arena *scratch, Op *module, Strs names, Error *error) {
  Context *context = module->context;
  Signatures signatures = module_signatures(scratch, module);
  PtrMap kept = {.arena = scratch}; // Functions, and the attributes of their exported names.
  FOR_EACH(name, names) {
    const Signature *signature = signature_find(scratch, signatures, name, error);
    if (!signature) return false;
    map_add(&kept, signature->func);
    map_add(&kept, attr_string(context, signature->name));
  }
  PtrMap called = {.arena = scratch};
  FOR_EACH(use, symbol_uses_within(scratch, module)) map_add(&called, use.ref);
  FOR_EACH(signature, signatures) {
    Op *func = signature.func;
    if (func->erased) continue;
    Attrs left = {0};
    FOR_EACH(name, exported_names(func)) {
      if (map_has(&kept, name)) vec_push(scratch, &left, name);
    }
    if (left.count) op_set_attr(func, SAVED_MODEL_EXPORTED_NAMES, attr_array(context, left));
    if (map_has(&kept, func)) continue;
    if (map_has(&called, symbol_ref(func)))
      symbol_set_public(func, false);
    else
      op_erase(func);
  }
  return true;
}

bool module_keep_signatures(Op *module, Strs names, Error *error) {
  if (!names.count) return true;
  Arena *scratch = arena_create(module->context->arena);
  bool kept = keep_signatures(scratch, module, names, error);
  arena_destroy(scratch);
  return kept;
}
