// Turns a SavedModel into plain functions, each under the name that it was exported with.
#include "dialects/tf_saved_model/saved_model.h"
#include "passes/tfrt/hoist_invariant_ops.h"
#include "passes/tfrt/tfrt.h"
#include "rewrite/pipeline.h"

// Takes the index paths out of the dictionaries, and returns them.
static Attr take_paths(Arena *arena, Op *func, int count, Attr (*attrs_of)(const Op *, int),
                       void (*set_all)(Op *, Attrs)) {
  Attrs paths = {0}, dicts = {0};
  for (int i = 0; i < count; i++) {
    vec_push(arena, &paths, dict_get(attrs_of(func, i), SAVED_MODEL_INDEX_PATH));
    vec_push(arena, &dicts, dict_with(attrs_of(func, i), SAVED_MODEL_INDEX_PATH, NULL));
  }
  set_all(func, dicts);
  return attr_array(func->context, paths);
}

// Returns the function under its first name. Each further name gets a copy.
static Op *rename_exported(Op *func) {
  Op *module = op_parent(func), *next = func->next, *first = NULL;
  Attrs names = exported_names(func);
  op_detach(func);
  op_set_attr(func, SAVED_MODEL_EXPORTED_NAMES, NULL);
  FOR_EACH(name, names) {
    Op *named = first ? op_clone(func, NULL) : func;
    op_set_attr(named, "sym_name", name);
    symbol_insert(module, named, next);
    first = first ? first : named;
  }
  return first;
}

// An internal function that has the name of a signature gives way.
static void free_exported_names(Arena *arena, Op *module) {
  FOR_EACH(func, module_funcs(arena, module))
    FOR_EACH(name, exported_names(func)) {
      Op *other = symbol_find(module, name->text);
      if (!other || other == func) continue;
      Op *copy = op_clone(other, NULL);
      symbol_insert(module, copy, other);
      FOR_NESTED_OPS(op, module) op_replace_symbol(op, symbol_ref(other), symbol_ref(copy));
      op_erase(other);
    }
}

static bool run_lower_saved_model(PassRun *run) {
  Arena *arena = run->scratch;
  Op *module = run->op;
  if (!is_saved_model(module)) return true;
  if (!run_passes(module, "tf-saved-model-lower-global-tensors")) return false;
  FOR_EACH(func, module_funcs(arena, module))
    for (int i = 0; i < func_type(func)->inputs.count; i++)
      if (bound_input(func, i)) return op_error(bound_input(func, i), "cannot be lowered to TFRT");
  if (option_flag(run, "hoist-invariant-ops"))
    hoist_invariant_ops(arena, module, option_flag(run, "fuse-get-resource-ops"));
  free_exported_names(arena, module);

  Attrs initializers = {0};
  FOR_EACH(func, initializer_funcs(arena, module)) {
    op_set_attr(func, SAVED_MODEL_INITIALIZER_TYPE, NULL);
    // It runs once, so all that can run side by side should.
    op_set_attr(func, COST_THRESHOLD_ATTR, attr_i64(run->context, 1));
    vec_push(arena, &initializers, symbol_ref(rename_exported(func)));
  }
  FOR_EACH(func, module_funcs(arena, module)) {
    if (!is_exported(func)) continue;
    Type type = func_type(func);
    Attr inputs =
        take_paths(arena, func, type->inputs.count, func_arg_attrs, func_set_all_arg_attrs);
    Attr outputs =
        take_paths(arena, func, type->results.count, func_result_attrs, func_set_all_result_attrs);
    op_set_attr(func, TFRT_INDEX_PATHS_ATTR, attr_array(run->context, ATTR_LIST(inputs, outputs)));
    rename_exported(func);
  }
  FOR_OPS(op, op_body(module, 0))
    if (op_in_dialect(op, "tf_saved_model")) op_erase(op);
  op_set_attr(module, SAVED_MODEL_SEMANTICS, NULL);
  op_set_attr(module, TFRT_INITIALIZERS_ATTR, attr_array(run->context, initializers));
  return true;
}

const Pass lower_saved_model_pass = {
    .name = "tfrt-lower-tf-savedmodel",
    .summary = "Turn a SavedModel into plain functions",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"hoist-invariant-ops", OPTION_FLAG, NULL, "Compute once what is the same in every call",
         NULL},
        {"fuse-get-resource-ops", OPTION_FLAG, "true", "Read those values with one op", NULL}),
    .run = run_lower_saved_model,
};
