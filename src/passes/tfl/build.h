// Parts of `tfl` ops that both the rules for `tf` and those for StableHLO build.
#pragma once

#include "dialects/tfl/tfl.h"

// A constant that stays a tfl.pseudo_const until it is canonicalized.
Value *pseudo_const(Builder *builder, Attr value);
// A tfl.shape.
Value *shape_of(Builder *builder, Value *value, DType dtype);
// The attributes of a window with two or three axes, and of no activation. `dilations` may be
// empty.
NamedAttrs tfl_window_attrs(Context *context, Arena *arena, Ints strides, Ints dilations,
                            const char *padding);
// The permutation that transposes a stack of matrices.
Ints last_axes_swapped(Arena *arena, int rank);
