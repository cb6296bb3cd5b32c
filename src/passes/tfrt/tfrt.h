// What the passes that lower to TFRT share.
#pragma once

#include "dialects/tfrt/tfrt.h"
#include "passes/mlrt/mlrt.h"

#define DEFAULT_DEVICE "/job:localhost/replica:0/task:0/device:CPU:0"

static inline Attr device_or_default(const Op *op) {
  return attr_str(op->context, tf_device(op).size ? tf_device(op) : str(DEFAULT_DEVICE));
}
// Whether it gives the same handle on every run, by the resource's name.
bool names_a_resource(const Op *op);
// The initializers of a SavedModel, and all that they call.
PtrMap initialization_funcs(Arena *arena, Op *module);
