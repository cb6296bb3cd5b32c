#include "passes/tfrt/tfrt.h"

#include "analysis/functions.h"
#include "dialects/tf_saved_model/saved_model.h"

// TensorFlow's shared name for a resource that has none.
#define ANONYMOUS "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

bool names_a_resource(const Op *op) {
  Str name = op_string(op, "shared_name");
  return (op->id == OP_TF_VarHandleOp || op->id == OP_TF_HashTableV2) && name.size &&
         !str_is(name, ANONYMOUS);
}

PtrMap initialization_funcs(Arena *arena, Op *module) {
  PtrMap funcs = {.arena = arena};
  FOR_EACH(initializer, initializer_funcs(arena, module))
    FOR_EACH(func, funcs_callees_first(arena, initializer)) map_add(&funcs, func);
  return funcs;
}
