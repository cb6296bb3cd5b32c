#include "rewrite/legalize.h"

#include "rewrite/pattern_index.h"

// Patterns may go round in circles, so one is not tried within its own work more often than this.
enum { MAX_DEPTH = 12, MAX_REPEATS = 2 };

typedef struct {
  Target target;
  PatternIndex index;
  Arena *scratch;
  const OpInfo *holder;
  const Pattern *active[MAX_DEPTH];
  int depth;
} Legalizer;

static bool legalize_op(Legalizer *legalizer, Op *op);

static bool may_try(const Legalizer *legalizer, const Pattern *pattern) {
  int repeats = 0;
  for (int i = 0; i < legalizer->depth; i++) repeats += legalizer->active[i] == pattern;
  return legalizer->depth < MAX_DEPTH && (repeats < MAX_REPEATS || !pattern->root);
}

// The pattern gets a copy of `op`, which is put after it. An op behind the copy uses the results
// that are in use, and so ends up with their replacements.
static bool try_pattern(Legalizer *legalizer, const Pattern *pattern, Op *op) {
  Op *copy = op_clone(op, NULL);
  op_move_after(copy, op);
  OpState state = {.info = legalizer->holder};
  FOR_EACH(result, op->results)
    if (result->uses) vec_push(legalizer->scratch, &state.operands, op_result(copy, result->index));
  Op *holder = op_create(op->context, &state);
  op_move_after(holder, copy);

  Builder builder = builder_before(copy);
  bool is_legal = pattern->apply(&builder, copy, legalizer->scratch);
  legalizer->active[legalizer->depth++] = pattern;
  for (Op *built = op->next, *next; is_legal && built != holder; built = next) {
    next = built->next;
    is_legal = legalize_op(legalizer, built);
  }
  legalizer->depth--;

  if (is_legal) {
    int held = 0;
    FOR_EACH(result, op->results)
      if (result->uses) value_replace_uses(result, op_operand(holder, held++));
    op_erase(op);
  }
  while (!is_legal && holder->previous != op) op_erase(holder->previous);
  op_erase(holder);
  return is_legal;
}

static bool legalize_op(Legalizer *legalizer, Op *op) {
  if (legalizer->target.is_legal(op)) return true;
  if (op->regions.count || op_has_trait(op, TRAIT_TERMINATOR)) return false;
  FOR_EACH(pattern, patterns_for(&legalizer->index, op))
    if (may_try(legalizer, pattern) && try_pattern(legalizer, pattern, op)) return true;
  return false;
}

void legalize(Op *root, Target target) {
  Context *context = root->context;
  Arena *arena = arena_create(context->arena);
  Legalizer legalizer = {target,
                         {target.patterns, {.arena = arena}},
                         arena_create(arena),
                         .holder = op_info_named(context, str("legalize.holder"))};
  FOR_EACH(op, ops_preorder(arena, root)) {
    legalize_op(&legalizer, op);
    arena_reset(legalizer.scratch);
  }
  arena_destroy(arena);
}
