// Computes once, in _tfrt_resource_init, what is the same in every call of a SavedModel.
//
//   %v = "tf.VarHandleOp"()
//   %w = "tf.ReadVariableOp"(%v)    =>    %w = "tf._TfrtGetResource"() {indices = [0]}
#pragma once

#include "ir/ir.h"

// With `fuses_reads`, a function reads all its values of one device with one op.
void hoist_invariant_ops(Arena *arena, Op *module, bool fuses_reads);
