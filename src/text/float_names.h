// The float types, as MLIR spells them.
#pragma once

#include "base/dtype.h"

static const struct {
  const char *name;
  DType dtype;
} float_names[] = {
    {"f32", DT_F32},
    {"f64", DT_F64},
    {"f16", DT_F16},
    {"bf16", DT_BF16},
    {"f4E2M1FN", DT_F4E2M1FN},
    {"f6E2M3FN", DT_F6E2M3FN},
    {"f6E3M2FN", DT_F6E3M2FN},
    {"f8E3M4", DT_F8E3M4},
    {"f8E4M3", DT_F8E4M3},
    {"f8E5M2", DT_F8E5M2},
    {"f8E4M3FN", DT_F8E4M3FN},
    {"f8E4M3FNUZ", DT_F8E4M3FNUZ},
    {"f8E4M3B11FNUZ", DT_F8E4M3B11FNUZ},
    {"f8E5M2FNUZ", DT_F8E5M2FNUZ},
};
