// What the files share that expand quantized ops (quantized.h).
#pragma once

#include "convert/tfl_to_exec/patterns.h"

// A tensor of stored integers, and the type that it had. That is NULL if it was not quantized.
typedef struct {
  Value *value;
  Type type;
} Stored;

typedef struct {
  Arena *arena;
  PtrMap types; // Those that values had before they became stored integers.
} Expander;

static inline Stored stored_of(const Expander *expander, Value *value) {
  return (Stored){value, map_get(&expander->types, value)};
}
// `stored` takes the place of the op's result, with its type.
bool replace_with_stored(Expander *expander, Op *op, Value *stored);
// The type with one scale and zero point in place of its own.
Type with_scale(Type type, double scale, int64_t zero_point);
void dequantize_operand(Expander *expander, Op *op, int index, Stored stored);

// Any op that computes on real numbers: in floats, between a dequantize and a quantize.
void expand_real(Expander *expander, Op *op);
// ADD, SUB, MUL, BATCH_MATMUL and QUANTIZE (integer_arithmetic.c).
void expand_arithmetic(Expander *expander, Op *op);
// A layer whose operand `input` is of floats, and EMBEDDING_LOOKUP (hybrid.c).
void expand_hybrid(Expander *expander, Op *op, int input);
void expand_lookup(Expander *expander, Op *op);
// A custom op that is known computes on real numbers (custom.c).
void expand_custom(Expander *expander, Op *op);

// Between stored integers and floats of single precision (scales.c). A constant stays one.
Value *dequantized(Builder *builder, Arena *arena, Stored stored);
// As LiteRT rounds: halves go away from zero, and the range is that of the storage type.
Value *quantized_for_tfl(Builder *builder, Arena *arena, Value *x, Type type);
// The same for a QUANTIZE of floats. On x86, NaN or a number of steps that no int32 holds becomes
// the least int32, and adding a negative zero point wraps that around: a mask can change its sign.
Value *quantized_with_overflow(Builder *builder, Arena *arena, Value *x, Type type);
// As StableHLO rounds: halves go to even after the zero point is added, within the type's range.
Value *quantized_for_hlo(Builder *builder, Arena *arena, Value *x, Type type);

// The result of a `tfl` op on 16 bits that LiteRT reads from a table, or NULL for any other op
// (int16_functions.c).
Value *int16_function(Builder *builder, Arena *arena, const Op *op, Stored x, Type result);

// A tfl.resize_bilinear of stored integers, which `x` holds as floats, at the positions that LiteRT
// works out in fixed point (resize.c). It is not rounded.
Value *fixed_point_resize(Builder *builder, const Op *op, Value *x);
