#include "rewrite/fold.h"

// Moves constant operands to the right.
static bool order_operands(Op *op) {
  bool is_misplaced = false;
  for (int i = 1; i < op->operands.count && !is_misplaced; i++)
    is_misplaced = value_constant(op_operand(op, i - 1)) && !value_constant(op_operand(op, i));
  if (!is_misplaced) return false;
  Arena *arena = arena_create(op->context->arena);
  Values ordered = {0}, constants = {0};
  FOR_EACH(operand, op->operands) {
    Values *list = value_constant(operand) ? &constants : &ordered;
    vec_push(arena, list, operand);
  }
  vec_extend(arena, &ordered, constants);
  for (int i = ordered.count - 1; i >= 0; i--)
    if (op_operand(op, i) != ordered.items[i]) op_set_operand(op, i, ordered.items[i]);
  arena_destroy(arena);
  return true;
}

static Value *fold_by_traits(const Op *op) {
  if (op->results.count != 1 || !op->operands.count) return NULL;
  Value *operand = op_operand(op, 0);
  const Op *inner = op->operands.count == 1 ? defined_by(operand, op->id) : NULL;
  bool repeats = op->operands.count == 2 && op_operand(op, 1) == operand;
  Value *result = NULL;
  if (op_has_trait(op, TRAIT_IDEMPOTENT) && (inner || repeats)) result = operand;
  if (op_has_trait(op, TRAIT_INVOLUTION) && inner) result = op_operand(inner, 0);
  return result && result->type == result_type(op, 0) ? result : NULL;
}

static FoldOutcome call_hook(bool (*fold)(Op *, Folded *), Op *op, Folded *results) {
  for (int i = 0; i < op->results.count; i++) results[i] = (Folded){0};
  if (!fold || !fold(op, results)) return NOT_FOLDED;
  if (!op->results.count || !(results[0].value || results[0].attr)) return FOLDED_IN_PLACE;
  // In a graph region an op can be its own operand.
  return results[0].value == op_result(op, 0) ? NOT_FOLDED : FOLDED;
}

FoldOutcome op_fold(Op *op, Folded *results) {
  FoldOutcome outcome = call_hook(op->info->hooks->fold, op, results);
  if (outcome != NOT_FOLDED) return outcome;
  if (op_has_trait(op, TRAIT_COMMUTATIVE) && order_operands(op)) return FOLDED_IN_PLACE;
  Value *value = fold_by_traits(op);
  if (value && value->op != op) {
    results[0] = (Folded){.value = value};
    return FOLDED;
  }
  return call_hook(op->info->dialect ? op->info->dialect->fold : NULL, op, results);
}

FoldOutcome op_fold_and_replace(Op *op, Arena *scratch) {
  if (op_has_trait(op, TRAIT_CONSTANT)) return NOT_FOLDED;
  Folded *results = NEW_ARRAY(scratch, Folded, op->results.count);
  FoldOutcome outcome = op_fold(op, results);
  if (outcome != FOLDED) return outcome;
  Builder builder = builder_before(op);
  Values values = {0};
  for (int i = 0; i < op->results.count; i++) {
    Value *value = results[i].value;
    if (!value)
      value = build_constant(&builder, op->info->dialect, results[i].attr, result_type(op, i));
    if (!value) {
      while (i--)
        if (!results[i].value) op_erase(values.items[i]->op);
      return NOT_FOLDED;
    }
    vec_push(scratch, &values, value);
  }
  op_replace(op, values);
  return FOLDED;
}
