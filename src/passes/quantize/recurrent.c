// The fused recurrent layers, whose integer kernels want a type of their own for each operand.
#include <math.h>

#include "passes/quantize/quantize.h"

static void mark_operand(Op *op, int index, Value *source, Type element) {
  Builder builder = builder_before(op);
  if (element) op_set_operand(op, index, quantize_and_back(&builder, source, element));
}

static void mark_weights(Op *op, int first, int end, int bits, const Scheme *scheme) {
  for (int i = first; i < end; i++) {
    Value *weights = op_operand(op, i);
    mark_operand(op, i, weights,
                 type_for_weights(value_dense(weights), bits, PER_TENSOR, scheme->float_scales));
  }
}

static Op *statistics_of(const Op *op, int index) {
  return defined_by(op_operand(op, index), OP_QUANTFORK_stats);
}

static Type symmetric_16_bits(Context *context, Range range, const Scheme *scheme) {
  range = symmetric(range);
  return type_for_ranges(context, quantization_for_bits(true, 16, true), &range, 1,
                         scheme->float_scales);
}

static void mark_in_16_bits(Op *op, int index, const Scheme *scheme) {
  Op *stats = statistics_of(op, index);
  if (stats)
    mark_operand(op, index, op_operand(stats, 0),
                 symmetric_16_bits(op->context, range_of_statistics(stats), scheme));
}

// The kernel shifts the cell state, so its scale is a power of two.
static void mark_cell_state(Op *op) {
  Op *stats = statistics_of(op, LSTM_CELL_STATE);
  if (!stats) return;
  double bound = exp2(ceil(log2(fmax(magnitude(range_of_statistics(stats)), 1))));
  mark_operand(op, LSTM_CELL_STATE, op_operand(stats, 0),
               type_for_scale(op->context, quantization_storage(true, 16), bound / 32768, 0));
}

// The result of one step is the state for the next.
static void share_output_range(Op *op) {
  Value *result = op_result(op, 0);
  Op *state = statistics_of(op, LSTM_OUTPUT_STATE);
  if (!state || !one_use(result) || !op_is(result->uses->op, OP_QUANTFORK_stats)) return;
  Range a = range_of_statistics(state), b = range_of_statistics(result->uses->op);
  Attr both = range_attr(op->context, joined_ranges(a, b));
  op_set_attrs(state, attr_dict(op->context, ATTRS({"layerStats", both})));
  op_set_attr(result->uses->op, "layerStats", both);
}

static void quantize_intermediate(Op *op, const char *name, bool is_gate, const Scheme *scheme) {
  Attr measured = op_attr(op, name);
  if (!measured || !is_calibrated(measured->type)) return;
  Range range;
  calibrated_range(measured->type, &range.min, &range.max);
  Type element = is_gate ? symmetric_16_bits(op->context, range, scheme)
                         : type_for_ranges(op->context, quantization_storage(true, 8), &range, 1,
                                           scheme->float_scales);
  if (element) op_set_attr(op, name, attr_type(type_with_element(measured->type, element)));
}

static void mark_lstm(Op *op, const Scheme *scheme) {
  share_output_range(op);
  if (scheme->bits == 16) mark_in_16_bits(op, 0, scheme);
  mark_weights(op, LSTM_INPUT_WEIGHTS, LSTM_PEEPHOLES, 8, scheme);
  mark_weights(op, LSTM_PEEPHOLES, LSTM_BIASES, 16, scheme);
  mark_weights(op, LSTM_PROJECTION, LSTM_PROJECTION + 1, 8, scheme);
  mark_weights(op, LSTM_NORMS, LSTM_NORMS + LSTM_GATES, 16, scheme);
  mark_cell_state(op);
  for (int gate = 0; gate < LSTM_GATES; gate++)
    if (!is_none(op_operand(op, LSTM_NORMS + gate)))
      quantize_intermediate(op, intermediate_attrs[gate], true, scheme);
  quantize_intermediate(op, LSTM_HIDDEN, false, scheme);
}

// A cell moves by 1 a step at the most. 16 bits leave it fine steps even over a wide range.
static double cell_bound(const Op *lstm) {
  static const double WIDEST = 32;
  double clip = op_float(lstm, "cell_clip"), bound = clip > 0 ? fmin(clip, WIDEST) : WIDEST;
  Attr start = value_dense(op_operand(lstm, LSTM_CELL_STATE));
  int64_t steps = type_dim(operand_type(lstm, 0), !op_bool(lstm, "time_major"));
  if (lstm->id == OP_TFL_lstm || op_has_attr(lstm, TFL_KEEPS_STATE) || !start || steps == DYNAMIC)
    return bound;
  return fmin(bound, magnitude(range_of_constant(start)) + (double)steps);
}

void bound_lstm_states(Op *lstm, Range result) {
  if (!attr_is_string(op_attr(lstm, ACTIVATION), "TANH") ||
      !is_none(op_operand(lstm, LSTM_NORMS + LSTM_CELL_GATE)))
    return;
  Builder builder = builder_before(lstm);
  Range ranges[] = {result, {0, cell_bound(lstm)}};
  for (int i = 0; i < COUNT_OF(ranges); i++)
    op_set_operand(lstm, LSTM_OUTPUT_STATE + i,
                   build_statistics(&builder, op_operand(lstm, LSTM_OUTPUT_STATE + i), ranges[i]));
  Type real = type_of_dtype(lstm->context, DT_F32);
  Range hidden = is_none(op_operand(lstm, LSTM_PROJECTION)) ? result : (Range){-1, 1};
  for (int i = 0; i < INTERMEDIATE_COUNT; i++) {
    Type element =
        i < LSTM_GATES ? real : calibrated_type(real, (float)hidden.min, (float)hidden.max);
    op_set_attr(lstm, intermediate_attrs[i], attr_type(type_tensor(element, INTS(0))));
  }
}

// The time weights have 10 of their 16 bits, which leaves room for sums of their products.
static void mark_svdf(Op *op, const Scheme *scheme) {
  mark_weights(op, SVDF_FEATURE_WEIGHTS, SVDF_TIME_WEIGHTS, 8, scheme);
  Quantization ten_bits = quantization_storage(true, 16);
  ten_bits.min = -(ten_bits.max = 512);
  Value *weights = op_operand(op, SVDF_TIME_WEIGHTS);
  mark_operand(op, SVDF_TIME_WEIGHTS, weights,
               type_for_constant(value_dense(weights), ten_bits, true, scheme->float_scales));
  mark_in_16_bits(op, SVDF_STATE, scheme);
}

void mark_recurrent_layers(Op *func, const Scheme *scheme, Arena *scratch) {
  FOR_EACH(op, ops_preorder(scratch, func)) {
    int state = is_lstm(op) ? LSTM_CELL_STATE : SVDF_STATE;
    if (!is_quantizable(op) || !(is_lstm(op) || op->id == OP_TFL_svdf) || !statistics_of(op, state))
      continue;
    (is_lstm(op) ? mark_lstm : mark_svdf)(op, scheme);
  }
}
