// The pipelines that the commands are made of. `trestle opt` offers them too.
#include "rewrite/pass.h"

static void expand_functional(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "tf-executor-graph-pruning, tf-functionalize-control-flow,"
                    "tf-executor-to-functional-conversion");
}

const Pass functional_pipeline = {
    .name = "trestle-functional",
    .summary = "Turn an imported model into plain tf ops, and change nothing else",
    .expand = expand_functional,
};

static void expand_raise(PassRun *run, Buffer *text) {
  buffer_printf(text,
                "tfl-lift-tflite-flex-ops, tfl-expand-quantization, tfl-raise-to-tf{state-only=%d}",
                option_flag(run, "state-only"));
}

const Pass raise_pipeline = {
    .name = "trestle-raise",
    .summary = "Turn what a .tflite file holds into tf ops, to convert it",
    .options = PASS_OPTIONS({"state-only", OPTION_FLAG, NULL, "As for tfl-raise-to-tf", NULL}),
    .expand = expand_raise,
};

static void expand_open_modules(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "trestle-functional, tf-xla-call-module-deserialization,"
                    "tf-xla-call-module-to-call");
}

const Pass open_modules_pipeline = {
    .name = "trestle-open-modules",
    .summary = "Replace each tf.XlaCallModule by a call of the StableHLO that it holds",
    .expand = expand_open_modules,
};

static void expand_freeze(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(
      text, "trestle-functional, tf-unfuse-kernels, stablehlo-simplify-calls, tf-xla-expand-random,"
            "tf-functional-control-flow-to-regions,"
            "stablehlo-bind-variables, stablehlo-legalize-composite-to-call, inline{always "
            "default-pipeline=},"
            "tf-saved-model-drop-write-backs, tf-saved-model-optimize-global-tensors,"
            "tf-saved-model-freeze-global-tensors{allow-mutable-tensors},"
            "tf-shape-inference{solve-loops}");
}

const Pass freeze_pipeline = {
    .name = "trestle-freeze",
    .summary = "Inline an imported model, freeze what it never writes, and infer its shapes",
    .expand = expand_freeze,
};

static void expand_simplify(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "trestle-freeze, stablehlo-refine-shapes, canonicalize{exact},"
                    "tf-shape-inference{solve-loops},"
                    "canonicalize{exact}, cse, symbol-dce");
}

const Pass simplify_pipeline = {
    .name = "trestle-simplify",
    .summary = "Freeze an imported model, and then fold and simplify its ops",
    .expand = expand_simplify,
};

static void expand_prepare(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "trestle-open-modules, stablehlo-raise-composites, trestle-simplify,"
                    "stablehlo-raise-functions");
}

const Pass prepare_pipeline = {
    .name = "trestle-prepare",
    .summary = "Open and simplify a model, and find the functions that its StableHLO spells out",
    .expand = expand_prepare,
};

#define FORM_QUANTIZED "exec-form-quantized-layers, exec-form-quantized-lstms, exec-form-byte-maps,"

static void expand_run(PassRun *run, Buffer *text) {
  buffer_puts(text, "tf-unbatch-calls, ");
  int64_t devices = option_int(run, "pjrt-devices");
  if (option_flag(run, "pjrt"))
    buffer_printf(text,
                  "trestle-raise{state-only}, trestle-virtual-devices{pjrt-devices=%lld},"
                  "trestle-prepare, exec-offload-pipeline, %s",
                  (long long)devices, devices ? "exec-keep-on-device," : "");
  else
    buffer_puts(text, "tfl-lift-tflite-flex-ops, trestle-virtual-devices, trestle-prepare,"
                      "stablehlo-mark-whole-axes," FORM_QUANTIZED);
  buffer_puts(text, option_flag(run, "rows") ? "exec-pipeline{rows}" : "exec-pipeline");
}

const Pass run_pipeline = {
    .name = "trestle-run",
    .summary = "What `trestle run` does to a model before it calls it",
    .options = PASS_OPTIONS(
        {"pjrt", OPTION_FLAG, NULL, "Compute on a PJRT device", NULL},
        {"pjrt-devices", OPTION_INT, NULL, "Spread over this many, and keep variables there", NULL},
        {"rows", OPTION_FLAG, NULL, "As for exec-pipeline", NULL}),
    .expand = expand_run,
};

static void expand_run_tflite(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(
      text, "tfl-lift-tflite-flex-ops, stablehlo-raise-composites, stablehlo-simplify-calls,"
            "stablehlo-legalize-composite-to-call, inline{always default-pipeline=},"
            "tf-shape-inference{solve-loops}, stablehlo-refine-shapes, canonicalize{exact},"
            "tf-shape-inference{solve-loops}, canonicalize{exact}, cse, symbol-dce,"
            "stablehlo-raise-functions, stablehlo-mark-whole-axes," FORM_QUANTIZED "exec-pipeline");
}

const Pass run_tflite_pipeline = {
    .name = "trestle-run-tflite",
    .summary = "The part of trestle-run that a .tflite file needs",
    .expand = expand_run_tflite,
};

static void expand_executor(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "tf-executor-graph-pruning, tf-region-control-flow-to-functional{pass-weights},"
                    "tf-functional-to-executor-conversion, tf-executor-break-up-islands,"
                    "symbol-dce");
}

const Pass executor_pipeline = {
    .name = "trestle-executor",
    .summary = "Turn functions of tf ops into graphs with one op in each island",
    .expand = expand_executor,
};
