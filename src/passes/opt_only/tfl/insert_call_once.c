// Makes each signature run the model's initializers first, if no signature has yet.
//
//   func.func @serving_default(...) {
// gains
//     "tfl.call_once"() <{session_init_function = "init"}>
#include "dialects/func/func.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "passes/tfl/lite.h"

static bool run(PassRun *run) {
  Ops initializers = initializer_funcs(run->scratch, run->op);
  PtrMap is_initializer = {.arena = run->scratch};
  FOR_EACH(initializer, initializers) map_add(&is_initializer, initializer);
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    if (!func_body(func) || map_has(&is_initializer, func) ||
        !(op_has_attr(func, "tf.entry_function") || is_exported(func)))
      continue;
    Builder builder = builder_at_start(func_body(func), func->loc);
    FOR_EACH(initializer, initializers)
      build_op(&builder, OP_TFL_call_once, NO_VALUES, NO_TYPES,
               ATTRS({"session_init_function", op_attr(initializer, "sym_name")}));
  }
  return true;
}

const Pass tfl_insert_call_once_pass = {
    .name = "tfl-insert-call-once-op",
    .summary = "Call the model's initializers once, from the start of each signature",
    .anchor = ON_MODULES,
    .run = run,
};
