// Gathers the arithmetic of each function into programs for a PJRT device. State, strings, traffic
// and the ops that StableHLO cannot express stay on the host.
//
//   %w = "tf.ReadVariableOp"(%v)          %w = "tf.ReadVariableOp"(%v)
//   %0 = "tf.MatMul"(%x, %w)        =>    %y = "exec.offload"(%x, %w) {program = "module {...}"}
//   %y = "tf.Relu"(%0)
//
// Arithmetic has no effects, so it waits until an op of the host needs one of its results.
//
// With `replicas`, the function is what each replica runs. The programs of its outermost block are
// then joint: one executable for all replicas, with the collectives in it. With `cores` too, it
// becomes one partitioned program if all of it is arithmetic.
#include "analysis/dataflow.h"
#include "convert/exec_to_stablehlo/from_exec.h"
#include "convert/to_exec/lower.h"
#include "dialects/tf/tf.h"
#include "passes/tf/control_flow/outline.h"
#include "rewrite/pass.h"
#include "text/text.h"
#include "wire/sharding.h"

static bool are_numbers(Values values) {
  FOR_EACH(value, values) {
    if (!type_is_tensor(value->type) || !is_numeric(value->type)) return false;
  }
  return true;
}

// Finds out by lowering a copy.
static bool lowers_to_stablehlo(Arena *arena, Op *op) {
  const Op *previous = op->previous;
  Op *copy = op_clone(op, NULL);
  op_move_before(copy, op);
  lower_op_to_exec(copy, arena);
  bool succeeds = true;
  while (op->previous != previous) {
    succeeds &= op->previous->regions.count || has_stablehlo_form(op->previous->id);
    op_erase(op->previous);
  }
  return succeeds;
}

// The shapes of their results follow from the values that they count or group.
static bool sizes_itself(const Op *op) {
  return strstr(op_name(op), "Bincount") || str_starts_with(str(op_name(op)), "tf.Segment") ||
         str_starts_with(str(op_name(op)), "tf.SparseSegment");
}

static bool suits_device(Arena *arena, Op *op, int64_t replicas) {
  if (replicas && has_collective_form(op, replicas)) return true;
  if (!op->id || op->id == OP_STABLEHLO_custom_call || is_plugin_op(op) ||
      !are_numbers(op->operands) || !are_numbers(op->results) || op_symbol_uses(arena, op).count)
    return false;
  return is_hlo_op(op) || op->regions.count ||
         op_has_trait(op, TRAIT_TERMINATOR | TRAIT_CONSTANT) ||
         (!sizes_itself(op) && lowers_to_stablehlo(arena, op));
}

// `replicas` is 0 for a program that is not joint.
static bool is_arithmetic(Arena *arena, Op *op, int64_t replicas) {
  if (op_has_trait(op, TRAIT_TERMINATOR) || !op_is_pure(op) || !suits_device(arena, op, replicas))
    return false;
  FOR_EACH(inner, ops_preorder(arena, op))
    if (!suits_device(arena, inner, replicas)) return false;
  return true;
}

// The ops that wait for their program, in order.
typedef struct {
  Ops ops;
  PtrMap members;
  int64_t replicas;
} Pending;

static Attr program_text(Arena *arena, Op *func) {
  Op *module = module_create(func->context, func->loc);
  symbol_set_public(func, true);
  symbol_insert(module, func, NULL);
  Buffer text = {.arena = arena};
  text_print(&text, module, (PrintOptions){.debug_info = true});
  op_erase(module);
  return attr_str(func->context, buffer_str(&text));
}

static bool is_used_outside(const Value *value, const Region *region) {
  FOR_USES(use, value)
    if (!region_contains(region, use->op->block)) return true;
  return false;
}

static void offload_before(Arena *arena, Pending *pending, Op *user) {
  Builder builder = builder_before(user);
  builder.loc = vec_last(pending->ops)->loc;
  Op *offload = build_op(&builder, OP_EXEC_offload, NO_VALUES, NO_TYPES, NO_ATTRS);
  Region *region = region_create(user->context);
  region->op = offload;
  Block *body = region_add_block(user->context, region, NO_TYPES);
  FOR_EACH(op, pending->ops) op_insert(op, body, NULL);
  Values outputs = {0};
  FOR_EACH(op, pending->ops) {
    FOR_EACH(result, op->results) {
      if (!is_used_outside(result, region)) continue;
      vec_push(arena, &outputs, result);
      Value *stand_in = op_add_result(offload, result->type);
      FOR_USES(use, result)
        if (!region_contains(region, use->op->block))
          op_set_operand(use->op, use_index(use), stand_in);
    }
  }
  Builder end = builder_at_end(body, builder.loc);
  build_op(&end, OP_FUNC_return, outputs, NO_TYPES, NO_ATTRS);
  Values inputs = sink_constants(arena, LIST_OF(Regions, Region *, region));
  op_set_operands(offload, inputs);
  op_set_attr(offload, "program",
              program_text(arena, outline_region(arena, region, "main", inputs)));
  if (pending->replicas > 1)
    op_set_attr(offload, "replicas", attr_i64(user->context, pending->replicas));
  *pending = (Pending){.members = {.arena = arena}, .replicas = pending->replicas};
}

static bool uses_pending(const Op *op, const Pending *pending) {
  FOR_EACH(operand, op->operands)
    if (operand->op && map_has(&pending->members, operand->op)) return true;
  return false;
}

static void offload_block(Arena *arena, Block *block, int64_t replicas, Blocks *host_blocks) {
  Pending pending = {.members = {.arena = arena}, .replicas = replicas};
  FOR_OPS(op, block) {
    if (op_has_trait(op, TRAIT_CONSTANT)) continue;
    if (is_arithmetic(arena, op, replicas)) {
      vec_push(arena, &pending.ops, op);
      map_add(&pending.members, op);
      continue;
    }
    bool waits = uses_pending(op, &pending);
    FOR_NESTED_OPS(inner, op) waits |= uses_pending(inner, &pending);
    if (waits) offload_before(arena, &pending, op);
    FOR_EACH(region, op->regions)
      if (region_has_one_block(region)) vec_push(arena, host_blocks, region->first);
  }
  // Nothing needs what is left.
  while (pending.ops.count) op_erase(vec_pop(&pending.ops));
}

// A sharding that does not fit is dropped, since it is only a hint. With one core, all are.
static void translate_shardings(Arena *arena, Op *func, int cores) {
  FOR_EACH(op, ops_of_kind(arena, func, OP_TF_XlaSharding)) {
    Builder builder = builder_before(op);
    Value *value = op_operand(op, 0);
    Attr declared = tf_declared_sharding(op);
    Sharding sharding;
    if (cores > 1 && declared && type_is_static(value->type) &&
        sharding_parse(arena, declared->text, &sharding) &&
        sharding_covers(&sharding, value->type->rank, cores))
      value = build(&builder, OP_STABLEHLO_custom_call, VALUES(value), value->type,
                    ATTRS({"call_target_name", attr_string(op->context, SHARDING_CALL)},
                          {SHARDING_ATTR, attr_str(op->context, sharding_text(arena, &sharding))}));
    op_replace_with(op, tf_cast_if_needed(&builder, value, result_type(op, 0)));
  }
}

static bool offload_whole(Arena *arena, Op *func, int64_t replicas, int cores) {
  Block *body = func_body(func);
  Ops ops = body_ops(arena, body);
  if (!are_numbers(body->args)) return false;
  FOR_EACH(op, ops)
    if (!op_has_trait(op, TRAIT_CONSTANT) && !is_arithmetic(arena, op, replicas)) return false;
  Op *program = op_clone(func, NULL);
  translate_shardings(arena, program, cores);
  Builder builder = builder_at_start(body, func->loc);
  Op *offload = build_op(&builder, OP_EXEC_offload, body->args, func_type(func)->results,
                         ATTRS({"program", program_text(arena, program)},
                               {"replicas", attr_i64(func->context, replicas)},
                               {"cores", attr_i64(func->context, cores)}));
  op_set_operands(body->last, offload->results);
  while (ops.count) op_erase(vec_pop(&ops));
  return true;
}

static bool run(PassRun *run) {
  Arena *arena = run->scratch;
  int64_t replicas = option_int(run, "replicas"), cores = option_int(run, "cores");
  // Around the bridge's programs is what the model's author has meant for the host.
  if (!func_return(run->op) || ops_of_kind(arena, run->op, OP_EXEC_offload).count) return true;
  if (!symbol_is_public(run->op)) replicas = 0;
  if (replicas && cores > 1 && offload_whole(arena, run->op, replicas, (int)cores)) return true;
  translate_shardings(arena, run->op, 1);
  Blocks blocks = {0};
  offload_block(arena, func_body(run->op), replicas, &blocks);
  for (int i = 0; i < blocks.count; i++) offload_block(arena, blocks.items[i], 0, &blocks);
  return true;
}

#define DEVICE_OPTIONS                                                                             \
  PASS_OPTIONS({"replicas", OPTION_INT, NULL, "How many run the function together", NULL},         \
               {"cores", OPTION_INT, NULL, "The partitions of each", NULL})

const Pass form_programs_pass = {
    .name = "exec-form-device-programs",
    .summary = "Gather arithmetic into programs for a PJRT device",
    .anchor = ON_FUNCTIONS,
    .options = DEVICE_OPTIONS,
    .run = run,
};

static void expand(PassRun *run, Buffer *text) {
  buffer_printf(text,
                "tfl-lower-static-tensor-list{enable-dynamic-update-slice "
                "allow-tensorlist-pass-through}, tf-device-decompose-resource-ops,"
                "canonicalize{exact}, exec-form-device-programs{replicas=%lld cores=%lld}",
                (long long)option_int(run, "replicas"), (long long)option_int(run, "cores"));
}

const Pass offload_pipeline = {
    .name = "exec-offload-pipeline",
    .summary = "Turn lists and updates of variables into arithmetic, and gather it for a device",
    .options = DEVICE_OPTIONS,
    .expand = expand,
};
