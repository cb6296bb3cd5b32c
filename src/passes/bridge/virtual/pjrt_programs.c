// Fits a TPU's program to the devices of a PJRT plugin, before the replicas each get a copy of it,
// so that all of them have the same `exec.offload`s.
//
// If the plugin has a device for each replica, those run as one executable with the collectives in
// it. If it has one for each core too, XLA partitions the program by its shardings.
#include "dialects/exec/ids.h"
#include "dialects/func/func.h"
#include "passes/bridge/tpu/tiles.h"
#include "passes/bridge/virtual/virtual.h"
#include "rewrite/pipeline.h"

// XLA wants every device to have a part of every input and output.
static bool are_partitionable(Types types, const Sharding *shardings, int cores) {
  for (int i = 0; i < types.count; i++)
    if (!type_is_static(types.items[i]) ||
        !sharding_covers(&shardings[i], types.items[i]->rank, cores))
      return false;
  return true;
}

static Attrs sharding_dicts(Arena *arena, Context *context, const Sharding *shardings, int count) {
  Attrs dicts = {0};
  for (int i = 0; i < count; i++) {
    Attr text = attr_str(context, sharding_text(arena, &shardings[i]));
    vec_push(arena, &dicts, attr_dict(context, ATTRS({SHARDING_ATTR, text})));
  }
  return dicts;
}

static void annotate_shardings(Arena *arena, Op *entry, const Layout *layout) {
  Type type = func_type(entry);
  func_set_all_arg_attrs(entry,
                         sharding_dicts(arena, entry->context, layout->inputs, type->inputs.count));
  func_set_all_result_attrs(
      entry, sharding_dicts(arena, entry->context, layout->outputs, type->results.count));
}

bool form_pjrt_programs(Arena *arena, Op *entry, const Layout *layout, int64_t devices) {
  Op *program = op_parent(entry);
  Type type = func_type(entry);
  int64_t replicas = max_int(layout->replicas, 1), cores = layout->cores;
  // Replicas whose batches differ in size cannot share an executable.
  bool is_joint =
      replicas <= devices && !ops_of_kind(arena, program, OP_TF_XlaSetDynamicDimensionSize).count;
  if (is_joint && cores > 1 && replicas * cores <= devices &&
      are_partitionable(type->inputs, layout->inputs, layout->cores) &&
      are_partitionable(type->results, layout->outputs, layout->cores))
    annotate_shardings(arena, entry, layout);
  else
    cores = 1;
  if (!expand_manual_sharding(arena, program)) return false;
  FOR_EACH(op, ops_postorder(arena, program))
    if (!tf_is_collective(op) && op->id != OP_TF_XlaReplicaId && op->id != OP_TF_XlaSharding &&
        !lower_device_op(arena, op))
      return false;
  symbol_set_public(entry, true);
  return run_passes(
      program, format(arena, "trestle-prepare, exec-offload-pipeline{replicas=%lld cores=%lld}",
                      is_joint ? (long long)replicas : 0, (long long)cores));
}

Values run_partition(Arena *arena, Builder *builder, const Layout *layout, int core, Values inputs,
                     const Op *offload) {
  Types types = core_types(arena, func_type(layout->entry)->results, layout->outputs, core);
  return build_op(builder, OP_EXEC_offload, inputs, types,
                  ATTRS({"program", op_attr(offload, "program")},
                        {"replicas", op_attr(offload, "replicas")},
                        {"cores", op_attr(offload, "cores")},
                        {"core", attr_i64(builder->context, core)}))
      ->results;
}
