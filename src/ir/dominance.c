#include "ir/dominance.h"

#include "ir/context.h"
#include "ir/op.h"

typedef struct Node {
  const Block *block;
  Vec(struct Node *) predecessors;
  struct Node *dominator;
  int visited_successors;
  int finish; // Its position in postorder.
  // The blocks that it dominates are numbered from `first` up to `first + size`.
  int first, size, next_free;
} Node;
typedef Vec(Node *) Nodes;

static Node *add_node(PtrMap *nodes, const Block *block) {
  Node *node = NEW(nodes->arena, Node);
  *node = (Node){.block = block, .size = 1};
  map_put(nodes, block, node);
  return node;
}

static Nodes reachable_in_postorder(PtrMap *nodes, const Block *entry) {
  Nodes order = {0}, path = {0};
  vec_push(nodes->arena, &path, add_node(nodes, entry));
  while (path.count) {
    Node *node = vec_last(path);
    const Op *branch = node->block->last;
    if (!branch || node->visited_successors == branch->successors.count) {
      node->finish = order.count;
      vec_push(nodes->arena, &order, vec_pop(&path));
      continue;
    }
    const Block *target = branch->successors.items[node->visited_successors++];
    Node *successor = map_get(nodes, target);
    if (!successor) {
      successor = add_node(nodes, target);
      vec_push(nodes->arena, &path, successor);
    }
    vec_push(nodes->arena, &successor->predecessors, node);
  }
  return order;
}

static Node *common_dominator(Node *a, Node *b) {
  while (a != b) {
    if (a->finish < b->finish)
      a = a->dominator;
    else
      b = b->dominator;
  }
  return a;
}

// The iteration of Cooper, Harvey and Kennedy.
static void build_tree(PtrMap *nodes, const Block *entry) {
  Nodes order = reachable_in_postorder(nodes, entry);
  Node *root = vec_pop(&order);
  root->dominator = root;
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = order.count - 1; i >= 0; i--) {
      Node *node = order.items[i], *dominator = NULL;
      FOR_EACH(predecessor, node->predecessors) {
        if (!predecessor->dominator) continue;
        dominator = dominator ? common_dominator(dominator, predecessor) : predecessor;
      }
      changed |= node->dominator != dominator;
      node->dominator = dominator;
    }
  }
  FOR_EACH(node, order) node->dominator->size += node->size;
  root->next_free = 1;
  for (int i = order.count - 1; i >= 0; i--) {
    Node *node = order.items[i];
    node->first = node->dominator->next_free;
    node->next_free = node->first + 1;
    node->dominator->next_free += node->size;
  }
}

static const Node *node_of(Dominance *dominance, const Block *block) {
  const Block *entry = block->region->first;
  if (!map_has(&dominance->nodes, entry)) build_tree(&dominance->nodes, entry);
  return map_get(&dominance->nodes, block);
}

bool block_is_reachable(Dominance *dominance, const Block *block) {
  return block_is_entry(block) || node_of(dominance, block);
}

bool block_dominates(Dominance *dominance, const Block *a, const Block *b) {
  if (a == b || block_is_entry(a)) return true;
  const Node *outer = node_of(dominance, a), *inner = node_of(dominance, b);
  if (!inner || !outer) return !inner;
  return inner->first >= outer->first && inner->first < outer->first + outer->size;
}

static bool ignores_order(const Block *block) {
  const Op *parent = block_parent(block);
  return parent && (op_has_trait(parent, TRAIT_GRAPH_REGION) ||
                    (!parent->id && region_has_one_block(block->region)));
}

bool block_is_ordered(Dominance *dominance, const Block *block) {
  return !ignores_order(block) && block_is_reachable(dominance, block);
}

bool value_reaches(Dominance *dominance, const Value *value, const Op *user) {
  const Block *home = value_block(value);
  if (!home) return false;
  while (user && user->block && user->block->region != home->region) user = op_parent(user);
  if (!user || !user->block) return false;
  if (user->block != home) return home->region && block_dominates(dominance, home, user->block);
  return !value->op || op_is_before(value->op, user) || ignores_order(home);
}

bool value_dominates(const Value *value, const Op *user) {
  Dominance dominance = {{.arena = user->context->scratch}};
  bool dominates = value_reaches(&dominance, value, user);
  arena_reset(user->context->scratch);
  return dominates;
}
