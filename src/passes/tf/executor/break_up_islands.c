// Gives each op an island of its own, with the control edges that keep effects in order.
//
//   tf_executor.island {
//     %0 = "tf.ReadVariableOp"(%v)           %0, %c = tf_executor.island wraps "tf.ReadVariableOp"
//     "tf.AssignVariableOp"(%v, %x)    =>    tf_executor.island(%c) wraps "tf.AssignVariableOp"
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

typedef struct {
  Arena *arena;
  const SideEffects *effects;
  PtrMap owed; // From a node to the Values of the control inputs that it is still to get.
} Breaker;

static Value *join_controls(Builder *builder, Values controls) {
  return controls.count == 1 ? controls.items[0] : node_control(build_barrier(builder, controls));
}

// The island's control inputs, and the nodes whose values it only hands on.
static Values entry_controls(Arena *arena, const Op *island) {
  Values controls = {0};
  vec_extend(arena, &controls, island->operands);
  FOR_EACH(value, island_yield(island)->operands)
    if (value->op && value->op->block == island->block)
      vec_push(arena, &controls, node_control(value->op));
  return controls;
}

// Once a function is inlined, one of its results may be ready before its effects are done.
static bool outlasts_its_results(const Breaker *breaker, const Op *op) {
  return has_effects(breaker->effects, op) && tf_callees(breaker->arena, op).count;
}

static bool is_stateful_control_flow(const Op *op) {
  return (op->id == OP_TF_If || op->id == OP_TF_Case || op->id == OP_TF_While) &&
         !op_bool(op, "is_stateless");
}

// Finds the ops that follow no other in the island, and those that some other follows.
static void find_ends(const Breaker *breaker, Ops ops, PtrMap *sources, PtrMap *followed) {
  FOR_EACH(op, ops) {
    Ops predecessors = effect_predecessors(breaker->effects, op);
    bool is_source = !predecessors.count;
    FOR_EACH(predecessor, predecessors) map_add(followed, predecessor);
    FOR_EACH(operand, op->operands) {
      if (!operand->op || operand->op->block != op->block) continue;
      is_source = false;
      if (!outlasts_its_results(breaker, operand->op)) map_add(followed, operand->op);
    }
    if (is_source) map_add(sources, op);
  }
}

static void owe_users(Breaker *breaker, const Op *island, Value *done) {
  FOR_EACH(output, node_outputs(island)) {
    FOR_USES(use, output) {
      Op *node = op_ancestor_in(use->op, island->block);
      if (!map_has(&breaker->owed, node))
        map_put(&breaker->owed, node, NEW(breaker->arena, Values));
      Values *controls = map_get(&breaker->owed, node);
      vec_push(breaker->arena, controls, done);
    }
  }
}

static void break_up(Breaker *breaker, Op *island) {
  Arena *arena = breaker->arena;
  Builder builder = builder_before(island);
  Values entry = entry_controls(arena, island), exits = {0};
  if (entry.count) entry.items[0] = join_controls(&builder, entry), entry.count = 1;
  Ops ops = body_ops(arena, op_body(island, 0));
  PtrMap sources = {.arena = arena}, followed = {.arena = arena};
  find_ends(breaker, ops, &sources, &followed);
  FOR_EACH(op, ops) {
    Values controls = map_has(&sources, op) ? entry : NO_VALUES;
    FOR_EACH(predecessor, effect_predecessors(breaker->effects, op))
      vec_push(arena, &controls, node_control(op_parent(predecessor)));
    Op *part = island_wrap(&builder, op, controls);
    if (!map_has(&followed, op)) vec_push(arena, &exits, node_control(part));
  }
  // Control flow with effects runs even if nothing uses it.
  FOR_EACH(op, ops)
    if (is_stateful_control_flow(op) && op_is_unused(op_parent(op)) && !node_control(island)->uses)
      op_add_operand(island->block->last, node_control(op_parent(op)));
  Value *done = join_controls(&builder, exits);
  owe_users(breaker, island, done);
  Values results = {0};
  vec_extend(arena, &results, island_yield(island)->operands);
  vec_push(arena, &results, done);
  op_replace(island, results);
}

// Adds those of the controls whose nodes `node` does not use already.
static void pay_controls(Arena *arena, Op *node, Values controls) {
  PtrMap producers = {.arena = arena};
  FOR_EACH(operand, node->operands)
    if (operand->op) map_add(&producers, operand->op);
  while (controls.count) {
    Value *control = vec_pop(&controls);
    if (map_add(&producers, control->op)) op_add_operand(node, control);
  }
}

static bool run_break_up_islands(PassRun *run) {
  Arena *arena = run->scratch;
  Breaker breaker = {arena, side_effects_analyze(arena, run->op), {.arena = arena}};
  FOR_EACH(func, defined_funcs(arena, run->op)) {
    Op *graph = func_graph(func);
    if (!graph)
      return op_report(func, SEVERITY_ERROR, "expected function to contain only a graph_op");
    // Backwards, so that the users of an island are final when they are given its control.
    FOR_OPS_REVERSED(node, op_body(graph, 0)) {
      if (node->id != OP_TF_EXECUTOR_island) continue;
      island_fill_if_empty(arena, node);
      if (!island_wrapped_op(node)) break_up(&breaker, node);
    }
    FOR_OPS(node, op_body(graph, 0)) {
      const Values *controls = map_get(&breaker.owed, node);
      if (controls) pay_controls(arena, node, *controls);
    }
  }
  return true;
}

const Pass break_up_islands_pass = {
    .name = "tf-executor-break-up-islands",
    .summary = "Give each op an island, with control edges for its effects",
    .run = run_break_up_islands,
};
