// The types of the variables of tf.While, tf.WhileRegion and tfl.while.
//
// Without `shape_invariant` a variable keeps the type that it enters with. With it, and in a
// tfl.while, the shape may change. Solving such a loop guesses that it does not, and widens the
// guess by what the body gives back until the guess holds.
#include "dialects/tf_executor/ids.h"
#include "dialects/tfl/ids.h"
#include "passes/tf/control_flow/editing.h"
#include "passes/tf/shapes/inferrer.h"

typedef struct {
  Op *op;
  Function *functions[2]; // The condition and the body of a tf.While, where they can be entered.
  Block *blocks[2];       // NULL where they cannot.
  Values next;            // What the body gives back. Empty if that is unknown.
} Loop;

static bool shapes_may_change(const Op *loop) {
  return loop->id == OP_TFL_while || op_has_attr(loop, "shape_invariant");
}

Type loop_variable_type(const Op *loop, int index) {
  Type operand = operand_type(loop, index);
  return shapes_may_change(loop) ? type_common_shape(operand, result_type(loop, index)) : operand;
}

static Loop open_loop(Inferrer *inferrer, Op *op) {
  static const char *const names[] = {"cond", "body"};
  Loop loop = {.op = op};
  for (int i = 0; i < COUNT_OF(names); i++) {
    if (op->regions.count) {
      loop.blocks[i] = op_body(op, i);
      loop.next = loop.blocks[i]->last->operands;
      continue;
    }
    Function *function = function_of(inferrer, op_callee(op, names[i]));
    loop.next = returned_values(function);
    if (!enter_function(inferrer, function, op->operands.count)) continue;
    loop.functions[i] = function;
    loop.blocks[i] = func_body(function->node->func);
  }
  if (loop.next.count != op->operands.count) loop.next = NO_VALUES;
  return loop;
}

// Looks through identities, islands and graphs.
static Value *origin_of(Value *value) {
  for (;;) {
    value = tf_skip_identities(value);
    if (!op_is(value->op, OP_TF_EXECUTOR_island) && !op_is(value->op, OP_TF_EXECUTOR_graph))
      return value;
    value = op_operand(op_body(value->op, 0)->last, value->index);
  }
}

// What is known of a variable's elements: as much as on entry, if the body leaves it alone.
static Attr variable_fact(Inferrer *inferrer, const Loop *loop, int index) {
  Attr fact = fact_of(inferrer, op_operand(loop->op, index));
  if (!fact || !loop->blocks[1] || !loop->next.count) return NULL;
  return origin_of(loop->next.items[index]) == block_arg(loop->blocks[1], index) ? fact : NULL;
}

static void visit_with(Inferrer *inferrer, const Loop *loop, Types types) {
  for (int i = 0; i < COUNT_OF(loop->blocks); i++) {
    if (!loop->blocks[i]) continue;
    FOR_EACH(arg, loop->blocks[i]->args) {
      refine(inferrer, arg, types.items[arg->index]);
      set_fact(inferrer, arg, variable_fact(inferrer, loop, arg->index));
    }
    if (loop->functions[i])
      infer_function(inferrer, loop->functions[i]);
    else
      infer_block(inferrer, loop->blocks[i]);
  }
}

// Returns whether the guess has changed. `declared` is known to hold.
static bool widen(const Loop *loop, Types declared, Types guess) {
  bool has_changed = false;
  for (int i = 0; i < guess.count; i++) {
    Type wider = tf_common_type(guess.items[i], loop->next.items[i]->type);
    wider = type_refined_by(declared.items[i], wider);
    has_changed |= wider != guess.items[i];
    guess.items[i] = wider;
  }
  return has_changed;
}

static Types solve(Inferrer *inferrer, const Loop *loop) {
  Types declared = types_of(inferrer->arena, loop->blocks[1]->args);
  Types guess = types_of(inferrer->arena, loop->op->operands);
  for (int i = 0; i < guess.count; i++)
    guess.items[i] = type_refined_by(declared.items[i], guess.items[i]);
  int changes = inferrer->changes.count;
  inferrer->guesses++;
  for (;;) {
    bool is_last = inferrer->fuel <= 0;
    if (is_last) guess = declared;
    visit_with(inferrer, loop, guess);
    if (is_last || !widen(loop, declared, guess)) break;
    undo_changes(inferrer, changes);
  }
  inferrer->guesses--;
  return guess;
}

static Types infer_variables(Inferrer *inferrer, const Loop *loop) {
  Op *op = loop->op;
  bool may_change = shapes_may_change(op);
  if (may_change && inferrer->solve_loops && loop->blocks[1] && loop->next.count)
    return solve(inferrer, loop);
  Types types = types_of(inferrer->arena, op->operands);
  for (int i = 0; i < types.count; i++) types.items[i] = loop_variable_type(op, i);
  visit_with(inferrer, loop, types);
  for (int i = 0; may_change && i < loop->next.count; i++) {
    Type last = type_common_shape(operand_type(op, i), loop->next.items[i]->type);
    types.items[i] = type_refined_by(types.items[i], last);
  }
  return types;
}

// A list that the loop fills may now have a known element shape.
static bool refine_new_lists(Inferrer *inferrer, const Op *loop) {
  bool has_changed = false;
  FOR_EACH(operand, loop->operands) {
    if (operand->op && tf_is_variant(operand->type) && is_typed_by_uses(operand->op))
      has_changed |= refine_from_uses(inferrer, operand->op);
  }
  return has_changed;
}

void infer_loop(Inferrer *inferrer, Op *op) {
  if (op->operands.count != op->results.count || (op->regions.count && !has_plain_condition(op))) {
    FOR_EACH(region, op->regions) infer_block(inferrer, region->first);
    return;
  }
  Loop loop = open_loop(inferrer, op);
  Types types;
  do types = infer_variables(inferrer, &loop);
  while (inferrer->fuel > 0 && refine_new_lists(inferrer, op));
  FOR_EACH(result, op->results) {
    refine(inferrer, result, types.items[result->index]);
    set_fact(inferrer, result, variable_fact(inferrer, &loop, result->index));
  }
}
