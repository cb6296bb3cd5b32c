// Translates between the attributes that ask for compilation in a GraphDef and the bridge's own.
//
//   {_tpu_replicate = "c"}    <=>    {_replication_info = "c", _xla_compile_device_type = "TPU"}
//   {_XlaMustCompile = true, device = "/device:GPU:0"}    =>    {_xla_compile_device_type = "GPU"}
#include "dialects/tf/device_name.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool canonicalize_must_compile(Op *op) {
  bool must_compile = op_bool(op, MUST_COMPILE_ATTR);
  op_set_attr(op, MUST_COMPILE_ATTR, NULL);
  if (!must_compile) {
    if (!op_has_attr(op, REPLICATION_ATTR)) op_set_attr(op, COMPILE_DEVICE_ATTR, NULL);
    return true;
  }
  if (op_has_attr(op, COMPILE_DEVICE_ATTR)) return true;
  DeviceName device;
  if (!device_name_parse(tf_device(op), &device))
    return op_error(op, "has the malformed device '%.*s'", STR_ARG(tf_device(op)));
  op_set_attr(op, COMPILE_DEVICE_ATTR, attr_str(op->context, device.type));
  return true;
}

static bool run_canonicalize_markers(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (op_has_attr(op, TPU_REPLICATE_ATTR)) {
      op_set_attr(op, REPLICATION_ATTR, op_attr(op, TPU_REPLICATE_ATTR));
      op_set_attr(op, COMPILE_DEVICE_ATTR, attr_string(run->context, "TPU"));
      op_set_attr(op, TPU_REPLICATE_ATTR, NULL);
    }
    if (op_has_attr(op, MUST_COMPILE_ATTR) && !canonicalize_must_compile(op)) return false;
  }
  return true;
}

const Pass canonicalize_markers_pass = {
    .name = "tf-canonicalize-compile-and-replicate-attributes",
    .summary = "Spell the requests for compilation in the bridge's way",
    .anchor = ON_FUNCTIONS,
    .run = run_canonicalize_markers,
};

static bool run_legacy_markers(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (!check_compile_markers(op)) return false;
    if (!op_has_attr(op, REPLICATION_ATTR)) continue;
    op_set_attr(op, TPU_REPLICATE_ATTR, op_attr(op, REPLICATION_ATTR));
    op_set_attr(op, REPLICATION_ATTR, NULL);
    op_set_attr(op, COMPILE_DEVICE_ATTR, NULL);
  }
  return true;
}

const Pass legacy_markers_pass = {
    .name = "tf-convert-to-legacy-compile-and-replicate-attributes",
    .summary = "Spell the requests for replication as a GraphDef does",
    .anchor = ON_FUNCTIONS,
    .run = run_legacy_markers,
};
