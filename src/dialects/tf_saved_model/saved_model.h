// The tf_saved_model dialect: which functions of a module are its signatures, and the state that
// they share.
//
// A variable is a `global_tensor`. A function that uses it has a resource argument whose
// `tf_saved_model.bound_input` names it, after the arguments that the caller passes.
#pragma once

#include "dialects/func/func.h"
#include "dialects/tf_saved_model/ids.h"

#define SAVED_MODEL_SEMANTICS "tf_saved_model.semantics"
#define SAVED_MODEL_UNDER_CONSTRUCTION "tf_saved_model.under_construction"
#define SAVED_MODEL_EXPORTED_NAMES "tf_saved_model.exported_names"
#define SAVED_MODEL_INITIALIZER_TYPE "tf_saved_model.initializer_type"
#define SAVED_MODEL_INDEX_PATH "tf_saved_model.index_path"
#define SAVED_MODEL_BOUND_INPUT "tf_saved_model.bound_input"

static inline bool is_saved_model(const Op *module) {
  return op_has_attr(module, SAVED_MODEL_SEMANTICS);
}
// String attributes; none for an op that is not exported.
Attrs exported_names(const Op *op);
static inline bool is_exported(const Op *op) { return exported_names(op).count > 0; }

void export_function(Op *func, Str name);

// The global tensor or asset that an argument is bound to, or NULL.
Op *bound_input(const Op *func, int index);
// The type of the arguments that are bound to a global tensor or an asset.
Type bound_input_type(const Op *symbol);

// NULL if the module has none.
Op *session_initializer(const Op *module);
// The functions to run once, in this order, before any signature.
Ops initializer_funcs(Arena *arena, const Op *module);
// Makes a function of the module its next initializer. `type` is "restore_op", which comes before
// the others, or "init_op".
void add_initializer(Op *func, const char *type);
