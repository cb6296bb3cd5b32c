// Between the two ops that bound manual sharding, each core computes on its own tile. One core runs
// the whole program here, so it gets a copy of those ops for each tile.
//
//   %t = "tf.XlaSpmdFullToShardShape"(%x)          %t:2 = "tf.Split"(%axis, %x)
//   %u = "tf.Cumsum"(%t, %c)                 =>    %u0 = "tf.Cumsum"(%t#0, %c)
//   %y = "tf.XlaSpmdShardToFullShape"(%u)          %u1 = "tf.Cumsum"(%t#1, %c)
//                                                  %y = "tf.Concat"(%axis, %u0, %u1)
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "dialects/func/func.h"
#include "dialects/tf_type/attrs.h"
#include "passes/bridge/tpu/tiles.h"
#include "passes/bridge/virtual/virtual.h"

typedef struct {
  Arena *arena;
  int cores;
  PtrMap *copies; // For each core, from a manually sharded value to that core's.
} Expansion;

static bool read_manual_sharding(Expansion *expansion, const Op *op, Type whole,
                                 Sharding *sharding) {
  Arena *arena = expansion->arena;
  if (op_int(op, "dim") >= 0) return op_error(op, "cannot run with only one axis manual");
  if (!sharding_parse(arena, op_string(op, "manual_sharding"), sharding) ||
      !type_is_static(whole) || !sharding_covers(sharding, whole->rank, expansion->cores))
    return op_error(op, "needs a static shape, and a sharding over all %d cores", expansion->cores);
  return true;
}

static bool enter(Expansion *expansion, Op *op) {
  Builder builder = builder_before(op);
  Sharding sharding;
  if (!read_manual_sharding(expansion, op, operand_type(op, 0), &sharding)) return false;
  Values tiles = split_into_tiles(expansion->arena, &builder, op_operand(op, 0), sharding.tiles);
  for (int i = 0; i < expansion->cores; i++) {
    bool is_tiled = sharding.type == SHARDING_TILED;
    map_put(&expansion->copies[is_tiled ? sharding.cores.items[i] : i], op_result(op, 0),
            tiles.items[is_tiled ? i / sharding.copies : 0]);
  }
  return true;
}

static bool leave(Expansion *expansion, Op *op) {
  Builder builder = builder_before(op);
  Attr shape = op_attr(op, "full_shape");
  Type whole = tf_shape_attr_type(shape, type_element(result_type(op, 0)));
  Sharding sharding;
  if (!read_manual_sharding(expansion, op, whole, &sharding)) return false;
  Values tiles = {0};
  for (int i = 0; i < (int)max_int(sharding.cores.count, 1); i += (int)sharding.copies)
    vec_push(expansion->arena, &tiles,
             mapped(&expansion->copies[sharding.cores.count ? sharding.cores.items[i] : 0],
                    op_operand(op, 0)));
  Value *joined = sharding.type == SHARDING_TILED
                      ? join_tiles(expansion->arena, &builder, tiles, sharding.tiles, whole)
                      : tiles.items[0];
  return op_replace_with(op, tf_cast_if_needed(&builder, joined, result_type(op, 0)));
}

// It reduces over the cores here, and then over the replicas. Its groups number the replicas.
static void reduce_over_cores(Expansion *expansion, Op *op) {
  Builder builder = builder_before(op);
  Values parts = {0};
  for (int core = 0; core < expansion->cores; core++)
    vec_push(expansion->arena, &parts, mapped(&expansion->copies[core], op_operand(op, 0)));
  op_set_operand(op, 0, reduce_rows(&builder, op, tf_pack(&builder, parts), operand_type(op, 0)));
  op_set_attr(op, "mode", attr_string(op->context, "CrossReplica"));
}

// Each core's transfers get keys of their own.
static void number_keys(Arena *arena, Op *op, int core) {
  static const char *const names[] = {"key", "send_key", "recv_key"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (op_has_attr(op, names[i]))
      op_set_attr(op, names[i],
                  attr_string(op->context,
                              format(arena, "%s of core %d", op_string(op, names[i]).data, core)));
}

static void copy_for_core(Expansion *expansion, Op *op, int core) {
  Op *copy = op_clone(op, &expansion->copies[core]);
  op_move_before(copy, op);
  for (Op *inner = copy; inner; inner = walk_next(inner, copy)) {
    if (inner->id != OP_TF__XlaHostComputeMlir || !op_bool(inner, "manual_sharding")) continue;
    op_set_attr(inner, "manual_sharding", NULL);
    number_keys(expansion->arena, inner, core);
  }
}

static const Region *region_around(const Op *parent, const Op *op) {
  while (op_parent(op) != parent) op = op_parent(op);
  return op->block->region;
}

// Under `map_outside_compilation` the host has a region for each core, all with the same keys.
void number_mapped_transfers(Arena *arena, Op *parallel) {
  PtrMap by_key = {.arena = arena};
  Ops transfers = {0};
  FOR_NESTED_OPS(op, parallel) {
    bool is_transfer = op->id == OP_TF__XlaRecvAtHost || op->id == OP_TF__XlaRecvAtHostV2 ||
                       op->id == OP_TF__XlaSendFromHost || op->id == OP_TF__XlaSendFromHostV2;
    if (!is_transfer || op_enclosing(op, OP_TF_DEVICE_parallel_execute) != parallel) continue;
    if (!map_has(&by_key, op_attr(op, "key")))
      map_put(&by_key, op_attr(op, "key"), NEW(arena, Ops));
    vec_push(arena, (Ops *)map_get(&by_key, op_attr(op, "key")), op);
    vec_push(arena, &transfers, op);
  }
  FOR_EACH(op, transfers) {
    const Ops *same = map_get(&by_key, op_attr(op, "key"));
    if (!same || region_around(parallel, op) == region_around(parallel, vec_last(*same))) continue;
    for (int core = 0; core < same->count; core++) number_keys(arena, same->items[core], core);
  }
}

static bool is_manual(const Expansion *expansion, const Op *op) {
  FOR_EACH(input, op_inputs(expansion->arena, op))
    if (map_has(&expansion->copies[0], input)) return true;
  return false;
}

static bool expand_block(Arena *arena, Block *block, int cores) {
  Expansion expansion = {arena, cores, NEW_ARRAY(arena, PtrMap, cores)};
  for (int core = 0; core < cores; core++) expansion.copies[core].arena = arena;
  Ops replaced = {0};
  FOR_EACH(op, body_ops(arena, block)) {
    if (op->id == OP_TF_XlaSpmdShardToFullShape) {
      if (!leave(&expansion, op)) return false;
    } else if (op->id == OP_TF_XlaSpmdFullToShardShape) {
      if (!enter(&expansion, op)) return false;
      vec_push(arena, &replaced, op);
    } else if (!is_manual(&expansion, op)) {
      continue;
    } else if (op->id == OP_TF_XlaAllReduce &&
               str_is(op_string(op, "mode"), "CrossReplicaAndPartition")) {
      reduce_over_cores(&expansion, op);
    } else {
      for (int core = 0; core < cores; core++) copy_for_core(&expansion, op, core);
      vec_push(arena, &replaced, op);
    }
  }
  if (is_manual(&expansion, block->last))
    return op_error(block->last, "returns a value that is still sharded manually");
  while (replaced.count) op_erase(vec_pop(&replaced));
  return true;
}

// The most that any of the shardings names.
static int count_cores(Arena *arena, Ops bounds) {
  int cores = 1;
  FOR_EACH(op, bounds) {
    Sharding sharding;
    if (sharding_parse(arena, op_string(op, "manual_sharding"), &sharding))
      cores = (int)min_int(max_int(cores, sharding.cores.count), MAX_VIRTUAL_DEVICES);
  }
  return cores;
}

bool expand_manual_sharding(Arena *arena, Op *module) {
  Ops bounds = ops_of_kind(arena, module, OP_TF_XlaSpmdFullToShardShape);
  vec_extend(arena, &bounds, ops_of_kind(arena, module, OP_TF_XlaSpmdShardToFullShape));
  for (int cores = count_cores(arena, bounds); bounds.count;) {
    if (!expand_block(arena, bounds.items[0]->block, cores)) return false;
    bounds = ops_of_kind(arena, module, OP_TF_XlaSpmdFullToShardShape);
    vec_extend(arena, &bounds, ops_of_kind(arena, module, OP_TF_XlaSpmdShardToFullShape));
  }
  return true;
}
