// The types of the mlrt and tf_mlrt dialects.
#pragma once

#include "dialects/mlrt/ids.h"
#include "dialects/tf_mlrt/ids.h"
#include "dialects/tf_mlrt_tpu/ids.h"
#include "ir/ir.h"

#define MLRT_FUTURE "mlrt.future"
#define MLRT_PROMISE "mlrt.promise"
#define MLRT_ASYNC_HANDLE "mlrt.async_handle"
#define TF_MLRT_TENSOR "tf_mlrt.tensor"
#define TF_MLRT_DEVICE "tf_mlrt.device"

// On a public function: the type that it had while its tensors had types of their own.
#define TF_SIGNATURE_ATTR "tf_mlrt.signature"

// `name` is one of the above.
static inline Type mlrt_type(Context *context, const char *name) {
  return type_dialect(context, name, NO_TYPES, NULL);
}
static inline bool is_future(const Value *value) { return type_is_named(value->type, MLRT_FUTURE); }
