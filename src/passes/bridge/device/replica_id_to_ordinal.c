// Tells each op that feeds an embedding which TPU of its host its replica runs on.
//
//   {_xla_replica_id = 3, device_ordinal = -1}    =>    device_ordinal = 1, with 2 TPUs on a host
#include "dialects/tf/device_name.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool run_replica_id_to_ordinal(PassRun *run) {
  Ops ops = {0};
  FOR_NESTED_OPS(op, run->op)
    if (is_embedding_enqueue(op) && op_has_attr(op, REPLICA_ID_ATTR))
      vec_push(run->scratch, &ops, op);
  if (!ops.count) return true;
  DeviceNames devices;
  if (!module_devices(run->scratch, run->op, &devices)) return false;
  int hosts = 0, tpus = 0;
  FOR_EACH(device, devices) {
    hosts += str_is(device.type, "TPU_SYSTEM");
    tpus += str_is(device.type, "TPU");
  }
  if (!hosts || tpus < hosts) return true;
  FOR_EACH(op, ops)
    op_set_attr(op, "device_ordinal",
                attr_i64(run->context, op_int(op, REPLICA_ID_ATTR) % (tpus / hosts)));
  return true;
}

const Pass replica_id_to_ordinal_pass = {
    .name = "tf-replica-id-to-device-ordinal",
    .summary = "Set the device ordinal of embedding ops from their replica",
    .anchor = ON_FUNCTIONS,
    .run = run_replica_id_to_ordinal,
};
