// Quantized ops, spelled out as `exec` arithmetic around ops that are not quantized.
#pragma once

#include "dialects/quant/types.h"
#include "ir/ir.h"

// Gives every quantized tensor of the function the type of its stored integers, and rewrites the
// `tfl` and StableHLO ops on them. Reports a type that it cannot compute on.
bool expand_quantization(Op *func, Arena *arena);

// The rest serves the files that do so.

// A tensor of stored integers, and the type that it had. That is NULL if it was not quantized.
typedef struct {
  Value *value;
  Type type;
} Stored;

// Between stored integers and floats of single precision (scales.c). A constant stays one.
Value *dequantized(Builder *builder, Arena *arena, Stored stored);
// The rows of a table that `indices` name. Only those are dequantized.
Value *dequantized_rows(Builder *builder, Arena *arena, Stored table, Value *indices, Type type);
// As LiteRT rounds: halves go away from zero, and the range is that of the storage type.
Value *quantized_for_tfl(Builder *builder, Arena *arena, Value *x, Type type);
// As StableHLO rounds: halves go to even after the zero point is added, within the type's range.
Value *quantized_for_hlo(Builder *builder, Arena *arena, Value *x, Type type);

// The result of a `tfl` op on 16 bits that LiteRT reads from a table, or NULL for any other op
// (int16_functions.c).
Value *int16_function(Builder *builder, Arena *arena, const Op *op, Stored x, Type result);

// A tfl.resize_bilinear of stored integers, which `x` holds as floats, at the positions that LiteRT
// works out in fixed point (resize.c). It is not rounded.
Value *fixed_point_resize(Builder *builder, const Op *op, Value *x);
