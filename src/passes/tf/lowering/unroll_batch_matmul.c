// Writes a batched product of static shape as one tf.MatMul for each entry of the batch.
//
//   %0 = "tf.BatchMatMulV2"(%a, %b) : (tensor<2x4x5xf32>, tensor<5x6xf32>)
//   =>
//   %0 = "tf.Pack"("tf.MatMul"(%a[0], %b), "tf.MatMul"(%a[1], %b))
#include "passes/tf/lowering/lowering.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

enum { MAX_UNROLLED_BATCH = 1 << 16 };

static Ints batch_dims(const Value *value) {
  return SUBLIST(value->type->dims, 0, value->type->rank - 2);
}

static Values matrices_of(Builder *builder, Arena *scratch, Value *value) {
  Ints dims = SUBLIST(value->type->dims, value->type->rank - 2, 2);
  int64_t count = dims_product(batch_dims(value));
  Values pieces = VALUES(value), matrices = {0};
  if (count > 1)
    pieces = tf_split_rows(
        builder, tf_reshape(builder, value, DT_I64, dims_concat(scratch, INTS(count), dims)));
  FOR_EACH(piece, pieces) vec_push(scratch, &matrices, tf_reshape(builder, piece, DT_I64, dims));
  return matrices;
}

// The entry of an operand's own batch that is broadcast to `index` in the whole batch.
static int64_t source_index(Ints own, Ints whole, int64_t index) {
  int64_t source = 0, stride = 1;
  for (int back = 1; back <= own.count; back++) {
    int64_t size = own.items[own.count - back], whole_size = whole.items[whole.count - back];
    source += index % whole_size % size * stride;
    index /= whole_size;
    stride *= size;
  }
  return source;
}

PATTERN(unroll) {
  Value *x = op_operand(op, 0), *y = op_operand(op, 1), *result = op_result(op, 0);
  bool adj_x = op_bool(op, "adj_x"), adj_y = op_bool(op, "adj_y");
  if (!has_rank_at_least(x, 2) || !has_rank_at_least(y, 2) || !have_same_element_type(x, y) ||
      !have_same_element_type(x, result) ||
      ((adj_x || adj_y) && dtype_is_complex(type_dtype(x->type))))
    return false;
  Attr no = attr_bool(op->context, false);
  NamedAttrs attrs = ATTRS({"transpose_a", op_attr(op, "adj_x")},
                           {"transpose_b", op_attr(op, "adj_y")}, {"grad_a", no}, {"grad_b", no});
  if (has_rank(x, 2) && has_rank(y, 2))
    return op_replace_with(op, build(builder, OP_TF_MatMul, op->operands, result->type, attrs));

  Ints batch;
  Error ignored;
  if (!has_static_shape(x) || !has_static_shape(y) ||
      !dims_broadcast(scratch, batch_dims(x), batch_dims(y), &batch, &ignored))
    return false;
  int64_t count = dims_product(batch);
  if (count < 1 || count > MAX_UNROLLED_BATCH) return false;
  Ints dims = INTS(type_dim(x->type, adj_x ? -1 : -2), type_dim(y->type, adj_y ? -2 : -1));
  Values lefts = matrices_of(builder, scratch, x), rights = matrices_of(builder, scratch, y),
         products = {0};
  for (int64_t i = 0; i < count; i++) {
    Values factors = VALUES(lefts.items[source_index(batch_dims(x), batch, i)],
                            rights.items[source_index(batch_dims(y), batch, i)]);
    vec_push(scratch, &products,
             build(builder, OP_TF_MatMul, factors, type_with_dims(x->type, dims), attrs));
  }
  return replace_with_new(op, tf_reshape(builder, tf_pack(builder, products), DT_I64,
                                         dims_concat(scratch, batch, dims)));
}

#include "passes/tf/lowering/unroll_batch_matmul.rules.inc"

static bool run_unroll(PassRun *run) {
  apply_patterns(run->op, &tf_unroll_batch_matmul_rules);
  return true;
}

const Pass unroll_batch_matmul_pass = {
    .name = "tf-unroll-batch-matmul",
    .summary = "Write a batched product as one tf.MatMul for each entry",
    .anchor = ON_FUNCTIONS,
    .run = run_unroll,
};
