// Writes the ops that update variables in place as reads, arithmetic and assignments, which are all
// that the passes that lift variables out of a computation have to know.
//
//   "tf.AssignAddVariableOp"(%v, %x)
//   =>
//   "tf.AssignVariableOp"(%v, "tf.AddV2"("tf.ReadVariableOp"(%v), %x))
#include "dialects/func/func.h"
#include "dialects/tf_device/ids.h"
#include "passes/tf/lowering/lowering.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

// Reads a variable. If its type does not say what it holds, `like` gives the element type.
static Value *value_of(Builder *builder, Value *variable, const Value *like) {
  Type type = tf_subtype(variable->type);
  return build(builder, OP_TF_ReadVariableOp, VALUES(variable),
               type ? type : type_unranked(type_element(like->type)), NO_ATTRS);
}

// Nesterov's variant looks one more step ahead.
static Value *adam_direction(Builder *builder, const Op *op, Value *mean, Value *one) {
  if (!op_bool(op, "use_nesterov")) return mean;
  Value *decay = op_named(op, "beta1"), *carried = tf_binary(builder, OP_TF_Mul, mean, decay);
  Value *fresh = tf_binary(builder, OP_TF_Mul, tf_binary(builder, OP_TF_Sub, one, decay),
                           op_named(op, "grad"));
  return tf_binary(builder, OP_TF_AddV2, carried, fresh);
}

// A generator's state is its counter, low word first, and then its key. The op gives the old state.
PATTERN(advance_generator) {
  enum { THREE_FRY = 2, LAST_ALGORITHM = 3, RESULT_WORDS = 3, COUNTS_PER_SKIP = 256 };
  Value *variable = op_operand(op, 0);
  Type type = tf_subtype(variable->type);
  int64_t algorithm;
  if (!type || type->rank != 1 || !value_int(op_operand(op, 1), &algorithm) || algorithm < 1 ||
      algorithm > LAST_ALGORITHM)
    return false;
  int counter_words = algorithm == THREE_FRY ? 1 : 2;
  int64_t length = type_dim(type, 0);
  if (length <= counter_words || length > RESULT_WORDS) return false;

  Value *state = tf_read_variable(builder, variable);
  Values words = {0};
  vec_extend(scratch, &words,
             tf_unpack(builder, tf_cast_elements(builder, state, DT_U64), 0, (int)length));
  Value *carry = tf_binary(builder, OP_TF_Mul, op_operand(op, 2),
                           tf_const_int(builder, DT_U64, COUNTS_PER_SKIP));
  for (int i = 0; i < counter_words; i++) {
    words.items[i] = tf_binary(builder, OP_TF_AddV2, words.items[i], carry);
    if (i + 1 < counter_words)
      carry =
          tf_cast_elements(builder, tf_binary(builder, OP_TF_Less, words.items[i], carry), DT_U64);
  }
  tf_assign_variable(builder, variable, tf_cast(builder, tf_pack(builder, words), type));
  if (length == RESULT_WORDS)
    return op_replace_with(op, tf_cast_if_needed(builder, state, result_type(op, 0)));
  Value *filler = tf_const_ints(builder, DT_I64, INTS(0)), *axis = tf_const_int(builder, DT_I32, 0);
  return replace_with_new(op, apply(builder, OP_TF_ConcatV2, VALUES(state, filler, axis)));
}

#include "passes/tf/lowering/decompose_resource_ops.rules.inc"

static bool run_decompose(PassRun *run) {
  apply_patterns(run->op, &tf_decompose_resource_rules);
  return true;
}

const Pass decompose_resource_ops_pass = {
    .name = "tf-device-decompose-resource-ops",
    .summary = "Write variable updates as reads, arithmetic and assignments",
    .anchor = ON_FUNCTIONS,
    .run = run_decompose,
};

static bool run_decompose_in_clusters(PassRun *run) {
  GreedyConfig config = {.patterns = PATTERN_SETS(&tf_decompose_resource_rules),
                         .no_folding = true,
                         .keep_constants_in_place = true};
  Ops pending = ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster);
  PtrMap reached = {.arena = run->scratch};
  while (pending.count) {
    Op *holder = vec_pop(&pending);
    FOR_EACH(use, symbol_uses_within(run->scratch, holder)) {
      Op *callee = symbol_lookup(use.user, use.ref);
      if (op_is(callee, OP_FUNC_func) && map_add(&reached, callee))
        vec_push(run->scratch, &pending, callee);
    }
    rewrite_greedily(holder, config);
  }
  return true;
}

const Pass decompose_resource_ops_in_cluster_pass = {
    .name = "tf-device-decompose-resource-ops-in-cluster",
    .summary = "Decompose the variable updates in clusters, and in the functions that they call",
    .anchor = ON_MODULES,
    .run = run_decompose_in_clusters,
};
