// Keras 2's function takes (inputs, h, c, kernel, recurrent kernel, bias), and gives (last output,
// all outputs, h, c, device). The builtin gives all outputs alone.
#include "dialects/tf/tf.h"
#include "passes/opt_only/tfl/composites.h"

enum { INPUTS, STATE_H, STATE_C, KERNEL, RECURRENT_KERNEL, BIAS, ARGUMENT_COUNT };
enum { FINAL_H = 2, FINAL_C, RESULT_COUNT = 5, GATES = 4 };

static bool is_state_used(Arena *arena, const Op *func) {
  FOR_EACH(use, symbol_uses_within(arena, op_parent(func)))
    if (use.ref == symbol_ref(func) &&
        (!tf_is_call(use.user) || use.user->results.count != RESULT_COUNT ||
         op_result(use.user, FINAL_H)->uses || op_result(use.user, FINAL_C)->uses))
      return true;
  return false;
}

static bool fits_builtin(const Op *func, bool is_diagonal) {
  Types types = func_type(func)->inputs;
  if (!func_fits(func, ARGUMENT_COUNT, RESULT_COUNT) || types.items[INPUTS]->rank != 3)
    return false;
  if (!type_is_static(types.items[STATE_H]) || !type_is_static(types.items[STATE_C]))
    return op_report(func, SEVERITY_WARNING,
                     "we cannot fuse this lstm func because the batch size is not fixed, please "
                     "consider setting fixed batch size like in keras.Input(batch_size=...)");
  int64_t units = type_dim(types.items[STATE_H], 1), depth = type_dim(types.items[KERNEL], 0);
  return type_dtype(types.items[INPUTS]) == DT_F32 && units > 0 && depth > 0 &&
         ints_equal(types.items[KERNEL]->dims, INTS(depth, GATES * units)) &&
         ints_equal(types.items[RECURRENT_KERNEL]->dims,
                    INTS(units, is_diagonal ? GATES : GATES * units)) &&
         ints_equal(types.items[BIAS]->dims, INTS(GATES * units));
}

// Appends each gate's part of the weights, whose last axis runs over the gates, in those
// dimensions.
static void add_gates(Arena *arena, Builder *builder, Value *weights, Ints dims, Values *operands) {
  if (weights->type->rank == 2) weights = tf_transpose(builder, weights, DT_I32, INTS(1, 0));
  Ints stacked = {0};
  vec_push(arena, &stacked, GATES);
  vec_extend(arena, &stacked, dims);
  vec_extend(arena, operands,
             tf_unpack(builder, tf_reshape(builder, weights, DT_I32, stacked), 0, GATES));
}

static Value *last_step(Builder *builder, Value *outputs, int axis, Type type) {
  Context *context = builder->context;
  Attr others = attr_i64(context, 7 ^ 1 << axis);
  return build(builder, OP_TF_StridedSlice,
               VALUES(outputs, tf_const_ints(builder, DT_I32, INTS(axis - 1, -axis, 0)),
                      tf_const_ints(builder, DT_I32, INTS(0, 0, 0)),
                      tf_const_ints(builder, DT_I32, INTS(1, 1, 1))),
               type,
               ATTRS({"begin_mask", others}, {"end_mask", others},
                     {"shrink_axis_mask", attr_i64(context, 1 << axis)}));
}

void fuse_keras_lstm(Arena *arena, Op *func, bool is_diagonal) {
  if (!func_body(func) || !op_has_attr(func, "tf.time_major") ||
      !op_has_attr(func, "tf.go_backwards"))
    return;
  if (is_state_used(arena, func) || !fits_builtin(func, is_diagonal) || symbol_is_public(func))
    return;
  Context *context = func->context;
  Builder builder = replace_body(func);
  Value **args = builder.block->args.items, *none = tfl_none(&builder), *inputs = args[INPUTS];
  int time = !op_bool(func, "tf.time_major");
  int64_t units = type_dim(args[STATE_H]->type, 1);
  if (op_bool(func, "tf.go_backwards"))
    inputs =
        build(&builder, OP_TF_ReverseV2,
              VALUES(inputs, tf_const_ints(&builder, DT_I32, INTS(time))), inputs->type, NO_ATTRS);

  Values operands = {0};
  vec_push(arena, &operands, inputs);
  add_gates(arena, &builder, args[KERNEL], INTS(units, type_dim(args[KERNEL]->type, 0)), &operands);
  add_gates(arena, &builder, args[RECURRENT_KERNEL], is_diagonal ? INTS(units) : INTS(units, units),
            &operands);
  vec_extend(arena, &operands, VALUES(none, none, none));
  add_gates(arena, &builder, args[BIAS], INTS(units), &operands);
  vec_extend(arena, &operands,
             VALUES(none, none, args[STATE_H], args[STATE_C], none, none, none, none));
  Value *outputs = build(
      &builder, OP_TFL_unidirectional_sequence_lstm, operands,
      type_with_dims(inputs->type,
                     INTS(type_dim(inputs->type, 0), type_dim(inputs->type, 1), units)),
      ATTRS({ACTIVATION, attr_string(context, "TANH")}, {"time_major", attr_bool(context, !time)},
            {"diagonal_recurrent_tensors", attr_bool(context, is_diagonal)}));
  Value *last = last_step(&builder, outputs, time, args[STATE_H]->type);
  // Nothing uses the last three.
  Value *results[] = {last, outputs, last, args[STATE_C],
                      tf_const_scalar(&builder, inputs->type, 1)};
  for (int i = 0; i < RESULT_COUNT; i++)
    results[i] = tf_cast_if_needed(&builder, results[i], func_type(func)->results.items[i]);
  build_op(&builder, OP_FUNC_return, (Values){results, RESULT_COUNT, 0}, NO_TYPES, NO_ATTRS);
}
