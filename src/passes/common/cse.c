// Merges ops that compute the same thing, and erases dead ones. Two reads are merged only within a
// block, and only if nothing between them may write.
//
//   %0 = "tf.Abs"(%x)
//   %1 = "tf.Abs"(%x)          =>    %0 = "tf.Abs"(%x)
//   %2 = "tf.Mul"(%0, %1)            %2 = "tf.Mul"(%0, %0)
#include "rewrite/pass.h"

// The latest op of each form. The walk never returns to where an earlier one would serve.
typedef struct {
  Op *op;
  int64_t writes_before;
} Available;

typedef struct {
  Arena *arena;
  HashSet available;
  Dominance dominance;
  int64_t writes;
  Ops dead;
} Eliminator;

static bool is_swappable(const Op *op) {
  return op->operands.count == 2 && op_has_trait(op, TRAIT_COMMUTATIVE);
}

static uint64_t hash_op(const Op *op) {
  uint64_t hash = hash_pointer(hash_pointer(0, op->info), op->attrs);
  FOR_EACH(result, op->results) hash = hash_pointer(hash, result->type);
  if (is_swappable(op))
    return hash_pointer(hash, op_operand(op, 0)) + hash_pointer(hash, op_operand(op, 1));
  FOR_EACH(operand, op->operands) hash = hash_pointer(hash, operand);
  return hash;
}

static bool computes_the_same(const void *member, const void *key) {
  const Op *a = ((const Available *)member)->op, *b = key;
  if (a->info != b->info || a->attrs != b->attrs || a->results.count != b->results.count)
    return false;
  for (int i = 0; i < a->results.count; i++)
    if (result_type(a, i) != result_type(b, i)) return false;
  return values_equal(a->operands, b->operands) ||
         (is_swappable(b) && values_equal(a->operands, VALUES(op_operand(b, 1), op_operand(b, 0))));
}

static void merge_with_earlier(Eliminator *eliminator, Op *op) {
  uint64_t hash = hash_op(op);
  Available *earlier = set_find(&eliminator->available, hash, computes_the_same, op);
  if (!earlier) {
    earlier = NEW(eliminator->arena, Available);
    set_insert(&eliminator->available, hash, earlier);
  } else if (op_is_pure(op) ? value_reaches(&eliminator->dominance, op_result(earlier->op, 0), op)
                            : earlier->op->block == op->block &&
                                  earlier->writes_before == eliminator->writes) {
    op_replace(op, earlier->op->results);
    return;
  }
  *earlier = (Available){op, eliminator->writes};
}

static bool allocates(const Op *op) {
  for (int i = 0; i < op->info->effect_count; i++)
    if (op->info->effects[i].kind == EFFECT_ALLOCATE) return true;
  return false;
}

static void eliminate_within(Arena *arena, Op *root) {
  Eliminator eliminator = {arena, {.arena = arena}, {{.arena = arena}}, 0, {0}};
  for (Op *op = walk_next(root, root), *next; op; op = next) {
    bool is_isolated = op_has_trait(op, TRAIT_ISOLATED);
    next = is_isolated ? walk_skip(op, root) : walk_next(op, root);
    if (is_isolated)
      eliminate_within(arena, op);
    else if (!op_is_read_only(op))
      eliminator.writes++;
    else if (op_is_dead(op))
      vec_push(arena, &eliminator.dead, op);
    else if (op->results.count && !op->regions.count && !allocates(op))
      merge_with_earlier(&eliminator, op);
  }
  FOR_EACH(op, eliminator.dead) op_erase(op);
}

static bool run_cse(PassRun *run) {
  eliminate_within(run->scratch, run->op);
  return true;
}

const Pass cse_pass = {
    .name = "cse",
    .summary = "Merge common subexpressions",
    .run = run_cse,
};
