// Replaces an island that holds a parallel_execute by one island for each region.
//
//   tf_executor.island {                           tf_executor.island { "tf.A"() }
//     "tf_device.parallel_execute"() ({      =>    tf_executor.island { "tf.B"() }
//       "tf.A"() ... }, { "tf.B"() ...
#include "dialects/tf_device/tf_device.h"
#include "passes/bridge/device/export.h"

static void expand(PassRun *run, Op *island, Op *parallel, int group) {
  Builder builder = builder_before(island);
  Ops parts = {0};
  Values outputs = {0};
  FOR_EACH(region, parallel->regions) {
    Op *part = build_island(&builder, types_of(run->scratch, block_yields(region->first)),
                            island->operands);
    block_splice(op_body(part, 0), NULL, region->first->first, NULL);
    op_set_kind(island_yield(part), OP_TF_EXECUTOR_yield);
    if (!option_flag(run, LEGACY_EXPORT)) mark_branch(part, parallel, 'p', group, parts.count);
    vec_push(run->scratch, &parts, part);
    vec_extend(run->scratch, &outputs, node_outputs(part));
  }
  replace_by_parts(run, island, parts, outputs);
}

static bool run_parallel_execute_to_islands(PassRun *run) {
  int group = 0;
  FOR_EACH(island, ops_of_kind(run->scratch, run->op, OP_TF_EXECUTOR_island)) {
    Op *parallel = island_wrapped_op(island);
    if (op_is(parallel, OP_TF_DEVICE_parallel_execute)) expand(run, island, parallel, group++);
  }
  finish_islands(run);
  return true;
}

const Pass parallel_execute_to_islands_pass = {
    .name = "tf-parallel-execute-to-islands",
    .summary = "Give each region of a parallel_execute an island",
    .anchor = ON_FUNCTIONS,
    .options = LEGACY_EXPORT_OPTIONS,
    .run = run_parallel_execute_to_islands,
};
