#include "driver/targets.h"

#include "driver/job.h"
#include "formats/bytecode/bytecode.h"
#include "formats/graphdef/export.h"
#include "formats/tflite/tflite.h"
#include "text/text.h"

static bool write_text(Op *module, ByteSink *out) {
  PrintOptions options = {.share_weights = true};
  if (out->stream)
    text_write(out->stream, module, options);
  else
    text_print(&out->buffer, module, options);
  return true;
}

static void add_tf_passes(Buffer *pipeline, const trestle_options *options UNUSED) {
  buffer_puts(pipeline, "trestle-raise, trestle-simplify, share-weights");
}

static bool is_for(const trestle_options *options, const char *device) {
  return !strcmp(options->target ? options->target : "cpu", device);
}

static void add_bridge_passes(Buffer *pipeline, const trestle_options *options) {
  buffer_puts(pipeline, "trestle-raise, ");
  if (is_for(options, "tpu"))
    buffer_printf(pipeline,
                  "trestle-tpu-clustering{devices=%lld}, tfrt-lower-cluster-to-runtime-ops-tpu, ",
                  (long long)options->devices);
  if (is_for(options, "xla"))
    buffer_puts(pipeline, "trestle-functional, trestle-xla-clustering{exact},"
                          "tfrt-lower-cluster-to-runtime-ops-non-tpu{exact}, ");
}

static void add_executor_passes(Buffer *pipeline, const trestle_options *options) {
  add_bridge_passes(pipeline, options);
  buffer_puts(pipeline, is_for(options, "cpu") ? "trestle-executor" : "tf-dialect-to-executor-v2");
}

static void add_graphdef_passes(Buffer *pipeline, const trestle_options *options) {
  add_bridge_passes(pipeline, options);
  bool is_for_cpu = is_for(options, "cpu");
  buffer_printf(pipeline, "%s, tf-saved-model-lower-global-tensors{once}, %s",
                is_for_cpu ? "trestle-simplify, stablehlo-to-tf, share-weights" : "trestle-freeze",
                is_for_cpu ? "trestle-executor" : "tf-dialect-to-executor-v2");
}

static void add_mlrt_passes(Buffer *pipeline, const trestle_options *options) {
  add_bridge_passes(pipeline, options);
  buffer_puts(pipeline,
              is_for(options, "tpu")
                  ? "trestle-tpu-unpartition-calls, tf-dialect-to-executor-v2, trestle-freeze,"
                    "tfrt-fuse-tpu-compile-and-execute-ops{lone}, "
                  : "trestle-simplify, share-weights, ");
  buffer_puts(pipeline, "tf-saved-model-lower-global-tensors,"
                        "tf-region-control-flow-to-functional, tf-mlrt-pipeline{async-while}");
}

static void add_stablehlo_passes(Buffer *pipeline, const trestle_options *options UNUSED) {
  buffer_puts(pipeline,
              "tf-unbatch-calls, trestle-raise{state-only}, trestle-virtual-devices,"
              "trestle-open-modules, trestle-simplify, stablehlo-pipeline, share-weights");
}

static bool write_binary_graph(Op *module, ByteSink *out) {
  return export_graphdef(module, false, out);
}

static bool write_text_graph(Op *module, ByteSink *out) {
  return export_graphdef(module, true, out);
}

static void add_tflite_passes(Buffer *pipeline, const trestle_options *options) {
  buffer_puts(pipeline, "tf-unbatch-calls, trestle-prepare, tf-saved-model-lower-global-tensors, ");
  if (keeps_trained_ranges(options)) buffer_puts(pipeline, "tfl-keep-trained-ranges, ");
  buffer_puts(pipeline, "tfl-pipeline");
  // Only a `tf` op can be kept as it is.
  if (options->allow_flex || options->allow_custom_ops) buffer_puts(pipeline, ", stablehlo-to-tf");
  buffer_printf(pipeline, ", tfl-copy-moved-state, tfl-keep-tf-ops{flex=%d custom=%d}",
                options->allow_flex, options->allow_custom_ops);
}

// Where two have one name, the suffix chooses between them, and else the first.
static const Target targets[] = {
    {"tflite", ".tflite", add_tflite_passes, write_tflite, false},
    {"graphdef", ".pb", add_graphdef_passes, write_binary_graph, true},
    {"graphdef", ".pbtxt", add_graphdef_passes, write_text_graph, true},
    {"tf", ".mlir", add_tf_passes, write_text, false},
    {"stablehlo", NULL, add_stablehlo_passes, write_text, false},
    {"stablehlo", ".mlirbc", add_stablehlo_passes, write_bytecode, false},
    {"executor", NULL, add_executor_passes, write_text, false},
    {"mlrt", NULL, add_mlrt_passes, write_text, false},
};

static trestle_status check_options(const Target *target, const trestle_options *options) {
  bool is_graph =
      target->add_passes == add_executor_passes || target->add_passes == add_graphdef_passes;
  if (is_for(options, "xla") && !is_graph)
    return job_fail(TRESTLE_BAD_CALL, "--target xla needs --to executor or graphdef");
  if (is_for(options, "tpu") && !is_graph && target->add_passes != add_mlrt_passes)
    return job_fail(TRESTLE_BAD_CALL, "--target tpu needs --to executor, graphdef or mlrt");
  if (options->devices && !is_for(options, "tpu"))
    return job_fail(TRESTLE_BAD_CALL, "--devices needs --target tpu");
  if ((options->allow_flex || options->allow_custom_ops) && target->write != write_tflite)
    return job_fail(TRESTLE_BAD_CALL, "--allow-flex and --allow-custom-ops are for tflite");
  return TRESTLE_OK;
}

trestle_status choose_target(const char *output_path, const trestle_options *options,
                             const Target **chosen) {
  char names[128] = "", *end = names;
  *chosen = NULL;
  for (const Target *target = targets; target < targets + COUNT_OF(targets); target++) {
    bool has_suffix = target->suffix && str_ends_with(str(output_path), target->suffix);
    if (options->to ? !strcmp(options->to, target->name) && (has_suffix || !*chosen) : has_suffix)
      *chosen = target;
    if (target == targets || strcmp(target->name, target[-1].name) != 0)
      end = stpcpy(stpcpy(end, end == names ? "" : ", "), target->name);
  }
  if (*chosen) return check_options(*chosen, options);
  if (options->to)
    return job_fail(TRESTLE_BAD_CALL, "--to is one of %s, not '%s'", names, options->to);
  return job_fail(TRESTLE_BAD_CALL, "%s: the suffix names no format; give --to with one of %s",
                  output_path, names);
}
