// Pipelines loops: an iteration starts as soon as its predicate is known, and waits for each value
// of the one before only where it needs it.
//
//   tf.While(%i, %n, %x)    =>    %go = tf.PartitionedCall(%i, %n) {f = @predicate}
//                                 tf_mlrt.tf_async_while @stage(%go, %i, %x, %n)
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "passes/mlrt/loops.h"
#include "passes/tf/control_flow/editing.h"

// What is made of a condition and a body.
typedef struct {
  Op *cond, *predicate, *stage;
  Ints tested; // The variables that the predicate takes.
  Ints order;  // Those that change, and then the others.
  int changing_count;
} Pipeline;

static Ints tested_variables(Arena *arena, const Loop *loop) {
  Ints tested = {0};
  FOR_EACH(arg, func_body(loop->cond)->args)
    if (arg->uses) vec_push(arena, &tested, arg->index);
  return tested;
}

// Whether some work is left in the body once the next predicate is known.
static bool gains_from_pipelining(const Loop *loop, Ints tested) {
  Op *decided = NULL;
  FOR_EACH(index, tested) {
    Op *producer = loop->next.items[index]->op;
    if (producer && !is_invariant(loop, (int)index) &&
        (!decided || op_is_before(decided, producer)))
      decided = producer;
  }
  for (int i = 0; i < loop->next.count; i++) {
    Op *producer = loop->next.items[i]->op;
    if (producer && !is_invariant(loop, i) && (!decided || op_is_before(decided, producer)))
      return true;
  }
  return false;
}

// Orders the ops by their distance from the arguments, so that each result is ready early.
static void sort_by_depth(Arena *arena, const SideEffects *effects, Block *block) {
  PtrMap depths = {.arena = arena};
  Vec(Ops) levels = {0};
  FOR_EACH(op, body_ops(arena, block)) {
    int64_t depth = !op_has_trait(op, TRAIT_CONSTANT);
    FOR_EACH(input, op_inputs(arena, op))
      if (input->op) depth = max_int(depth, map_get_index(&depths, input->op) + 1);
    FOR_EACH(earlier, effect_predecessors(effects, op))
      depth = max_int(depth, map_get_index(&depths, earlier) + 1);
    map_put_index(&depths, op, depth);
    while (levels.count <= depth) vec_push(arena, &levels, (Ops){0});
    vec_push(arena, &levels.items[depth], op);
  }
  FOR_EACH(level, levels)
    FOR_EACH(op, level) op_move_before(op, block->last);
}

static Op *create_predicate(Arena *arena, Op *cond, Ints tested, int *clashes) {
  Values args = {0};
  FOR_EACH(index, tested) vec_push(arena, &args, block_arg(func_body(cond), (int)index));
  Op *func = create_func_after(arena, cond, cond, "/TfMlrtAsyncWhilePredicate",
                               types_of(arena, args), clashes);
  PtrMap mapping = {.arena = arena};
  map_values(&mapping, args, func_body(func)->args);
  FOR_OPS(op, func_body(cond)) op_insert(op_clone(op, &mapping), func_body(func), NULL);
  func_update_type(func);
  return func;
}

static Value *call_predicate(Arena *arena, Builder *builder, const Pipeline *pipeline,
                             Values variables, const PtrMap *mapping) {
  Values args = {0};
  FOR_EACH(index, pipeline->tested) vec_push(arena, &args, mapped(mapping, variables.items[index]));
  Op *call = tf_partitioned_call(builder, OP_TF_PartitionedCall, symbol_ref(pipeline->predicate),
                                 args, func_type(pipeline->predicate)->results);
  return op_result(call, 0);
}

// The stage is first a copy of the body that waits for everything at its start and keeps its
// promises at its end. Then each wait and promise moves as far as it can.
static Op *create_stage(Arena *arena, const Loop *loop, const Pipeline *pipeline, int *clashes) {
  Context *context = loop->op->context;
  Type future = mlrt_type(context, MLRT_FUTURE), promise = mlrt_type(context, MLRT_PROMISE);
  Op *func = create_func_after(arena, loop->body, loop->body, "/TfMlrtAsyncWhileBody",
                               TYPES(promise), clashes);
  Block *block = func_body(func);
  Builder builder = builder_at_end(block, func->loc);
  PtrMap mapping = {.arena = arena};
  Ops waits = {0};
  for (int i = 0; i < pipeline->order.count; i++) {
    Value *arg = loop->args.items[pipeline->order.items[i]];
    if (i >= pipeline->changing_count) {
      map_put(&mapping, arg, block_add_arg(block, arg->type));
      continue;
    }
    Value *awaited = build_await(&builder, block_add_arg(block, future), arg->type);
    block_add_arg(block, promise);
    map_put(&mapping, arg, awaited);
    vec_push(arena, &waits, awaited->op);
  }
  FOR_EACH(op, body_ops(arena, func_body(loop->body)))
    builder_insert(&builder, op_clone(op, &mapping));
  build_return(&builder, NO_VALUES);

  Values next = {0};
  for (int i = 0; i < loop->next.count; i++)
    vec_push(arena, &next, (is_invariant(loop, i) ? loop->args : loop->next).items[i]);
  Op *decided = NULL;
  FOR_EACH(index, pipeline->tested) {
    Op *producer = mapped(&mapping, next.items[index])->op;
    if (producer && (!decided || op_is_before(decided, producer))) decided = producer;
  }
  builder = decided ? builder_after(decided) : builder_at_start(block, func->loc);
  build_promise(&builder, block_arg(block, 0),
                call_predicate(arena, &builder, pipeline, next, &mapping));
  for (int i = pipeline->changing_count - 1; i >= 0; i--) {
    Value *value = mapped(&mapping, next.items[pipeline->order.items[i]]);
    builder = value->op ? builder_after(value->op) : builder_at_start(block, func->loc);
    build_promise(&builder, block_arg(block, 2 + 2 * i), value);
  }
  FOR_EACH(wait, waits) {
    await_at_first_use(op_result(wait, 0), op_operand(wait, 0));
    op_erase(wait);
  }
  func_update_type(func);
  return func;
}

// NULL if the loop is better left alone.
static Pipeline *create_pipeline(Arena *arena, const SideEffects *effects, const Loop *loop,
                                 int *clashes) {
  Ints tested = tested_variables(arena, loop);
  if (!iterations_may_overlap(effects, loop) || !gains_from_pipelining(loop, tested)) return NULL;
  Pipeline *pipeline = NEW(arena, Pipeline);
  *pipeline = (Pipeline){.cond = loop->cond, .tested = tested};
  for (int i = 0; i < loop->args.count; i++)
    if (!is_invariant(loop, i)) vec_push(arena, &pipeline->order, i);
  pipeline->changing_count = pipeline->order.count;
  for (int i = 0; i < loop->args.count; i++)
    if (is_invariant(loop, i)) vec_push(arena, &pipeline->order, i);
  sort_by_depth(arena, effects, func_body(loop->body));
  pipeline->predicate = create_predicate(arena, loop->cond, tested, clashes);
  pipeline->stage = create_stage(arena, loop, pipeline, clashes);
  return pipeline;
}

static void replace_loop(Arena *arena, Op *op, const Pipeline *pipeline) {
  Builder builder = builder_before(op);
  Type future = mlrt_type(op->context, MLRT_FUTURE);
  Values operands = {0};
  Types types = {0};
  vec_push(arena, &operands, call_predicate(arena, &builder, pipeline, op->operands, &(PtrMap){0}));
  FOR_EACH(index, pipeline->order) vec_push(arena, &operands, op_operand(op, (int)index));
  while (types.count < operands.count) vec_push(arena, &types, future);
  int invariant_count = pipeline->order.count - pipeline->changing_count;
  Op *async = build_op(&builder, OP_TF_MLRT_tf_async_while, operands, types,
                       ATTRS({"body_fn", symbol_ref(pipeline->stage)},
                             {"invariant_size", attr_i32(op->context, invariant_count)}));
  Ints position = inverse_permutation(arena, pipeline->order);
  FOR_EACH(result, op->results)
    await_at_first_use(result, op_result(async, 1 + (int)position.items[result->index]));
  op_erase(op);
}

// A loop that touches state may still be running when the ops after it do, so those must not write
// any, nor read what it writes.
static Ops candidates(Arena *arena, const SideEffects *effects, const Block *block) {
  Ops found = {0};
  FOR_OPS(op, block) {
    bool is_followed = false;
    FOR_EACH(later, effect_successors(effects, op))
      is_followed |= !op_has_trait(later, TRAIT_TERMINATOR);
    if (op->id == OP_TF_While && !is_followed) vec_push(arena, &found, op);
  }
  return found;
}

static bool pipeline_loops(PassRun *run) {
  Arena *arena = run->scratch;
  const SideEffects *effects = side_effects_analyze(arena, run->op);
  PtrMap pipeline_of = {.arena = arena}; // By body.
  int clashes = 0;
  FOR_EACH(func, funcs_callees_first(arena, run->op)) {
    FOR_EACH(op, candidates(arena, effects, func_body(func))) {
      Loop loop;
      if (!loop_of(op, &loop)) continue;
      Pipeline *pipeline = map_get(&pipeline_of, loop.body);
      if (!pipeline || pipeline->cond != loop.cond)
        pipeline = create_pipeline(arena, effects, &loop, &clashes);
      if (!pipeline) continue;
      map_put(&pipeline_of, loop.body, pipeline);
      replace_loop(arena, op, pipeline);
    }
  }
  return true;
}

const Pass tf_mlrt_async_while_pass = {
    .name = "tf-mlrt-async-while",
    .summary = "Start each iteration of a loop as soon as its predicate is known",
    .anchor = ON_MODULES,
    .run = pipeline_loops,
};
