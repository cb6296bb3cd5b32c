// Moves the TPU islands of a TF1 graph to the functions of a nested module, where the bridge can
// run on them alone, and back again.
//
//   tf_executor.island { "tf.TPUReplicateMetadata"() ... }
//     <=>    tf_executor.island { "tf.PartitionedCall"() <{f = @_tpu_v1_compat_outlined::@...}> }
#include "analysis/call_graph.h"
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "dialects/tf_executor/tf_executor.h"
#include "passes/bridge/device/markers.h"
#include "passes/tf/control_flow/editing.h"
#include "rewrite/pass.h"

#define NESTED_MODULE "_tpu_v1_compat_outlined"

static bool is_tpu_island(const Op *island) {
  if (op_bool(op_enclosing(island, OP_FUNC_func), DEFERRED_ATTR)) return false;
  FOR_OPS(op, op_body(island, 0))
    if (attr_is_string(op_attr(op, COMPILE_DEVICE_ATTR), "TPU")) return true;
  return false;
}

static void outline(Arena *arena, Op *island, Op *module, int number) {
  Context *context = island->context;
  Values inputs = captured_values(arena, island->regions);
  Types results = types_of(arena, node_outputs(island));
  Op *func = func_create(context, island->loc, str(format(arena, NESTED_MODULE "_func%d", number)),
                         types_of(arena, inputs), results);
  op_set_attr(func, "sym_visibility", attr_string(context, "nested"));
  PtrMap mapping = {.arena = arena};
  map_values(&mapping, inputs, func_body(func)->args);
  FOR_OPS(op, op_body(island, 0)) op_insert(op_clone(op, &mapping), func_body(func), NULL);
  op_set_kind(func_body(func)->last, OP_FUNC_return);
  symbol_insert(module, func, NULL);

  Ops old = body_ops(arena, op_body(island, 0));
  Builder builder = builder_before(island_yield(island));
  Attr callee = attr_literal(context, intern(context, str(format(arena, "@" NESTED_MODULE "::@%s",
                                                                 symbol_name(func).data))));
  Op *call = tf_partitioned_call(&builder, OP_TF_PartitionedCall, callee, inputs, results);
  op_set_operands(island_yield(island), call->results);
  while (old.count) op_erase(vec_pop(&old));
}

// The nested module gets the functions that it refers to. The outer one keeps those that it needs.
static void move_callees(Arena *arena, Op *outer, Op *nested) {
  for (Op *func = op_body(nested, 0)->first; func; func = func->next)
    FOR_EACH(use, symbol_uses_within(arena, func)) {
      const Op *callee = symbol_lookup(outer, use.ref);
      if (op_is(callee, OP_FUNC_func) && !symbol_find(nested, symbol_name(callee)))
        symbol_insert(nested, op_clone(callee, NULL), NULL);
    }
  FOR_EACH(node, call_graph_of(arena, outer).nodes) {
    bool is_needed = !symbol_find(nested, symbol_name(node->func));
    FOR_EACH(use, node->uses) is_needed |= !use.user->erased;
    if (!is_needed) op_erase(node->func);
  }
}

static bool run_v1_island_outlining(PassRun *run) {
  if (symbol_find(run->op, str(NESTED_MODULE)))
    return op_error(run->op, "has a symbol named '" NESTED_MODULE "' already");
  Op *module = module_create(run->context, run->op->loc);
  op_set_attrs(module, dict_with(run->op->attrs, "tf_saved_model.semantics", NULL));
  op_set_attr(module, "sym_name", attr_string(run->context, NESTED_MODULE));
  int count = 0;
  FOR_EACH(island, ops_of_kind(run->scratch, run->op, OP_TF_EXECUTOR_island))
    if (!island->erased && is_tpu_island(island)) outline(run->scratch, island, module, count++);
  move_callees(run->scratch, run->op, module);
  symbol_insert(run->op, module, NULL);
  return true;
}

const Pass v1_island_outlining_pass = {
    .name = "tf-executor-tpu-v1-island-outlining",
    .summary = "Move the TPU islands into a nested module",
    .anchor = ON_MODULES,
    .run = run_v1_island_outlining,
};

static bool run_v1_island_inlining(PassRun *run) {
  Op *module = symbol_find(run->op, str(NESTED_MODULE));
  if (!op_is(module, OP_BUILTIN_module)) return true;
  PtrMap inlined = {.arena = run->scratch};
  FOR_EACH(call, ops_of_kind(run->scratch, run->op, OP_TF_PartitionedCall)) {
    Op *func = op_callee(call, "f");
    if (!func || op_parent(func) != module || op_contains(module, call)) continue;
    if (!func_return(func)) return op_error(call, "calls a function that has not one block");
    PtrMap mapping = {.arena = run->scratch};
    map_values(&mapping, func_body(func)->args, call->operands);
    FOR_OPS(op, func_body(func)) op_insert(op_clone(op, &mapping), call->block, call);
    Op *end = call->previous;
    op_replace(call, end->operands);
    op_erase(end);
    map_add(&inlined, func);
  }
  FOR_EACH(func, module_funcs(run->scratch, module)) {
    if (map_has(&inlined, func) || symbol_find(run->op, symbol_name(func))) continue;
    op_detach(func);
    symbol_insert(run->op, func, NULL);
  }
  op_erase(module);
  return true;
}

const Pass v1_island_inlining_pass = {
    .name = "tf-executor-tpu-v1-island-inlining",
    .summary = "Move the TPU islands back out of their nested module",
    .anchor = ON_MODULES,
    .run = run_v1_island_inlining,
};
