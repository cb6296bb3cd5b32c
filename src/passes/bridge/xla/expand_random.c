// Keeps the values of the seeded random ops that XLA would compile for a CPU or a GPU. It maps a
// seed to other numbers than TensorFlow's kernels do, and inlining forgets what was to be compiled.
//
//   %y = "tf.StatelessRandomUniformV2"(%shape, %key, %counter, %alg)    in a jit_compile function
//     =>    %bits = "tf.StatelessRandomUniformFullIntV2"(%shape, %key, %counter, %alg)
//           %y = "tf.Mul"("tf.Cast"("tf.RightShift"(%bits, 9)), 2^-23)
//
// A function that such code calls is copied first, as plain code may call it too. What stays on a
// device is left alone: the work of a TPU and, without `launches`, that of a tf.XlaLaunch.
#include "analysis/call_graph.h"
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/xla/random.h"
#include "rewrite/pass.h"

typedef struct {
  Arena *arena;
  Op *module;
  OpSet drawing;  // The functions that have such ops, or call one that has.
  PtrMap copies;  // By their originals.
  Ops to_compile; // Copies whose ops are yet to be visited.
} Expansion;

static bool is_for_tpu(const Op *op) {
  return op_has_attr(op, TPU_REPLICATE_ATTR) || op_has_attr(op, REPLICATION_ATTR) ||
         str_is(op_string(op, COMPILE_DEVICE_ATTR), "TPU");
}

static bool asks_for_xla(const Op *op) {
  return op_bool(op, MUST_COMPILE_ATTR) || op_bool(op, "tf." MUST_COMPILE_ATTR) ||
         op_has_attr(op, COMPILE_DEVICE_ATTR) || op_has_attr(op, COMPILE_ID_ATTR);
}

static bool is_compiled(const Op *op) {
  bool asks = false;
  for (; op; op = op_parent(op)) {
    if (is_for_tpu(op)) return false;
    asks |= asks_for_xla(op);
  }
  return asks;
}

static Op *copy_of(Expansion *expansion, Op *func) {
  if (!map_has(&expansion->copies, func)) {
    Op *copy = op_clone(func, NULL);
    symbol_set_public(copy, false);
    op_set_attr(copy, "tf._original_func_name", NULL);
    symbol_insert(expansion->module, copy, NULL);
    map_put(&expansion->copies, func, copy);
    vec_push(expansion->arena, &expansion->to_compile, copy);
  }
  return map_get(&expansion->copies, func);
}

// A function that asks for XLA itself is rewritten in place.
static void compile_op(Expansion *expansion, Op *op) {
  if (differs_under_xla(op)) {
    expand_xla_random(op);
    return;
  }
  FOR_EACH(use, op_symbol_uses(expansion->arena, op)) {
    Op *callee = symbol_lookup(op, use.ref);
    if (callee && op_set_has(&expansion->drawing, callee) && !asks_for_xla(callee))
      op_replace_symbol(op, use.ref, symbol_ref(copy_of(expansion, callee)));
  }
}

static OpSet drawing_funcs(Arena *arena, Op *module) {
  OpSet funcs = op_set_of(arena, (Ops){0});
  FOR_NESTED_OPS(op, module) {
    Op *func = differs_under_xla(op) ? op_enclosing(op, OP_FUNC_func) : NULL;
    if (func && op_parent(func) == module) op_set_add(&funcs, func);
  }
  if (!funcs.list.count) return funcs;
  CallGraph graph = call_graph_of(arena, module);
  for (int i = 0; i < funcs.list.count; i++)
    FOR_EACH(caller, call_node(&graph, funcs.list.items[i])->callers)
      op_set_add(&funcs, caller->func);
  return funcs;
}

static OpSet funcs_on_devices(Arena *arena, Op *module, bool keeps_launches) {
  OpSet funcs = op_set_of(arena, (Ops){0});
  FOR_NESTED_OPS(op, module) {
    if (is_for_tpu(op) || (keeps_launches && op->id == OP_TF_XlaLaunch))
      FOR_EACH(callee, referenced_funcs(arena, op)) op_set_add(&funcs, callee);
  }
  for (int i = 0; i < funcs.list.count; i++)
    FOR_EACH(callee, referenced_funcs(arena, funcs.list.items[i])) op_set_add(&funcs, callee);
  return funcs;
}

static bool run_expand_random(PassRun *run) {
  Arena *arena = run->scratch;
  Expansion expansion = {arena, run->op, drawing_funcs(arena, run->op), .copies.arena = arena};
  if (!expansion.drawing.list.count) return true;
  bool keeps_launches = !option_flag(run, "launches");
  OpSet on_devices = funcs_on_devices(arena, run->op, keeps_launches);
  Ops compiled = {0};
  FOR_EACH(func, expansion.drawing.list) {
    if (op_set_has(&on_devices, func)) continue;
    FOR_EACH(op, ops_preorder(arena, func))
      if (op->id == OP_TF_XlaLaunch ? !keeps_launches : is_compiled(op))
        vec_push(arena, &compiled, op);
  }
  FOR_EACH(op, compiled) compile_op(&expansion, op);
  while (expansion.to_compile.count)
    FOR_EACH(op, ops_preorder(arena, vec_pop(&expansion.to_compile))) compile_op(&expansion, op);
  return true;
}

const Pass xla_expand_random_pass = {
    .name = "tf-xla-expand-random",
    .summary = "Write the seeded random ops that XLA would compile as plain ops with its values",
    .anchor = ON_MODULES,
    .options =
        PASS_OPTIONS({"launches", OPTION_FLAG, NULL, "Also those that a tf.XlaLaunch runs", NULL}),
    .run = run_expand_random,
};
