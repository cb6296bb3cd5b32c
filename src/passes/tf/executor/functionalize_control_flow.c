// Turns TF1's control flow into regions, and the graph that held it into one island.
//
//   %f, %t = tf_executor.Switch %x, %p               %r = "tf.IfRegion"(%p) ({
//   %n = tf_executor.island wraps "tf.Neg"(%t)   =>    "tf.Yield"("tf.Neg"(%x))
//   %r = tf_executor.Merge %f, %n                    }, { "tf.Yield"(%x) })
//
// A frame's Enter, Merge, Switch, NextIteration and Exit nodes become a tf.WhileRegion.
#include "dialects/tf/tf.h"
#include "dialects/tf_executor/tf_executor.h"
#include "passes/tf/executor/frames.h"
#include "rewrite/pass.h"

// The nodes stay as they are until the end. `values` takes their results to the new values.
typedef struct {
  Arena *arena;
  PtrMap values;
} Emitter;

static bool emit_items(Emitter *emitter, Items items, Builder *builder);

static Value *current(const Emitter *emitter, Value *value) {
  return mapped(&emitter->values, value);
}

static void forward(Emitter *emitter, const Op *node, int output_count) {
  for (int i = 0; i < output_count; i++)
    map_put(&emitter->values, op_result(node, i), current(emitter, op_operand(node, 0)));
}

static void emit_node(Emitter *emitter, Op *node, Builder *builder) {
  if (node->id == OP_TF_EXECUTOR_island) {
    for (Op *op = op_body(node, 0)->first; op != island_yield(node); op = op->next)
      builder_insert(builder, op_clone(op, &emitter->values));
    FOR_EACH(output, node_outputs(node)) {
      map_put(&emitter->values, output,
              current(emitter, op_operand(island_yield(node), output->index)));
    }
  } else if (node->id == OP_TF_EXECUTOR_Switch) {
    if (!switches_on_loop_cond(node)) forward(emitter, node, 2);
  } else if (node->id == OP_TF_EXECUTOR_Enter || node->id == OP_TF_EXECUTOR_Exit ||
             node->id == OP_TF_EXECUTOR_LoopCond) {
    forward(emitter, node, 1);
  }
}

static Type loosest(Type type) { return type_unranked(tf_drop_subtypes(type_element(type))); }

static bool regions_are_pure(const Op *op) {
  FOR_NESTED_OPS(nested, op) {
    if (!op_has_trait(nested, TRAIT_TERMINATOR) && tf_may_have_effects(nested)) return false;
  }
  return true;
}

// A predicate is a scalar, but its type may not say so.
static Value *scalar_predicate(Builder *builder, Value *value) {
  return tf_cast_if_needed(builder, value, type_with_dims(value->type, NO_INTS));
}

static bool emit_conditional(Emitter *emitter, const Item *conditional, Builder *outside) {
  Context *context = outside->context;
  Value *predicate = scalar_predicate(outside, current(emitter, conditional->predicate));
  Op *op = build_op(outside, OP_TF_IfRegion, VALUES(predicate), NO_TYPES,
                    ATTRS({"is_stateless", attr_bool(context, false)}));
  for (int side = 0; side < 2; side++) {
    Builder builder =
        builder_at_end(region_add_block(context, op_region(op, !side), NO_TYPES), op->loc);
    if (!emit_items(emitter, conditional->sides[side], &builder)) return false;
    Values yielded = {0};
    FOR_EACH(result, conditional->results) {
      int input = result.first.side != side;
      vec_push(emitter->arena, &yielded, current(emitter, op_operand(result.merge, input)));
      if (op_result(result.merge, 1)->uses)
        vec_push(emitter->arena, &yielded, tf_const_int(&builder, DT_I32, input));
    }
    build_op(&builder, OP_TF_Yield, yielded, NO_TYPES, NO_ATTRS);
  }
  FOR_EACH(result, conditional->results) {
    FOR_EACH(output, node_outputs(result.merge)) {
      if (!output->index || output->uses)
        map_put(&emitter->values, output, op_add_result(op, loosest(output->type)));
    }
  }
  op_set_attr(op, "is_stateless", attr_bool(context, regions_are_pure(op)));
  return true;
}

// Gives one output of the Switch nodes after each loop variable a value.
static void bind_switches(Emitter *emitter, const Item *loop, int output, Values values) {
  for (int i = 0; i < values.count; i++) {
    FOR_USES(use, op_result(loop->variables.items[i], 0)) {
      if (switches_on_loop_cond(use->op))
        map_put(&emitter->values, op_result(use->op, output), values.items[i]);
    }
  }
}

static bool emit_loop(Emitter *emitter, const Item *loop, Builder *outside) {
  Context *context = outside->context;
  Values starts = {0}, nexts = {0};
  Types types = {0};
  FOR_EACH(merge, loop->variables) {
    if (op_result(merge, 1)->uses) return op_error(merge, "is asked which iteration it is in");
    vec_push(emitter->arena, &starts, current(emitter, loop_variable_start(merge)));
    vec_push(emitter->arena, &types, loosest(vec_last(starts)->type));
  }
  Op *op = build_op(
      outside, OP_TF_WhileRegion, starts, types,
      ATTRS({"is_stateless", attr_bool(context, false)}, {"shape_invariant", attr_unit(context)}));
  op->loc = loop->loop_cond->loc;

  Builder builder = builder_at_end(region_add_block(context, op_region(op, 0), types), op->loc);
  for (int i = 0; i < types.count; i++)
    map_put(&emitter->values, op_result(loop->variables.items[i], 0), block_arg(builder.block, i));
  if (!emit_items(emitter, loop->sides[0], &builder)) return false;
  Value *goes_on = scalar_predicate(&builder, current(emitter, op_result(loop->loop_cond, 0)));
  build_op(&builder, OP_TF_Yield, VALUES(goes_on), NO_TYPES, NO_ATTRS);

  builder = builder_at_end(region_add_block(context, op_region(op, 1), types), op->loc);
  bind_switches(emitter, loop, 1, builder.block->args);
  if (!emit_items(emitter, loop->sides[1], &builder)) return false;
  FOR_EACH(merge, loop->variables) {
    vec_push(emitter->arena, &nexts, current(emitter, op_operand(loop_variable_sink(merge), 1)));
  }
  build_op(&builder, OP_TF_Yield, nexts, NO_TYPES, NO_ATTRS);
  bind_switches(emitter, loop, 0, op->results);
  op_set_attr(op, "is_stateless", attr_bool(context, regions_are_pure(op)));
  return true;
}

static bool emit_item(Emitter *emitter, const Item *item, Builder *builder) {
  if (item->is_loop) return emit_loop(emitter, item, builder);
  if (item->predicate) return emit_conditional(emitter, item, builder);
  if (item->takes_first) {
    map_put(&emitter->values, op_result(item->node, 0),
            tf_identity(builder, current(emitter, op_operand(item->node, 0))));
    map_put(&emitter->values, op_result(item->node, 1), tf_const_int(builder, DT_I32, 0));
  }
  if (item->node) emit_node(emitter, item->node, builder);
  return true;
}

// In their order, but each after those that it needs.
static bool emit_items(Emitter *emitter, Items items, Builder *builder) {
  Items path = {0};
  FOR_EACH(root, items) {
    vec_push(emitter->arena, &path, root);
    while (path.count) {
      Item *item = vec_last(path);
      item->is_started = true;
      if (item->needs.count) {
        Item *needed = item->needs.items[0];
        item->needs = SUBLIST(item->needs, 1, item->needs.count - 1);
        if (needed->is_started && !needed->is_done)
          return emit_diagnostic(builder->context, SEVERITY_ERROR, builder->loc,
                                 "a conditional or a loop depends on its own result");
        if (!needed->is_done) vec_push(emitter->arena, &path, needed);
        continue;
      }
      path.count--;
      if (!item->is_done && !emit_item(emitter, item, builder)) return false;
      item->is_done = true;
    }
  }
  return true;
}

static bool functionalize(Arena *arena, Op *graph) {
  Items items = {0};
  if (!find_frames(arena, graph, &items)) return false;
  Op *fetch = graph_fetch(graph);
  Builder builder = builder_before(fetch);
  Op *island = build_island(&builder, types_of(arena, graph->results), NO_VALUES);
  Emitter emitter = {arena, {.arena = arena}};
  builder = builder_at_end(op_body(island, 0), graph->loc);
  if (!emit_items(&emitter, items, &builder)) return false;
  Values outputs = {0};
  FOR_EACH(result, graph->results) {
    Value *output = current(&emitter, op_operand(fetch, result->index));
    vec_push(arena, &outputs, tf_cast_if_needed(&builder, output, result->type));
  }
  build_op(&builder, OP_TF_EXECUTOR_yield, outputs, NO_TYPES, NO_ATTRS);
  op_set_operands(fetch, island->results);
  while (island->previous) {
    if (!op_is_unused(island->previous))
      return op_error(island->previous, "is used outside of any conditional or loop");
    op_erase(island->previous);
  }
  return true;
}

static bool run_functionalize(PassRun *run) {
  FOR_EACH(graph, ops_of_kind(run->scratch, run->op, OP_TF_EXECUTOR_graph)) {
    bool has_control_flow = false;
    FOR_OPS(node, op_body(graph, 0)) {
      has_control_flow |= node->next && node->id != OP_TF_EXECUTOR_island;
    }
    if (has_control_flow && !graph->erased && !functionalize(run->scratch, graph)) return false;
  }
  return true;
}

const Pass functionalize_control_flow_pass = {
    .name = "tf-functionalize-control-flow",
    .summary = "Turn TF1's Switch, Merge and frames into tf.IfRegion and tf.WhileRegion",
    .anchor = ON_FUNCTIONS,
    .run = run_functionalize,
};
