#include "rewrite/constants.h"

typedef struct {
  const Block *home;
  const Dialect *dialect;
  Attr value;
  Type type;
  Op *op;
} Constant;

static bool same_constant(const void *member, const void *key) {
  const Constant *a = member, *b = key;
  return a->home == b->home && a->dialect == b->dialect && a->value == b->value &&
         a->type == b->type;
}

static Block *home_of(const Op *op, const Op *root) {
  for (;;) {
    const Op *parent = op_parent(op);
    if (parent == root || !parent->id ||
        op_has_trait(parent, TRAIT_ISOLATED | TRAIT_HOLDS_CONSTANTS))
      return op->block->region->first;
    op = parent;
  }
}

bool constant_pool_add(ConstantPool *pool, Op *op) {
  Block *home = home_of(op, pool->root);
  Constant key = {home, op->info->dialect, op_attr(op, "value"), result_type(op, 0), op};
  uint64_t hash = hash_pointer(hash_pointer(hash_pointer(0, home), key.value), key.type);
  const Constant *known = set_find(&pool->constants, hash, same_constant, &key);
  if (known) {
    op_replace(op, known->op->results);
    return false;
  }
  if (op->block != home || (op->previous && !map_has(&pool->members, op->previous)))
    op_insert(op, home, home->first);
  map_add(&pool->members, op);
  set_insert(&pool->constants, hash, arena_copy(pool->constants.arena, &key, sizeof key));
  return true;
}
