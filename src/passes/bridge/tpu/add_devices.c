// Describes a system of TPUs that fits a traced graph, if the module describes none.
//
//   "tf.TPUReplicateMetadata"() <{num_replicas = 2}>
//     =>    module attributes {tf.devices = [".../device:CPU:0", ".../device:TPU:0", ...]}
#include "dialects/tf/device_name.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/replication.h"
#include "rewrite/pass.h"
#include "wire/proto.h"
#include "wire/tpu.pb-c.h"

static Attr list_devices(Arena *arena, Context *context, int64_t tasks, int64_t per_task) {
  Attrs names = {0};
  for (int64_t task = 0; task < tasks; task++) {
    for (int64_t i = -2; i < per_task; i++) {
      const char *host = i == -2 ? "CPU" : "TPU_SYSTEM";
      DeviceName name = {str("localhost"), str(i < 0 ? host : "TPU"), 0, task, max_int(i, 0)};
      vec_push(arena, &names, attr_str(context, device_name_text(arena, name)));
    }
  }
  return attr_array(context, names);
}

static bool run_add_devices(PassRun *run) {
  Op *module = run->op;
  if (!op_has_attr(module, "tf.versions"))
    op_set_attr(module, "tf.versions", attr_literal(run->context, "{producer = 1 : i32}"));
  int64_t tasks = 1, per_task = 1, asked = option_int(run, "count");
  FOR_EACH(metadata, ops_of_kind(run->scratch, module, OP_TF_TPUReplicateMetadata)) {
    const Tf__Topology *topology = proto_unpack(run->scratch, &tf__topology__descriptor,
                                                op_string(metadata, "topology"), &(Error){0});
    bool has_topology = topology && topology->num_tasks > 0;
    if (has_topology) tasks = topology->num_tasks;
    per_task = max_int(per_task, has_topology ? topology->num_tpu_devices_per_task
                                              : op_int(metadata, "num_replicas"));
  }
  if (asked)
    per_task = asked / tasks;
  else if (op_has_attr(module, "tf.devices"))
    return true;
  if (per_task < 1 || per_task > MAX_REPLICAS / tasks || asked % tasks)
    return op_report(module, SEVERITY_ERROR,
                     "the TPUs must be spread evenly over %lld hosts, and number at most %d",
                     (long long)tasks, MAX_REPLICAS);
  op_set_attr(module, "tf.devices", list_devices(run->scratch, run->context, tasks, per_task));
  return true;
}

const Pass add_devices_pass = {
    .name = "trestle-tpu-add-devices",
    .summary = "Give the module as many TPUs as its graph asks for",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"count", OPTION_INT, NULL, "The number of TPUs, in place of the graph's", NULL}),
    .run = run_add_devices,
};
