// Overlaps the stages of three iterations of a loop that uses SparseCore. This changes values: the
// lookups of an iteration miss the updates of the one before.
//
//   while (c) { host(i); forward(i); dense(i); backward(i) }
//     =>    while (c) { backward(i - 2); dense(i - 1); host(i); forward(i) }
//
// Guarded calls before and after the new loop fill and drain it. A loop whose next iteration needs
// the results of a late stage is left to tf-embedding-sequencing.
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "passes/bridge/embeddings/stages.h"
#include "rewrite/pass.h"

typedef struct {
  Arena *arena;
  EmbeddingLoop loop;
  Op *cond;
  Values args, returned; // Of the old body.
  Extracted stages[STAGE_COUNT];
} Pipeliner;

// The stage that gives a loop variable its next value. STAGE_COUNT if it never changes.
static Stage owner_of(const Pipeliner *pipeliner, int variable) {
  const Value *next = pipeliner->returned.items[variable];
  return next->op ? stage_of_value(&pipeliner->loop, next) : STAGE_COUNT;
}

static bool can_overlap(const Pipeliner *pipeliner) {
  const Block *body = func_body(pipeliner->loop.func);
  if (!pipeliner->cond || !func_return(pipeliner->cond)) return false;
  FOR_EACH(op, body_ops(pipeliner->arena, func_body(pipeliner->cond)))
    if (tf_may_have_effects(op)) return false;
  FOR_NESTED_OPS(op, pipeliner->loop.func)
    if (op->id == OP_TF_WriteSummary ||
        str_ends_with(op_string(op, EMBEDDING_STAGE_ATTR), "_sequential"))
      return false;
  FOR_EACH(arg, body->args) {
    Stage owner = owner_of(pipeliner, arg->index);
    if (owner == STAGE_COUNT && pipeliner->returned.items[arg->index] != arg) return false;
    if (owner == STAGE_COUNT || owner <= STAGE_FORWARD) continue;
    if (block_arg(func_body(pipeliner->cond), arg->index)->uses) return false;
    FOR_USES(use, arg) {
      Op *user = op_ancestor_in(use->op, body);
      if (map_get_index(&pipeliner->loop.stage_of, user) + 1 < owner) return false;
    }
  }
  return true;
}

// All replicas get a variable that a stage's function is handed.
static bool check_variables(const Pipeliner *pipeliner) {
  FOR_EACH(arg, pipeliner->args) {
    if (!tf_is_resource(arg->type)) continue;
    int inputs = 0;
    FOR_USES(use, arg) {
      if (use->op->id != OP_TF_TPUReplicatedInput) continue;
      if (!op_bool(use->op, "is_packed"))
        return op_error(use->op, "unexpected variable input, not packed");
      if (inputs++)
        return op_error(use->op, "unexpected multiple TPUReplicatedInputOp for single argument");
    }
  }
  return true;
}

// Where the code that is being built has got to.
typedef struct {
  Builder builder;
  Values variables; // Each as the latest run of its owner has left it.
} Position;

static Position position_in(const Pipeliner *pipeliner, Block *block, Values variables) {
  Position position = {builder_at_end(block, pipeliner->loop.loop->loc), {0}};
  vec_extend(pipeliner->arena, &position.variables, variables);
  return position;
}

// An iteration is a map from the old body's values.
static PtrMap new_iteration(const Pipeliner *pipeliner) {
  return (PtrMap){.arena = pipeliner->arena};
}

static Op *run_stage(const Pipeliner *pipeliner, Position *position, Stage stage,
                     PtrMap *iteration) {
  FOR_EACH(arg, pipeliner->args)
    if (owner_of(pipeliner, arg->index) >= stage)
      map_put(iteration, arg, position->variables.items[arg->index]);
  Op *call = call_stage(pipeliner->arena, &position->builder, &pipeliner->stages[stage], iteration);
  FOR_EACH(arg, pipeliner->args)
    if (owner_of(pipeliner, arg->index) == stage)
      position->variables.items[arg->index] =
          mapped(iteration, pipeliner->returned.items[arg->index]);
  return call;
}

static Value *goes_on(const Pipeliner *pipeliner, Position *position) {
  return op_result(call_function(&position->builder, pipeliner->cond, position->variables), 0);
}

// The values of an iteration that the stages from `next` on need of those before.
static Values pending_values(const Pipeliner *pipeliner, Stage next) {
  Values pending = {0};
  PtrMap seen = {.arena = pipeliner->arena};
  for (int stage = next; stage < STAGE_COUNT; stage++)
    FOR_EACH(input, pipeliner->stages[stage].inputs) {
      Stage from =
          input->op ? stage_of_value(&pipeliner->loop, input) : owner_of(pipeliner, input->index);
      if (from < next && map_add(&seen, input)) vec_push(pipeliner->arena, &pending, input);
    }
  return pending;
}

// The new loop carries its predicate, the old variables, and what two iterations have pending.
static Values pack_state(const Pipeliner *pipeliner, Position *position, const PtrMap *older,
                         const PtrMap *newer) {
  Arena *arena = pipeliner->arena;
  Values state = {0};
  vec_push(arena, &state, goes_on(pipeliner, position));
  FOR_EACH(arg, pipeliner->args)
    vec_push(
        arena, &state,
        tf_cast_if_needed(&position->builder, position->variables.items[arg->index], arg->type));
  FOR_EACH(value, pending_values(pipeliner, STAGE_BACKWARD))
    vec_push(arena, &state,
             tf_cast_if_needed(&position->builder, mapped(older, value), value->type));
  FOR_EACH(value, pending_values(pipeliner, STAGE_DENSE))
    vec_push(arena, &state,
             tf_cast_if_needed(&position->builder, mapped(newer, value), value->type));
  return state;
}

static void unpack_state(const Pipeliner *pipeliner, Values state, Position *position,
                         PtrMap *older, PtrMap *newer) {
  int at = 1;
  FOR_EACH(arg, pipeliner->args) position->variables.items[arg->index] = state.items[at++];
  FOR_EACH(value, pending_values(pipeliner, STAGE_BACKWARD))
    map_put(older, value, state.items[at++]);
  FOR_EACH(value, pending_values(pipeliner, STAGE_DENSE)) map_put(newer, value, state.items[at++]);
}

static Op *add_function(const Pipeliner *pipeliner, const char *name, Types inputs, Types results) {
  const Op *loop = pipeliner->loop.loop;
  Op *func = func_create(loop->context, loop->loc, str(name), inputs, results);
  symbol_insert(op_parent(pipeliner->loop.func), func, NULL);
  return func;
}

static Values build_steady_loop(const Pipeliner *pipeliner, Builder *builder, Values state) {
  Types types = types_of(pipeliner->arena, state);
  Op *cond = add_function(pipeliner, "new_while_cond", types, SUBLIST(types, 0, 1));
  Builder in_cond = builder_at_end(func_body(cond), cond->loc);
  build_op(&in_cond, OP_FUNC_return, VALUES(block_arg(func_body(cond), 0)), NO_TYPES, NO_ATTRS);

  Op *body = add_function(pipeliner, "new_while_body", types, types);
  Position position = position_in(pipeliner, func_body(body), pipeliner->args);
  PtrMap oldest = new_iteration(pipeliner), older = oldest, newer = oldest;
  unpack_state(pipeliner, func_body(body)->args, &position, &oldest, &older);
  run_stage(pipeliner, &position, STAGE_BACKWARD, &oldest);
  run_stage(pipeliner, &position, STAGE_DENSE, &older);
  run_stage(pipeliner, &position, STAGE_HOST, &newer);
  run_stage(pipeliner, &position, STAGE_FORWARD, &newer);
  Values next = pack_state(pipeliner, &position, &older, &newer);
  build_op(&position.builder, OP_FUNC_return, next, NO_TYPES, NO_ATTRS);

  Op *loop = build_op(builder, OP_TF_While, state, types, pipeliner->loop.loop->attrs->entries);
  op_set_attr(loop, "cond", symbol_ref(cond));
  op_set_attr(loop, "body", symbol_ref(body));
  op_set_attr(loop, "is_stateless", attr_bool(loop->context, false));
  return loop->results;
}

// Only the variables that change are the results of a guard.
static Values changing(const Pipeliner *pipeliner, Values variables) {
  Values kept = {0};
  for (int i = 0; i < variables.count; i++)
    if (owner_of(pipeliner, i) != STAGE_COUNT)
      vec_push(pipeliner->arena, &kept, variables.items[i]);
  return kept;
}

static void yield(const Pipeliner *pipeliner, Position *position) {
  build_op(&position->builder, OP_TF_Yield, changing(pipeliner, position->variables), NO_TYPES,
           NO_ATTRS);
}

// Branches on the loop's condition. The caller ends both branches with `yield`.
static void build_guard(const Pipeliner *pipeliner, Position *position, Position branches[2]) {
  Builder *builder = &position->builder;
  Context *context = builder->context;
  Value *holds = build(builder, OP_TF_ToBool, VALUES(goes_on(pipeliner, position)),
                       type_scalar_tensor(type_of_dtype(context, DT_BOOL)), NO_ATTRS);
  Op *guard =
      build_op(builder, OP_TF_IfRegion, VALUES(holds),
               types_of(pipeliner->arena, changing(pipeliner, pipeliner->loop.loop->results)),
               ATTRS({"is_stateless", attr_bool(context, false)}));
  for (int i = 0; i < 2; i++)
    branches[i] = position_in(pipeliner, region_add_block(context, op_region(guard, i), NO_TYPES),
                              position->variables);
  for (int i = 0, result = 0; i < position->variables.count; i++)
    if (owner_of(pipeliner, i) != STAGE_COUNT)
      position->variables.items[i] = op_result(guard, result++);
}

static void finish_last_step(const Pipeliner *pipeliner, Position *position, PtrMap *iteration) {
  Op *dense = run_stage(pipeliner, position, STAGE_DENSE, iteration);
  Op *backward = run_stage(pipeliner, position, STAGE_BACKWARD, iteration);
  yield(pipeliner, position);
  replace_by_call(pipeliner->arena, "finish_step_nm1", LIST_OF(Ops, Op *, dense, backward));
}

static void build_pipeline(const Pipeliner *pipeliner) {
  Op *loop = pipeliner->loop.loop;
  Position outside = position_in(pipeliner, loop->block, loop->operands), first[2], second[2];
  outside.builder.before = loop;
  PtrMap older = new_iteration(pipeliner), newer = older;

  build_guard(pipeliner, &outside, first);
  yield(pipeliner, &first[1]);
  run_stage(pipeliner, first, STAGE_HOST, &older);
  run_stage(pipeliner, first, STAGE_FORWARD, &older);
  build_guard(pipeliner, first, second);
  yield(pipeliner, first);

  PtrMap only = new_iteration(pipeliner);
  FOR_EACH(value, pending_values(pipeliner, STAGE_DENSE))
    map_put(&only, value, mapped(&older, value));
  run_stage(pipeliner, second, STAGE_HOST, &newer);
  Op *dense = run_stage(pipeliner, second, STAGE_DENSE, &older);
  Op *forward = run_stage(pipeliner, second, STAGE_FORWARD, &newer);
  Values state =
      build_steady_loop(pipeliner, &second->builder, pack_state(pipeliner, second, &older, &newer));
  replace_by_call(pipeliner->arena, "start_step_1", LIST_OF(Ops, Op *, dense, forward));
  unpack_state(pipeliner, state, second, &older, &newer);
  run_stage(pipeliner, second, STAGE_BACKWARD, &older);
  finish_last_step(pipeliner, second, &newer);
  finish_last_step(pipeliner, &second[1], &only);

  FOR_EACH(result, loop->results)
    value_replace_uses(
        result,
        tf_cast_if_needed(&outside.builder, outside.variables.items[result->index], result->type));
  op_erase(loop);
}

static bool run_embedding_pipelining(PassRun *run) {
  static const char *const names[] = {"non_tpu", "start_step_0", "core_tpu", "finish_step_nm2"};
  FOR_EACH(func, embedding_loop_bodies(run->scratch, run->op)) {
    Pipeliner pipeliner = {.arena = run->scratch, .args = func_body(func)->args};
    if (!analyze_embedding_loop(run->scratch, func, &pipeliner.loop) ||
        !check_variables(&pipeliner))
      return false;
    pipeliner.cond = op_callee(pipeliner.loop.loop, "cond");
    pipeliner.returned = func_return(func)->operands;
    if (!can_overlap(&pipeliner)) continue;
    extract_stages(&pipeliner.loop, names, pipeliner.stages);
    build_pipeline(&pipeliner);
    op_erase(func);
  }
  return true;
}

const Pass embedding_pipelining_pass = {
    .name = "tf-embedding-pipelining",
    .summary = "Overlap a loop's lookups and updates with the dense work of other iterations",
    .anchor = ON_MODULES,
    .run = run_embedding_pipelining,
};
