// From a module of functional `tf` ops to what `program_create` runs.
#include "rewrite/pass.h"

static void expand(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "exec-outline-branches, exec-lower, canonicalize{exact}, cse, exec-fuse");
}

const Pass exec_pipeline = {
    .name = "exec-pipeline",
    .summary = "Lower a module to the runtime's ops, and fuse them",
    .expand = expand,
};
