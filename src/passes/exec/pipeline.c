// From a module of functional `tf` ops to what `compile_module` takes.
#include "rewrite/pass.h"

static void expand(PassRun *run, Buffer *text) {
  buffer_puts(
      text,
      "exec-outline-branches, exec-lower, canonicalize{exact},"
      "func.func(exec-carry-state, exec-hoist-reads, exec-infer-types, exec-merge-counters), cse");
  if (option_flag(run, "rows")) buffer_puts(text, ", exec-find-independent-rows");
  if (!option_flag(run, "unfused")) buffer_puts(text, ", exec-fuse");
}

const Pass exec_pipeline = {
    .name = "exec-pipeline",
    .summary = "Lower a module to the runtime's ops, and fuse them",
    .options = PASS_OPTIONS(
        {"unfused", OPTION_FLAG, NULL, "Leave out fusion", NULL},
        {"rows", OPTION_FLAG, NULL, "Find the functions whose rows are independent", NULL}),
    .expand = expand,
};

static void expand_overlap(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "exec-pipeline-loops, exec-form-streams");
}

const Pass exec_overlap_pipeline = {
    .name = "exec-overlap",
    .summary = "Find the work in the runtime's ops that several threads can do at once",
    .expand = expand_overlap,
};
