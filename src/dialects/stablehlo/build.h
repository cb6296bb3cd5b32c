// Building StableHLO ops on values of static shapes. An op that would change nothing is left out.
#pragma once

#include "dialects/stablehlo/stablehlo.h"

Value *hlo_constant(Builder *builder, Attr value);
// A constant of the type of `like`, full of `value`.
Value *hlo_filled(Builder *builder, const Value *like, double value);
Value *hlo_scalar(Builder *builder, DType dtype, double value);
Value *hlo_iota(Builder *builder, DType dtype, Ints dims, int axis);

Value *hlo_unary(Builder *builder, OpId id, Value *x);
Value *hlo_binary(Builder *builder, OpId id, Value *lhs, Value *rhs);
// The same with a number on the right.
Value *hlo_with_number(Builder *builder, OpId id, Value *lhs, double rhs);
// `direction` is "EQ", "LT" and so on.
Value *hlo_compare(Builder *builder, const char *direction, Value *lhs, Value *rhs);
Value *hlo_select(Builder *builder, Value *condition, Value *on_true, Value *on_false);
Value *hlo_convert(Builder *builder, Value *x, DType dtype);

// One of `dims` may be DYNAMIC. Only the lowerings take the op that this then gives.
Value *hlo_reshape(Builder *builder, Value *x, Ints dims);
Value *hlo_transpose(Builder *builder, Value *x, Ints permutation);
Value *hlo_reverse(Builder *builder, Value *x, Ints axes);
// `axes` has the result's axis for each of `x`.
Value *hlo_broadcast_along(Builder *builder, Value *x, Ints dims, Ints axes);
// As in NumPy.
Value *hlo_broadcast(Builder *builder, Value *x, Ints dims);
// Empty `strides` are ones, and empty `interior` padding is none.
Value *hlo_slice(Builder *builder, Value *x, Ints starts, Ints limits, Ints strides);
Value *hlo_slice_axis(Builder *builder, Value *x, int axis, int64_t start, int64_t limit);
Value *hlo_pad(Builder *builder, Value *x, Value *padding, Ints low, Ints high, Ints interior);
// Applies the window's padding and base dilations to the axes that it is over, and clears them.
Value *hlo_pad_for_window(Builder *builder, Value *x, Value *padding, HloWindow *window);
Value *hlo_concat(Builder *builder, Values parts, int axis);

// Gives a region of a new op its block, which takes scalars of the types of `like`.
Builder hlo_open_region(Op *op, int region, Values like);
void hlo_return(Builder *builder, Values values);
// Makes a region of a new op one that applies `combiner` to two scalars of the result's type.
void hlo_combine_in_region(Op *op, int region, OpId combiner);
// Makes the first region of a new op a copy of a function of one block.
void hlo_copy_computation(Op *op, const Op *func);
// Nothing has checked the operands of a custom call. This erases a new op on them unless it is
// valid.
bool hlo_keep_if_valid(Op *op);
// The scalar that changes nothing under add, multiply, minimum, maximum, and, or or.
Attr hlo_identity(Context *context, OpId combiner, DType dtype);
// These two start from the combiner's identity. `window` need not have its base dilations.
Value *hlo_reduce(Builder *builder, OpId combiner, Value *x, Ints axes);
Value *hlo_reduce_window(Builder *builder, OpId combiner, Value *x, HloWindow window);

// `window` need not have its sizes.
Value *hlo_convolution(Builder *builder, Value *x, Value *kernel, ConvAxes axes, HloWindow window,
                       int64_t feature_groups, int64_t batch_groups);
// [batch, spatial..., feature] and [spatial..., input feature, output feature].
ConvAxes plain_conv_axes(Arena *arena, int rank);
