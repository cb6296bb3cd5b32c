// From simplified `tf` ops to StableHLO, by way of the runtime's ops.
#include "rewrite/pass.h"

#define SIMPLIFY "tf-shape-inference{solve-loops}, canonicalize{exact},"

static void expand(PassRun *run UNUSED, Buffer *text) {
  buffer_puts(text, "tfl-lower-static-tensor-list{enable-dynamic-update-slice}," SIMPLIFY
                    "tf-device-decompose-resource-ops,"
                    "stablehlo-unbind-variables," SIMPLIFY
                    "exec-lower{keep-stablehlo}, canonicalize{exact}, stablehlo-from-exec, "
                    "canonicalize{exact}, cse,"
                    "symbol-dce, stablehlo-name-main");
}

const Pass stablehlo_pipeline = {
    .name = "stablehlo-pipeline",
    .summary = "Turn tf ops into StableHLO with static shapes",
    .expand = expand,
};
