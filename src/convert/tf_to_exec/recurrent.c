// Lowers the fused LSTM and GRU cells, and the LSTM over a whole sequence, with their gradients.
//
// An LSTM's weights are [input + cell, 4 * cell], with a block of columns for each gate. Over a
// sequence, only the product with the state is inside the loop. The rest is one product for all the
// steps.
#include "convert/tf_to_exec/rows.h"

// An LSTM's results, in order.
enum { INPUT_GATE, CELL, FORGET_GATE, OUTPUT_GATE, CANDIDATE, SQUASHED, OUTPUT, LSTM_RESULTS };
static const char *const result_names[] = {"i", "cs", "f", "o", "ci", "co"};

static Value *plus(Builder *builder, Value *a, Value *b) { return EXEC(builder, add, a, b); }
static Value *times(Builder *builder, Value *a, Value *b) { return EXEC(builder, mul, a, b); }

// The gradients of a sigmoid and of a tanh whose result is `y`.
static Value *through_sigmoid(Builder *builder, Value *y, Value *dy) {
  return times(builder, times(builder, y, EXEC(builder, sub, number(builder, y, 1), y)), dy);
}

static Value *through_tanh(Builder *builder, Value *y, Value *dy) {
  Value *square = times(builder, y, y);
  return times(builder, EXEC(builder, sub, number(builder, y, 1), square), dy);
}

static Values blocks_of(Builder *builder, Value *x, int count) {
  Type type = any_like(x);
  Types types = TYPES(type, type, type, type);
  return build_op(builder, OP_EXEC_split, VALUES(x, exec_int(builder, -1)),
                  SUBLIST(types, 0, count), NO_ATTRS)
      ->results;
}

// Splits an axis after as many places as `x` has features.
static Values input_and_state(Builder *builder, Value *both, int axis, Value *x) {
  Value *size = exec_dim(builder, x, -1);
  Value *sizes = exec_join(builder, VALUES(size, exec_int(builder, -1)));
  return build_op(builder, OP_EXEC_split, VALUES(both, exec_int(builder, axis), sizes),
                  TYPES(any_like(both), any_like(both)), NO_ATTRS)
      ->results;
}

static Value *transposed_product(Builder *builder, Value *a, Value *b, const char *which) {
  return build(builder, OP_EXEC_matmul, VALUES(a, b), NULL,
               ATTRS({which, attr_bool(builder->context, true)}));
}

// The second versions have the forget gate before the candidate.
static bool forgets_first(const Op *op) {
  return op->id == OP_TF_BlockLSTMV2 || op->id == OP_TF_BlockLSTMGradV2;
}

static Value *with_peephole(Builder *builder, const Op *op, Value *sum, Value *x,
                            const char *name) {
  if (!op_bool(op, "use_peephole")) return sum;
  return plus(builder, sum, times(builder, x, op_named(op, name)));
}

static void lstm_step(Builder *builder, const Op *op, Value *gates, Value *old, Value **results) {
  Values blocks = blocks_of(builder, gates, 4);
  Value *forget = blocks.items[forgets_first(op) ? 1 : 2];
  if (!forgets_first(op))
    forget = plus(builder, forget, number(builder, gates, op_float(op, "forget_bias")));
  results[INPUT_GATE] =
      EXEC(builder, sigmoid, with_peephole(builder, op, blocks.items[0], old, "wci"));
  results[FORGET_GATE] = EXEC(builder, sigmoid, with_peephole(builder, op, forget, old, "wcf"));
  results[CANDIDATE] = EXEC(builder, tanh, blocks.items[forgets_first(op) ? 2 : 1]);
  Value *cell = times(builder, results[INPUT_GATE], results[CANDIDATE]);
  cell = plus(builder, cell, times(builder, results[FORGET_GATE], old));
  double limit = op_float(op, "cell_clip");
  results[CELL] = cell = limit > 0 ? exec_clamp(builder, cell, -limit, limit) : cell;
  results[OUTPUT_GATE] =
      EXEC(builder, sigmoid, with_peephole(builder, op, blocks.items[3], cell, "wco"));
  results[SQUASHED] = EXEC(builder, tanh, cell);
  results[OUTPUT] = times(builder, results[SQUASHED], results[OUTPUT_GATE]);
}

// `forward` has the step's results. Returns the gradient of the gates, and replaces that of the
// cell by that of the old cell.
static Value *lstm_step_back(Builder *builder, const Op *op, Value *const *forward, Value *old,
                             Value *d_output, Value **d_cell) {
  Value *d_o =
      through_sigmoid(builder, forward[OUTPUT_GATE], times(builder, d_output, forward[SQUASHED]));
  Value *d_cs =
      through_tanh(builder, forward[SQUASHED], times(builder, d_output, forward[OUTPUT_GATE]));
  d_cs = with_peephole(builder, op, plus(builder, d_cs, *d_cell), d_o, "wco");
  Value *d_ci =
      through_tanh(builder, forward[CANDIDATE], times(builder, d_cs, forward[INPUT_GATE]));
  Value *d_f = through_sigmoid(builder, forward[FORGET_GATE], times(builder, d_cs, old));
  Value *d_i =
      through_sigmoid(builder, forward[INPUT_GATE], times(builder, d_cs, forward[CANDIDATE]));
  *d_cell = with_peephole(builder, op, times(builder, d_cs, forward[FORGET_GATE]), d_i, "wci");
  *d_cell = with_peephole(builder, op, *d_cell, d_f, "wcf");
  return EXEC(builder, concat, exec_int(builder, -1), d_i, forgets_first(op) ? d_f : d_ci,
              forgets_first(op) ? d_ci : d_f, d_o);
}

// Appends the gradients of `wci`, `wcf` and `wco`. The operands are matrices.
static void add_peephole_gradients(Builder *builder, Arena *scratch, const Op *op, Value *d_gates,
                                   Value *old, Value *cell, Values *results) {
  Values blocks = blocks_of(builder, d_gates, 4);
  FOR_EACH(gate, INTS(0, forgets_first(op) ? 1 : 2, 3)) {
    Value *gradient = exec_fill(builder, old, exec_dim(builder, old, -1), 0);
    if (op_bool(op, "use_peephole")) {
      Value *terms = times(builder, blocks.items[gate], gate == 3 ? cell : old);
      gradient = exec_reduce(builder, terms, exec_int(builder, 0), "add");
    }
    vec_push(scratch, results, gradient);
  }
}

static Value *dense_on_both(Builder *builder, Value *x, Value *state, Value *weights, Value *bias) {
  Value *both = EXEC(builder, concat, exec_int(builder, -1), x, state);
  return plus(builder, EXEC(builder, matmul, both, weights), bias);
}

PATTERN(lstm_cell) {
  Value *results[LSTM_RESULTS];
  Value *gates = dense_on_both(builder, op_named(op, "x"), op_named(op, "h_prev"),
                               op_named(op, "w"), op_named(op, "b"));
  lstm_step(builder, op, gates, op_named(op, "cs_prev"), results);
  return op_replace(op, (Values){results, LSTM_RESULTS, 0});
}

PATTERN(lstm_cell_gradient) {
  Value *forward[OUTPUT], *d_cell = op_named(op, "cs_grad"), *old = op_named(op, "cs_prev");
  for (int i = 0; i < OUTPUT; i++) forward[i] = op_named(op, result_names[i]);
  Value *d_gates = lstm_step_back(builder, op, forward, old, op_named(op, "h_grad"), &d_cell);
  Values results = VALUES(d_cell, d_gates);
  add_peephole_gradients(builder, scratch, op, d_gates, old, forward[CELL], &results);
  return op_replace(op, results);
}

static Value *with_row(Builder *builder, Value *x, Value *step, Value *row) {
  return EXEC(builder, scatter_nd, x, exec_flatten(builder, step), row);
}

static Value *step_count(Builder *builder, const Op *op) {
  Value *count = op_named(op, "seq_len_max"), *steps = exec_dim(builder, op_named(op, "x"), 0);
  assert_below(builder, count, plus(builder, steps, exec_int(builder, 1)),
               "seq_len_max is out of range");
  return count;
}

// The state is the cell, the output, and each result that is used. Later steps hold zeros.
PATTERN(lstm) {
  Value *x = op_named(op, "x"), *cell = op_named(op, "cs_prev"), *results[LSTM_RESULTS];
  Values weights = input_and_state(builder, op_named(op, "w"), 0, x);
  Value *inputs = plus(builder, EXEC(builder, matmul, x, weights.items[0]), op_named(op, "b"));
  Value *steps = exec_dim(builder, x, 0);
  Value *zeros =
      exec_fill(builder, x, exec_join(builder, VALUES(steps, EXEC(builder, shape, cell))), 0);
  Values initial = VALUES(cell, op_named(op, "h_prev"));
  FOR_EACH(result, op->results)
    if (result->uses) vec_push(scratch, &initial, zeros);
  CountedLoop loop = loop_open(builder, scratch, step_count(builder, op), initial);
  Builder *body = &loop.body;
  Value *gates = EXEC(body, matmul, loop.state.items[1], weights.items[1]);
  lstm_step(body, op, plus(body, gates, rows_at(body, inputs, loop.step)), loop.state.items[0],
            results);
  Values next = VALUES(results[CELL], results[OUTPUT]);
  FOR_EACH(result, op->results)
    if (result->uses)
      vec_push(scratch, &next,
               with_row(body, loop.state.items[next.count], loop.step, results[result->index]));
  Value **last = loop_close(&loop, scratch, next).items + 2;
  FOR_EACH(result, op->results) results[result->index] = result->uses ? *last++ : zeros;
  return op_replace(op, (Values){results, LSTM_RESULTS, 0});
}

// What each step starts from: `first`, and then the results of all steps but the last.
static Value *shifted(Builder *builder, Value *first, Value *results) {
  Value *zero = exec_int(builder, 0), *front = EXEC(builder, expand_dims, first, zero);
  return exec_items(builder, EXEC(builder, concat, zero, front, results), 0, -1);
}

// The first `count` steps as one matrix.
static Value *used_rows(Builder *builder, Value *x, Value *count) {
  Value *rest = exec_ints(builder, INTS(-1, -1)), *sizes = exec_join(builder, VALUES(count, rest));
  Value *used = EXEC(builder, slice, x, exec_ints(builder, INTS(0, 0, 0)), sizes);
  Value *rows = times(builder, count, exec_dim(builder, x, 1));
  return EXEC(builder, reshape, used, exec_join(builder, VALUES(rows, exec_dim(builder, x, 2))));
}

PATTERN(lstm_gradient) {
  Value *x = op_named(op, "x"), *count = step_count(builder, op), *forward[OUTPUT];
  Values weights = input_and_state(builder, op_named(op, "w"), 0, x);
  Value *olds = shifted(builder, op_named(op, "cs_prev"), op_named(op, "cs"));
  Value *zeros = exec_fill(builder, x, EXEC(builder, shape, op_named(op, "cs_prev")), 0);
  Value *leading = exec_items(builder, EXEC(builder, shape, x), 0, 2);
  Value *shape = exec_join(builder, VALUES(leading, exec_dim(builder, weights.items[0], 1)));
  CountedLoop loop =
      loop_open(builder, scratch, count, VALUES(zeros, zeros, exec_fill(builder, x, shape, 0)));
  Builder *body = &loop.body;
  Value *step = EXEC(body, sub, count, plus(body, loop.step, exec_int(body, 1)));
  for (int i = 0; i < OUTPUT; i++) forward[i] = rows_at(body, op_named(op, result_names[i]), step);
  Value *d_cell = plus(body, loop.state.items[0], rows_at(body, op_named(op, "cs_grad"), step));
  Value *d_output = plus(body, loop.state.items[1], rows_at(body, op_named(op, "h_grad"), step));
  Value *d_gates = lstm_step_back(body, op, forward, rows_at(body, olds, step), d_output, &d_cell);
  d_output = transposed_product(body, d_gates, weights.items[1], "transpose_b");
  Values last = loop_close(
      &loop, scratch, VALUES(d_cell, d_output, with_row(body, loop.state.items[2], step, d_gates)));

  Value *outputs = shifted(builder, op_named(op, "h_prev"), op_named(op, "h"));
  Value *both = used_rows(builder, EXEC(builder, concat, exec_int(builder, 2), x, outputs), count);
  d_gates = used_rows(builder, last.items[2], count);
  Value *d_x = transposed_product(builder, last.items[2], weights.items[0], "transpose_b");
  Values results = VALUES(d_x, last.items[0], last.items[1],
                          transposed_product(builder, both, d_gates, "transpose_a"));
  olds = used_rows(builder, olds, count);
  add_peephole_gradients(builder, scratch, op, d_gates, olds,
                         used_rows(builder, op_named(op, "cs"), count), &results);
  vec_push(scratch, &results, exec_reduce(builder, d_gates, exec_int(builder, 0), "add"));
  return op_replace(op, results);
}

static Value *nth(Values values, int index) { return values.items[index]; }

#include "convert/tf_to_exec/recurrent.rules.inc"
