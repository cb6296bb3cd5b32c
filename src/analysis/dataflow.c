#include "analysis/dataflow.h"

#include <stdlib.h>

bool op_set_add(OpSet *set, Op *op) {
  if (!map_add(&set->members, op)) return false;
  vec_push(set->members.arena, &set->list, op);
  return true;
}

OpSet op_set_of(Arena *arena, Ops ops) {
  OpSet set = op_set(arena);
  FOR_EACH(op, ops) op_set_add(&set, op);
  return set;
}

static int compare_order(const void *a, const void *b) {
  const Op *x = *(Op *const *)a, *y = *(Op *const *)b;
  if (x == y) return 0;
  return op_is_before(x, y) ? -1 : 1;
}

Ops ops_in_order(Arena *arena, Ops ops) {
  if (ops.count < 2) return ops;
  Ops sorted = op_set_of(arena, ops).list;
  qsort((void *)sorted.items, (size_t)sorted.count, sizeof(Op *), compare_order);
  return sorted;
}

Ops body_ops(Arena *arena, const Block *block) {
  Ops ops = {0};
  FOR_OPS(op, block)
    if (!op_has_trait(op, TRAIT_TERMINATOR)) vec_push(arena, &ops, op);
  return ops;
}

Values op_inputs(Arena *arena, const Op *op) {
  if (!op->regions.count) return op->operands;
  Values inputs = captured_values(arena, op->regions);
  vec_extend(arena, &inputs, op->operands);
  return inputs;
}

Ops op_users(Arena *arena, const Op *op) {
  Ops users = {0};
  FOR_EACH(result, op->results) {
    FOR_USES(use, result) {
      Op *user = op_ancestor_in(use->op, op->block);
      if (user) vec_push(arena, &users, user);
    }
  }
  return users;
}

static bool is_used_beyond(const OpSet *set, const Value *value) {
  FOR_USES(use, value)
    if (!op_set_has(set, op_ancestor_in(use->op, value->op->block))) return true;
  return false;
}

Values escaping_values(Arena *arena, Ops ops) {
  OpSet set = op_set_of(arena, ops);
  Values values = {0};
  FOR_EACH(op, ops)
    FOR_EACH(result, op->results)
      if (is_used_beyond(&set, result)) vec_push(arena, &values, result);
  return values;
}

void sink_users_below(Arena *arena, Op *op) {
  OpSet early = op_set(arena);
  for (int i = -1; i < early.list.count; i++)
    FOR_EACH(user, op_users(arena, i < 0 ? op : early.list.items[i]))
      if (op_is_before(user, op)) op_set_add(&early, user);
  Op *anchor = op->next;
  FOR_EACH(user, ops_in_order(arena, early.list)) op_insert(user, op->block, anchor);
}
