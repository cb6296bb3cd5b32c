#include "passes/mlrt/streams.h"

#include "analysis/dataflow.h"
#include "passes/mlrt/mlrt.h"

// Small enough that no sum of costs overflows.
#define MAX_COST ((int64_t)1 << 32)

// A stream in the making. Merged ones form a union-find forest.
typedef struct Group {
  struct Group *merged_into;
  int64_t cost;
  Stream stream;
} Group;

// An op in the tree, or the function's entry.
typedef struct Node {
  Op *op;
  int64_t cost, path_cost;
  Vec(struct Node *) children;
  Group *group;
} Node;

typedef Vec(Node *) Nodes;
typedef Vec(Group *) Groups;

bool is_copied_into_streams(const Op *op) {
  return op_has_trait(op, TRAIT_CONSTANT) || op->id == OP_TF__TfrtGetResource;
}

static int64_t size_of(Type type, int64_t unranked_size) {
  if (!type_is_ranked(type)) return unranked_size;
  int64_t size = 1;
  FOR_EACH(dim, type->dims)
    if (dim > 1) size = dim > MAX_COST / size ? MAX_COST : size * dim;
  return size;
}

int64_t op_cost(const Op *op, int64_t default_cost) {
  switch (op->id) {
  case OP_FUNC_return:
  case OP_TF_Shape:
  case OP_TF_StridedSlice:
  case OP_TF_Reshape:
  case OP_TF_ExpandDims: return 1;
  // These touch only a few rows of a large operand.
  case OP_TF_GatherV2:
  case OP_TF_SparseSegmentSum:
  case OP_TF_SparseSegmentMean:
  case OP_TF_SparseSegmentSqrtN: return size_of(result_type(op, 0), default_cost);
  case OP_TF_LookupTableFindV2: {
    bool hashes_strings = type_dtype(operand_type(op, 1)) == DT_STRING;
    return min_int(size_of(result_type(op, 0), default_cost) * (hashes_strings ? 128 : 8),
                   MAX_COST);
  }
  default: break;
  }
  if (!op_in_dialect(op, "tf")) return default_cost;
  int64_t cost = 1;
  FOR_EACH(operand, op->operands) cost += size_of(operand->type, default_cost);
  return min_int(cost, MAX_COST);
}

int64_t default_op_cost(const Block *block) {
  int64_t cost = 1;
  FOR_EACH(arg, block->args) cost = max_int(cost, size_of(arg->type, 1));
  return cost;
}

// The entry, and then the ops in order.
static Nodes build_tree(Arena *arena, const Block *block, const PtrMap *costs) {
  int64_t default_cost = default_op_cost(block);
  Nodes nodes = {0};
  PtrMap node_of = {.arena = arena};
  Node *entry = NEW(arena, Node);
  vec_push(arena, &nodes, entry);
  FOR_OPS(op, block) {
    if (is_copied_into_streams(op)) continue;
    Node *parent = entry;
    FOR_EACH(input, op_inputs(arena, op)) {
      Node *producer = input->op ? map_get(&node_of, input->op) : NULL;
      if (producer && producer->path_cost > parent->path_cost) parent = producer;
    }
    Node *node = NEW(arena, Node);
    *node = (Node){
        .op = op, .cost = costs ? max_int(map_get_index(costs, op), 0) : op_cost(op, default_cost)};
    node->path_cost = parent->path_cost + node->cost;
    vec_push(arena, &parent->children, node);
    vec_push(arena, &nodes, node);
    map_put(&node_of, op, node);
  }
  return nodes;
}

static Group *group_of(Node *node) {
  Group *root = node->group;
  while (root->merged_into) root = root->merged_into;
  for (Group *at = node->group, *next; at != root; at = next) {
    next = at->merged_into;
    at->merged_into = root;
  }
  return root;
}

static void merge_groups(Group *into, Group *from) {
  into->cost += from->cost;
  from->merged_into = into;
}

// The group that a node with children joins. That of the terminator always wins, so that it stays
// in the function.
static Group *join_children(const Node *node, Group *main, int64_t threshold) {
  Group *cheap = NULL, *best = NULL;
  FOR_EACH(child, node->children) {
    Group *group = group_of(child);
    if (group != main && group->cost < threshold) {
      if (cheap) merge_groups(cheap, group);
      group = cheap ? cheap : group;
      cheap = group->cost < threshold ? group : NULL;
    }
    if (!best || group == main || (best != main && group->cost > best->cost)) best = group;
  }
  if (cheap && cheap != best) merge_groups(best, cheap);
  return best;
}

static Groups form_groups(Arena *arena, Nodes nodes, int64_t threshold) {
  Groups groups = {0};
  for (int i = nodes.count - 1; i >= 0; i--) {
    Node *node = nodes.items[i];
    if (node->children.count) {
      node->group = join_children(node, groups.items[0], threshold);
    } else {
      node->group = NEW(arena, Group);
      node->group->stream.number = groups.count;
      vec_push(arena, &groups, node->group);
    }
    node->group->cost += node->cost;
  }
  return groups;
}

StreamPlan plan_streams(Arena *arena, const Block *block, const PtrMap *costs, int64_t threshold) {
  Nodes nodes = build_tree(arena, block, costs);
  StreamPlan plan = {.of_op = {.arena = arena}};
  FOR_EACH(group, form_groups(arena, nodes, threshold))
    if (!group->merged_into) vec_push(arena, &plan.streams, &group->stream);
  FOR_EACH(node, nodes) {
    Stream *stream = &group_of(node)->stream;
    if (node->op) {
      vec_push(arena, &stream->ops, node->op);
      map_put(&plan.of_op, node->op, stream);
    }
    FOR_EACH(child, node->children) {
      Stream *started = &group_of(child)->stream;
      if (started == stream || started->parent) continue;
      started->parent = stream;
      started->started_by = node->op;
      vec_push(arena, &stream->children, started);
    }
  }
  return plan;
}
