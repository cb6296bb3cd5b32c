#include "rewrite/legalize.h"

#include "ir/infer.h"
#include "rewrite/pattern_index.h"

// Patterns may go round in circles, so one is not tried within its own work more often than this.
enum { MAX_DEPTH = 24, MAX_REPEATS = 2 };

typedef struct {
  Target target;
  PatternIndex index, entries;
  Arena *scratch;
  const OpInfo *holder;
  const Pattern *active[MAX_DEPTH];
  int depth;
} Legalizer;

static bool legalize_built(Legalizer *legalizer, Op *first, const Op *end);

static void refine_shape(Value *value, Type known) {
  Type type = type_is_tensor(known) && type_is_tensor(value->type)
                  ? type_refine_shape(value->type, known)
                  : NULL;
  if (type) value_set_type(value, type);
}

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
  is_legal = is_legal && legalize_built(legalizer, op->next, holder);
  legalizer->depth--;

  if (is_legal) {
    int held = 0;
    FOR_EACH(result, op->results) {
      if (!result->uses) continue;
      Value *replacement = op_operand(holder, held++);
      if (legalizer->target.infers_types && value_has_one_use(replacement) && replacement->op)
        refine_shape(replacement, result->type);
      value_replace_uses(result, replacement);
    }
    op_erase(op);
  }
  while (!is_legal && holder->previous != op) op_erase(holder->previous);
  op_erase(holder);
  return is_legal;
}

static bool try_patterns(Legalizer *legalizer, PatternIndex *index, Op *op) {
  FOR_EACH(pattern, patterns_for(index, op))
    if (may_try(legalizer, pattern) && try_pattern(legalizer, pattern, op)) return true;
  return false;
}

// False if the op turns out to be invalid.
static bool infer_types(Arena *scratch, Op *op) {
  Types types;
  if (!op_infer_types(scratch, op, NULL, &types)) return !op->info->hooks->infer;
  FOR_EACH(result, op->results) refine_shape(result, types.items[result->index]);
  return true;
}

static bool legalize_built(Legalizer *legalizer, Op *first, const Op *end) {
  for (Op *op = first, *next; op != end; op = next) {
    next = op->next;
    if (legalizer->target.infers_types && !infer_types(legalizer->scratch, op)) return false;
    if (!legalizer->target.is_legal(op)) {
      if (!try_patterns(legalizer, &legalizer->index, op)) return false;
      continue;
    }
    FOR_EACH(region, op->regions)
      if (region->first && !legalize_built(legalizer, region->first->first, NULL)) return false;
  }
  return true;
}

static Legalizer legalizer_for(Arena *arena, Context *context, Target target) {
  return (Legalizer){target,
                     {target.patterns, {.arena = arena}},
                     {target.entry_patterns, {.arena = arena}},
                     arena_create(arena),
                     .holder = op_info_named(context, str("legalize.holder"))};
}

static void legalize_op(Legalizer *legalizer, Op *op) {
  if (!try_patterns(legalizer, &legalizer->index, op))
    try_patterns(legalizer, &legalizer->entries, op);
  arena_reset(legalizer->scratch);
}

void legalize(Op *root, Target target) {
  Arena *arena = arena_create(root->context->arena);
  Legalizer legalizer = legalizer_for(arena, root->context, target);
  FOR_EACH(op, ops_preorder(arena, root))
    if (!op->regions.count && !op_has_trait(op, TRAIT_TERMINATOR) && !target.is_legal(op))
      legalize_op(&legalizer, op);
  arena_destroy(arena);
}

void legalize_ops(Arena *arena, Ops ops, Target target) {
  if (!ops.count) return;
  Legalizer legalizer = legalizer_for(arena, ops.items[0]->context, target);
  FOR_EACH(op, ops)
    if (!op->erased) legalize_op(&legalizer, op);
}
