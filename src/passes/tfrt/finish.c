// Small passes on TFRT's own ops.
#include "passes/mlrt/streams.h"
#include "passes/tfrt/tfrt.h"

static bool run_remove_device_attribute(PassRun *run) {
  FOR_NESTED_OPS(op, run->op)
    if (op->id == OP_CORERT_executeop || op->id == OP_CORERT_executeop_seq)
      op_set_attr(op, "op_attrs", dict_with(op_attr(op, "op_attrs"), "device", NULL));
  return true;
}

const Pass remove_device_attribute_pass = {
    .name = "tfrt-remove-device-attribute",
    .summary = "Drop the device from the ops that a device's handler runs",
    .anchor = ON_MODULES,
    .run = run_remove_device_attribute,
};

// Fewer uses than this do not contend for a reference count enough to be worth a copy.
enum { USES_FOR_A_COPY = 16 };

typedef Vec(Use *) Uses;

// Gives the users in other streams copies, each for as many streams as make it worth having.
static void copy_for_streams(Arena *arena, const StreamPlan *plan, Value *value) {
  const Stream *own = value->op ? map_get(&plan->of_op, value->op) : NULL;
  PtrMap by_stream = {.arena = arena};
  Vec(Uses *) groups = {0};
  FOR_USES(use, value) {
    const Stream *stream = map_get(&plan->of_op, use->op);
    if (!use->op->next || stream == (own ? own : plan->streams.items[0])) continue;
    Uses *uses = map_get(&by_stream, stream);
    if (!uses) {
      map_put(&by_stream, stream, uses = NEW(arena, Uses));
      vec_push(arena, &groups, uses);
    }
    vec_push(arena, uses, use);
  }
  Op *copy = NULL;
  Uses pending = {0};
  FOR_EACH(uses, groups) {
    vec_extend(arena, &pending, *uses);
    if (pending.count < USES_FOR_A_COPY) continue;
    Builder builder = value->op ? builder_after(value->op) : builder_at_start(value->block, NULL);
    if (!copy)
      copy = build_op(&builder, OP_TFRT_FALLBACK_ASYNC_copy_if_small, VALUES(value), NO_TYPES,
                      NO_ATTRS);
    Value *copied = op_add_result(copy, value->type);
    FOR_EACH(use, pending) op_set_operand(use->op, use_index(use), copied);
    pending.count = 0;
  }
}

static bool run_insert_tensor_copies(PassRun *run) {
  Arena *arena = run->scratch;
  Block *body = func_body(run->op);
  if (!body || body->next) return true;
  PtrMap costs = {.arena = arena};
  Values values = {0};
  vec_extend(arena, &values, body->args);
  FOR_OPS(op, body) {
    if (op->regions.count) return true;
    map_put_index(&costs, op, min_int(max_int(op_int(op, TFRT_COST_ATTR), 1), INT32_MAX));
    vec_extend(arena, &values, op->results);
  }
  const Op *owner = op_has_attr(run->op, COST_THRESHOLD_ATTR) ? run->op : op_parent(run->op);
  StreamPlan plan =
      plan_streams(arena, body, &costs, max_int(op_int(owner, COST_THRESHOLD_ATTR), 1));
  FOR_EACH(value, values)
    if (type_is_named(value->type, FALLBACK_TENSOR)) copy_for_streams(arena, &plan, value);
  return true;
}

const Pass insert_tensor_copies_pass = {
    .name = "tfrt-insert-fallback-tensor-copy",
    .summary = "Copy a small tensor that many streams use",
    .anchor = ON_FUNCTIONS,
    .run = run_insert_tensor_copies,
};
