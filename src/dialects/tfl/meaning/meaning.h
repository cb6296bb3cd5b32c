// What tfl ops on plain (not quantized) tensors compute, written in tf ops, for converting them to
// other formats. They run through src/convert/tf_to_exec/tfl, which also follows LiteRT on
// infinities, NaN and its other corners, and which takes only the loops of the recurrent ops from
// here.
#pragma once

#include "rewrite/pattern.h"

extern const PatternSet tfl_as_tf_rules, tfl_state_as_tf_rules, tfl_recurrent_as_tf_rules;
#define TFL_MEANING &tfl_as_tf_rules, &tfl_state_as_tf_rules, &tfl_recurrent_as_tf_rules

// A state of a recurrent op, which starts as `first`. It is a variable if the op keeps its state.
Value *tfl_load_state(Builder *builder, const Op *op, const char *name, Value *first);
void tfl_store_state(Builder *builder, const Op *op, const char *name, const Value *first,
                     Value *state);

// Whether no operand or result is quantized, and the activation function is one that is known.
bool tfl_is_plain(const Op *op);
// The bounds of the op's fused activation function, as real numbers or as the stored integers of
// that type. False unless it is a clamp, or there is none.
bool tfl_activation_range(const Op *op, float *low, float *high);
bool tfl_stored_activation_range(const Op *op, Type result, float *low, float *high);

// A hybrid (dynamic-range) layer quantizes its float input to 8 bits as it runs, with one scale for
// the values along its last `row_rank` axes. This gives what is left of them.
Value *tfl_round_activations(Builder *builder, Value *x, int row_rank, bool is_asymmetric);
// On a recurrent op whose weights have been dequantized: it rounds what they multiply.
#define TFL_HYBRID "tfl.hybrid"

// The rest serves this folder.

// `value` through the activation function of `op`.
Value *tfl_activation(Builder *builder, const Op *op, Value *value);
Value *tf_clamp(Builder *builder, Value *value, double low, double high);
// A tensor of one element as a scalar.
Value *tf_as_scalar(Builder *builder, Value *value);
// Replaces an op of one result by a value whose type may say more or less.
bool replace_with_cast(Builder *builder, Op *op, Value *value);
