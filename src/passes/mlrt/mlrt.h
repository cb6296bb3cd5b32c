// What the passes that lower to MLRT share.
#pragma once

#include "dialects/func/func.h"
#include "dialects/mlrt/mlrt.h"
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

// Numbers a kernel within its module.
#define OP_KEY_ATTR "__op_key"
// Marks an op whose results go into memory that a TPU reads directly.
#define TPU_HOST_ATTR "tf_mlrt.on_tpu_host"
// On a function: overrides the option of tf-mlrt-parallelization.
#define COST_THRESHOLD_ATTR "tfrt.cost_threshold"

// Whether it becomes a tf_mlrt.executeop, and not an op of its own or a call.
bool runs_as_kernel(const Op *op);

// A private function named after `base`, with no results and an empty body. It is inserted after
// `anchor`. Names that are taken get the next number from `clashes`.
Op *create_func_after(Arena *arena, Op *anchor, const Op *base, const char *suffix, Types inputs,
                      int *clashes);

static inline Value *build_await(Builder *builder, Value *future, Type type) {
  return build(builder, OP_TF_MLRT_tf_await, VALUES(future), type, NO_ATTRS);
}
static inline void build_promise(Builder *builder, Value *promise, Value *value) {
  build_op(builder, OP_TF_MLRT_tf_promise, VALUES(promise, value), NO_TYPES, NO_ATTRS);
}
static inline void build_return(Builder *builder, Values values) {
  build_op(builder, OP_FUNC_return, values, NO_TYPES, NO_ATTRS);
}
// Gives the uses of `value` what `future` brings, awaited just before the first of them.
void await_at_first_use(Value *value, Value *future);
