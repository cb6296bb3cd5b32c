// Finds how each input and output of a cluster is laid out over its cores: from the partitioning
// around it, or else from the nearest hint inside it.
//
//   func.func @f(%x) { "tf.XlaSharding"(%x) {_XlaSharding = "S"} ...
//     =>    "tf_device.cluster_func"(...) {input_sharding_configuration = ["S"]}
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/program.h"
#include "passes/bridge/tpu/replication.h"
#include "rewrite/pass.h"

// One string attribute, or NULL, for each input and then each output.
typedef struct {
  Arena *arena;
  Op *cluster, *func;
  Attr *found;
  bool failed;
} Search;

// A breadth-first walk over values.
typedef struct {
  Values queue;
  PtrMap seen;
} Walk;

static void visit(Walk *walk, Value *value) {
  if (map_add(&walk->seen, value)) vec_push(walk->seen.arena, &walk->queue, value);
}

static void check_versions_agree(Search *search, const Op *op) {
  Str first = op_string(op, "_XlaSharding"), second = op_string(op, "_XlaShardingV2");
  Sharding a, b;
  if (!first.size || !second.size || search->failed) return;
  if (sharding_parse(search->arena, first, &a) && sharding_parse(search->arena, second, &b) &&
      shardings_equivalent(&a, &b))
    return;
  search->failed = true;
  op_error(search->cluster, "_XlaShardingV2 is not equivalent to _XlaSharding: %s vs %s",
           second.data, first.data);
}

// What an op inside the cluster says of the values that it takes, or of those that it gives.
static Attr hint(Search *search, const Op *op, bool for_result) {
  if (op->id == OP_TF_XlaSharding) check_versions_agree(search, op);
  if ((for_result || op->id == OP_TF_XlaSharding) && tf_declared_sharding(op))
    return tf_declared_sharding(op);
  DeviceName device;
  if (!is_replicated_core(tf_device(op)) || !device_name_parse(tf_device(op), &device) ||
      device.id < 0 || device.id >= cores_per_replica(search->cluster) ||
      op_bool(search->cluster, SPMD_ATTR))
    return NULL;
  return attr_str(op->context, sharding_on_core(search->arena, device.id));
}

// Whether the op's result is laid out as the operand is.
static bool keeps_layout(const Op *op, const Value *operand) {
  if (op->id == OP_TF_Identity || op->id == OP_TF_Cast || op->id == OP_TF_ReadVariableOp)
    return true;
  if (op->info->dialect != &tf_dialect || op->results.count != 1) return false;
  if (op->operands.count == 1)
    return op_has_trait(op, TRAIT_TF_SAME_SHAPE | TRAIT_TF_SAME_TYPE | TRAIT_TF_CWISE_UNARY);
  if (!op_has_trait(op, TRAIT_TF_CWISE_BINARY | TRAIT_TF_BROADCASTABLE)) return false;
  // A leading batch of unknown size may be broadcast.
  Type from = operand->type, to = result_type(op, 0);
  int extra = to->rank - from->rank;
  if (extra == 1 && type_is_ranked(from) && to->dims.items[0] == DYNAMIC)
    return ints_equal(from->dims, SUBLIST(to->dims, 1, from->rank));
  return !extra && ints_equal(from->dims, to->dims);
}

static Block *callee_body(Arena *arena, const Op *op) {
  Ops callees = tf_is_call(op) || op->id == OP_FUNC_call ? tf_callees(arena, op) : (Ops){0};
  return callees.count ? func_body(callees.items[0]) : NULL;
}

static Attr search_forwards(Search *search, Value *arg) {
  Walk walk = {{0}, {.arena = search->arena}};
  visit(&walk, arg);
  for (int i = 0; i < walk.queue.count; i++) {
    FOR_USES(use, walk.queue.items[i]) {
      Attr sharding = hint(search, use->op, false);
      if (sharding) return sharding;
      Block *callee = callee_body(search->arena, use->op);
      if (callee && use_index(use) < callee->args.count)
        visit(&walk, block_arg(callee, use_index(use)));
      if (use->op->id == OP_TF_WhileRegion)
        FOR_EACH(region, use->op->regions) visit(&walk, block_arg(region->first, use_index(use)));
      if (keeps_layout(use->op, walk.queue.items[i])) visit(&walk, op_result(use->op, 0));
    }
  }
  return NULL;
}

static Attr search_backwards(Search *search, Value *result) {
  Walk walk = {{0}, {.arena = search->arena}};
  visit(&walk, result);
  while (walk.queue.count) {
    Value *value = vec_pop(&walk.queue);
    if (!value->op) continue;
    Attr sharding = hint(search, value->op, true);
    if (sharding) return sharding;
    Block *source = value->op->id == OP_TF_WhileRegion ? op_body(value->op, 1)
                                                       : callee_body(search->arena, value->op);
    if (source && value->index < block_yields(source).count)
      visit(&walk, block_yields(source).items[value->index]);
    FOR_EACH(operand, value->op->operands)
      if (keeps_layout(value->op, operand)) visit(&walk, operand);
  }
  return NULL;
}

static Attr operand_partitioning(const Value *operand) {
  if (defined_by(operand, OP_TF_ReadVariableOp)) operand = op_operand(operand->op, 0);
  return tf_declared_sharding(defined_by(operand, OP_TF_TPUPartitionedInputV2));
}

static Attr result_partitioning(Value *result) {
  Op *user = sole_user(parallel_result_of(result));
  if (op_is(user, OP_TF_AssignVariableOp)) return operand_partitioning(op_operand(user, 0));
  return op_is(user, OP_TF_TPUPartitionedOutputV2) ? tf_declared_sharding(user) : NULL;
}

static void find_shardings(Search *search, bool look_inside) {
  Block *body = func_body(search->func);
  Attr *inputs = search->found, *outputs = inputs + body->args.count;
  FOR_EACH(arg, body->args) {
    inputs[arg->index] = operand_partitioning(op_operand(search->cluster, arg->index));
    if (!inputs[arg->index] && look_inside) inputs[arg->index] = search_forwards(search, arg);
  }
  FOR_EACH(result, search->cluster->results) {
    outputs[result->index] = result_partitioning(result);
    if (!outputs[result->index] && look_inside)
      outputs[result->index] = search_backwards(search, block_yields(body).items[result->index]);
  }
  // The old and the new value of a variable are laid out alike.
  FOR_EACH(arg, body->args) {
    Attr alias = func_arg_attr(search->func, arg->index, ALIASING_ATTR);
    if (!alias || alias->integer < 0 || alias->integer >= search->cluster->results.count) continue;
    if (!inputs[arg->index]) inputs[arg->index] = outputs[alias->integer];
    if (!outputs[alias->integer]) outputs[alias->integer] = inputs[arg->index];
  }
}

static bool has_too_many_axes(const Sharding *sharding, Type type) {
  if (tf_subtype(type)) type = tf_subtype(type);
  return type_is_ranked(type) && sharding->tiles.count > type->rank;
}

static bool shardings_are_usable(const Search *search) {
  Types types = {0};
  vec_extend(search->arena, &types, func_type(search->func)->inputs);
  vec_extend(search->arena, &types, func_type(search->func)->results);
  for (int i = 0; i < types.count; i++) {
    Sharding sharding;
    if (!search->found[i] || !sharding_parse(search->arena, search->found[i]->text, &sharding))
      continue;
    if (has_too_many_axes(&sharding, types.items[i]) ||
        (sharding.type == SHARDING_MAXIMAL && op_bool(search->cluster, SPMD_ATTR)))
      return false;
  }
  return true;
}

static void annotate(const Search *search) {
  Op *cluster = search->cluster, *func = search->func;
  Context *context = cluster->context;
  int inputs = cluster->operands.count, outputs = cluster->results.count;
  Attr usual =
      attr_str(context, op_bool(cluster, SPMD_ATTR) ? str("") : sharding_on_core(search->arena, 0));
  Attrs all = {search->found, inputs + outputs, 0}, dicts = {0};
  for (int i = 0; i < all.count; i++) {
    if (!all.items[i]) all.items[i] = usual;
    Attr dict = i < inputs ? func_arg_attrs(func, i) : func_result_attrs(func, i - inputs);
    vec_push(search->arena, &dicts, dict_with(dict, SHARDING_ATTR, all.items[i]));
  }
  op_set_attr(cluster, INPUT_SHARDINGS_ATTR, attr_array(context, SUBLIST(all, 0, inputs)));
  op_set_attr(cluster, OUTPUT_SHARDINGS_ATTR, attr_array(context, SUBLIST(all, inputs, outputs)));
  func_set_all_arg_attrs(func, SUBLIST(dicts, 0, inputs));
  func_set_all_result_attrs(func, SUBLIST(dicts, inputs, outputs));
}

static bool identify(Arena *arena, Op *cluster) {
  if (!require_attr(cluster, "num_cores_per_replica", ATTR_INT)) return false;
  Search search = {arena, cluster, op_callee(cluster, "func"),
                   NEW_ARRAY(arena, Attr, cluster->operands.count + cluster->results.count), false};
  if (!func_return(search.func)) return op_error(cluster, "needs a function with one block");
  if (!func_fits(search.func, cluster->operands.count, cluster->results.count))
    return op_error(cluster, "does not fit the function that it runs");
  find_shardings(&search, true);
  // One program for all cores needs each value on all of them.
  if (!shardings_are_usable(&search)) {
    op_set_attr(cluster, SPMD_ATTR, attr_bool(cluster->context, false));
    find_shardings(&search, false);
  }
  annotate(&search);
  return !search.failed;
}

static bool run_sharding_identification(PassRun *run) {
  FOR_EACH(input, ops_of_kind(run->scratch, run->op, OP_TF_TPUPartitionedInputV2)) {
    Sharding sharding;
    if (tf_declared_sharding(input) &&
        sharding_parse(run->scratch, tf_declared_sharding(input)->text, &sharding) &&
        has_too_many_axes(&sharding, result_type(input, 0)))
      return op_error(input, "is sharded along %d axes, more than the rank of '%s'",
                      sharding.tiles.count, type_text(result_type(input, 0)));
  }
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster_func))
    if (!identify(run->scratch, cluster)) return false;
  return true;
}

const Pass sharding_identification_pass = {
    .name = "tf-tpu-sharding-identification",
    .summary = "Find the sharding of each input and output of a cluster",
    .anchor = ON_MODULES,
    .run = run_sharding_identification,
};
