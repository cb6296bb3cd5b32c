#include "passes/bridge/embeddings/stages.h"

#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/replication.h"

#define STATUS_ATTR "_tpu_compilation_status"

static bool is_on_tpu(const Op *op) { return op_has_attr(op, REPLICATION_ATTR); }

static bool is_marked(const Op *op, const char *direction) {
  Str mark = op_string(op, EMBEDDING_STAGE_ATTR);
  return str_consume(&mark, direction) && (!mark.size || str_is(mark, "_sequential"));
}

// Each stage that uses such an op has a copy of it.
static bool is_copied(const Op *op) {
  return op->id == OP_TF_TPUReplicatedInput ||
         (op->id == OP_TF_Const && is_on_tpu(op) && !op_has_attr(op, EMBEDDING_STAGE_ATTR));
}

Ops embedding_loop_bodies(Arena *arena, const Op *module) {
  Ops bodies = {0};
  FOR_EACH(func, module_funcs(arena, module)) {
    bool has_marks = false;
    if (func_return(func))
      FOR_OPS(op, func_body(func)) has_marks |= op_has_attr(op, EMBEDDING_STAGE_ATTR);
    if (has_marks) vec_push(arena, &bodies, func);
  }
  return bodies;
}

static bool check_marks(const Op *func) {
  const Op *backward = NULL;
  bool has_forward = false;
  FOR_OPS(op, func_body(func)) {
    if (is_marked(op, "forward"))
      has_forward = true;
    else if (is_marked(op, "backward"))
      backward = backward ? backward : op;
    else if (op_has_attr(op, EMBEDDING_STAGE_ATTR))
      return op_error(op, "embedding op has unknown " EMBEDDING_STAGE_ATTR " attribute value %.*s.",
                      STR_ARG(op_string(op, EMBEDDING_STAGE_ATTR)));
  }
  return has_forward ||
         op_error(backward, "embedding backwards pass op with no forwards pass ops.");
}

static bool find_loop(EmbeddingLoop *loop) {
  Attr name = symbol_ref(loop->func);
  FOR_EACH(use, symbol_uses_within(loop->arena, op_parent(loop->func))) {
    if (use.ref != name) continue;
    if (use.user->id != OP_TF_While || op_attr(use.user, "cond") == name)
      return op_error(use.user, "non while use of function.");
    if (loop->loop) return op_error(use.user, "multiple users of function.");
    loop->loop = use.user;
  }
  return loop->loop || op_error(loop->func, "unable to find while body user.");
}

// The one op of that kind, which `attr` must put in the cluster.
static Op *find_only(const EmbeddingLoop *loop, OpId id, const char *attr, Attr cluster) {
  Ops found = {0};
  FOR_OPS(op, func_body(loop->func))
    if (op->id == id) vec_push(loop->arena, &found, op);
  if (found.count != 1)
    op_error(loop->func, "number of %s in loop body is not 1",
             op_info_of(loop->func->context, id)->name);
  else if (op_attr(found.items[0], attr) != cluster)
    op_error(found.items[0], "is not part of the replication region %s vs %s", attr_text(cluster),
             op_has_attr(found.items[0], attr) ? attr_text(op_attr(found.items[0], attr)) : "none");
  else
    return found.items[0];
  return NULL;
}

static bool find_cluster(EmbeddingLoop *loop) {
  Op *marked = func_body(loop->func)->first;
  while (!op_has_attr(marked, EMBEDDING_STAGE_ATTR)) marked = marked->next;
  if (!require_attr(marked, REPLICATION_ATTR, ATTR_STRING)) return false;
  Attr cluster = op_attr(marked, REPLICATION_ATTR);
  if (!(loop->metadata = find_only(loop, OP_TF_TPUReplicateMetadata, REPLICATION_ATTR, cluster)) ||
      !(loop->compilation = find_only(loop, OP_TF_TPUCompilationResult, STATUS_ATTR, cluster)))
    return false;
  int64_t replicas = op_int(loop->metadata, "num_replicas");
  return (replicas >= 1 && replicas <= MAX_REPLICAS) ||
         op_error(loop->metadata, "must have 1 to %d replicas", MAX_REPLICAS);
}

static Stage stage_of(const EmbeddingLoop *loop, const Op *op) {
  return (Stage)max_int(map_get_index(&loop->stage_of, op), STAGE_HOST);
}

Stage stage_of_value(const EmbeddingLoop *loop, const Value *value) {
  return stage_of(loop, value->op);
}

// The ops that must run before it. The two that describe the cluster only seem to have effects.
static Ops predecessors(const EmbeddingLoop *loop, const SideEffects *effects, const Op *op) {
  Ops found = {0};
  FOR_EACH(input, op_inputs(loop->arena, op))
    if (input->op) vec_push(loop->arena, &found, input->op);
  for (Ops pending = ops_in_order(loop->arena, effect_predecessors(effects, op)); pending.count;) {
    Op *earlier = vec_pop(&pending);
    if (earlier == loop->metadata || earlier == loop->compilation)
      vec_extend(loop->arena, &pending, effect_predecessors(effects, earlier));
    else
      vec_push(loop->arena, &found, earlier);
  }
  return found;
}

// What the lookups need comes with them. Any other op is as early as its kind and its inputs allow.
static bool assign_stages(EmbeddingLoop *loop) {
  const SideEffects *effects = side_effects_analyze(loop->arena, loop->func);
  PtrMap before_lookups = {.arena = loop->arena};
  FOR_OPS_REVERSED(op, func_body(loop->func)) {
    if (!is_marked(op, "forward") && !map_has(&before_lookups, op)) continue;
    if (is_marked(op, "backward")) return op_error(op, "must run before the forwards pass");
    map_add(&before_lookups, op);
    FOR_EACH(earlier, predecessors(loop, effects, op)) map_add(&before_lookups, earlier);
  }
  FOR_EACH(op, body_ops(loop->arena, func_body(loop->func))) {
    Stage stage = is_marked(op, "backward")      ? STAGE_BACKWARD
                  : !is_on_tpu(op)               ? STAGE_HOST
                  : map_has(&before_lookups, op) ? STAGE_FORWARD
                                                 : STAGE_DENSE;
    if (op == loop->metadata || op == loop->compilation)
      stage = STAGE_FORWARD;
    else
      FOR_EACH(earlier, predecessors(loop, effects, op))
        stage = (Stage)max_int(stage, stage_of(loop, earlier));
    map_put_index(&loop->stage_of, op, stage);
  }
  return true;
}

bool analyze_embedding_loop(Arena *arena, Op *func, EmbeddingLoop *loop) {
  *loop = (EmbeddingLoop){.arena = arena, .func = func, .stage_of = {.arena = arena}};
  return check_marks(func) && find_loop(loop) && find_cluster(loop) && assign_stages(loop);
}

// A value that goes from one cluster to another passes the host, once for each replica.
static void route_through_host(EmbeddingLoop *loop, Value *value) {
  Value *input = NULL;
  FOR_USES(use, value) {
    Op *user = op_ancestor_in(use->op, value->op->block);
    if (!is_on_tpu(user) || stage_of(loop, user) == stage_of_value(loop, value)) continue;
    if (!input) {
      Types types = {0};
      while (types.count < op_int(loop->metadata, "num_replicas"))
        vec_push(loop->arena, &types, value->type);
      Builder builder = builder_after(value->op);
      Op *output = build_op(&builder, OP_TF_TPUReplicatedOutput, VALUES(value), types, NO_ATTRS);
      map_put_index(&loop->stage_of, output, stage_of_value(loop, value));
      input = build(&builder, OP_TF_TPUReplicatedInput, output->results, value->type, NO_ATTRS);
    }
    op_set_operand(use->op, use_index(use), input);
  }
}

static Ops ops_of_stage(const EmbeddingLoop *loop, Stage stage) {
  OpSet members = op_set(loop->arena);
  bool has_cluster = false;
  FOR_EACH(op, body_ops(loop->arena, func_body(loop->func))) {
    if (is_copied(op) || stage_of(loop, op) != stage) continue;
    op_set_add(&members, op);
    has_cluster |= is_on_tpu(op);
    FOR_EACH(input, op_inputs(loop->arena, op))
      if (input->op && is_copied(input->op)) op_set_add(&members, input->op);
  }
  if (has_cluster) op_set_add(&members, loop->metadata), op_set_add(&members, loop->compilation);
  return ops_in_order(loop->arena, members.list);
}

static void rename_cluster(Arena *arena, Op *func) {
  static const char *const attrs[] = {REPLICATION_ATTR, STATUS_ATTR};
  FOR_NESTED_OPS(op, func) {
    op_set_attr(op, EMBEDDING_STAGE_ATTR, NULL);
    for (int i = 0; i < COUNT_OF(attrs); i++)
      if (op_has_attr(op, attrs[i]))
        op_set_attr(op, attrs[i],
                    attr_string(op->context, format(arena, "%s_%s", op_string(op, attrs[i]).data,
                                                    symbol_name(func).data)));
  }
}

void extract_stages(EmbeddingLoop *loop, const char *const names[STAGE_COUNT],
                    Extracted stages[STAGE_COUNT]) {
  Op *end = func_return(loop->func);
  Builder builder = builder_before(end);
  for (int i = 0; i < end->operands.count; i++) {
    Value *returned = op_operand(end, i);
    if (!returned->op || !is_copied(returned->op)) continue;
    op_set_operand(end, i, tf_identity(&builder, returned));
    map_put_index(&loop->stage_of, op_operand(end, i)->op, stage_of_value(loop, returned));
  }
  FOR_EACH(op, body_ops(loop->arena, func_body(loop->func)))
    if (is_on_tpu(op) && !is_copied(op))
      FOR_EACH(result, op->results) route_through_host(loop, result);
  for (int stage = 0; stage < STAGE_COUNT; stage++) {
    stages[stage] = extract_function(loop->arena, end->context, names[stage],
                                     ops_of_stage(loop, (Stage)stage), is_copied);
    symbol_insert(op_parent(loop->func), stages[stage].func, NULL);
    rename_cluster(loop->arena, stages[stage].func);
  }
}

Op *call_stage(Arena *arena, Builder *builder, const Extracted *stage, PtrMap *values) {
  Values arguments = {0};
  FOR_EACH(input, stage->inputs) vec_push(arena, &arguments, mapped(values, input));
  Op *call = call_function(builder, stage->func, arguments);
  map_values(values, stage->outputs, call->results);
  return call;
}
