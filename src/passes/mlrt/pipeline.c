// From functions of `tf` ops, with control flow as functions too, to MLRT.
#include <inttypes.h>

#include "rewrite/pass.h"

static void expand_mlrt(PassRun *run, Buffer *text) {
  buffer_puts(text, "tf-mlrt-while-to-map-fn,symbol-dce,tf-mlrt-assign-op-key,"
                    "pre-parallel-tf-to-mlrt,tf-mlrt-rewrite-ifrt-load-variable,");
  if (option_flag(run, "async-while")) buffer_puts(text, "tf-mlrt-async-while,");
  buffer_printf(text, "tf-mlrt-parallelization{tfrt-cost-threshold=%" PRId64 "},",
                option_int(run, "tfrt-cost-threshold"));
  buffer_puts(text,
              "tf-mlrt-record-signatures,tf-to-mlrt,inline,func.func(tf-mlrt-fuse,cse),symbol-dce");
}

const Pass tf_mlrt_pipeline_pass = {
    .name = "tf-mlrt-pipeline",
    .summary = "Split tf functions into streams, and lower them to MLRT",
    .anchor = ON_MODULES,
    .options =
        PASS_OPTIONS({"async-while", OPTION_FLAG, NULL, "Pipeline the iterations of loops", NULL},
                     {"tfrt-cost-threshold", OPTION_INT, "1024",
                      "The least cost that earns a stream of its own", NULL}),
    .expand = expand_mlrt,
};
