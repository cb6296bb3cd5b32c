// What LiteRT does to the values that enter and leave a layer, and to those that it keeps.
#pragma once

#include "rewrite/pattern.h"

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
// The name of the variable that holds one operand of an op whose TFL_KEEPS_STATE is `state`.
const char *tfl_state_variable(Arena *arena, Str state, const char *operand);
