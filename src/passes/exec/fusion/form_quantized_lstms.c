// Gives the LSTMs on 8-bit numbers of a .tflite file to the integer kernel. Their state becomes
// operands and results, and if it lasts between calls, a variable.
//
//   %y = tfl.unidirectional_sequence_lstm(%x, ..., %h, %c, ...)
//     =>    %y, %next_h, %next_c = exec.quantized_lstm(%x, %h, %c, ...) {gates = [...], ...}
#include <math.h>

#include "dialects/exec/fused.h"
#include "dialects/tf/tf.h"
#include "dialects/tfl/layers.h"
#include "passes/quantize/quantize.h"

enum { STATE_OPERANDS = 2 };

typedef struct {
  const Op *op;
  Arena *arena;
  Attrs constants; // The operands that follow the state.
  bool is_unfit;   // Some part is not what the kernel takes.
} Reader;

static Quantization form_of(Reader *reader, Type type, int bits) {
  if (type && is_uniform_quantized(type) && is_quantized_as(type, true, bits) &&
      !is_quantized_per_axis(type))
    return quantization_of(type);
  static const double ONE = 1;
  static const int64_t ZERO = 0;
  reader->is_unfit = true;
  return (Quantization){.scales = &ONE, .zero_points = &ZERO};
}

// LiteRT works the multipliers out in single precision.
static float scale_of(Reader *reader, Type type, int bits) {
  return (float)form_of(reader, type, bits).scales[0];
}

static Type intermediate(const Op *op, int index) {
  Attr attr = op_attr(op, intermediate_attrs[index]);
  return attr ? attr->type : NULL;
}

// Its position among the new operands. NULL for one that is left out, or for the index -1.
static Attr constant_at(Reader *reader, int index) {
  Value *value = index < 0 ? NULL : op_operand(reader->op, index);
  if (!value || is_none(value)) return NULL;
  Attr stored = stored_constant(value);
  reader->is_unfit |= !stored;
  if (!stored) return NULL;
  vec_push(reader->arena, &reader->constants, stored);
  return attr_i64(stored->context, STATE_OPERANDS + reader->constants.count);
}

// Of the weights and values with the scale `from`, to give values with the scale `to`.
static Attr product(Reader *reader, int weights, int bits, int bias, float from, float to) {
  Attr position = constant_at(reader, weights);
  if (!position) return NULL;
  Context *context = reader->op->context;
  float multiplier = scale_of(reader, operand_type(reader->op, weights), bits) * from / to;
  return attr_dict(context,
                   ATTRS({"weights", position}, {"bias", constant_at(reader, bias)},
                         {"multiplier", attr_float(type_of_dtype(context, DT_F64), multiplier)}));
}

static Attr gate_at(Reader *reader, int gate) {
  const Op *op = reader->op;
  bool has_norm = !is_none(op_operand(op, LSTM_NORMS + gate));
  float sum = has_norm ? scale_of(reader, intermediate(op, gate), 16) : 0x1p-12F;
  int bias = LSTM_BIASES + gate, weights = LSTM_INPUT_WEIGHTS + gate;
  int peephole = gate == LSTM_CELL_GATE ? -1 : LSTM_PEEPHOLES + (int)min_int(gate, 2);
  float input = scale_of(reader, operand_type(op, 0), 8),
        output = scale_of(reader, operand_type(op, LSTM_OUTPUT_STATE), 8),
        cell = scale_of(reader, operand_type(op, LSTM_CELL_STATE), 16);
  Attr from_input = product(reader, weights, 8, has_norm ? -1 : bias, input, sum);
  Attr recurrent = product(reader, weights + LSTM_GATES, 8, -1, output, sum);
  Attr from_cell = product(reader, peephole, 16, -1, cell, sum);
  return attr_dict(op->context,
                   ATTRS({"input", from_input}, {"recurrent", recurrent}, {"peephole", from_cell},
                         {"norm", product(reader, LSTM_NORMS + gate, 16, bias, 1, 1)}));
}

static Attr steps_in(const Op *op, const char *limit, float scale) {
  return attr_i64(op->context, (int64_t)fminf((float)op_float(op, limit) / scale, INT16_MAX));
}

// NULL unless the kernel takes the op.
static Attr describe(Reader *reader) {
  const Op *op = reader->op;
  Context *context = op->context;
  Attrs gates = {0};
  for (int gate = is_none(op_operand(op, LSTM_INPUT_WEIGHTS)); gate < LSTM_GATES; gate++)
    vec_push(reader->arena, &gates, gate_at(reader, gate));
  Quantization input = form_of(reader, operand_type(op, 0), 8),
               hidden = form_of(reader, intermediate(op, LSTM_GATES), 8),
               output = form_of(reader, operand_type(op, LSTM_OUTPUT_STATE), 8);
  form_of(reader, result_type(op, 0), 8);
  float cell = scale_of(reader, operand_type(op, LSTM_CELL_STATE), 16);
  float hidden_scale = (float)hidden.scales[0], output_scale = (float)output.scales[0];
  int64_t cell_integer_bits = 15 + lroundf(log2f(cell));
  Ints zeros = INTS(input.zero_points[0], hidden.zero_points[0], output.zero_points[0]);
  Attr attrs = attr_dict(
      context, ATTRS({"gates", attr_array(context, gates)},
                     {"projection", product(reader, LSTM_PROJECTION, 8, LSTM_PROJECTION_BIAS,
                                            hidden_scale, output_scale)},
                     {"hidden_multiplier",
                      attr_float(type_of_dtype(context, DT_F64), 0x1p-30F / hidden_scale)},
                     {"zeros", attr_int_array(context, zeros)},
                     {"cell_integer_bits", attr_i64(context, cell_integer_bits)},
                     {"cell_clip", steps_in(op, "cell_clip", cell)},
                     {"projection_clip", steps_in(op, "proj_clip", output_scale)},
                     {"time_major", op_attr(op, "time_major")}));
  return reader->is_unfit || cell_integer_bits < 0 || cell_integer_bits > 6 ? NULL : attrs;
}

static void form_lstm(Op *op, Arena *arena) {
  const ValueDecl *states = &op->info->operands[LSTM_OUTPUT_STATE];
  Reader reader = {op, .arena = arena};
  Attr attrs = describe(&reader);
  Value *first[] = {op_operand(op, LSTM_OUTPUT_STATE), op_operand(op, LSTM_CELL_STATE)}, *state[2];
  bool lasts = op_has_attr(op, TFL_KEEPS_STATE);
  if (!attrs || (lasts && !(defined_by(first[0], OP_TFL_pseudo_qconst) &&
                            defined_by(first[1], OP_TFL_pseudo_qconst))))
    return;
  Builder builder = builder_before(op);
  Type types[2];
  for (int i = 0; i < 2; i++) {
    types[i] = quantized_storage_type(first[i]->type);
    if (lasts) first[i] = tf_const(&builder, op_attr(first[i]->op, "value"));
    state[i] = tfl_load_state(&builder, op, states[i].name, first[i]);
  }
  Values operands = VALUES(op_operand(op, 0), state[0], state[1]);
  FOR_EACH(constant, reader.constants) vec_push(arena, &operands, exec_const(&builder, constant));
  Op *lstm = build_op(&builder, OP_EXEC_quantized_lstm, operands,
                      TYPES(result_type(op, 0), types[0], types[1]), attrs->entries);
  for (int i = 0; i < 2; i++)
    tfl_store_state(&builder, op, states[i].name, first[i], op_result(lstm, i + 1));
  op_replace_with(op, op_result(lstm, 0));
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased && is_lstm(op) && is_quantized(operand_type(op, 0)) &&
        attr_is_string(op_attr(op, ACTIVATION), "TANH"))
      form_lstm(op, run->scratch);
  return true;
}

const Pass exec_form_quantized_lstms_pass = {
    .name = "exec-form-quantized-lstms",
    .summary = "Give 8-bit LSTMs to the integer kernel",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
