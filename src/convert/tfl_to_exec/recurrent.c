// Lowers the recurrent builtins. What does not depend on the state is computed for all steps at
// once.
#include "convert/tfl_to_exec/patterns.h"

enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATE_COUNT };

// One direction of an op.
typedef struct Cell {
  const Op *op;
  Arena *arena;
  const char *prefix; // Of its operands' names.
  int state_count;
  const char *state_names[2];
  Value *recurrent; // The weights of all gates, one after another.
  // Updates `state`, whose first value is the step's output.
  void (*step)(Builder *builder, const struct Cell *cell, Value *projected, Value **state);
} Cell;

// NULL for one that is left out.
static Value *part(const Cell *cell, const char *pattern, int gate) {
  static const char *const gates[] = {"input", "forget", "cell", "output"};
  const char *hole = strchr(pattern, '*');
  const char *name = hole ? format(cell->arena, "%s%.*s%s%s", cell->prefix, (int)(hole - pattern),
                                   pattern, gates[gate], hole + 1)
                          : format(cell->arena, "%s%s", cell->prefix, pattern);
  Value *value = op_named(cell->op, name);
  return value && !is_none(value) ? value : NULL;
}

// `y` may be left out.
static Value *plus(Builder *builder, Value *x, Value *y) {
  return y ? EXEC(builder, add, x, y) : x;
}

static Value *times_weights(Builder *builder, const Cell *cell, Value *x, Value *weights) {
  if (op_has_attr(cell->op, TFL_HYBRID))
    x = tfl_round_activations(builder, x, 1, op_bool(cell->op, "asymmetric_quantize_inputs"));
  return build(builder, OP_EXEC_matmul, VALUES(x, weights), NULL,
               ATTRS({"transpose_b", attr_bool(builder->context, true)}));
}

static const char *state_name(const Cell *cell, int index) {
  return format(cell->arena, "%s%s", cell->prefix, cell->state_names[index]);
}

static Value *load_state(Builder *builder, const Cell *cell, int index) {
  return tfl_load_state(builder, cell->op, state_name(cell, index),
                        part(cell, cell->state_names[index], 0));
}

static void store_state(Builder *builder, const Cell *cell, Value *const *state) {
  for (int i = 0; i < cell->state_count; i++)
    tfl_store_state(builder, cell->op, state_name(cell, i), part(cell, cell->state_names[i], 0),
                    state[i]);
}

static Value *run_one_step(Builder *builder, const Cell *cell, Value *projected) {
  Value *state[2];
  for (int i = 0; i < cell->state_count; i++) state[i] = load_state(builder, cell, i);
  cell->step(builder, cell, projected, state);
  store_state(builder, cell, state);
  return state[0];
}

// `projected` is [time, batch, width], and so is the result.
static Value *run_steps(Builder *builder, const Cell *cell, Value *projected) {
  Values start = {0};
  for (int i = 0; i < cell->state_count; i++)
    vec_push(cell->arena, &start, load_state(builder, cell, i));
  Value *length = exec_dim(builder, projected, 0);
  Value *shape = exec_join(builder, VALUES(length, EXEC(builder, shape, start.items[0])));
  vec_push(cell->arena, &start, exec_fill(builder, projected, shape, 0));
  CountedLoop loop = loop_open(builder, cell->arena, length, start);
  Builder *body = &loop.body;
  Values next = {0};
  vec_extend(cell->arena, &next, loop.state);
  cell->step(body, cell, EXEC(body, gather, projected, loop.step, exec_int(body, 0)), next.items);
  vec_last(next) =
      EXEC(body, scatter_nd, vec_last(next), exec_column(body, loop.step), next.items[0]);
  Values last = loop_close(&loop, cell->arena, next);
  store_state(builder, cell, last.items);
  return vec_last(last);
}

// Swaps time and batch where the op has the batch first.
static Value *time_first(Builder *builder, const Op *op, Value *x) {
  return op_bool(op, "time_major") ? x : exec_transpose(builder, x, INTS(1, 0, 2));
}

static int first_gate(const Cell *cell) {
  return part(cell, "input_to_*_weights", INPUT_GATE) ? INPUT_GATE : FORGET_GATE;
}

static Value *gate_bias(const Cell *cell, int gate) {
  return part(cell, gate == CELL_GATE ? "cell_bias" : "*_gate_bias", gate);
}

// A gate's sum, through its peephole and its layer norm where it has them.
static Value *finish_gate(Builder *builder, const Cell *cell, int gate, Value *sum, Value *memory) {
  Value *peephole = part(cell, "cell_to_*_weights", gate);
  Value *scale = part(cell, "*_layer_norm_coefficients", gate);
  if (peephole) sum = plus(builder, sum, EXEC(builder, mul, memory, peephole));
  if (scale) {
    Value *centred = EXEC(builder, sub, sum, exec_reduce_keeping(builder, sum, INTS(-1), "mean"));
    Value *variance =
        exec_reduce_keeping(builder, EXEC(builder, mul, centred, centred), INTS(-1), "mean");
    Value *inverse = EXEC(builder, rsqrt, EXEC(builder, add, variance, number(builder, sum, 1e-8)));
    sum = EXEC(builder, mul, EXEC(builder, mul, centred, inverse), scale);
  }
  sum = plus(builder, sum, gate_bias(cell, gate));
  return gate == CELL_GATE ? fused_activation(builder, cell->op, sum) : EXEC(builder, sigmoid, sum);
}

static Value *clip(Builder *builder, Value *x, double limit) {
  return limit > 0 ? exec_clamp(builder, x, -limit, limit) : x;
}

// Recurrent weights that are vectors stand for diagonal matrices.
static Value *feedback(Builder *builder, const Cell *cell, Value *output) {
  if (!has_rank(part(cell, "recurrent_to_*_weights", FORGET_GATE), 1))
    return times_weights(builder, cell, output, cell->recurrent);
  Value *copies = exec_ints(builder, INTS(1, GATE_COUNT - first_gate(cell)));
  return EXEC(builder, mul, EXEC(builder, tile, output, copies), cell->recurrent);
}

static void lstm_step(Builder *builder, const Cell *cell, Value *projected, Value **state) {
  int first = first_gate(cell);
  Value *all = plus(builder, projected, feedback(builder, cell, state[0]));
  Types types = {0};
  while (types.count < GATE_COUNT - first) vec_push(cell->arena, &types, NULL);
  Op *split = build_op(builder, OP_EXEC_split, VALUES(all, exec_int(builder, 1)), types, NO_ATTRS);
  Value *gates[GATE_COUNT];
  for (int gate = first; gate < OUTPUT_GATE; gate++)
    gates[gate] = finish_gate(builder, cell, gate, op_result(split, gate - first), state[1]);
  if (first != INPUT_GATE)
    gates[INPUT_GATE] = EXEC(builder, sub, number(builder, all, 1), gates[FORGET_GATE]);
  Value *kept = EXEC(builder, mul, state[1], gates[FORGET_GATE]);
  Value *memory = plus(builder, kept, EXEC(builder, mul, gates[INPUT_GATE], gates[CELL_GATE]));
  state[1] = clip(builder, memory, op_float(cell->op, "cell_clip"));
  Value *opening = finish_gate(builder, cell, OUTPUT_GATE, vec_last(split->results), state[1]);
  state[0] = EXEC(builder, mul, opening, fused_activation(builder, cell->op, state[1]));
  Value *projection = part(cell, "projection_weights", 0);
  if (!projection) return;
  Value *output = plus(builder, times_weights(builder, cell, state[0], projection),
                       part(cell, "projection_bias", 0));
  state[0] = clip(builder, output, op_float(cell->op, "proj_clip"));
}

static int gate_end(const Cell *cell) { return cell->step == lstm_step ? GATE_COUNT : FORGET_GATE; }

static Value *stack_gates(Builder *builder, const Cell *cell, const char *pattern) {
  Values operands = {0};
  vec_push(cell->arena, &operands, exec_int(builder, 0));
  for (int gate = first_gate(cell); gate < gate_end(cell); gate++)
    vec_push(cell->arena, &operands, part(cell, pattern, gate));
  return build(builder, OP_EXEC_concat, operands, NULL, NO_ATTRS);
}

static void rnn_step(Builder *builder, const Cell *cell, Value *projected, Value **state) {
  Value *sum = plus(builder, projected, times_weights(builder, cell, state[0], cell->recurrent));
  state[0] = fused_activation(builder, cell->op, sum);
}

static bool has_aux_weights(const Cell *cell) {
  return part(cell, "aux_input_to_*_weights", first_gate(cell));
}

// One of an LSTM, or of a plain RNN, whose only gate is named as the input gate.
static bool make_cell(const Op *op, Arena *arena, const char *prefix, Cell *cell) {
  *cell = (Cell){op, arena, prefix, 1, {"hidden_state"}, NULL, rnn_step};
  if (attr_decl(op->info, "cell_clip"))
    *cell = (Cell){op,   arena,    prefix, 2, {"input_activation_state", "input_cell_state"},
                   NULL, lstm_step};
  for (int gate = first_gate(cell); gate < gate_end(cell); gate++)
    if (!part(cell, "input_to_*_weights", gate) || !part(cell, "recurrent_to_*_weights", gate) ||
        (has_aux_weights(cell) && !part(cell, "aux_input_to_*_weights", gate)))
      return false;
  for (int i = 0; i < cell->state_count; i++)
    if (!part(cell, cell->state_names[i], 0)) return false;
  return first_gate(cell) < gate_end(cell);
}

// `aux` is a second input with weights of its own, or NULL.
static Value *run_cell(Builder *builder, Cell *cell, Value *x, Value *aux) {
  cell->recurrent = stack_gates(builder, cell, "recurrent_to_*_weights");
  Value *projected =
      times_weights(builder, cell, x, stack_gates(builder, cell, "input_to_*_weights"));
  if (aux) {
    Value *weights = stack_gates(builder, cell, "aux_input_to_*_weights");
    projected = plus(builder, projected, times_weights(builder, cell, aux, weights));
  }
  if (cell->step == rnn_step) projected = plus(builder, projected, gate_bias(cell, INPUT_GATE));
  bool is_sequence = attr_decl(cell->op->info, "time_major");
  return (is_sequence ? run_steps : run_one_step)(builder, cell, projected);
}

PATTERN(one_step) {
  Cell cell;
  return make_cell(op, scratch, "", &cell) &&
         op_replace_with(op, run_cell(builder, &cell, op_operand(op, 0), NULL));
}

PATTERN(sequence) {
  Cell cell;
  if (!make_cell(op, scratch, "", &cell)) return false;
  Value *steps = run_cell(builder, &cell, time_first(builder, op, op_operand(op, 0)), NULL);
  return op_replace_with(op, time_first(builder, op, steps));
}

// `x` may be NULL.
static Value *reverse_time(Builder *builder, Value *x) {
  return x ? EXEC(builder, reverse, x, exec_ints(builder, INTS(0))) : NULL;
}

PATTERN(bidirectional) {
  Cell forward, backward;
  if (!make_cell(op, scratch, "fw_", &forward) || !make_cell(op, scratch, "bw_", &backward) ||
      has_aux_weights(&forward) != has_aux_weights(&backward))
    return false;
  Value *x = time_first(builder, op, op_operand(op, 0)), *back = x,
        *aux = op_named(op, "aux_input");
  aux = is_none(aux) ? NULL : time_first(builder, op, aux);
  if (aux && !has_aux_weights(&forward)) back = aux, aux = NULL;
  Value *outputs[] = {run_cell(builder, &forward, x, aux), NULL};
  back = reverse_time(builder, back);
  outputs[1] =
      reverse_time(builder, run_cell(builder, &backward, back, reverse_time(builder, aux)));
  if (op_bool(op, "merge_outputs"))
    outputs[0] = EXEC(builder, concat, exec_int(builder, 2), outputs[0], outputs[1]);
  for (int i = 0; i < 2; i++) outputs[i] = time_first(builder, op, outputs[i]);
  return op_replace(op, VALUES(outputs[0], outputs[1]));
}

// Its gates come in the order input, cell, forget, output.
PATTERN(basic_lstm) {
  Cell cell = {op, scratch, "", 2, {"prev_activ_input", "prev_state_input"}, NULL, NULL};
  FOR_EACH(operand, op->operands)
    if (is_none(operand)) return false;
  Value *state[2], *axis = exec_int(builder, -1);
  for (int i = 0; i < 2; i++) state[i] = load_state(builder, &cell, i);
  Value *joined = EXEC(builder, concat, axis, op_operand(op, 0), state[0]);
  Value *sums = times_weights(builder, &cell, joined, op_named(op, "weights_input"));
  sums = plus(builder, sums, op_named(op, "biases_input"));
  Op *split =
      build_op(builder, OP_EXEC_split, VALUES(sums, axis), TYPES(NULL, NULL, NULL, NULL), NO_ATTRS);
  Value *gates[GATE_COUNT];
  for (int i = 0; i < GATE_COUNT; i++)
    gates[i] = build(builder, i == 1 ? OP_EXEC_tanh : OP_EXEC_sigmoid, VALUES(op_result(split, i)),
                     NULL, NO_ATTRS);
  Value *fresh = EXEC(builder, mul, gates[0], gates[1]);
  state[1] = plus(builder, fresh, EXEC(builder, mul, gates[2], state[1]));
  state[0] = EXEC(builder, mul, gates[3], EXEC(builder, tanh, state[1]));
  store_state(builder, &cell, state);
  return op_replace(op, VALUES(state[0], state[1], joined, sums));
}

// The state holds each filter's latest activations, and a unit sums `rank` filters over them.
PATTERN(svdf) {
  Cell cell = {op, scratch, "", 1, {"activation_state"}, NULL, NULL};
  Value *time_weights = op_operand(op, 2);
  int64_t filters = type_dim(time_weights->type, 0), memory = type_dim(time_weights->type, 1);
  int64_t rank = op_int(op, "rank");
  if (!part(&cell, "activation_state", 0) || filters < 1 || memory < 1 || filters % rank ||
      dim_multiply(filters, memory) == DYNAMIC)
    return false;
  Value *earlier = load_state(builder, &cell, 0);
  earlier = EXEC(builder, reshape, earlier, exec_ints(builder, INTS(-1, filters, memory)));
  earlier = EXEC(builder, slice, earlier, exec_ints(builder, INTS(0, 0, 1)),
                 exec_ints(builder, INTS(-1, -1, -1)));
  Value *latest = times_weights(builder, &cell, op_operand(op, 0), op_operand(op, 1));
  Value *history =
      EXEC(builder, concat, exec_int(builder, 2), earlier, exec_column(builder, latest));
  Value *state = EXEC(builder, reshape, history, exec_ints(builder, INTS(-1, filters * memory)));
  store_state(builder, &cell, &state);
  Value *terms = EXEC(builder, mul, history, time_weights);
  terms =
      EXEC(builder, reshape, terms, exec_ints(builder, INTS(-1, filters / rank, rank * memory)));
  Value *sum = exec_reduce(builder, terms, exec_int(builder, 2), "add");
  return op_replace_with(
      op, fused_activation(builder, op, plus(builder, sum, part(&cell, "input_gate_bias", 0))));
}

#include "convert/tfl_to_exec/recurrent.rules.inc"
