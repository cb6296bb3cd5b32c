// What the quantization passes share (docs/quantization.md).
//
// They work in two steps. First each real value that is to be quantized gets a mark: a tfl.quantize
// and a tfl.dequantize, between which it has its quantized type. Then each op that has marks all
// around it takes the quantized values themselves. A mark that is `volatile` was inferred, and is
// dropped if no op takes it up; the others come from training, and stay.
#pragma once

#include "dialects/func/func.h"
#include "dialects/quant/range.h"
#include "dialects/quantfork/ids.h"
#include "passes/tfl/lite.h"
#include "rewrite/greedy.h"
#include "rewrite/rule.h"

#define VOLATILE "volatile"
// On an op that is to stay in float.
#define KEEP_FLOAT "tfl.keep_float"
static inline void set_keeps_float(Op *op, bool keeps_float) {
  op_set_attr(op, KEEP_FLOAT, keeps_float ? attr_unit(op->context) : NULL);
}

// On a multiplication that is no part of the model, but shrinks or restores outlier channels.
#define SMOOTHING "tfl.smoothing"

// A layer that computes in float keeps fewer weights than this as they are.
enum { MIN_QUANTIZED_WEIGHTS = 1024 };

typedef struct {
  bool is_signed;
  int bits;           // Of activations. Weights have 8.
  bool per_channel;   // For the weights of the ops that allow it.
  bool float_scales;  // Scales are computed in single precision.
  bool infers_ranges; // From the values of constants, and from the kinds of ops.
  bool has_all_marks; // Training has marked the results that are to be quantized.
  bool exact;         // Only what LiteRT's kernels accept, where TensorFlow's converter strays.
} Scheme;

typedef struct {
  double min, max;
} Range;

// What ops ask (operands.c).

bool is_quantizable(const Op *op);
// Whether LiteRT would run the op rightly with these operands and results.
bool has_kernel(const Op *op, Values operands, Types results);
static inline bool has_same_scale(const Op *op) {
  return op_has_trait(op, TRAIT_TFL_SAME_SCALE) && is_quantizable(op);
}
static inline bool reads_only_shape(const Op *op) {
  return op->id == OP_TFL_shape || op->id == OP_TFL_rank;
}
static inline bool is_real(const Value *value) {
  return type_is_tensor(value->type) && has_dtype(value, DT_F32);
}
// Whether it looks rows up in a constant.
static inline bool is_table(const Op *op) {
  return (op->id == OP_TFL_gather || op->id == OP_TFL_embedding_lookup) &&
         value_dense(op_operand(op, op->id == OP_TFL_embedding_lookup));
}
static inline bool is_lstm(const Op *op) {
  return op->id == OP_TFL_lstm || op->id == OP_TFL_unidirectional_sequence_lstm;
}

// Operands of the recurrent layers. An LSTM has a run of each kind, with one for each gate.
enum {
  LSTM_CELL_GATE = 2,
  LSTM_GATES = 4,
  LSTM_INPUT_WEIGHTS = 1,
  LSTM_PEEPHOLES = 9,
  LSTM_BIASES = 12,
  LSTM_PROJECTION = 16,
  LSTM_PROJECTION_BIAS,
  LSTM_OUTPUT_STATE,
  LSTM_CELL_STATE,
  LSTM_NORMS,
};
enum { SVDF_FEATURE_WEIGHTS = 1, SVDF_TIME_WEIGHTS, SVDF_BIAS, SVDF_STATE };
#define LSTM_HIDDEN intermediate_attrs[LSTM_GATES]

// An op that adds a bias to products of its input and its weights: the indices of those operands.
typedef struct {
  int input, weights, bias;
  int axis; // Of the weights' output channels, or PER_TENSOR if they cannot have a scale each.
} Layer;
// NULL for any other op. `bias` is -1 if there is none.
const Layer *layer_of(const Op *op);

// The scale of a bias is the product of the scales of two operands, and of a factor.
typedef struct {
  int first, second; // `second` may be -1.
  double factor;
} BiasScale;
// False if that operand is no bias.
bool bias_scale_of(const Op *op, int index, BiasScale *scale);
// The element type that the kernel gives its result whatever the range, or NULL.
Type fixed_result_type(const Op *op, const Scheme *scheme);

// Element types and constants (scales.c).

// `ranges` has one for each index along `storage.axis`. NULL if one is not finite.
Type type_for_ranges(Context *context, Quantization storage, const Range *ranges, int count,
                     bool float_scales);
Type type_for_scale(Context *context, Quantization storage, double scale, int64_t zero_point);
// The range is widened to hold 0.
Type activation_type(Context *context, const Scheme *scheme, int axis, Range *ranges, int count);
static inline double magnitude(Range range) {
  return -range.min > range.max ? -range.min : range.max;
}
static inline Range joined_ranges(Range a, Range b) {
  return (Range){a.min < b.min ? a.min : b.min, a.max > b.max ? a.max : b.max};
}
static inline Range symmetric(Range range) { return (Range){-magnitude(range), magnitude(range)}; }
// As round() does, for a number that fits the result, but without a call.
static inline int64_t round_half_away(double x) {
  int64_t whole = (int64_t)x;
  return whole + (x - (double)whole >= 0.5) - (x - (double)whole <= -0.5);
}
// Holds 0. Not finite if an element is not.
Range range_of_constant(Attr constant);
Type type_for_constant(Attr constant, Quantization storage, bool is_symmetric, bool float_scales);
// Signed, narrow and symmetric.
Type type_for_weights(Attr constant, int bits, int axis, bool float_scales);
// The same, but a channel whose weights lie on a grid already, as after training, keeps that grid.
Type with_trained_steps(Type element, Attr weights);
// For products of values of both types, of which the second may be NULL. NULL if they do not agree.
Type type_for_bias(Type first, Type second, double factor, int rank, int bits);
// The same real values, stored with the other signedness.
Type with_signedness(Type element, bool is_signed);
// The stored integers, and back. NULL if the scales do not fit the shape.
Attr quantize_constant(Attr reals, Type element, bool float_scales);
Attr dequantize_constant(Attr stored, Type element);

// Marks (marks.c).

static inline Type quantized_element(const Value *value) {
  return is_uniform_quantized(value->type) ? type_element(value->type) : NULL;
}
static inline bool is_volatile(const Value *stored) { return op_has_attr(stored->op, VOLATILE); }
// The tfl.quantize that is the only user, or NULL.
static inline Op *sole_quantizer(const Value *value) {
  return one_use(value) && op_is(value->uses->op, OP_TFL_quantize) ? value->uses->op : NULL;
}
// The operand of the tfl.dequantize that defines it, if that is quantized; else NULL.
static inline Value *stored_source(const Value *value) {
  Op *op = defined_by(value, OP_TFL_dequantize);
  return op && quantized_element(op_operand(op, 0)) ? op_operand(op, 0) : NULL;
}
static inline Builder builder_after_value(const Value *value) {
  return value->op ? builder_after(value->op) : builder_at_start(value->block, value_loc(value));
}
Value *build_dequantize(Builder *builder, Value *stored);
Value *build_stored_constant(Builder *builder, Attr stored, Type type);
// Gives all users the marked value, which it returns. The mark follows the definition.
Value *mark_value(Value *value, Type element, bool is_volatile);
// Turns each tfl.pseudo_const into an arith.constant, folds, and erases what is dead.
void tidy_constants(Op *func);
// The text after `CODE=` among `entries`, if `op` is a tfl.custom with that code.
bool custom_op_entry(const Op *op, Strs entries, Str *text);

// Ops that have better kernels in another form (kernel_forms.c).

// Whether it is a 1x1 convolution with no strides or groups.
bool is_pointwise_conv(const Op *op);
// For one of those. The caller makes its filter a matrix.
void turn_into_dense_layer(Op *conv);
// Whether it is a tfl.gather of whole rows of a matrix.
bool gathers_rows(const Op *op);
// Makes one of those a tfl.embedding_lookup, whose table may have scales for rows or for blocks.
void turn_into_lookup(Op *gather);

// Ranges from calibration (statistics.c, recurrent.c).

Range range_of_statistics(const Op *stats);
Attr range_attr(Context *context, Range range);
Value *build_statistics(Builder *builder, Value *value, Range range);
// Erases the statistics of values whose scale follows from that of another.
void drop_redundant_statistics(Op *func, const Scheme *scheme, Arena *scratch);
bool mark_statistics(Op *func, const Scheme *scheme, Arena *scratch);
// Gives the states of an LSTM ranges that follow from that of its result, if it has an integer
// kernel that needs no others.
void bound_lstm_states(Op *lstm, Range result);
// Marks the weights, states and intermediates of the fused recurrent layers.
void mark_recurrent_layers(Op *func, const Scheme *scheme, Arena *scratch);

// Marks the values whose types follow from the marks that there are (propagate.c).
void propagate_marks(Op *func, const Scheme *scheme, Arena *scratch);
