// MLRT has one type for all tensors. This keeps what callers need to know of a function's own.
//
//   func.func @f(%x: tensor<f32>)    =>    ... attributes {tf_mlrt.signature = (tensor<f32>) -> ()}
#include "passes/mlrt/mlrt.h"

static bool record_signature(PassRun *run) {
  if (symbol_is_public(run->op))
    op_set_attr(run->op, TF_SIGNATURE_ATTR, attr_type(func_type(run->op)));
  return true;
}

const Pass tf_mlrt_record_signatures_pass = {
    .name = "tf-mlrt-record-signatures",
    .summary = "Keep the types of public functions in an attribute",
    .anchor = ON_FUNCTIONS,
    .run = record_signature,
};
