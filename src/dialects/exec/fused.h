// The attributes and operands of the ops in fused.ops, and what those ops can absorb.
#pragma once

#include "dialects/exec/exec.h"
#include "runtime/tuned/fused.h"

Attr activation_attr(Context *context, Activation activation);
// NULL stands for no activation. False if the attribute is malformed.
bool activation_read(Attr attr, Activation *activation);

// An empty constant, for a scale or a bias that a layer does without.
Value *exec_absent(Builder *builder, DType dtype);
// NULL for a layer that has none.
static inline Value *layer_residual(const Op *layer) {
  return layer->operands.count > LAYER_RESIDUAL ? op_operand(layer, LAYER_RESIDUAL) : NULL;
}
// The constant of that name, "scale" or "bias", or NULL if it is absent.
Attr layer_constant(const Op *layer, const char *name);
void layer_set_constant(Op *layer, const char *name, Attr value);
// Whether it has constants for all but its input and its residual, as it must to run.
bool has_constant_weights(const Op *layer);

// Whether a layer with such a result can add the residual: their shapes are the same, and only the
// first axis may be unknown, and so turn out to be broadcast.
bool can_be_residual(Type residual, Type result);
// For the [4, 2] amounts of a pad.
bool pads_only_height_and_width(Ints amounts);
