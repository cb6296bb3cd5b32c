// All of fusion, in order. The last pass erases the constants that were absorbed.
#include "rewrite/pass.h"

static void expand(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "func.func(exec-gather-stored-rows,exec-fold-dilations,exec-scatter-one-hots,"
                    "exec-widen-halves,exec-raise-functions,exec-join-rotations,"
                    "exec-sink-broadcasts,exec-form-layers,exec-fold-transposes,exec-fold-repeats,"
                    "exec-form-attention,exec-form-embedding-bags,exec-hoist-projections,"
                    "exec-fuse-epilogues,exec-skip-unread-pixels,exec-keep-stored-weights,"
                    "exec-stack-convs,"
                    "exec-fuse-chains,cse)");
}

const Pass exec_fuse_pass = {
    .name = "exec-fuse",
    .summary = "Fuse ops into those that the tuned kernels run",
    .anchor = ON_MODULES,
    .expand = expand,
};
