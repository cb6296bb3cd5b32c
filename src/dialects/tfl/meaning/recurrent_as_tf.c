// The recurrent tfl ops. What does not depend on the state is computed for all steps at once.
#include "dialects/tf/tf.h"
#include "dialects/tfl/meaning/meaning.h"
#include "dialects/tfl/tfl.h"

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

static Value *add(Builder *builder, Value *x, Value *y) {
  return y ? tf_binary(builder, OP_TF_AddV2, x, y) : x;
}

static Value *multiply(Builder *builder, Value *x, Value *y) {
  return tf_binary(builder, OP_TF_Mul, x, y);
}

static Value *apply(Builder *builder, OpId id, Value *x) {
  return build(builder, id, VALUES(x), x->type, NO_ATTRS);
}

static Value *times_weights(Builder *builder, const Cell *cell, Value *x, Value *weights) {
  if (op_has_attr(cell->op, TFL_HYBRID))
    x = tfl_round_activations(builder, x, 1, op_bool(cell->op, "asymmetric_quantize_inputs"));
  return build(builder, OP_TF_BatchMatMulV2, VALUES(x, weights), NULL,
               ATTRS({"adj_y", attr_bool(builder->context, true)}));
}

static Value *join(Builder *builder, Arena *arena, Values parts, int axis) {
  vec_push(arena, &parts, tf_const_int(builder, DT_I32, axis));
  return build(builder, OP_TF_ConcatV2, parts, NULL, NO_ATTRS);
}

static Value *state_handle(Builder *builder, const Op *op, const char *name, const Value *first) {
  Context *context = builder->context;
  name = format(context->arena, "%s/%s", op_string(op, TFL_KEEPS_STATE).data, name);
  return build(builder, OP_TF_VarHandleOp, NO_VALUES, tf_resource_type(first->type),
               ATTRS({"shared_name", attr_string(context, name)}));
}

Value *tfl_load_state(Builder *builder, const Op *op, const char *name, Value *first) {
  if (!op_has_attr(op, TFL_KEEPS_STATE)) return first;
  Value *handle = state_handle(builder, op, name, first);
  Value *is_set = build(builder, OP_TF_VarIsInitializedOp, VALUES(handle),
                        type_scalar_tensor(type_of_dtype(builder->context, DT_BOOL)), NO_ATTRS);
  Op *choice = build_op(builder, OP_TF_IfRegion, VALUES(is_set), TYPES(first->type),
                        ATTRS({"is_stateless", attr_bool(builder->context, false)}));
  for (int i = 0; i < 2; i++) {
    Builder branch = builder_at_end(
        region_add_block(builder->context, op_region(choice, i), NO_TYPES), builder->loc);
    build_op(&branch, OP_TF_Yield, VALUES(i ? first : tf_read_variable(&branch, handle)), NO_TYPES,
             NO_ATTRS);
  }
  return op_result(choice, 0);
}

void tfl_store_state(Builder *builder, const Op *op, const char *name, const Value *first,
                     Value *state) {
  if (op_has_attr(op, TFL_KEEPS_STATE))
    tf_assign_variable(builder, state_handle(builder, op, name, first), state);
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
  Context *context = builder->context;
  Value *zero = tf_const_int(builder, DT_I32, 0);
  Value *length = tf_unpack(builder, tf_shape_of(builder, projected, DT_I32), 0, 3).items[0];
  Values start = {0};
  for (int i = 0; i < cell->state_count; i++)
    vec_push(cell->arena, &start, load_state(builder, cell, i));
  Value *item_shape = tf_shape_of(builder, start.items[0], DT_I32);
  Type list_type = tf_variant_type(start.items[0]->type);
  vec_push(
      cell->arena, &start,
      build(builder, OP_TF_TensorListReserve, VALUES(item_shape, length), list_type, NO_ATTRS));
  vec_push(cell->arena, &start, zero);
  int list = cell->state_count, time = list + 1;
  Types types = types_of(cell->arena, start);
  Op *loop = build_op(builder, OP_TF_WhileRegion, start, types,
                      ATTRS({"is_stateless", attr_bool(context, true)}));

  Builder inside =
      builder_at_end(region_add_block(context, op_region(loop, 0), types), builder->loc);
  build_op(&inside, OP_TF_Yield,
           VALUES(tf_binary(&inside, OP_TF_Less, block_arg(inside.block, time), length)), NO_TYPES,
           NO_ATTRS);

  inside = builder_at_end(region_add_block(context, op_region(loop, 1), types), builder->loc);
  Values next = {0};
  vec_extend(cell->arena, &next, inside.block->args);
  Value *now = next.items[time];
  cell->step(&inside, cell,
             build(&inside, OP_TF_GatherV2, VALUES(projected, now, zero), NULL, NO_ATTRS),
             next.items);
  next.items[list] = build(&inside, OP_TF_TensorListSetItem,
                           VALUES(next.items[list], now, next.items[0]), list_type, NO_ATTRS);
  next.items[time] = add(&inside, now, tf_const_int(&inside, DT_I32, 1));
  build_op(&inside, OP_TF_Yield, next, NO_TYPES, NO_ATTRS);

  store_state(builder, cell, loop->results.items);
  return build(builder, OP_TF_TensorListStack, VALUES(op_result(loop, list), item_shape),
               type_of_rank(type_element(projected->type), 3), NO_ATTRS);
}

// Swaps time and batch where the op has the batch first.
static Value *time_first(Builder *builder, const Op *op, Value *x) {
  return op_bool(op, "time_major") ? x : tf_transpose(builder, x, DT_I32, INTS(1, 0, 2));
}

static int first_gate(const Cell *cell) {
  return part(cell, "input_to_*_weights", INPUT_GATE) ? INPUT_GATE : FORGET_GATE;
}

static Value *gate_bias(const Cell *cell, int gate) {
  return part(cell, gate == CELL_GATE ? "cell_bias" : "*_gate_bias", gate);
}

static Value *mean_of_rows(Builder *builder, Value *x) {
  return build(builder, OP_TF_Mean, VALUES(x, tf_const_int(builder, DT_I32, -1)), NULL,
               ATTRS({"keep_dims", attr_bool(builder->context, true)}));
}

// A gate's sum, through its peephole and its layer norm where it has them.
static Value *finish_gate(Builder *builder, const Cell *cell, int gate, Value *sum, Value *memory) {
  Value *peephole = part(cell, "cell_to_*_weights", gate);
  Value *scale = part(cell, "*_layer_norm_coefficients", gate);
  if (peephole) sum = add(builder, sum, multiply(builder, memory, peephole));
  if (scale) {
    Value *centred = tf_binary(builder, OP_TF_Sub, sum, mean_of_rows(builder, sum));
    Value *variance = mean_of_rows(builder, apply(builder, OP_TF_Square, centred));
    variance = add(builder, variance, tf_const_scalar(builder, sum->type, 1e-8));
    sum =
        multiply(builder, multiply(builder, centred, apply(builder, OP_TF_Rsqrt, variance)), scale);
  }
  sum = add(builder, sum, gate_bias(cell, gate));
  return gate == CELL_GATE ? tfl_activation(builder, cell->op, sum)
                           : apply(builder, OP_TF_Sigmoid, sum);
}

static Value *clip(Builder *builder, Value *x, double limit) {
  return limit > 0 ? tf_clamp(builder, x, -limit, limit) : x;
}

static void lstm_step(Builder *builder, const Cell *cell, Value *projected, Value **state) {
  int first = first_gate(cell);
  Value *all = add(builder, projected, times_weights(builder, cell, state[0], cell->recurrent));
  Types unknown = {(Type[GATE_COUNT]){0}, GATE_COUNT - first, 0};
  Op *split = build_op(builder, OP_TF_Split, VALUES(tf_const_int(builder, DT_I32, 1), all), unknown,
                       NO_ATTRS);
  Value *gates[GATE_COUNT];
  for (int gate = first; gate < OUTPUT_GATE; gate++)
    gates[gate] = finish_gate(builder, cell, gate, op_result(split, gate - first), state[1]);
  if (first != INPUT_GATE)
    gates[INPUT_GATE] =
        tf_binary(builder, OP_TF_Sub, tf_const_scalar(builder, all->type, 1), gates[FORGET_GATE]);
  Value *kept = multiply(builder, state[1], gates[FORGET_GATE]);
  Value *memory = add(builder, kept, multiply(builder, gates[INPUT_GATE], gates[CELL_GATE]));
  state[1] = clip(builder, memory, op_float(cell->op, "cell_clip"));
  Value *opening = finish_gate(builder, cell, OUTPUT_GATE, vec_last(split->results), state[1]);
  state[0] = multiply(builder, opening, tfl_activation(builder, cell->op, state[1]));
  Value *projection = part(cell, "projection_weights", 0);
  if (!projection) return;
  Value *output = add(builder, times_weights(builder, cell, state[0], projection),
                      part(cell, "projection_bias", 0));
  state[0] = clip(builder, output, op_float(cell->op, "proj_clip"));
}

static Value *stack_gates(Builder *builder, const Cell *cell, const char *pattern) {
  Values weights = {0};
  for (int gate = first_gate(cell); gate < GATE_COUNT; gate++)
    vec_push(cell->arena, &weights, part(cell, pattern, gate));
  return join(builder, cell->arena, weights, 0);
}

static bool make_lstm_cell(const Op *op, Arena *arena, const char *prefix, Cell *cell) {
  *cell =
      (Cell){op, arena, prefix, 2, {"input_activation_state", "input_cell_state"}, NULL, lstm_step};
  for (int gate = first_gate(cell); gate < GATE_COUNT; gate++)
    if (!part(cell, "input_to_*_weights", gate) || !part(cell, "recurrent_to_*_weights", gate))
      return false;
  return part(cell, cell->state_names[0], 0) && part(cell, cell->state_names[1], 0) &&
         tfl_is_plain(op) && !op_bool(op, "diagonal_recurrent_tensors");
}

static Value *run_lstm(Builder *builder, Cell *cell, Value *x) {
  cell->recurrent = stack_gates(builder, cell, "recurrent_to_*_weights");
  Value *projected =
      times_weights(builder, cell, x, stack_gates(builder, cell, "input_to_*_weights"));
  return (cell->op->id == OP_TFL_lstm ? run_one_step : run_steps)(builder, cell, projected);
}

PATTERN(raise_lstm) {
  Cell cell;
  if (!make_lstm_cell(op, scratch, "", &cell)) return false;
  if (op->id == OP_TFL_lstm)
    return replace_with_cast(builder, op, run_lstm(builder, &cell, op_operand(op, 0)));
  Value *steps = run_lstm(builder, &cell, time_first(builder, op, op_operand(op, 0)));
  return replace_with_cast(builder, op, time_first(builder, op, steps));
}

static Value *reverse_time(Builder *builder, Value *x) {
  return build(builder, OP_TF_ReverseV2, VALUES(x, tf_const_ints(builder, DT_I32, INTS(0))),
               x->type, NO_ATTRS);
}

PATTERN(raise_two_way_lstm) {
  Cell forward, backward;
  if (!make_lstm_cell(op, scratch, "fw_", &forward) ||
      !make_lstm_cell(op, scratch, "bw_", &backward) || !is_none(op_named(op, "aux_input")))
    return false;
  Value *x = time_first(builder, op, op_operand(op, 0));
  Value *outputs[] = {run_lstm(builder, &forward, x), NULL};
  outputs[1] = reverse_time(builder, run_lstm(builder, &backward, reverse_time(builder, x)));
  if (op_bool(op, "merge_outputs"))
    outputs[0] = join(builder, scratch, VALUES(outputs[0], outputs[1]), 2);
  for (int i = 0; i < 2; i++)
    outputs[i] =
        tf_cast_if_needed(builder, time_first(builder, op, outputs[i]), result_type(op, i));
  return op_replace(op, VALUES(outputs[0], outputs[1]));
}

static void rnn_step(Builder *builder, const Cell *cell, Value *projected, Value **state) {
  Value *sum = add(builder, projected, times_weights(builder, cell, state[0], cell->recurrent));
  state[0] = tfl_activation(builder, cell->op, sum);
}

PATTERN(raise_rnn) {
  Cell cell = {op, scratch, "", 1, {"hidden_state"}, op_operand(op, 2), rnn_step};
  if (!tfl_is_plain(op) || !part(&cell, "hidden_state", 0)) return false;
  Value *x = time_first(builder, op, op_operand(op, 0));
  Value *projected = add(builder, times_weights(builder, &cell, x, op_operand(op, 1)),
                         part(&cell, "input_gate_bias", 0));
  return replace_with_cast(builder, op,
                           time_first(builder, op, run_steps(builder, &cell, projected)));
}

// The state holds each filter's latest activations, and a unit sums `rank` filters over them.
PATTERN(raise_svdf) {
  Cell cell = {op, scratch, "", 1, {"activation_state"}, NULL, NULL};
  Value *time_weights = op_operand(op, 2);
  int64_t filters = type_dim(time_weights->type, 0), memory = type_dim(time_weights->type, 1);
  int64_t rank = op_int(op, "rank");
  if (!tfl_is_plain(op) || !part(&cell, "activation_state", 0) || filters < 1 || memory < 1 ||
      filters % rank || dim_multiply(filters, memory) == DYNAMIC)
    return false;
  Value *earlier =
      tf_reshape(builder, load_state(builder, &cell, 0), DT_I32, INTS(DYNAMIC, filters, memory));
  earlier = tf_slice(builder, earlier, INTS(0, 0, 1), INTS(-1, filters, memory - 1));
  Value *latest = times_weights(builder, &cell, op_operand(op, 0), op_operand(op, 1));
  latest = tf_reshape(builder, latest, DT_I32, INTS(DYNAMIC, filters, 1));
  Value *history = join(builder, scratch, VALUES(earlier, latest), 2);
  Value *state = tf_reshape(builder, history, DT_I32, INTS(DYNAMIC, filters * memory));
  store_state(builder, &cell, &state);
  Value *terms = tf_reshape(builder, multiply(builder, history, time_weights), DT_I32,
                            INTS(DYNAMIC, filters / rank, rank * memory));
  Value *sum =
      build(builder, OP_TF_Sum, VALUES(terms, tf_const_int(builder, DT_I32, 2)), NULL, NO_ATTRS);
  return replace_with_cast(
      builder, op,
      tfl_activation(builder, op, add(builder, sum, part(&cell, "input_gate_bias", 0))));
}

#include "dialects/tfl/meaning/recurrent_as_tf.rules.inc"
