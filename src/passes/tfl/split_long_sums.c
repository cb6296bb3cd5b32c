// Splits long sums into sums of partial sums. LiteRT's kernels add in order, in f32, and so lose up
// to 1% of a million terms of one sign.
//
//   %y = tfl.sum %x, [1] : tensor<2x1000000xf32>    =>    %a = tfl.reshape %x, [2, 250, 4000]
//                                                         %b = tfl.sum %a, [2]
//                                                         %y = tfl.sum %b, [1]
//
// A product becomes a batch of shorter ones and their sum, and a softmax is normalised once more.
// Only sums of a fixed length are split.
#include <math.h>

#include "passes/tfl/optimize/optimize.h"
#include "rewrite/pass.h"

enum {
  MAX_BLOCK = 4096,
  MIN_BLOCK = 64,        // A length with no larger divisor is padded.
  MAX_SOFTMAX = 1 << 18, // Its terms vary widely, which makes their errors cancel.
  MAX_RANK_TO_SPLIT = 4, // LiteRT pads, transposes and multiplies one more.
};

static bool can_split(const Value *x, int axis) {
  int open = 0;
  FOR_EACH(dim, x->type->dims) open += dim == DYNAMIC ? 1 : dim ? 0 : 2;
  return has_dtype(x, DT_F32) && has_rank_at_most(x, MAX_RANK_TO_SPLIT) && open <= 1 &&
         type_dim(x->type, axis) != DYNAMIC;
}

static int64_t block_size(int64_t length) {
  for (int64_t size = MAX_BLOCK; size >= MIN_BLOCK; size--)
    if (length % size == 0) return size;
  return MAX_BLOCK;
}

// Makes two axes of one: the blocks, and the terms in each. The last block is filled with zeros.
static Value *in_blocks(Builder *builder, Arena *scratch, Value *x, int axis) {
  Ints dims = x->type->dims;
  int64_t length = dims.items[axis], size = block_size(length), blocks = divide_up(length, size);
  if (length % size) {
    Ints amounts = ints_filled(scratch, 2 * dims.count, 0);
    amounts.items[2 * axis + 1] = blocks * size - length;
    Attr paddings = attr_int_vector(builder->context, DT_I32, amounts);
    paddings = dense_reshape(paddings, type_with_dims(paddings->type, INTS(dims.count, 2)));
    Type padded = type_with_dims(x->type, dims_splice(scratch, dims, axis, 1, INTS(blocks * size)));
    x = build(builder, OP_TFL_pad, VALUES(x, arith_constant(builder, paddings)), padded, NO_ATTRS);
  }
  return tfl_reshape(builder, x, dims_splice(scratch, dims, axis, 1, INTS(blocks, size)));
}

static Value *reduce_axis(Builder *builder, Arena *scratch, OpId id, Value *x, int axis,
                          bool keeps) {
  Ints dims = dims_splice(scratch, x->type->dims, axis, 1, keeps ? INTS(1) : NO_INTS);
  return build(builder, id, VALUES(x, tfl_i32_vector(builder, INTS(axis))),
               type_with_dims(x->type, dims),
               ATTRS({"keep_dims", attr_bool(builder->context, keeps)}));
}

// Takes one step, and returns whether the op's sums have become shorter.
static bool shorten_reduction(Arena *scratch, Op *op) {
  Value *x = op_operand(op, 0);
  Ints axes;
  bool *is_reduced;
  if (!has_dtype(x, DT_F32) || !is_ranked(x) || !value_ints(scratch, op_operand(op, 1), &axes) ||
      !axes_resolve(scratch, axes, x->type->rank, &is_reduced, &(Error){0}))
    return false;
  double terms = 1;
  int longest = -1;
  for (int axis = 0; axis < x->type->rank; axis++) {
    if (!is_reduced[axis] || type_dim(x->type, axis) == DYNAMIC) continue;
    terms *= (double)type_dim(x->type, axis);
    if (longest < 0 || type_dim(x->type, axis) >= type_dim(x->type, longest)) longest = axis;
  }
  if (terms <= MAX_TERMS_IN_ORDER) return false;
  Builder builder = builder_before(op);
  int64_t length = type_dim(x->type, longest);
  if (length <= MAX_TERMS_IN_ORDER) {
    op_set_operand(op, 0, reduce_axis(&builder, scratch, op->id, x, longest, true));
    return true;
  }
  if (!can_split(x, longest)) return false;
  Value *blocks = in_blocks(&builder, scratch, x, longest);
  Value *partial = reduce_axis(&builder, scratch, op->id, blocks, longest + 1, false);
  int64_t padded = round_up(length, block_size(length));
  if (op->id == OP_TFL_mean && padded != length) {
    Attr factor =
        attr_splat_float(type_with_dims(x->type, NO_INTS), (double)padded / (double)length);
    partial = tfl_binary(&builder, OP_TFL_mul, partial, arith_constant(&builder, factor));
  }
  op_set_operand(op, 0, partial);
  return true;
}

static void split_reduction(Arena *scratch, Op *op) {
  while (shorten_reduction(scratch, op)) continue;
}

// The matrices of a factor, with the blocks of their depth as one more axis of the batch.
static Value *factor_in_blocks(Builder *builder, Arena *scratch, Value *x, bool depth_is_last) {
  int rank = x->type->rank;
  Value *blocks = in_blocks(builder, scratch, x, rank - 2 + depth_is_last);
  if (!depth_is_last) return blocks;
  Ints order = dims_concat(scratch, last_axes_swapped(scratch, rank), INTS(rank));
  return tfl_transpose(builder, blocks, order);
}

// NULL, with nothing built, unless it is long and can be split.
static Value *blocked_product(Builder *builder, Arena *scratch, Value *x, bool adj_x, Value *y,
                              bool adj_y, Type type) {
  if (!has_rank_at_least(x, 2) || !has_rank_at_least(y, 2) || !type_is_ranked(type) ||
      type_dim(x->type, adj_x ? -2 : -1) <= MAX_TERMS_IN_ORDER || !can_split(x, adj_x ? -2 : -1) ||
      !can_split(y, adj_y ? -1 : -2))
    return NULL;
  Value *left = factor_in_blocks(builder, scratch, x, !adj_x);
  Value *right = factor_in_blocks(builder, scratch, y, adj_y);
  int axis = type->rank - 2;
  Ints dims = dims_splice(scratch, type->dims, axis, 0, INTS(type_dim(left->type, -3)));
  Value *partial =
      build(builder, OP_TFL_batch_matmul, VALUES(left, right), type_with_dims(type, dims),
            ATTRS({"adj_x", attr_bool(builder->context, adj_x)},
                  {"adj_y", attr_bool(builder->context, adj_y)}));
  return reduce_axis(builder, scratch, OP_TFL_sum, partial, axis, false);
}

static void split_product(Arena *scratch, Op *op) {
  Builder builder = builder_before(op);
  Value *product = blocked_product(&builder, scratch, op_operand(op, 0), op_bool(op, "adj_x"),
                                   op_operand(op, 1), op_bool(op, "adj_y"), result_type(op, 0));
  if (product) op_replace_with(op, product);
}

// Weights of both signs keep the running sum small, and its errors with it.
static bool has_balanced_rows(Attr weights, int64_t depth) {
  for (int64_t start = 0; start < dense_count(weights); start += depth) {
    double sum = 0, size = 0;
    for (int64_t i = start; i < start + depth; i += 7) { // A sample is enough.
      sum += dense_float(weights, i);
      size += fabs(dense_float(weights, i));
    }
    if (fabs(sum) > size / 2) return false;
  }
  return true;
}

static void split_layer(Arena *scratch, Op *op) {
  Value *x = op_operand(op, 0), *filter = op_operand(op, 1), *bias = op_operand(op, 2);
  Type type = result_type(op, 0);
  int64_t depth = type_dim(filter->type, 1);
  if (op->results.count != 1 || depth <= MAX_TERMS_IN_ORDER || type_dim(x->type, -1) != depth ||
      x->type->rank != type->rank || !has_dtype(filter, DT_F32) ||
      defined_by(filter, OP_TFL_dequantize) ||
      (value_dense(filter) && has_balanced_rows(value_dense(filter), depth)))
    return;
  Builder builder = builder_before(op);
  Value *product = blocked_product(&builder, scratch, x, false, filter, true, type);
  if (!product) return;
  if (!is_none(bias) || !tfl_is_unfused(op)) {
    if (is_none(bias))
      bias = arith_constant(&builder, attr_splat_float(type_with_dims(type, NO_INTS), 0));
    product = build(&builder, OP_TFL_add, VALUES(product, bias), type,
                    ATTRS({ACTIVATION, op_attr(op, ACTIVATION)}));
  }
  op_replace_with(op, product);
}

static void renormalise(Arena *scratch, Op *softmax) {
  Value *y = op_result(softmax, 0);
  if (type_dim(y->type, -1) <= MAX_SOFTMAX || !can_split(y, -1)) return;
  Builder builder = builder_before(softmax);
  y = copy_with(&builder, softmax, softmax->operands, y->type);
  Value *total = reduce_axis(&builder, scratch, OP_TFL_sum, y, y->type->rank - 1, true);
  split_reduction(scratch, total->op);
  op_replace_with(softmax, build(&builder, OP_TFL_div, VALUES(y, total), y->type,
                                 ATTRS({ACTIVATION, attr_string(softmax->context, "NONE")})));
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->id == OP_TFL_sum || op->id == OP_TFL_mean)
      split_reduction(run->scratch, op);
    else if (op->id == OP_TFL_batch_matmul)
      split_product(run->scratch, op);
    else if (op->id == OP_TFL_fully_connected)
      split_layer(run->scratch, op);
    else if (op->id == OP_TFL_softmax)
      renormalise(run->scratch, op);
  }
  return true;
}

const Pass tfl_split_long_sums_pass = {
    .name = "tfl-split-long-sums",
    .summary = "Split long sums and products into blocks, so that LiteRT keeps their digits",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
