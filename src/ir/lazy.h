// Constants whose elements are computed when they are read.
//
// A conversion transposes each weight, scales it and writes it out. With a lazy constant for each
// step, only the source's data is in memory, and the writer computes the weights one at a time in
// one buffer. To a pass it is a dense constant like any other, and it is interned by its value:
// reading an element computes them all, and keeps them. It is never a splat.
#pragma once

#include "ir/dense.h"

// Computes `count` elements, from the row-major index `first` on.
typedef void Formula(Attrs inputs, int64_t first, int64_t count, void *elements);

// The first of `inputs` is the constant that it is made from. If that is a splat, or the result is
// small, it is computed at once.
Attr attr_dense_lazy(Type type, Formula *formula, Attrs inputs);
// None unless `attr`, which may be anything or NULL, is a lazy constant with that formula.
Attrs lazy_inputs(Attr attr, Formula *formula);
// Whether both are lazy, and equal because they have the same formula and inputs.
bool have_same_formula(Attr a, Attr b);

// These take any constant of numbers, and do not make a lazy one keep its elements.

// Copies a range of elements. Those of a splat are repeated.
void dense_read(Attr dense, int64_t first, int64_t count, void *elements);
// What `dense_data` gives. If it must be computed, it is in `arena`.
const void *dense_data_in(Arena *arena, Attr dense);
