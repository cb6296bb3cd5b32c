// Reading the ops of StableHLO, under either of its names.
#pragma once

#include "dialects/chlo/ids.h"
#include "dialects/quant/types.h"
#include "dialects/stablehlo/ids.h"
#include "ir/ir.h"

// Whether the op is a declared one of stablehlo, mhlo or chlo.
bool is_hlo_op(const Op *op);

// !stablehlo.token, which orders effects.
Type hlo_token_type(Context *context);

// Attributes. `dialect` is &stablehlo_dialect, or an op's own.

bool hlo_attr_is(Attr attr, const char *mnemonic);
bool hlo_is_list(Attr attr, DType dtype);
bool hlo_is_precision_list(Attr attr);
Attr hlo_list(Context *context, Ints values);
// `name` must be one of the enum's.
Attr hlo_enum(Context *context, const Dialect *dialect, const char *mnemonic, Str name);
// Whether the op has that attribute, with that value: hlo_has(op, "fft_type", "RFFT").
bool hlo_has(const Op *op, const char *attr, const char *name);

// Of the left operand and of the right one.
typedef struct {
  Ints batch[2], contracting[2];
} DotAxes;

DotAxes hlo_dot_axes(Arena *arena, const Op *op);
Attr hlo_dot_attr(Context *context, const Dialect *dialect, DotAxes axes);
// The axes of one operand that are neither batched nor contracted.
Ints dot_free_axes(Arena *arena, DotAxes axes, int operand, int rank);

// Where the axes lie: [batch, spatial..., feature] of the input and of the output, and
// [spatial..., input feature, output feature] of the kernel.
typedef struct {
  Ints input, kernel, output;
} ConvAxes;

ConvAxes hlo_conv_axes(Arena *arena, const Op *op);
Attr hlo_conv_attr(Context *context, const Dialect *dialect, ConvAxes axes);

// How a gather or a scatter relates its operand, its indices and its slices: the result of the one,
// the updates of the other.
typedef struct {
  Ints window;        // The slices' axes that run along the operand's.
  Ints collapsed;     // The operand's axes that the slices lack.
  Ints operand_batch; // The operand's axes that go with...
  Ints index_batch;   // ...these of the indices.
  Ints index_map;     // The operand's axis for each entry of an index vector.
  int64_t vector_axis;
} IndexAxes;

IndexAxes hlo_index_axes(Arena *arena, const Op *op);
Attr hlo_index_attr(Context *context, OpId gather_or_scatter, IndexAxes axes);
// The operand's axes that `window` runs along.
Ints index_window_axes(Arena *arena, IndexAxes axes, int operand_rank);

// The windows of a convolution, over its spatial axes, or of a reduce_window or select_and_scatter.
// What the op leaves out is filled in. `low` and `high` are empty while the padding is unknown.
typedef struct {
  Ints sizes, strides, low, high, base_dilations, dilations;
} HloWindow;

HloWindow hlo_window(Arena *arena, const Op *op);
static inline bool window_is_unpadded(HloWindow window) {
  return ints_are_all(window.low, 0) && ints_are_all(window.high, 0);
}
// The `padding` attribute.
Attr hlo_padding(Context *context, Ints low, Ints high);

// The spatial axes along which a convolution flips its kernel.
Ints hlo_reversed_axes(Arena *arena, const Op *op);
// The permutation that puts the operand of a broadcast in the order of the result's axes, and the
// places that its axes then have in the result.
Ints broadcast_order(Arena *arena, const Op *op, Ints *places);
// Of a gather or a dynamic_gather. False while they are unknown.
bool hlo_slice_sizes(Arena *arena, const Op *op, Ints *sizes);

// Custom calls.

// If a result has an open shape, this attribute lists the operand that gives the shape of each.
#define SHAPE_OPERANDS "indices_of_shape_operands"
// What stablehlo-refine-shapes notes on a dynamic_reduce_window, since the ops that tell it are
// lowered first: the one op of its reducer, and the items of its sizes and padding.
#define CALLED_COMBINER "trestle.combiner"
#define KNOWN_WINDOW "trestle.window_dimensions"
#define KNOWN_PADDING "trestle.padding"
#define UNKNOWN_ITEM INT64_MIN

// These give NULL if there is none.
Value *hlo_result_shape_operand(const Op *call, int result);
// The one function of one block in `called_computations`.
Op *hlo_called_computation(const Op *call);
