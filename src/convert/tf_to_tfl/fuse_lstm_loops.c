// Replaces the loop that Keras writes for an LSTM by LiteRT's fused op. That op keeps its state in
// tensors of a fixed shape and does not give out its cell, so the sequence's shape must be static
// and the last cell unused.
//
//   %r:5 = "tf.WhileRegion"(%zero, %zero, %list, %h, %c) ...
//   %y = "tf.TensorListStack"(%r#2, %shape)
// becomes
//   %y = "tfl.unidirectional_sequence_lstm"(%x, <weights of each gate>, %h, %c, ...)
#include "convert/tf_to_tfl/patterns.h"

// In the order of Keras, which is that of the fused op.
enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATE_COUNT };

typedef struct {
  Op *loop;
  Block *body;
  Op *gates;            // The tf.Split.
  Value *sequence;      // [steps, batch, features].
  Value *hidden, *cell; // Arguments of the body.
  Value *next_hidden, *next_cell;
  Value *kernel, *recurrent, *bias; // Constants. The last may be NULL.
} Lstm;

static Value *yielded(const Lstm *lstm, int index) {
  return tf_skip_identities(op_operand(lstm->body->last, index));
}

static bool is_int(const Value *value, int64_t expected) {
  int64_t number;
  return value_int(value, &number) && number == expected;
}

// Whether the state at that position counts the steps.
static bool is_counter(const Lstm *lstm, int index) {
  const Op *step = defined_by(yielded(lstm, index), OP_TF_AddV2);
  return step && op_operand(step, 0) == block_arg(lstm->body, index) &&
         is_int(op_operand(step, 1), 1) && is_int(op_operand(lstm->loop, index), 0);
}

static bool is_step_number(const Lstm *lstm, const Value *value) {
  return value->block == lstm->body && has_rank(value, 0) && is_counter(lstm, value->index);
}

// The number of steps that a condition allows, or -1.
static int64_t step_limit(const Lstm *lstm, Value *condition, int depth) {
  const Op *op = tf_skip_identities(condition)->op;
  if (op_is(op, OP_TF_LogicalAnd) && depth)
    return min_int(step_limit(lstm, op_operand(op, 0), depth - 1),
                   step_limit(lstm, op_operand(op, 1), depth - 1));
  int64_t limit;
  bool is_bound = op_is(op, OP_TF_Less) && op_operand(op, 0)->block == op_body(lstm->loop, 0) &&
                  is_counter(lstm, op_operand(op, 0)->index) &&
                  value_int(op_operand(op, 1), &limit);
  return is_bound ? limit : -1;
}

static bool is_gate(Lstm *lstm, const Value *value, OpId activation, int gate) {
  const Value *piece = defined_by(value, activation) ? op_operand(value->op, 0) : NULL;
  if (!piece || !defined_by(piece, OP_TF_Split) || piece->index != gate) return false;
  if (!lstm->gates) lstm->gates = piece->op;
  return lstm->gates == piece->op;
}

// What `product` multiplies by the sigmoid of that gate, or NULL.
static Value *gated(Lstm *lstm, const Value *product, int gate) {
  for (int side = 0; side < 2 && defined_by(product, OP_TF_Mul); side++)
    if (is_gate(lstm, op_operand(product->op, side), OP_TF_Sigmoid, gate))
      return op_operand(product->op, !side);
  return NULL;
}

static bool match_product(Lstm *lstm, const Op *product) {
  Value *x = op_operand(product, 0), *weights = tf_skip_identities(op_operand(product, 1));
  if (op_bool(product, "transpose_a") || op_bool(product, "transpose_b") || !value_dense(weights) ||
      !has_rank(weights, 2))
    return false;
  if (x == lstm->hidden) return !lstm->recurrent && (lstm->recurrent = weights);
  const Op *gather = defined_by(x, OP_TF_GatherV2);
  if (!gather || lstm->kernel || !is_step_number(lstm, op_operand(gather, 1)) ||
      !is_int(op_operand(gather, 2), 0))
    return false;
  lstm->sequence = op_operand(gather, 0);
  lstm->kernel = weights;
  return value_block(lstm->sequence) != lstm->body;
}

// The two products and the bias, in any order.
static bool match_terms(Lstm *lstm, Value *sum, int depth) {
  sum = tf_skip_identities(sum);
  if (defined_by(sum, OP_TF_MatMul)) return match_product(lstm, sum->op);
  if (value_dense(sum)) return has_rank(sum, 1) && !lstm->bias && (lstm->bias = sum);
  return depth && (defined_by(sum, OP_TF_AddV2) || defined_by(sum, OP_TF_BiasAdd)) &&
         match_terms(lstm, op_operand(sum->op, 0), depth - 1) &&
         match_terms(lstm, op_operand(sum->op, 1), depth - 1);
}

// c' = sigmoid(f) * c + sigmoid(i) * tanh(g), and h' = sigmoid(o) * tanh(c').
static bool match_cell(Lstm *lstm, int hidden_index) {
  lstm->hidden = block_arg(lstm->body, hidden_index);
  lstm->next_hidden = yielded(lstm, hidden_index);
  const Value *squashed = gated(lstm, lstm->next_hidden, OUTPUT_GATE);
  if (!squashed || !defined_by(squashed, OP_TF_Tanh)) return false;
  const Op *sum = defined_by(lstm->next_cell = op_operand(squashed->op, 0), OP_TF_AddV2);
  if (!sum) return false;
  int side = !gated(lstm, op_operand(sum, 0), FORGET_GATE);
  lstm->cell = gated(lstm, op_operand(sum, side), FORGET_GATE);
  const Value *candidate = gated(lstm, op_operand(sum, !side), INPUT_GATE);
  return lstm->cell && lstm->cell->block == lstm->body &&
         yielded(lstm, lstm->cell->index) == lstm->next_cell && candidate &&
         is_gate(lstm, candidate, OP_TF_Tanh, CELL_GATE) &&
         lstm->gates->results.count == GATE_COUNT &&
         (is_int(op_operand(lstm->gates, 0), 1) || is_int(op_operand(lstm->gates, 0), -1)) &&
         match_terms(lstm, op_operand(lstm->gates, 1), 2) && lstm->kernel && lstm->recurrent;
}

// Whether the state at that position is a list of all the outputs or of the last, which is then
// only stacked.
static bool collects_outputs(const Lstm *lstm, int index) {
  const Op *set = defined_by(yielded(lstm, index), OP_TF_TensorListSetItem);
  const Op *reserve = defined_by(op_operand(lstm->loop, index), OP_TF_TensorListReserve);
  if (!set || !reserve || op_operand(set, 0) != block_arg(lstm->body, index) ||
      op_operand(set, 2) != lstm->next_hidden)
    return false;
  FOR_USES(use, op_result(lstm->loop, index)) {
    if (use->op->id != OP_TF_TensorListStack) return false;
  }
  return is_step_number(lstm, op_operand(set, 1))
             ? is_int(op_operand(reserve, 1), type_dim(lstm->sequence->type, 0))
             : is_int(op_operand(set, 1), 0) && is_int(op_operand(reserve, 1), 1);
}

static bool has_fitting_shapes(const Lstm *lstm) {
  Type x = lstm->sequence->type;
  int64_t units = type_dim(lstm->recurrent->type, 0);
  Type state = type_with_dims(x, INTS(type_dim(x, 1), units));
  return type_dtype(x) == DT_F32 && x->rank == 3 && type_element_count(x) > 0 && units > 0 &&
         operand_type(lstm->loop, lstm->hidden->index) == state &&
         operand_type(lstm->loop, lstm->cell->index) == state &&
         ints_equal(lstm->kernel->type->dims, INTS(type_dim(x, 2), GATE_COUNT * units)) &&
         type_dim(lstm->recurrent->type, 1) == GATE_COUNT * units &&
         (!lstm->bias || type_dim(lstm->bias->type, 0) == GATE_COUNT * units);
}

static bool does_nothing_else(const Lstm *lstm) {
  FOR_NESTED_OPS(op, lstm->loop) {
    if (op->next && !op_is_pure(op) && op->id != OP_TF_Identity) return false;
  }
  FOR_EACH(result, lstm->loop->results) {
    if (result->uses && result->index != lstm->hidden->index &&
        !collects_outputs(lstm, result->index))
      return false;
  }
  return step_limit(lstm, op_operand(op_body(lstm->loop, 0)->last, 0), 2) ==
         type_dim(lstm->sequence->type, 0);
}

// The columns of one gate, with a row for each unit.
static Value *gate_part(Builder *builder, Arena *scratch, const Value *whole, int gate) {
  Attr all = value_dense(whole);
  int64_t units = type_dim(all->type, -1) / GATE_COUNT,
          rows = dense_count(all) / (GATE_COUNT * units);
  float *part = NEW_ARRAY(scratch, float, units *rows);
  for (int64_t unit = 0; unit < units; unit++)
    for (int64_t row = 0; row < rows; row++)
      part[unit * rows + row] = (float)dense_float(all, (row * GATE_COUNT + gate) * units + unit);
  return arith_constant(
      builder,
      attr_dense(type_with_dims(all->type, has_rank(whole, 1) ? INTS(units) : INTS(units, rows)),
                 part));
}

// The output of each step, as [steps, batch, units].
static Value *build_fused(const Lstm *lstm, Builder *builder, Arena *scratch) {
  Context *context = builder->context;
  Value *x = lstm->sequence, *none = tfl_none(builder), *bias = lstm->bias;
  int64_t units = type_dim(lstm->recurrent->type, 0);
  if (!bias)
    bias =
        tf_const(builder, attr_splat_float(type_with_dims(x->type, INTS(GATE_COUNT * units)), 0));
  Ints swap = INTS(1, 0, 2), order;
  bool is_swapped = defined_by(x, OP_TF_Transpose) && has_static_shape(op_operand(x->op, 0)) &&
                    value_ints(scratch, op_operand(x->op, 1), &order) && ints_equal(order, swap);
  if (is_swapped) x = op_operand(x->op, 0);

  enum { KERNELS = 1, RECURRENTS = 5, BIASES = 12, HIDDEN = 18, CELL, OPERAND_COUNT = 24 };
  Value *operands[OPERAND_COUNT] = {x};
  for (int i = 1; i < OPERAND_COUNT; i++) operands[i] = none;
  for (int gate = 0; gate < GATE_COUNT; gate++) {
    operands[KERNELS + gate] = gate_part(builder, scratch, lstm->kernel, gate);
    operands[RECURRENTS + gate] = gate_part(builder, scratch, lstm->recurrent, gate);
    operands[BIASES + gate] = gate_part(builder, scratch, bias, gate);
  }
  operands[HIDDEN] = op_operand(lstm->loop, lstm->hidden->index);
  operands[CELL] = op_operand(lstm->loop, lstm->cell->index);
  Value *fused =
      build(builder, OP_TFL_unidirectional_sequence_lstm, (Values){operands, OPERAND_COUNT, 0},
            type_with_dims(x->type, INTS(type_dim(x->type, 0), type_dim(x->type, 1), units)),
            ATTRS({ACTIVATION, attr_string(context, "TANH")},
                  {"time_major", attr_bool(context, !is_swapped)},
                  {"cell_clip", attr_f32(context, 0)}, {"proj_clip", attr_f32(context, 0)}));
  return is_swapped ? tf_transpose(builder, fused, DT_I32, swap) : fused;
}

static void replace_loop(const Lstm *lstm, Arena *scratch) {
  Builder builder = builder_before(lstm->loop);
  Value *all = build_fused(lstm, &builder, scratch);
  Ints state = SUBLIST(all->type->dims, 1, 2);
  Value *last = tf_slice(&builder, all, INTS(type_dim(all->type, 0) - 1, 0, 0),
                         dims_concat(scratch, INTS(1), state));
  value_replace_uses(op_result(lstm->loop, lstm->hidden->index),
                     tf_reshape(&builder, last, DT_I32, state));
  FOR_EACH(list, lstm->loop->results) {
    FOR_USES(use, list) {
      op_replace_with(use->op, is_step_number(lstm, op_operand(yielded(lstm, list->index)->op, 1))
                                   ? all
                                   : last);
    }
  }
  op_erase(lstm->loop);
}

static bool run(PassRun *run) {
  FOR_EACH(loop, ops_of_kind(run->scratch, run->op, OP_TF_WhileRegion)) {
    for (int i = 0; !loop->erased && i < loop->results.count; i++) {
      Lstm lstm = {.loop = loop, .body = op_body(loop, 1)};
      if (match_cell(&lstm, i) && has_fitting_shapes(&lstm) && does_nothing_else(&lstm))
        replace_loop(&lstm, run->scratch);
    }
  }
  return true;
}

const Pass tfl_fuse_lstm_loops_pass = {
    .name = "tfl-fuse-lstm-loops",
    .summary = "Replace the loop of an LSTM by LiteRT's fused op",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
