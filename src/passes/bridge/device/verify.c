// Checks that a stage of the bridge has left nothing that the next cannot take.
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

static bool run_verify_for_export(PassRun *run) {
  FOR_EACH(func, module_funcs(run->scratch, run->op))
    if (func_body(func) && !check_island_per_op(func)) return false;
  return true;
}

const Pass verify_for_export_pass = {
    .name = "tf-verify-for-export",
    .summary = "Check that each function is a graph with one op in each island",
    .anchor = ON_MODULES,
    .run = run_verify_for_export,
};

static bool check_functional(const Op *op) {
  return is_tf_op(op) || op_in_dialect(op, "tf_device") || op_in_dialect(op, "func") ||
         op_in_dialect(op, "builtin") ||
         op_report(op, SEVERITY_ERROR, "op is in dialect %.*s not in tf functional dialect",
                   (int)strcspn(op_name(op), "."), op_name(op));
}

static bool run_verify_clustering(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (!check_functional(op)) return false;
    if (op_has_attr(op, OUTSIDE_ATTR))
      return op_report(op, SEVERITY_ERROR,
                       "op has outside compilation attribute " OUTSIDE_ATTR
                       " which is not allowed after clustering");
  }
  return true;
}

const Pass verify_clustering_pass = {
    .name = "verify-clustering-pass",
    .summary = "Check that clustering has left only functional ops",
    .anchor = ON_FUNCTIONS,
    .run = run_verify_clustering,
};

static bool run_verify_no_outside_markers(PassRun *run) {
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster))
    FOR_NESTED_OPS(op, cluster)
      if (op_has_attr(op, OUTSIDE_ATTR))
        return op_error(op, "is marked for outside compilation, but is still in its cluster");
  return true;
}

const Pass verify_no_outside_markers_pass = {
    .name = "verify-no-outside-compilation-markers",
    .summary = "Check that no cluster holds an op that is meant for the host",
    .anchor = ON_FUNCTIONS,
    .run = run_verify_no_outside_markers,
};

static bool run_verify_input_to_executor(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (op->id == OP_TF_DEVICE_cluster_func)
      return op_report(op, SEVERITY_ERROR,
                       "failed TF functional to executor validation, op %s is not allowed",
                       op_name(op));
    if (!check_functional(op)) return false;
  }
  return true;
}

const Pass verify_input_to_executor_pass = {
    .name = "verify-input-dialect-to-executor-pass",
    .summary = "Check that functions hold only ops that a graph can take",
    .anchor = ON_FUNCTIONS,
    .run = run_verify_input_to_executor,
};
