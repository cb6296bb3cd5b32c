// The pipelines of the bridge, under TensorFlow's names. docs/bridge.md follows a model through
// them.
#include "rewrite/pass.h"

#define EXACT_OPTION                                                                               \
  PASS_OPTIONS({"exact", OPTION_FLAG, NULL, "Leave out the rewrites that may change results", NULL})

// Appends `passes`, in which % stands for canonicalize.
static void append(const PassRun *run, Buffer *text, const char *passes) {
  for (const char *at = passes; *at; at++) {
    if (*at != '%')
      buffer_putc(text, *at);
    else
      buffer_puts(text, option_flag(run, "exact") ? "func.func(canonicalize{exact})"
                                                  : "func.func(canonicalize)");
  }
}

static void expand_tpu_clustering(PassRun *run, Buffer *text) {
  append(run, text,
         "tf-tpu-validate-inputs,"
         "tf-canonicalize-compile-and-replicate-attributes,"
         "tf-executor-graph-pruning{ops-to-preserve=tf.TPUReplicateMetadata,"
         "tf.TPUCompilationResult,tf.TPUReplicatedOutput},"
         "tf-executor-to-functional-conversion,"
         "tf-guarantee-all-funcs-one-use,"
         "tf-shape-inference,"
         "tf-tpu-partitioned-op-conversion,"
         "tf-tpu-reorder-replicate-partitioned-inputs,"
         "trestle-tpu-refuse-unsupported,");
  if (!option_flag(run, "exact")) buffer_puts(text, "tf-embedding-pipelining,");
  append(run, text,
         "tf-embedding-sequencing,"
         "tf-tpu-cluster-formation,"
         // Clean the clusters up, while launches keep the devices of the ops outside them.
         "tf-guarantee-all-funcs-one-use,"
         "tf-tpu-cleanup-cluster-attributes,"
         "tf-device-attribute-to-launch,%,"
         "tf-device-decompose-resource-ops-in-cluster,"
         "tf-tpu-host-computation-expansion,"
         "tf-tpu-update-embedding-enqueue-op-inputs,"
         "tf-launch-to-device-attribute,"
         "tf-functional-control-flow-to-regions,");
  buffer_puts(text, option_flag(run, "exact") ? "inline{default-pipeline=}," : "inline,");
  append(run, text,
         "tf-drop-while-shape-invariant-in-device-cluster,"
         "tf-shape-inference,%,"
         "tf-tpu-cleanup-cluster-attributes,"
         "tf-resource-op-lifting,%,func.func(cse),"
         // Separate the host's share.
         "tf-merge-control-flow,"
         "tf-mark-ops-for-outside-compilation,"
         "tf-extract-head-tail-outside-compilation,"
         "tf-extract-outside-compilation,"
         "verify-no-outside-compilation-markers,"
         // Outline the clusters, and describe their inputs and outputs.
         "tf-device-constant-sinking,"
         "tf-resource-device-inference,"
         "tf-hoist-broadcast-read,"
         "tf-xla-broadcast,"
         "tf-device-cluster-outlining,"
         "tf-tpu-resource-read-for-write,"
         "tf-device-mark-input-output-aliases,"
         "tf-tpu-sharding-identification,"
         "tf-tpu-resource-partition,"
         "tf-annotate-parameter-replication,"
         "tf-rewrite-tpu-embedding-ops,"
         "tf-tpu-annotate-dynamic-shape-inputs,"
         "tf-hoist-replicate-invariant-resource-writes,"
         "verify-clustering-pass");
}

const Pass tpu_clustering_pipeline = {
    .name = "tf-replicated-clustering-bridge-v2",
    .summary = "Turn the TPU computations of a graph into outlined clusters",
    .options = EXACT_OPTION,
    .expand = expand_tpu_clustering,
};

static void expand_model_clustering(PassRun *run, Buffer *text) {
  buffer_printf(text,
                "trestle-tpu-add-devices{count=%lld},tf-functionalize-control-flow,"
                "tf-xla-expand-random,tf-replicated-clustering-bridge-v2{exact}",
                (long long)option_int(run, "devices"));
}

const Pass model_clustering_pipeline = {
    .name = "trestle-tpu-clustering",
    .summary = "Cluster the TPU computations of an imported model",
    .options = PASS_OPTIONS(
        {"devices", OPTION_INT, NULL, "The number of TPUs, in place of the graph's", NULL}),
    .expand = expand_model_clustering,
};

static void expand_tpu_lowering(UNUSED PassRun *run, Buffer *text) {
  buffer_puts(text, "tf-tpu-rewrite,"
                    "symbol-dce,"
                    "tf-replicate-invariant-op-hoisting,"
                    "tf-embedding-program-key,"
                    "tf-tpu-merge-variables-with-execute,"
                    "tf-extract-tpu-copy-with-dynamic-shape-op,"
                    "tf-tpu-colocate-composite-resource-ops,"
                    "tf-tpu-variable-runtime-reformatting");
}

const Pass tpu_lowering_pipeline = {
    .name = "tfrt-lower-cluster-to-runtime-ops-tpu",
    .summary = "Turn TPU clusters into compilations and executions",
    .expand = expand_tpu_lowering,
};

static void expand_xla_clustering(PassRun *run, Buffer *text) {
  append(run, text,
         "tf-xla-validate-inputs,"
         "tf-canonicalize-compile-and-replicate-attributes,"
         "tf-executor-graph-pruning,"
         "tf-executor-to-functional-conversion,"
         "tf-guarantee-all-funcs-one-use,"
         "tf-shape-inference,"
         "tf-xla-cluster-formation,%,"
         "tf-device-decompose-resource-ops-in-cluster,"
         "tf-shape-inference,%,"
         "inline{default-pipeline=},"
         "tf-resource-op-lifting,"
         "tf-device-cluster-outlining,"
         "verify-clustering-pass");
}

const Pass xla_clustering_pipeline = {
    .name = "trestle-xla-clustering",
    .summary = "Turn the calls that ask for compilation into outlined clusters",
    .options = EXACT_OPTION,
    .expand = expand_xla_clustering,
};

static void expand_xla_lowering(PassRun *run, Buffer *text) {
  append(run, text, "tf-xla-rewrite,%,func.func(cse),symbol-dce");
}

const Pass xla_lowering_pipeline = {
    .name = "tfrt-lower-cluster-to-runtime-ops-non-tpu",
    .summary = "Turn clusters into tf.XlaLaunch",
    .options = EXACT_OPTION,
    .expand = expand_xla_lowering,
};

static void expand_to_executor(UNUSED PassRun *run, Buffer *text) {
  buffer_puts(text, "tf-region-control-flow-to-functional,"
                    "tf-functional-to-executor-conversion,"
                    "tf-executor-split-into-island-per-op{mark},"
                    "tf-replicate-to-island{legacy-graph-export=false},"
                    "tf-replica-id-to-device-ordinal,"
                    "tf-parallel-execute-to-islands{legacy-graph-export=false},"
                    "tf-launch-to-device-attribute{legacy-graph-export=false},"
                    "tf-executor-update-control-dependencies,"
                    "tf-tpu-device-propagation,"
                    "tf-tpu-colocate-splits,"
                    "symbol-dce,"
                    "tf-executor-graph-pruning,"
                    "tf-verify-for-export");
}

const Pass to_executor_pipeline = {
    .name = "tf-dialect-to-executor-v2",
    .summary = "Turn bridged functions into graphs with one op in each island",
    .expand = expand_to_executor,
};

static void expand_session_clustering(UNUSED PassRun *run, Buffer *text) {
  buffer_puts(text, "tf-tpu-validate-session-inputs,"
                    "tf-canonicalize-compile-and-replicate-attributes,"
                    "tf-guarantee-all-funcs-one-use,"
                    "tf-shape-inference,"
                    "tf-executor-tpu-v1-island-coarsening,"
                    "tf-executor-tpu-v1-island-outlining");
}

const Pass session_clustering_pipeline = {
    .name = "tf-replicated-clustering-bridge-v1",
    .summary = "Move the TPU computations of a TF1 graph into a nested module",
    .expand = expand_session_clustering,
};

static void expand_session_to_executor(UNUSED PassRun *run, Buffer *text) {
  buffer_puts(text, "tf-executor-tpu-v1-island-inlining,"
                    "tf-convert-to-legacy-compile-and-replicate-attributes,"
                    "tf-region-control-flow-to-functional,"
                    "tf-functional-to-executor-conversion,tf-executor-break-up-islands,"
                    "tf-replicate-to-island,tf-executor-break-up-islands,"
                    "tf-replica-id-to-device-ordinal,"
                    "tf-parallel-execute-to-islands,tf-executor-break-up-islands,"
                    "tf-launch-to-device-attribute,tf-executor-break-up-islands,"
                    "tf-tpu-device-propagation,"
                    "tf-tpu-colocate-splits,"
                    "symbol-dce,"
                    "tf-verify-for-export");
}

const Pass session_to_executor_pipeline = {
    .name = "tf-dialect-to-executor-v1",
    .summary = "Turn a bridged TF1 graph into one with one op in each island",
    .expand = expand_session_to_executor,
};
