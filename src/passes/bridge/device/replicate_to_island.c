// Replaces an island that holds a replicate by one island for each replica.
//
//   tf_executor.island {                                   tf_executor.island { "tf.Abs"(%a) }
//     tf_device.replicate([%a, %b] as %x) {n = 2} {  =>    tf_executor.island { "tf.Abs"(%b) }
//       "tf.Abs"(%x) ...
#include "dialects/tf/device_name.h"
#include "passes/bridge/device/export.h"
#include "passes/bridge/device/markers.h"

// The device that an alias stands for in one replica, or NULL.
static Attr resolve_alias(const Op *replicate, Str alias, int replica) {
  Attr devices = dict_get(op_attr(replicate, "devices"), intern(replicate->context, alias));
  return devices ? devices->items.items[replica] : NULL;
}

static bool resolve_ordinal(const Op *replicate, Op *placeholder, int replica) {
  if (!op_has_attr(replicate, "devices"))
    return op_error(placeholder, "devices attribute is not present in 'tf.device.replicate' op");
  Str alias = core_alias(replicate->context, op_int(placeholder, "logical_core"));
  Attr device = resolve_alias(replicate, alias, replica);
  DeviceName name;
  if (!device || !device_name_parse(device->text, &name) || name.id < 0)
    return op_error(placeholder,
                    "requires device ordinal from device %.*s to be present in "
                    "'tf.device.replicate' op",
                    STR_ARG(alias));
  Builder builder = builder_before(placeholder);
  return op_replace_with(placeholder, tf_const_int(&builder, DT_I64, name.id));
}

static bool specialize(Arena *arena, const Op *replicate, Op *island, int replica) {
  FOR_EACH(op, ops_preorder(arena, island)) {
    if (is_embedding_enqueue(op)) op_set_attr(op, REPLICA_ID_ATTR, attr_i64(op->context, replica));
    Attr device = resolve_alias(replicate, tf_device(op), replica);
    if (device) op_set_attr(op, "device", device);
    if (op->id == OP_TF__TPUDeviceOrdinalPlaceholder && !resolve_ordinal(replicate, op, replica))
      return false;
  }
  return true;
}

static Op *copy_replica(Arena *arena, Op *island, const Op *replicate, int replica) {
  Block *body = op_body(replicate, 0);
  Builder builder = builder_before(island);
  Op *copy = build_island(&builder, types_of(arena, block_yields(body)), island->operands);
  PtrMap mapping = {.arena = arena};
  FOR_EACH(arg, body->args)
    map_put(&mapping, arg, replicate_arg_operand(replicate, arg->index, replica));
  FOR_OPS(op, body) op_insert(op_clone(op, &mapping), op_body(copy, 0), NULL);
  op_set_kind(island_yield(copy), OP_TF_EXECUTOR_yield);
  return copy;
}

static bool expand(PassRun *run, Op *island, const Op *replicate, int group) {
  Ops parts = {0};
  for (int replica = 0; replica < op_int(replicate, "n"); replica++) {
    Op *part = copy_replica(run->scratch, island, replicate, replica);
    if (!specialize(run->scratch, replicate, part, replica)) return false;
    if (!option_flag(run, LEGACY_EXPORT)) mark_branch(part, replicate, 'r', group, replica);
    vec_push(run->scratch, &parts, part);
  }
  Values outputs = {0};
  for (int i = 0; i < block_yields(op_body(replicate, 0)).count; i++)
    FOR_EACH(part, parts) vec_push(run->scratch, &outputs, op_result(part, i));
  replace_by_parts(run, island, parts, outputs);
  return true;
}

static bool run_replicate_to_island(PassRun *run) {
  int group = 0;
  FOR_EACH(island, ops_of_kind(run->scratch, run->op, OP_TF_EXECUTOR_island)) {
    Op *replicate = island->erased ? NULL : island_wrapped_op(island);
    if (op_is(replicate, OP_TF_DEVICE_replicate) && !expand(run, island, replicate, group++))
      return false;
  }
  finish_islands(run);
  return true;
}

const Pass replicate_to_island_pass = {
    .name = "tf-replicate-to-island",
    .summary = "Give each replica an island",
    .anchor = ON_FUNCTIONS,
    .options = LEGACY_EXPORT_OPTIONS,
    .run = run_replicate_to_island,
};
