// Everything that a pass needs of the `tfl` dialect.
#pragma once

#include "dialects/arith/arith.h"
#include "dialects/quant/types.h"
#include "dialects/tfl/ids.h"

#define TFL_CONTROL_TYPE "tfl.control"

// Each of these attributes holds one text.
#define TFL_BYTES_ATTR "tfl.const_bytes"                 // #tfl<const_bytes : "0x1F00">
#define TFL_MIRROR_PAD_ATTR "tfl.mirror_pad_attr"        // #tfl<mirror_pad_attr REFLECT>
#define TFL_LSTM_KERNEL_ATTR "tfl.lstm_kernel_type_attr" // #tfl<lstm_kernel_type_attr FULL>

static inline Attr tfl_attr(Context *context, const char *name, Str text) {
  return attr_dialect(context, name, ATTR_LIST(attr_str(context, text)));
}
static inline Str tfl_attr_text(Attr attr) { return attr->items.items[0]->text; }

#define ACTIVATION "fused_activation_function"

#define TFL_DETECTION_CODE "TFLite_Detection_PostProcess"

enum { XNNPACK_MAX_RANK = 6 };

// On a recurrent op whose state lasts from one call to the next, and starts as its state operands:
// the name under which it is kept.
#define TFL_KEEPS_STATE "tfl.keeps_state"

// On a module that is being converted: its arithmetic does not saturate yet, as tfl-keep-nonfinite
// is still to come.
#define TFL_IEEE_ARITHMETIC "tfl.ieee_arithmetic"

// The attributes of an LSTM that hold the types of its gates' sums, and of its hidden values.
enum { INTERMEDIATE_COUNT = 5 };
extern const char *const intermediate_attrs[INTERMEDIATE_COUNT];

// Whether an optional operand is left out.
static inline bool is_none(const Value *value) { return value->type->kind == TYPE_NONE; }
// Whether the op applies no activation function to its result.
static inline bool tfl_is_unfused(const Op *op) {
  return !op_has_attr(op, ACTIVATION) || attr_is_string(op_attr(op, ACTIVATION), "NONE");
}

// The elements of a constant, which for a quantized one are its stored integers; or NULL.
static inline Attr stored_constant(const Value *value) {
  Attr stored =
      defined_by(value, OP_TFL_pseudo_qconst) ? op_attr(value->op, "value") : value_constant(value);
  return attr_is(stored, ATTR_DENSE) ? stored : NULL;
}

// Constants are arith.constant ops.
Value *tfl_none(Builder *builder);
Value *tfl_i32(Builder *builder, int64_t value);
Value *tfl_i32_vector(Builder *builder, Ints values);
// An integer tensor as one of i32: itself, a new constant, or a tfl.cast.
Value *tfl_to_i32(Builder *builder, Value *value);
// One of `dims` may be DYNAMIC.
Value *tfl_reshape(Builder *builder, Value *value, Ints dims);
Value *tfl_transpose(Builder *builder, Value *value, Ints permutation);
// A broadcasting op with no activation function.
Value *tfl_binary(Builder *builder, OpId id, Value *x, Value *y);

// Whether the op, which may be of any dialect, updates that operand in place.
bool tfl_is_state_operand(const Op *op, int index);
// `verify_limits`, but it reports nothing.
bool tfl_is_within_limits(Op *op, CheckKind strictest);
// Whether LiteRT, with and without XNNPACK, runs the op rightly as it stands.
static inline bool tfl_is_supported(Op *op) { return tfl_is_within_limits(op, CHECK_ACCURACY); }

// Those of a 2-D window, along the height and the width. NULL for an op that has none.
Attr tfl_strides(const Op *op);
Attr tfl_dilations(const Op *op);
