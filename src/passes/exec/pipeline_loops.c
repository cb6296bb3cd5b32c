// Lets the iterations of a loop overlap, where much of each needs little from the one before.
//
//   while i < n:                    lead:  x = xs[i]; i += 1
//     ys[i] = f(xs[i]); i += 1  =>  work:  y = f(x)               many iterations at once
//                                   tail:  ys[i] = y
//
// The lead computes the part of the state that the condition and the work need, and may run ahead.
// The tail has all that needs the rest of the state, and all that changes anything.
#include "dialects/func/func.h"
#include "passes/exec/overlap.h"
#include "passes/exec/timing.h"
#include "rewrite/pass.h"

typedef enum { LEAD, WORK, TAIL, STAGES } Stage;

// In nanoseconds: arithmetic on a counter, and no more.
enum { TRIFLE = 100 };
// With less of the body's time in the work, there is too little to gain. Work that is not worth a
// thread by itself is handed over many iterations at a time, but must be most of the body.
enum { LEAST_PERCENT = 20, LEAST_PERCENT_IF_SMALL = 70, LEAST_WORK = WORTH_A_THREAD / 4 };

typedef struct {
  Arena *arena;
  Block *body;
  OpSet on_lists;
  PtrMap stages; // Of ops, and of the body's arguments. LEAD where absent.
  Values raised; // Those whose users have yet to follow.
  Ops ops[STAGES];
  int64_t time[STAGES];
} Staging;

static Stage stage_of(const Staging *staging, const void *op_or_argument) {
  return (Stage)max_int(map_get_index(&staging->stages, op_or_argument), LEAD);
}

static Stage value_stage(const Staging *staging, const Value *value) {
  return stage_of(staging, value->op ? (const void *)value->op : value);
}

static void raise_op(Staging *staging, Op *op, Stage stage) {
  if (op_set_has(&staging->on_lists, op)) stage = TAIL;
  if (stage_of(staging, op) >= stage) return;
  map_put_index(&staging->stages, op, stage);
  vec_extend(staging->arena, &staging->raised, op->results);
}

static void raise_state(Staging *staging, int index) {
  Value *argument = block_arg(staging->body, index);
  if (stage_of(staging, argument) == TAIL) return;
  map_put_index(&staging->stages, argument, TAIL);
  vec_push(staging->arena, &staging->raised, argument);
}

static void raise_users(Staging *staging) {
  while (staging->raised.count) {
    Value *value = vec_pop(&staging->raised);
    FOR_USES(use, value) {
      if (use->op == staging->body->last)
        raise_state(staging, use_index(use));
      else
        raise_op(staging, op_ancestor_in(use->op, staging->body), value_stage(staging, value));
    }
  }
}

static bool makes_a_list(const Op *op) {
  FOR_EACH(result, op->results)
    if (is_list_value(result)) return true;
  return false;
}

// Leaves in the lead only what the next lead needs, and what reads the loop's lists.
static void move_rest_to_work(Staging *staging, Ops ops) {
  PtrMap needed = {.arena = staging->arena};
  FOR_EACH(argument, staging->body->args) {
    Op *update = op_operand(staging->body->last, argument->index)->op;
    if (update && stage_of(staging, argument) == LEAD) map_add(&needed, update);
  }
  for (int i = ops.count - 1; i >= 0; i--) {
    Op *op = ops.items[i];
    if (stage_of(staging, op) != LEAD) continue;
    if (!map_has(&needed, op) && !op_set_has(&staging->on_lists, op)) {
      map_put_index(&staging->stages, op, WORK);
      continue;
    }
    FOR_EACH(input, op_inputs(staging->arena, op))
      if (input->op) map_add(&needed, input->op);
  }
}

// A recurrence that takes time goes in the lead if `has_long_lead`, and else in the tail.
static Staging assign_stages(Arena *arena, const Op *loop, bool has_long_lead) {
  Block *body = op_body(loop, 1);
  Staging staging = {arena, body, ops_on_outer_lists(arena, body), .stages = {.arena = arena}};
  bool changes = effect_of(loop) == CHANGES;
  Ops ops = {0};
  FOR_EACH(op, body_ops(arena, body)) {
    if (is_copied_where_used(op)) continue;
    vec_push(arena, &ops, op);
    bool is_on_lists = op_set_has(&staging.on_lists, op);
    if ((changes && effect_of(op) != NO_EFFECT) || (is_on_lists && makes_a_list(op)))
      raise_op(&staging, op, TAIL);
    else if (!has_long_lead && !is_on_lists && estimated_time(op) > TRIFLE)
      raise_op(&staging, op, WORK);
  }
  raise_users(&staging);
  move_rest_to_work(&staging, ops);
  FOR_EACH(op, ops) {
    vec_push(arena, &staging.ops[stage_of(&staging, op)], op);
    staging.time[stage_of(&staging, op)] += estimated_time(op);
  }
  return staging;
}

// The time that can overlap; or 0 if the condition cannot run ahead, or it is not worth it.
static int64_t gain_of(const Staging *staging, const Op *loop) {
  const Block *condition = op_body(loop, 0);
  Type verdict = operand_type(condition->last, 0);
  bool reads_lead = false, changes = effect_of(loop) == CHANGES;
  FOR_EACH(argument, condition->args) {
    if (argument->uses && stage_of(staging, block_arg(staging->body, argument->index)) != LEAD)
      return 0;
    reads_lead |= argument->uses != NULL;
  }
  FOR_OPS(op, condition)
    if (changes && effect_of(op) != NO_EFFECT) return 0;
  const int64_t *time = staging->time;
  int percent = time[WORK] >= WORTH_A_THREAD ? LEAST_PERCENT : LEAST_PERCENT_IF_SMALL;
  bool is_worth_it = time[WORK] >= LEAST_WORK &&
                     time[WORK] >= (time[LEAD] + time[WORK] + time[TAIL]) / 100 * percent;
  return reads_lead && is_worth_it && type_is_tensor(verdict) ? time[WORK] : 0;
}

// Building the stages.

// The loop's state, in the two parts that a pipeline has.
typedef struct {
  Values initial, results, in_condition, in_body, next;
} StatePart;

static StatePart state_part(const Staging *staging, const Op *loop, Stage stage) {
  Arena *arena = staging->arena;
  StatePart part = {0};
  FOR_EACH(argument, staging->body->args) {
    if (stage_of(staging, argument) != stage) continue;
    int i = argument->index;
    vec_push(arena, &part.initial, op_operand(loop, i));
    vec_push(arena, &part.results, op_result(loop, i));
    vec_push(arena, &part.in_condition, block_arg(op_body(loop, 0), i));
    vec_push(arena, &part.in_body, argument);
    vec_push(arena, &part.next, op_operand(staging->body->last, i));
  }
  return part;
}

// What the tail needs of a stage, once each.
static Values tail_inputs(const Staging *staging, Values next, Stage stage) {
  Arena *arena = staging->arena;
  PtrMap seen = {.arena = arena};
  Values inputs = {0};
  FOR_EACH(value, values_joined(arena, inputs_of(arena, staging->ops[TAIL]), next)) {
    if (value_stage(staging, value) == stage && !is_copied_where_used(value->op) &&
        map_add(&seen, value))
      vec_push(arena, &inputs, value);
  }
  return inputs;
}

static Attr build_condition(Arena *arena, Op *loop, Values arguments) {
  Block *block = op_body(loop, 0);
  Value *verdict = op_operand(block->last, 0);
  Type boolean = type_scalar_tensor(type_of_dtype(loop->context, DT_BOOL));
  Builder builder = builder_before(block->last);
  if (verdict->type != boolean)
    verdict = build(&builder, OP_EXEC_to_bool, VALUES(verdict), boolean, NO_ATTRS);
  return copy_into_function(arena, loop, "condition", arguments, body_ops(arena, block),
                            VALUES(verdict));
}

static void build_pipeline(const Staging *staging, Op *loop) {
  Arena *arena = staging->arena;
  StatePart lead = state_part(staging, loop, LEAD), tail = state_part(staging, loop, TAIL);
  // What the regions capture goes round as state of the lead.
  Values captured = {0};
  FOR_EACH(value, captured_values(arena, loop->regions))
    if (!is_copied_where_used(value->op)) vec_push(arena, &captured, value);
  Values for_work = inputs_of(arena, staging->ops[WORK]);
  Values passed = tail_inputs(staging, tail.next, LEAD),
         made = tail_inputs(staging, tail.next, WORK);
  Values led = values_joined(arena, values_joined(arena, lead.next, captured),
                             values_joined(arena, for_work, passed));
  Attr callees[] = {
      build_condition(arena, loop, values_joined(arena, lead.in_condition, captured)),
      copy_into_function(arena, loop, "lead", values_joined(arena, lead.in_body, captured),
                         staging->ops[LEAD], led),
      copy_into_function(arena, loop, "work", for_work, staging->ops[WORK], made),
      copy_into_function(arena, loop, "tail",
                         values_joined(arena, tail.in_body, values_joined(arena, passed, made)),
                         staging->ops[TAIL], tail.next),
  };
  Values initial = values_joined(arena, values_joined(arena, lead.initial, captured), tail.initial);
  Values ends = values_joined(arena, values_joined(arena, lead.results, captured), tail.results);
  Builder builder = builder_before(loop);
  Attr names = attr_array(loop->context, (Attrs){callees, COUNT_OF(callees), 0});
  Op *pipeline = build_op(&builder, OP_EXEC_pipeline, initial, types_of(arena, ends),
                          ATTRS({"callees", names}));
  FOR_EACH(result, pipeline->results)
    if (ends.items[result->index]->op == loop)
      value_replace_uses(ends.items[result->index], result);
  op_erase(loop);
}

static bool run_pipeline_loops(PassRun *run) {
  FOR_EACH(loop, ops_of_kind(run->scratch, run->op, OP_EXEC_while)) {
    if (loop->erased || !op_enclosing(loop, OP_FUNC_func)) continue;
    Arena *arena = arena_create(run->scratch);
    Staging short_lead = assign_stages(arena, loop, false);
    Staging long_lead = assign_stages(arena, loop, true);
    const Staging *best =
        gain_of(&long_lead, loop) > gain_of(&short_lead, loop) ? &long_lead : &short_lead;
    if (gain_of(best, loop)) build_pipeline(best, loop);
    arena_destroy(arena);
  }
  return true;
}

const Pass pipeline_loops_pass = {
    .name = "exec-pipeline-loops",
    .summary = "Let the iterations of loops overlap",
    .anchor = ON_MODULES,
    .run = run_pipeline_loops,
};
