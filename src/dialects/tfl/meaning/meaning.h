// What each tfl op on plain (not quantized) tensors computes, written in tf ops. This is how tfl
// ops are run, folded and converted to other formats.
#pragma once

#include "rewrite/pattern.h"

extern const PatternSet tfl_as_tf_rules, tfl_state_as_tf_rules, tfl_recurrent_as_tf_rules;
#define TFL_MEANING &tfl_as_tf_rules, &tfl_state_as_tf_rules, &tfl_recurrent_as_tf_rules

// A state of a recurrent op, which starts as `first`. It is a variable if the op keeps its state.
Value *tfl_load_state(Builder *builder, const Op *op, const char *name, Value *first);
void tfl_store_state(Builder *builder, const Op *op, const char *name, const Value *first,
                     Value *state);

// The rest serves this folder.

// Whether no operand or result is quantized, and the activation function is one that is known.
bool tfl_is_plain(const Op *op);
// `value` through the activation function of `op`.
Value *tfl_activation(Builder *builder, const Op *op, Value *value);
Value *tf_clamp(Builder *builder, Value *value, double low, double high);
// A tensor of one element as a scalar.
Value *tf_as_scalar(Builder *builder, Value *value);
// Replaces an op of one result by a value whose type may say more or less.
bool replace_with_cast(Builder *builder, Op *op, Value *value);
