// Turns each TPU cluster into the ops that compile it and run it on its cores.
//
//   %r = "tf_device.cluster_func"(%x) <{func = @f}>
//     =>    %status, %key = "tf._TPUCompileMlir"() <{metadata = ..., mlir_module = ...}>
//           "tf.TPUCompileSucceededAssert"(%status)
//           %r = "tf.TPUExecute"(%x, %key)
//
// Each is in a launch. Several cores run in a parallel_execute, beside the host's share if the
// cluster has one.
#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/program.h"
#include "passes/bridge/tpu/tiles.h"
#include "rewrite/pass.h"

#define STATUS_ATTR "_tpu_compilation_status"

static Op *build_compile(const TpuProgram *program, Builder *builder, Attr attrs) {
  Arena *arena = program->arena;
  Type string = type_of_dtype(builder->context, DT_STRING);
  Type shape = type_of_rank(type_of_dtype(builder->context, DT_I64), 1);
  Values shapes = {0};
  FOR_EACH(operand, program->cluster->operands)
    if (!type_is_static(operand->type))
      vec_push(arena, &shapes, build(builder, OP_TF_Shape, VALUES(operand), shape, NO_ATTRS));
  Types results = {0};
  vec_push(arena, &results, type_scalar_tensor(string));
  for (int core = 0; core < program->assignment.cores; core++)
    vec_push(arena, &results, type_tensor(string, INTS(3)));
  Op *compile = build_op(builder, OP_TF__TPUCompileMlir, shapes, results, attrs->entries);
  return launch_wrap(compile, device_name_text(arena, program->assignment.compiler));
}

// Each tf.TPUCompilationResult leaves an identity, so that its name can still be fetched.
static void connect_status(Arena *arena, Builder *builder, Op *compile, Ops queries) {
  Value *status = op_result(compile, 0), *checked = status;
  Op *replicate = op_enclosing(compile, OP_TF_DEVICE_replicate);
  FOR_EACH(query, queries) {
    Builder named = *builder;
    named.loc = query->loc;
    checked = tf_identity(&named, checked);
    set_device(checked->op, tf_device(tf_device(query).size ? query : compile));
    if (op_is_unused(query)) continue;
    Value *visible = replicate ? device_op_yield(replicate, status) : status;
    value_replace_uses(op_result(query, 0), visible);
    sink_users_below(arena, visible->op);
  }
  launch_wrap(
      build_op(builder, OP_TF_TPUCompileSucceededAssert, VALUES(checked), NO_TYPES, NO_ATTRS),
      tf_device(compile));
}

static void name_replica_devices(const TpuProgram *program, Op *replicate) {
  Arena *arena = program->arena;
  Context *context = replicate->context;
  NamedAttrs aliases = {0};
  for (int core = 0; core < program->assignment.cores; core++) {
    Attrs devices = {0}, hosts = {0};
    for (int replica = 0; replica < program->assignment.replicas; replica++) {
      TpuCore place = assigned_core(&program->assignment, replica, core);
      vec_push(arena, &devices, attr_str(context, device_name_text(arena, place.device)));
      vec_push(arena, &hosts, attr_str(context, device_name_text(arena, place.host)));
    }
    vec_push(arena, &aliases,
             (NamedAttr){core_alias(context, core).data, attr_array(context, devices)});
    vec_push(arena, &aliases,
             (NamedAttr){host_alias(context, core).data, attr_array(context, hosts)});
  }
  op_set_attr(replicate, "devices", attr_dict(context, aliases));
}

static Op *build_execute(const TpuProgram *program, Builder *builder, int core, Values inputs,
                         Types results, const Op *compile) {
  vec_push(program->arena, &inputs, op_result(compile, core + 1));
  Op *execute = build_op(builder, OP_TF_TPUExecute, inputs, results, NO_ATTRS);
  TpuCore place = assigned_core(&program->assignment, 0, core);
  return launch_wrap(execute, program->assignment.replicas > 1
                                  ? core_alias(builder->context, core)
                                  : device_name_text(program->arena, place.device));
}

// Leaves the cluster's region of the parallel_execute empty, and says which it was. The cluster
// and what follows it come after the parallel_execute.
static int vacate_region(Op *cluster, Op *parallel) {
  Block *block = cluster->block;
  int region = 0;
  while (op_body(parallel, region) != block) region++;
  Values results = parallel_execute_results(parallel, region);
  for (int i = 0; i < results.count; i++)
    value_replace_uses(results.items[i], block_yields(block).items[i]);
  block_splice(parallel->block, parallel, block->first, cluster);
  block_splice(parallel->block, parallel->next, cluster, block->last);
  return region;
}

static void move_region(Op *from, int region, Op *to, int place) {
  Block *block = op_body(from, region);
  block_splice(op_body(to, place), op_body(to, place)->last, block->first, block->last);
  Values results = parallel_execute_results(from, region);
  for (int i = 0; i < results.count; i++)
    value_replace_uses(results.items[i],
                       parallel_execute_yield(to, place, block_yields(block).items[i]));
}

// `host` is the parallel_execute that the cluster was in, or NULL.
static bool execute_in_parallel(const TpuProgram *program, const Op *compile, Op *host,
                                int vacant) {
  int cores = program->assignment.cores, others = host ? host->regions.count - 1 : 0;
  Builder builder = builder_before(program->cluster);
  Values *values = NEW_ARRAY(program->arena, Values, cores);
  if (!program_scatter(program, &builder, values)) return false;
  Op *parallel = build_parallel_execute(&builder, others + cores);
  for (int i = 0; host && i < host->regions.count; i++)
    if (i != vacant) move_region(host, i, parallel, i < vacant ? i : i + cores - 1);
  Types results = types_of(program->arena, program->cluster->results);
  for (int core = 0; core < cores; core++) {
    Builder inside = builder_before_end(op_body(parallel, vacant + core));
    Op *launch =
        build_execute(program, &inside, core, values[core],
                      core_types(program->arena, results, program->outputs, core), compile);
    values[core] = NO_VALUES;
    FOR_EACH(result, launch->results)
      vec_push(program->arena, &values[core],
               parallel_execute_yield(parallel, vacant + core, result));
  }
  if (!program_gather(program, &builder, values)) return false;
  if (host) op_erase(host);
  if (others + cores == 1) device_op_dissolve(parallel);
  op_erase(program->cluster);
  return true;
}

// With one core, every value is on it, whatever its sharding says.
static void put_all_on_one_core(TpuProgram *program) {
  Sharding whole = {.type = SHARDING_REPLICATED, .copies = 1};
  for (int i = 0; i < program->cluster->operands.count; i++) program->inputs[i] = whole;
  for (int i = 0; i < program->cluster->results.count; i++) program->outputs[i] = whole;
}

static bool rewrite(PassRun *run, Op *cluster, Ops queries) {
  Op *anchor = parallel_or_self(cluster), *host = anchor == cluster ? NULL : anchor;
  if (!host && op_enclosing(cluster, OP_TF_DEVICE_parallel_execute))
    return op_report(cluster, SEVERITY_ERROR,
                     "The ParallelExecute ancestor of a ClusterFunc must be its direct parent.");
  TpuProgram program = {.arena = run->scratch, .cluster = cluster};
  if (!tpu_assign(run->scratch, cluster, &program.assignment)) return false;
  Attr attrs = program_compile_attrs(&program, option_flag(run, "tpu-compile-metadata-debug"));
  if (!attrs) return false;
  if (program.assignment.cores == 1) put_all_on_one_core(&program);

  int vacant = host ? vacate_region(cluster, host) : 0;
  Builder builder = builder_before(anchor);
  builder.loc = cluster->loc;
  Op *compile = build_compile(&program, &builder, attrs);
  connect_status(run->scratch, &builder, compile, queries);
  if (host)
    FOR_EACH(key, ops_of_kind(run->scratch, host, OP_TF__XlaCompileMlirPlaceholderProgramKey))
      op_replace_with(key, op_result(compile, 1));
  Op *replicate = op_enclosing(cluster, OP_TF_DEVICE_replicate);
  if (replicate) name_replica_devices(&program, replicate);
  return execute_in_parallel(&program, compile, host, vacant);
}

static bool erase_leftovers(Arena *arena, const Op *func) {
  FOR_EACH(op, ops_postorder(arena, func)) {
    bool is_query = op->id == OP_TF_TPUCompilationResult;
    if (!is_query && op->id != OP_TF_TPUPartitionedInputV2) continue;
    if (op_is_unused(op))
      op_erase(op);
    else if (is_query)
      return op_error(op, "is used, but its cluster is not in its function");
    else
      return op_report(op, SEVERITY_ERROR,
                       "Output of TPUPartitionedInputV2 must be in tpu computation.");
  }
  return true;
}

static bool rewrite_in(PassRun *run, const Op *func) {
  PtrMap queries = {.arena = run->scratch};
  FOR_EACH(query, ops_of_kind(run->scratch, func, OP_TF_TPUCompilationResult)) {
    Attr name = attr_str(run->context, op_string(query, STATUS_ATTR));
    if (!map_has(&queries, name)) map_put(&queries, name, NEW(run->scratch, Ops));
    Ops *list = map_get(&queries, name);
    vec_push(run->scratch, list, query);
  }
  FOR_EACH(cluster, ops_of_kind(run->scratch, func, OP_TF_DEVICE_cluster_func)) {
    if (!check_compile_markers(cluster)) return false;
    if (!attr_is_string(op_attr(cluster, COMPILE_DEVICE_ATTR), "TPU")) continue;
    const Ops *own =
        map_get(&queries, attr_str(run->context, op_string(cluster, REPLICATION_ATTR)));
    if (!rewrite(run, cluster, own ? *own : (Ops){0})) return false;
  }
  return erase_leftovers(run->scratch, func);
}

static bool run_tpu_rewrite(PassRun *run) {
  FOR_EACH(func, module_funcs(run->scratch, run->op))
    if (!rewrite_in(run, func)) return false;
  return true;
}

const Pass tpu_rewrite_pass = {
    .name = "tf-tpu-rewrite",
    .summary = "Turn TPU clusters into their compilation and execution",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"tpu-compile-metadata-debug", OPTION_FLAG, NULL, "Write the metadata as text", NULL}),
    .run = run_tpu_rewrite,
};
