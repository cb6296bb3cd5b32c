#include "passes/tf/executor/frames.h"

#include "analysis/dataflow.h"
#include "dialects/tf/ids.h"
#include "dialects/tf_executor/tf_executor.h"

// Each use of a Switch starts a conditional of its own, and those that meet in a node become one.
// So two conditionals on one predicate stay apart, and one may depend on the other.

typedef struct {
  Item *from, *to;
} Edge;

typedef struct {
  Arena *arena;
  PtrMap items; // For each node.
  StrMap loops; // By the name of their frame.
  Items nodes, constructs;
  Vec(Edge) edges;
  BranchResults results;
} Finder;

static bool merges_iterations(const Op *merge) {
  FOR_EACH(operand, merge->operands) {
    if (defined_by(operand, OP_TF_EXECUTOR_NextIteration_Source)) return true;
  }
  return false;
}

bool switches_on_loop_cond(const Op *node) {
  return node->id == OP_TF_EXECUTOR_Switch &&
         defined_by(op_operand(node, 1), OP_TF_EXECUTOR_LoopCond);
}

static Item *resolved(Item *item) {
  while (item && item->same_as) {
    if (item->same_as->same_as) item->same_as = item->same_as->same_as;
    item = item->same_as;
  }
  return item;
}

static int depth_of(Scope scope) { return scope.construct ? scope.construct->depth : 0; }

static Scope outer(Scope scope) { return resolved(scope.construct)->scope; }

static Item *add_construct(Finder *finder, Scope scope) {
  Item *construct = NEW(finder->arena, Item);
  *construct = (Item){.scope = scope, .depth = depth_of(scope) + 1};
  vec_push(finder->arena, &finder->constructs, construct);
  return construct;
}

// The predicate as it is outside the identities, branches and frames that it was handed through.
static Value *original_predicate(Value *value) {
  for (;;) {
    const Op *op = value->op;
    if (op && op_is(island_wrapped_op(op), OP_TF_Identity))
      op = island_wrapped_op(op);
    else if (!(op_is(op, OP_TF_EXECUTOR_Switch) && !switches_on_loop_cond(op)) &&
             !(op_is(op, OP_TF_EXECUTOR_Enter) && op_bool(op, "is_constant")))
      return value;
    value = op_operand(op, 0);
  }
}

// Makes two scopes of one depth the same. False if they cannot be.
static bool unify(Scope a, Scope b) {
  while (a.construct) {
    Item *first = resolved(a.construct), *second = resolved(b.construct);
    if (a.side != b.side) return false;
    if (first == second) return true;
    if (first->is_loop || second->is_loop ||
        original_predicate(first->predicate) != original_predicate(second->predicate))
      return false;
    second->same_as = first;
    a = first->scope;
    b = second->scope;
  }
  return true;
}

// Sets `scope` to the inner of the two.
static bool nest(Scope *scope, Scope other) {
  Scope inner = *scope;
  if (depth_of(other) > depth_of(inner)) {
    inner = other;
    other = *scope;
  }
  *scope = inner;
  while (depth_of(inner) > depth_of(other)) inner = outer(inner);
  return unify(inner, other);
}

// The item that stands for a value at one use. Its scope is where the value is alive.
static Item *source_of(Finder *finder, const Value *value) {
  Item *producer = value->op ? map_get(&finder->items, value->op) : NULL;
  if (!producer || value->op->id != OP_TF_EXECUTOR_Switch || type_is_control(value->type))
    return producer;
  Item *output = NEW(finder->arena, Item);
  output->scope = (Scope){producer->scope.construct, value->index};
  if (!switches_on_loop_cond(value->op)) {
    output->scope.construct = add_construct(finder, producer->scope);
    output->scope.construct->predicate = op_operand(value->op, 1);
  }
  vec_push(finder->arena, &finder->edges, (Edge){producer, output});
  return output;
}

static Items sources_of(Finder *finder, Item *item) {
  Items sources = {0};
  FOR_EACH(value, op_inputs(finder->arena, item->node)) {
    Item *source = source_of(finder, value);
    if (!source) continue;
    vec_push(finder->arena, &sources, source);
    vec_push(finder->arena, &finder->edges, (Edge){source, item});
  }
  return sources;
}

// For the inputs of a Merge. An argument of the function has no source, and is always alive.
static bool are_alive_together(Items sources, int count) {
  Scope first = sources.count < count ? (Scope){0} : sources.items[0]->scope;
  FOR_EACH(source, SUBLIST(sources, 0, (int)min_int(count, sources.count))) {
    if (depth_of(source->scope) != depth_of(first) || source->scope.side != first.side)
      return false;
  }
  return true;
}

static bool place_branch_merge(Finder *finder, Item *item, Items sources) {
  if (node_data_operands(item->node).count != 2 || sources.count < 2) return false;
  Scope a = sources.items[0]->scope, b = sources.items[1]->scope;
  if (!a.construct || a.construct->is_loop || depth_of(a) != depth_of(b) || a.side == b.side ||
      !unify(a, (Scope){b.construct, a.side}))
    return false;
  item->scope = outer(a);
  vec_push(finder->arena, &finder->results, (BranchResult){item->node, a});
  return true;
}

// A loop variable's Merge brings it into the loop. Until then, Enter is in the outer scope.
static bool place_loop_merge(Finder *finder, Item *item) {
  if (node_data_operands(item->node).count != 2) return false;
  const Op *enter = defined_by(loop_variable_start(item->node), OP_TF_EXECUTOR_Enter);
  if (!enter) return false;
  Item *loop = strmap_get(&finder->loops, op_string(enter, "frame_name"));
  if (!loop) {
    loop = add_construct(finder, item->scope);
    loop->is_loop = true;
    strmap_put(&finder->loops, op_string(enter, "frame_name"), loop);
  }
  if (depth_of(loop->scope) != depth_of(item->scope) || !unify(loop->scope, item->scope))
    return false;
  vec_push(finder->arena, &loop->variables, item->node);
  item->scope = (Scope){loop, 0};
  return true;
}

static bool is_in_loop(const Item *item) {
  return item->scope.construct && item->scope.construct->is_loop;
}

static bool place(Finder *finder, Item *item) {
  Op *node = item->node;
  Items sources = sources_of(finder, item);
  if (node->id == OP_TF_EXECUTOR_Merge && !merges_iterations(node)) {
    item->takes_first = are_alive_together(sources, node_data_operands(node).count);
    if (!item->takes_first) return place_branch_merge(finder, item, sources);
  }
  FOR_EACH(source, sources)
    if (!nest(&item->scope, source->scope)) return false;
  switch (node->id) {
  case OP_TF_EXECUTOR_Merge: return item->takes_first || place_loop_merge(finder, item);
  case OP_TF_EXECUTOR_LoopCond:
    if (!is_in_loop(item) || item->scope.side || item->scope.construct->loop_cond) return false;
    item->scope.construct->loop_cond = node;
    return true;
  case OP_TF_EXECUTOR_Exit:
    if (!is_in_loop(item) || !op_operand(node, 0)->op ||
        !switches_on_loop_cond(op_operand(node, 0)->op))
      return false;
    item->scope = outer(item->scope);
    return !sources.items[0]->scope.side;
  case OP_TF_EXECUTOR_Switch:
    return !switches_on_loop_cond(node) || defined_by(op_operand(node, 0), OP_TF_EXECUTOR_Merge);
  case OP_TF_EXECUTOR_fetch: return !item->scope.construct;
  default: return node->id != OP_TF_EXECUTOR__SwitchN;
  }
}

static bool same_scope(Scope a, Scope b) {
  return resolved(a.construct) == resolved(b.construct) && a.side == b.side;
}

// Notes the edge between the items around its ends that share a scope.
static void order_by(Finder *finder, Edge edge) {
  while (edge.from != edge.to && !same_scope(edge.from->scope, edge.to->scope)) {
    Item **deeper = depth_of(edge.from->scope) > depth_of(edge.to->scope) ? &edge.from : &edge.to;
    *deeper = resolved((*deeper)->scope.construct);
  }
  if (edge.from != edge.to) vec_push(finder->arena, &edge.to->needs, edge.from);
}

// What a loop hands to its next iteration may come from outside it, and must be ready before it.
static void order_next_iteration(Finder *finder, Item *loop) {
  FOR_EACH(merge, loop->variables) {
    Item *sink = map_get(&finder->items, loop_variable_sink(merge));
    Item *end_of_body = NEW(finder->arena, Item);
    end_of_body->scope = (Scope){loop, 1};
    order_by(finder, (Edge){sink, end_of_body});
  }
}

Op *loop_variable_sink(const Op *merge) {
  return source_sink(
      op_operand(merge, !defined_by(op_operand(merge, 0), OP_TF_EXECUTOR_NextIteration_Source))
          ->op);
}

Value *loop_variable_start(const Op *merge) {
  return op_operand(merge,
                    defined_by(op_operand(merge, 0), OP_TF_EXECUTOR_NextIteration_Source) != NULL);
}

static void file_under_scope(Finder *finder, Item *item, Items *top) {
  Item *construct = resolved(item->scope.construct);
  vec_push(finder->arena, construct ? &construct->sides[item->scope.side] : top, item);
}

bool find_frames(Arena *arena, Op *graph, Items *items) {
  Finder finder = {.arena = arena, .items = {.arena = arena}, .loops = {{.arena = arena}}};
  FOR_OPS(node, op_body(graph, 0)) {
    if (node->id == OP_TF_EXECUTOR_NextIteration_Source) continue;
    Item *item = NEW(arena, Item);
    item->node = node;
    if (!place(&finder, item) || depth_of(item->scope) >= MAX_NESTING / 2)
      return op_error(node, "is not nested as tf.cond and tf.while_loop nest their nodes");
    map_put(&finder.items, node, item);
    vec_push(arena, &finder.nodes, item);
  }
  FOR_EACH(edge, finder.edges) order_by(&finder, edge);
  FOR_EACH(item, finder.nodes) file_under_scope(&finder, item, items);
  FOR_EACH(result, finder.results) {
    vec_push(arena, &resolved(result.first.construct)->results, result);
  }
  FOR_EACH(construct, finder.constructs) {
    if (construct->is_loop && !construct->loop_cond)
      return op_error(construct->variables.items[0], "is in a loop that has no condition");
    if (construct->is_loop) order_next_iteration(&finder, construct);
    if (!construct->same_as) file_under_scope(&finder, construct, items);
  }
  return true;
}
