// Expresses weights that are a reshaped or transposed copy of others in terms of those, so that a
// file stores their data once. A tied embedding is the usual case. It takes tf and StableHLO
// constants. Folding undoes it.
//
//   %table = "tf.Const"() : tensor<1000x64xf32>         %table = "tf.Const"()
//   %head = "tf.Const"() : tensor<64x1000xf32>     =>   %head = "tf.Transpose"(%table, [1, 0])
#include "dialects/stablehlo/ids.h"
#include "dialects/tf/build.h"
#include "dialects/tf/tf.h"
#include "ir/weights.h"
#include "rewrite/pass.h"

typedef struct {
  Arena *arena;
  OpId constant_id;
  PtrMap originals; // From flattened weights to the op that stores them.
} Sharing;

// The writers store constants with the same attributes once.
static Value *copy_of(Builder *builder, const Op *original) {
  return op_result(builder_insert(builder, op_clone(original, NULL)), 0);
}

static Value *reshaped(const Sharing *sharing, Builder *builder, Value *value, Type type) {
  if (value->type == type) return value;
  return sharing->constant_id == OP_TF_Const
             ? tf_reshape(builder, value, DT_I64, type->dims)
             : build(builder, OP_STABLEHLO_reshape, VALUES(value), type, NO_ATTRS);
}

static Value *transposed(const Sharing *sharing, Builder *builder, Value *matrix, Type type) {
  if (sharing->constant_id == OP_TF_Const) return tf_transpose(builder, matrix, DT_I64, INTS(1, 0));
  Attr order = attr_dense_int_array(builder->context, DT_I64, INTS(1, 0));
  return build(builder, OP_STABLEHLO_transpose, VALUES(matrix), type,
               ATTRS({"permutation", order}));
}

// The sizes of the axes other than those of size 1.
static Ints squeezed_dims(Arena *arena, Type type) {
  Ints dims = {0};
  FOR_EACH(dim, type->dims)
    if (dim != 1) vec_push(arena, &dims, dim);
  return dims;
}

// NULL, with nothing built, unless the weights are a matrix whose transpose is stored.
static Value *as_transpose(Sharing *sharing, Builder *builder, Attr weights) {
  Ints dims = squeezed_dims(sharing->arena, weights->type);
  Attr matrix = dense_reshape(weights, type_with_dims(weights->type, dims));
  Attr transpose = weights_transposed(matrix, INTS(1, 0));
  const Op *original = transpose ? map_get(&sharing->originals, dense_flatten(transpose)) : NULL;
  if (!original) return NULL;
  Value *stored = reshaped(sharing, builder, copy_of(builder, original), transpose->type);
  return transposed(sharing, builder, stored, matrix->type);
}

static void share(Sharing *sharing, Op *op, Attr weights) {
  Builder builder = builder_before(op);
  const Op *original = map_get(&sharing->originals, dense_flatten(weights));
  if (original && op_attr(original, "value") == weights) return;
  Value *shared = original ? copy_of(&builder, original) : as_transpose(sharing, &builder, weights);
  if (shared)
    op_replace_with(op, reshaped(sharing, &builder, shared, weights->type));
  else
    map_put(&sharing->originals, dense_flatten(weights), op);
}

// The model's own constants come first, so that it is those that folding made that are computed.
static void share_constants(PassRun *run, OpId id) {
  Sharing sharing = {run->scratch, id, {.arena = run->scratch}};
  Ops constants = ops_of_kind(run->scratch, run->op, id);
  for (int takes_lazy = 0; takes_lazy < 2; takes_lazy++) {
    FOR_EACH(op, constants) {
      Attr weights = op_attr(op, "value");
      if (holds_weights(weights) && (weights->lazy != NULL) == takes_lazy &&
          weights->type == result_type(op, 0))
        share(&sharing, op, weights);
    }
  }
}

static bool share_weights(PassRun *run) {
  share_constants(run, OP_TF_Const);
  share_constants(run, OP_STABLEHLO_constant);
  return true;
}

const Pass share_weights_pass = {
    .name = "share-weights",
    .summary = "Turn copies of weights into reshapes and transposes of one constant",
    .anchor = ON_MODULES,
    .run = share_weights,
};
