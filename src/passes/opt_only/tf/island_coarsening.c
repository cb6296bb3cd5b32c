// Merges islands wherever that delays nothing but the islands themselves.
//
//   %a, %c = tf_executor.island wraps "tf.Abs"(%x)          %b, %d = tf_executor.island {
//   %b, %d = tf_executor.island wraps "tf.Neg"(%a)    =>      %0 = "tf.Abs"(%x)
//                                                             %1 = "tf.Neg"(%0) ...
//
// An island joins its latest producer or its earliest user, if that is an island: no other node
// lies on a path between the two.
#include "analysis/dataflow.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

// A node of the graph, and the group of islands that will be merged at its place.
typedef struct Group {
  Op *node;
  int position;
  struct Group *joined;       // The group that this one has become part of, or NULL.
  struct Group *first, *last; // The members, in the order of their ops.
  struct Group *next;
  Vec(struct Group *) neighbours[2]; // The node's producers and its users.
} Group;

typedef enum { TO_PRODUCER, TO_USER } Direction;

static Group *leader(Group *group) {
  Group *root = group;
  while (root->joined) root = root->joined;
  while (group != root) {
    Group *next = group->joined;
    group->joined = root;
    group = next;
  }
  return root;
}

static Group *nearest(Group *group, Direction direction) {
  Group *best = NULL;
  for (Group *member = group->first; member; member = member->next) {
    FOR_EACH(neighbour, member->neighbours[direction]) {
      Group *other = leader(neighbour);
      if (other != group && (!best || (other->position < best->position) == (direction == TO_USER)))
        best = other;
    }
  }
  return best;
}

static bool join_nearest(Group *group, Direction direction) {
  if (group->joined || group->node->id != OP_TF_EXECUTOR_island) return false;
  Group *target = nearest(group, direction);
  if (!target || target->node->id != OP_TF_EXECUTOR_island) return false;
  Group *front = direction == TO_PRODUCER ? target : group;
  Group *back = direction == TO_PRODUCER ? group : target;
  front->last->next = back->first;
  target->first = front->first;
  target->last = back->last;
  group->joined = target;
  return true;
}

// Passes the fetched values through one island, which joins the otherwise unconnected ones.
static void gather_fetches(Arena *arena, Op *fetch) {
  Values data = node_data_operands(fetch), controls = node_control_operands(fetch);
  Builder builder = builder_before(fetch);
  Op *island = build_island(&builder, types_of(arena, data), controls);
  Builder inside = builder_at_end(op_body(island, 0), fetch->loc);
  build_op(&inside, OP_TF_EXECUTOR_yield, data, NO_TYPES, NO_ATTRS);
  op_set_operands(fetch, controls.count ? island->results : node_outputs(island));
}

static void coarsen(Arena *arena, Op *graph) {
  if (graph_fetch(graph)->operands.count) gather_fetches(arena, graph_fetch(graph));
  Ops nodes = body_ops(arena, op_body(graph, 0));
  Group *groups = NEW_ARRAY(arena, Group, nodes.count);
  PtrMap group_of = {.arena = arena};
  for (int i = 0; i < nodes.count; i++) {
    Group *group = &groups[i];
    *group = (Group){.node = nodes.items[i], .position = i, .first = group, .last = group};
    map_put(&group_of, group->node, group);
    FOR_EACH(input, node_inputs(arena, group->node)) {
      Group *producer = map_get(&group_of, input);
      vec_push(arena, &group->neighbours[TO_PRODUCER], producer);
      vec_push(arena, &producer->neighbours[TO_USER], group);
    }
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0; i < nodes.count; i++) changed |= join_nearest(&groups[i], TO_PRODUCER);
    for (int i = nodes.count - 1; i >= 0; i--) changed |= join_nearest(&groups[i], TO_USER);
  }
  for (int i = 0; i < nodes.count; i++) {
    if (groups[i].joined || groups[i].first == groups[i].last) continue;
    Ops islands = {0};
    for (Group *member = groups[i].first; member; member = member->next)
      vec_push(arena, &islands, member->node);
    islands_merge(arena, islands, groups[i].node);
  }
}

static bool run_island_coarsening(PassRun *run) {
  FOR_EACH(graph, ops_of_kind(run->scratch, run->op, OP_TF_EXECUTOR_graph))
    coarsen(run->scratch, graph);
  return true;
}

const Pass island_coarsening_pass = {
    .name = "tf-executor-island-coarsening",
    .summary = "Merge the islands of each graph",
    .anchor = ON_FUNCTIONS,
    .run = run_island_coarsening,
};
