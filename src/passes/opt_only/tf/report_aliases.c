// Numbers the resource handles of each function, and remarks on what each may alias.
//
//   %0 = "tf.VarHandleOp"()    // Result #0, ID 0 : 0, 1
//   %1 = "tf.Identity"(%0)     // Result #0, ID 1 : 0, 1
#include "analysis/aliases.h"
#include "analysis/functions.h"
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

typedef struct {
  Op *op;
  const char *place;
  Value *value;
} Handle;
typedef Vec(Handle) Handles;

static void add_handles(Arena *arena, Handles *handles, Op *op) {
  FOR_EACH(result, op->results)
    if (tf_is_resource(result->type))
      vec_push(arena, handles, (Handle){op, format(arena, "Result #%d", result->index), result});
}

static void add_arg_handles(Arena *arena, Handles *handles, Op *op) {
  for (int i = 0; i < op->regions.count; i++) {
    if (!op_body(op, i)) continue;
    FOR_EACH(arg, op_body(op, i)->args)
      if (tf_is_resource(arg->type))
        vec_push(arena, handles,
                 (Handle){op, format(arena, "Region #%d, Arg #%d", i, arg->index), arg});
  }
}

static const char *describe(Arena *arena, const Aliases *aliases, Handles all, const Value *value) {
  if (handle_is_unknown(aliases, value)) return "Unknown";
  Buffer text = {.arena = arena};
  for (int i = 0; i < all.count; i++)
    if (handles_may_alias(aliases, value, all.items[i].value))
      buffer_printf(&text, "%s%d", text.size ? ", " : "", i);
  return buffer_str(&text).data;
}

static bool run_report_aliases(PassRun *run) {
  Arena *arena = run->scratch;
  Aliases *aliases = aliases_analyze(arena, run->op);
  FOR_EACH(func, defined_funcs(arena, run->op)) {
    Handles handles = {0};
    FOR_EACH(op, ops_postorder(arena, func)) {
      add_arg_handles(arena, &handles, op);
      add_handles(arena, &handles, op);
    }
    add_arg_handles(arena, &handles, func);
    for (int i = 0; i < handles.count; i++)
      op_report(handles.items[i].op, SEVERITY_REMARK, "%s, ID %d : %s", handles.items[i].place, i,
                describe(arena, aliases, handles, handles.items[i].value));
  }
  return true;
}

const Pass report_aliases_pass = {
    .name = "tf-test-resource-alias-analysis",
    .summary = "Remark on which resource handles may alias",
    .run = run_report_aliases,
};
