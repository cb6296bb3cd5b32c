// An iteration of a loop waits for all the control outputs of the one before. This gives each group
// of resources a loop variable instead, so that an op waits only for those that share its
// resources.
//
//   %c = island wraps "tf.AssignVariableOp"(%v, %x)         %_, %start = island wraps
//   Identity(%chain) fetch %v, %c                                      =>    %c = island(%start)
//   wraps ...
//                                                           %next = island(%c) wraps
//                                                           Identity(%chain)
#include "analysis/call_graph.h"
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "passes/tf/control_flow/editing.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

// The ops that touch some resources, each of which shares an op with another. They form a
// union-find forest.
typedef struct Chain {
  struct Chain *merged_into;
  Ops nodes, last_nodes;
} Chain;
typedef Vec(Chain *) Chains;

typedef struct {
  Arena *arena;
  const AccessTable *accesses;
  bool splits_composites;
  Op *body;
  Ops loops;
  PtrMap fresh, composite; // Sets of resources.
  PtrMap by_resource, by_node;
} Converter;

static Chain *root_of(Chain *chain) {
  while (chain && chain->merged_into) {
    if (chain->merged_into->merged_into) chain->merged_into = chain->merged_into->merged_into;
    chain = chain->merged_into;
  }
  return chain;
}

static void add_aliases(const Converter *converter, PtrMap *set, const Value *handle) {
  if (tf_is_resource(handle->type))
    FOR_EACH(resource, aliases_of(converter->accesses->aliases, handle)) map_add(set, resource);
}

static bool is_composite(const Value *handle) {
  const Op *func = handle->op ? NULL : block_parent(handle->block);
  return op_is(func, OP_FUNC_func) && func_arg_attr(func, handle->index, "tf._composite_device");
}

// A fresh resource is made anew in each iteration. A composite one has a part on each device.
static void classify_resources(Converter *converter) {
  FOR_NESTED_OPS(op, converter->body)
    FOR_EACH(access, accesses_of(converter->accesses, op))
      if (access.kind == ACCESS_ALLOCATE && op_in_dialect(op, "tf") && !op->regions.count &&
          !attr_decl(op->info, "shared_name") && !tf_callees(converter->arena, op).count)
        map_add(&converter->fresh, access.resource);
  FOR_EACH(arg, func_body(converter->body)->args) {
    bool is_split = converter->splits_composites;
    FOR_EACH(loop, converter->loops) is_split &= is_composite(op_operand(loop, arg->index));
    if (is_split) add_aliases(converter, &converter->composite, arg);
  }
}

// False if the op may touch any resource.
static bool join_chains(Converter *converter, Op *node) {
  Op *op = unwrapped(node);
  PtrMap handles = {.arena = converter->arena};
  FOR_EACH(operand, op->operands) add_aliases(converter, &handles, operand);
  bool executes = op->id == OP_TF_TPUExecute || op->id == OP_TF_TPUExecuteAndUpdateVariables;
  Chain *own = NULL;
  FOR_EACH(access, accesses_of(converter->accesses, op)) {
    if (access.resource == &unknown_resource) return false;
    if (access.kind == ACCESS_ALLOCATE || map_has(&converter->fresh, access.resource)) continue;
    bool is_per_device =
        map_has(&converter->composite, access.resource) ||
        (converter->splits_composites && executes && !map_has(&handles, access.resource));
    Attr key = attr_array(
        op->context, ATTR_LIST(attr_i64(op->context, (intptr_t)access.resource),
                               attr_str(op->context, is_per_device ? tf_device(op) : str(""))));
    Chain *chain = root_of(map_get(&converter->by_resource, key));
    if (!chain) chain = own ? own : NEW(converter->arena, Chain);
    if (own && own != chain) own->merged_into = chain;
    map_put(&converter->by_resource, key, own = chain);
  }
  map_put(&converter->by_node, node, own);
  return true;
}

static Chain *chain_of(const Converter *converter, const Op *node) {
  return root_of(map_get(&converter->by_node, node));
}

// The nodes of chains that `node` waits for, directly or through nodes of none.
static Ops awaited_by(const Converter *converter, const Op *node) {
  OpSet seen = op_set(converter->arena);
  Ops awaited = {0};
  FOR_EACH(control, node_control_operands(node)) op_set_add(&seen, control->op);
  for (int i = 0; i < seen.list.count; i++) {
    Op *earlier = seen.list.items[i];
    if (chain_of(converter, earlier))
      vec_push(converter->arena, &awaited, earlier);
    else
      FOR_EACH(input, node_inputs(converter->arena, earlier)) op_set_add(&seen, input);
  }
  return awaited;
}

// Of the nodes that the iteration waits for, those that no other of their chain waits for.
static void find_last_nodes(const Converter *converter, const Op *fetch) {
  OpSet awaited = op_set_of(converter->arena, awaited_by(converter, fetch));
  PtrMap covered = {.arena = converter->arena};
  for (int i = 0; i < awaited.list.count; i++) {
    const Op *node = awaited.list.items[i];
    FOR_EACH(earlier, awaited_by(converter, node)) {
      op_set_add(&awaited, earlier);
      if (chain_of(converter, earlier) == chain_of(converter, node)) map_add(&covered, earlier);
    }
  }
  FOR_EACH(node, ops_in_order(converter->arena, awaited.list))
    if (!map_has(&covered, node))
      vec_push(converter->arena, &chain_of(converter, node)->last_nodes, node);
}

static Op *wrap_identity(Builder *builder, Value *value, Values controls) {
  Builder detached = {.context = builder->context, .loc = builder->loc};
  return island_wrap(builder, tf_identity(&detached, value)->op, controls);
}

static void rewrite_body(const Converter *converter, Chains chains, Type type) {
  Op *func = converter->body, *graph = func_graph(func), *fetch = graph_fetch(graph);
  op_set_operands(fetch, node_data_operands(fetch));
  FOR_OPS_REVERSED(node, fetch->block)
    if (unwrapped(node)->id == OP_TF_NoOp && op_is_unused(node)) op_erase(node);
  Builder start = builder_at_start(fetch->block, func->loc), end = builder_before(fetch);
  FOR_EACH(chain, chains) {
    func_insert_arg(func, func_body(func)->args.count, type);
    Value *token = vec_last(func_body(func)->args);
    Op *source = wrap_identity(&start, token, NO_VALUES);
    FOR_EACH(node, chain->nodes) op_add_operand(node, node_control(source));
    Values controls = {0};
    FOR_EACH(node, chain->last_nodes) vec_push(converter->arena, &controls, node_control(node));
    op_add_operand(fetch, op_result(wrap_identity(&end, token, controls), 0));
    op_add_operand(func_return(func), op_add_result(graph, type));
  }
  func_resync(converter->arena, func);
}

static void add_loop_variables(Op *loop, int count, Type type) {
  Op *island = op_parent(loop);
  Builder builder = builder_before(island), detached = {.context = loop->context, .loc = loop->loc};
  Value *token =
      op_result(island_wrap(&builder, tf_const_int(&detached, DT_I32, 1)->op, NO_VALUES), 0);
  for (int i = 0; i < count; i++) {
    op_add_operand(loop, token);
    op_add_operand(island_yield(island), op_add_result(loop, type));
    op_insert_result(island, island->results.count - 1, type);
  }
}

static void convert_body(Converter *converter, Op *cond) {
  Op *graph = func_graph(converter->body);
  if (!graph || !node_control_operands(graph_fetch(graph)).count) return;
  if (!func_body(cond)) return;
  FOR_EACH(arg, func_body(cond)->args)
    if (tf_is_resource(arg->type) && arg->uses) return;
  classify_resources(converter);
  Ops nodes = body_ops(converter->arena, op_body(graph, 0));
  FOR_EACH(node, nodes)
    if (!island_wrapped_op(node) || !join_chains(converter, node)) return;
  Chains chains = {0};
  FOR_EACH(node, nodes) {
    Chain *chain = chain_of(converter, node);
    if (chain && !chain->nodes.count) vec_push(converter->arena, &chains, chain);
    if (chain) vec_push(converter->arena, &chain->nodes, node);
  }
  find_last_nodes(converter, graph_fetch(graph));
  Type type = type_scalar_tensor(type_of_dtype(graph->context, DT_I32));
  rewrite_body(converter, chains, type);
  FOR_EACH(chain, chains) func_insert_arg(cond, func_type(cond)->inputs.count, type);
  if (chains.count)
    FOR_EACH(loop, converter->loops) add_loop_variables(loop, chains.count, type);
}

// The loops whose body the function is, if nothing else uses it or their one condition.
static Ops loops_of(Arena *arena, const CallGraph *calls, const CallNode *body) {
  Ops loops = {0};
  FOR_EACH(use, body->uses) {
    const CallNode *cond =
        use.user->id == OP_TF_While ? call_node(calls, op_callee(use.user, "cond")) : NULL;
    if (!cond || cond == body || cond->uses.count != body->uses.count ||
        island_wrapped_op(op_parent(use.user)) != use.user ||
        op_attr(use.user, "cond") != op_attr(body->uses.items[0].user, "cond"))
      return (Ops){0};
    vec_push(arena, &loops, use.user);
  }
  return loops;
}

static bool run_control_to_data_outputs(PassRun *run) {
  Arena *arena = run->scratch;
  CallGraph calls = call_graph_of(arena, run->op);
  const AccessTable *accesses = accesses_analyze(arena, run->op);
  PtrMap empty = {.arena = arena};
  FOR_EACH(node, calls.nodes) {
    Converter converter = {arena,
                           accesses,
                           option_flag(run, "composite-tpuexecute-side-effects"),
                           node->func,
                           loops_of(arena, &calls, node),
                           empty,
                           empty,
                           empty,
                           empty};
    if (converter.loops.count)
      convert_body(&converter, op_callee(converter.loops.items[0], "cond"));
  }
  return true;
}

const Pass control_to_data_outputs_pass = {
    .name = "tf-executor-convert-control-to-data-outputs",
    .summary = "Order a loop's iterations by a variable for each group of resources",
    .anchor = ON_MODULES,
    .options =
        PASS_OPTIONS({"composite-tpuexecute-side-effects", OPTION_FLAG, NULL,
                      "Take each device's part of a composite variable as a resource", NULL}),
    .run = run_control_to_data_outputs,
};
