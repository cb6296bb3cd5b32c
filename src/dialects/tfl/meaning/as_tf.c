// The tfl ops that have no state.
#include <math.h>

#include "dialects/tf/tf.h"
#include "dialects/tfl/meaning/meaning.h"
#include "dialects/tfl/tfl.h"

bool tfl_is_plain(const Op *op) {
  FOR_EACH(operand, op->operands)
    if (is_quantized(operand->type)) return false;
  FOR_EACH(result, op->results)
    if (is_quantized(result->type)) return false;
  return !attr_is_string(op_attr(op, ACTIVATION), "SIGN_BIT");
}

static Value *number(Builder *builder, const Value *like, double value) {
  return tf_const_scalar(builder, like->type, value);
}

static Value *scaled(Builder *builder, Value *x, double factor) {
  return factor == 1 ? x : tf_binary(builder, OP_TF_Mul, x, number(builder, x, factor));
}

Value *tf_clamp(Builder *builder, Value *value, double low, double high) {
  value = tf_binary(builder, OP_TF_Maximum, value, number(builder, value, low));
  return tf_binary(builder, OP_TF_Minimum, value, number(builder, value, high));
}

Value *tf_as_scalar(Builder *builder, Value *value) {
  return value->type->rank == 0 ? value : tf_reshape(builder, value, DT_I32, NO_INTS);
}

Value *tfl_activation(Builder *builder, const Op *op, Value *value) {
  Str name = op_string(op, ACTIVATION);
  if (tfl_is_unfused(op)) return value;
  if (str_is(name, "RELU_N1_TO_1")) return tf_clamp(builder, value, -1, 1);
  OpId id = str_is(name, "RELU") ? OP_TF_Relu : str_is(name, "RELU6") ? OP_TF_Relu6 : OP_TF_Tanh;
  return build(builder, id, VALUES(value), value->type, NO_ATTRS);
}

static Value *typed(Builder *builder, const Op *op, Value *value) {
  return tf_cast_if_needed(builder, value, result_type(op, 0));
}

bool replace_with_cast(Builder *builder, Op *op, Value *value) {
  return op_replace_with(op, typed(builder, op, value));
}

static Value *activated(Builder *builder, const Op *op, Value *value) {
  return typed(builder, op, tfl_activation(builder, op, value));
}

static Value *layer(Builder *builder, const Op *op, Value *bias, Value *product) {
  return activated(builder, op,
                   is_none(bias) ? product : tf_binary(builder, OP_TF_AddV2, product, bias));
}

// [1, d, h, w, 1] from the op's attributes of those three names. Only a 3D op has the first.
static Attr per_axis(const Op *op, const char *depth, const char *height, const char *width) {
  int64_t h = op_int(op, height), w = op_int(op, width);
  return attr_int_array(op->context, op_has_attr(op, depth) ? INTS(1, op_int(op, depth), h, w, 1)
                                                            : INTS(1, h, w, 1));
}

static Attr steps(const Op *op) { return per_axis(op, "stride_d", "stride_h", "stride_w"); }

static Attr dilations(const Op *op) {
  return per_axis(op, "dilation_d_factor", "dilation_h_factor", "dilation_w_factor");
}

static Attr window(const Op *op) { return per_axis(op, "", "filter_height", "filter_width"); }

// LiteRT goes by the shapes, and some files leave the attribute at 0. Gives 0 if they don't fit.
static int64_t depth_multiplier(const Op *op) {
  int64_t inputs = type_dim(operand_type(op, 0), 3), outputs = type_dim(operand_type(op, 1), 3);
  int64_t multiplier = inputs > 0 ? outputs / inputs : op_int(op, "depth_multiplier");
  return multiplier > 0 && outputs % multiplier == 0 ? multiplier : 0;
}

PATTERN(fully_connected) {
  if (!tfl_is_plain(op) || op->results.count != 1 ||
      !attr_is_string(op_attr(op, "weights_format"), "DEFAULT"))
    return false;
  Value *x = op_operand(op, 0), *weights = op_operand(op, 1);
  Attr yes = attr_bool(op->context, true);
  Value *product;
  if (op_bool(op, "keep_num_dims") && x->type->rank != 1 && x->type->rank != 2) {
    product = build(builder, OP_TF_BatchMatMulV2, VALUES(x, weights), NULL, ATTRS({"adj_y", yes}));
  } else {
    if (x->type->rank != 2 || type_dim(x->type, 1) != type_dim(weights->type, 1)) {
      Value *width = tf_unpack(builder, tf_shape_of(builder, weights, DT_I32), 0, 2).items[1];
      Value *rows = tf_pack(builder, VALUES(tf_const_int(builder, DT_I32, -1), width));
      x = build(builder, OP_TF_Reshape, VALUES(x, rows), NULL, NO_ATTRS);
    }
    product = build(builder, OP_TF_MatMul, VALUES(x, weights), NULL, ATTRS({"transpose_b", yes}));
    if (operand_type(op, 0)->rank == 1 &&
        (op_bool(op, "keep_num_dims") || result_type(op, 0)->rank == 1))
      product = tf_reshape(builder, product, DT_I32, INTS(DYNAMIC));
  }
  return op_replace_with(op, layer(builder, op, op_operand(op, 2), product));
}

// The ops that TensorFlow has too, with the same operands and attributes of the same names.
// `scalars` has a bit for each operand that LiteRT also takes as a vector of one element.
#define SAME(tfl, tf)                                                                              \
  { OP_TFL_##tfl, OP_TF_##tf, 0 }
#define WITH_SCALARS(tfl, tf, scalars)                                                             \
  { OP_TFL_##tfl, OP_TF_##tf, scalars }
static const struct {
  OpId tfl, tf;
  unsigned scalars;
} namesakes[] = {
    SAME(abs, Abs),
    SAME(add_n, AddN),
    WITH_SCALARS(arg_max, ArgMax, 2),
    WITH_SCALARS(arg_min, ArgMin, 2),
    SAME(assign_variable, AssignVariableOp),
    SAME(atan2, Atan2),
    SAME(batch_matmul, BatchMatMulV2),
    SAME(batch_to_space_nd, BatchToSpaceND),
    SAME(bitcast, Bitcast),
    SAME(bitwise_xor, BitwiseXor),
    SAME(broadcast_args, BroadcastArgs),
    SAME(broadcast_to, BroadcastTo),
    SAME(bucketize, Bucketize),
    SAME(cast, Cast),
    SAME(ceil, Ceil),
    SAME(complex_abs, ComplexAbs),
    SAME(cos, Cos),
    WITH_SCALARS(cumsum, Cumsum, 2),
    SAME(densify, Identity),
    SAME(depth_to_space, DepthToSpace),
    SAME(dequantize, Cast),
    SAME(dynamic_update_slice, XlaDynamicUpdateSlice),
    SAME(elu, Elu),
    SAME(equal, Equal),
    SAME(exp, Exp),
    WITH_SCALARS(expand_dims, ExpandDims, 2),
    SAME(fake_quant, FakeQuantWithMinMaxArgs),
    WITH_SCALARS(fill, Fill, 2),
    SAME(floor, Floor),
    SAME(floor_div, FloorDiv),
    SAME(floor_mod, FloorMod),
    SAME(gather_nd, GatherNd),
    SAME(greater, Greater),
    SAME(greater_equal, GreaterEqual),
    WITH_SCALARS(hashtable_find, LookupTableFindV2, 4),
    SAME(hashtable_import, LookupTableImportV2),
    SAME(imag, Imag),
    SAME(leaky_relu, LeakyRelu),
    SAME(less, Less),
    SAME(less_equal, LessEqual),
    SAME(log, Log),
    SAME(log_softmax, LogSoftmax),
    SAME(logical_and, LogicalAnd),
    SAME(logical_not, LogicalNot),
    SAME(logical_or, LogicalOr),
    SAME(logistic, Sigmoid),
    SAME(matrix_diag, MatrixDiag),
    SAME(matrix_set_diag, MatrixSetDiag),
    SAME(maximum, Maximum),
    SAME(mean, Mean),
    SAME(minimum, Minimum),
    WITH_SCALARS(multinomial, Multinomial, 2),
    SAME(neg, Neg),
    SAME(non_max_suppression_v4, NonMaxSuppressionV4),
    SAME(non_max_suppression_v5, NonMaxSuppressionV5),
    SAME(not_equal, NotEqual),
    WITH_SCALARS(one_hot, OneHot, 14),
    SAME(pack, Pack),
    SAME(pad, Pad),
    WITH_SCALARS(padv2, PadV2, 4),
    SAME(pow, Pow),
    SAME(random_standard_normal, RandomStandardNormal),
    SAME(random_uniform, RandomUniform),
    WITH_SCALARS(range, Range, 7),
    SAME(rank, Rank),
    SAME(read_variable, ReadVariableOp),
    SAME(real, Real),
    SAME(reduce_all, All),
    SAME(reduce_any, Any),
    SAME(reduce_max, Max),
    SAME(reduce_min, Min),
    SAME(reduce_prod, Prod),
    SAME(relu, Relu),
    SAME(relu6, Relu6),
    SAME(reshape, Reshape),
    SAME(resize_bilinear, ResizeBilinear),
    SAME(resize_nearest_neighbor, ResizeNearestNeighbor),
    SAME(reverse_sequence, ReverseSequence),
    SAME(reverse_v2, ReverseV2),
    SAME(rfft2d, RFFT2D),
    SAME(right_shift, RightShift),
    SAME(round, Round),
    SAME(rsqrt, Rsqrt),
    SAME(scatter_nd, ScatterNd),
    SAME(segment_sum, SegmentSum),
    SAME(select, Select),
    SAME(select_v2, SelectV2),
    SAME(shape, Shape),
    SAME(sign, Sign),
    SAME(sin, Sin),
    SAME(slice, Slice),
    SAME(space_to_batch_nd, SpaceToBatchND),
    SAME(space_to_depth, SpaceToDepth),
    SAME(sparse_to_dense, SparseToDense),
    WITH_SCALARS(split, Split, 1),
    WITH_SCALARS(split_v, SplitV, 4),
    SAME(sqrt, Sqrt),
    SAME(square, Square),
    SAME(squared_difference, SquaredDifference),
    SAME(squeeze, Squeeze),
    SAME(strided_slice, StridedSlice),
    SAME(sum, Sum),
    SAME(tanh, Tanh),
    SAME(tile, Tile),
    WITH_SCALARS(topk_v2, TopKV2, 2),
    SAME(transpose, Transpose),
    SAME(unique, Unique),
    SAME(unpack, Unpack),
    WITH_SCALARS(unsorted_segment_max, UnsortedSegmentMax, 4),
    WITH_SCALARS(unsorted_segment_min, UnsortedSegmentMin, 4),
    WITH_SCALARS(unsorted_segment_prod, UnsortedSegmentProd, 4),
    WITH_SCALARS(unsorted_segment_sum, UnsortedSegmentSum, 4),
    SAME(where, Where),
    SAME(zeros_like, ZerosLike),
};

static NamedAttrs shared_attrs(Arena *arena, const Op *op, const OpInfo *info) {
  Context *context = op->context;
  NamedAttrs attrs = {0};
  FOR_EACH(entry, op->attrs->entries) {
    if (attr_is_number(entry.value, DT_I32)) entry.value = attr_i64(context, entry.value->integer);
    if (attr_decl(info, entry.name)) vec_push(arena, &attrs, entry);
  }
  // LiteRT always pads its boxes, and never checks the order of sparse indices.
  if (attr_decl(info, "pad_to_max_output_size"))
    vec_push(arena, &attrs, (NamedAttr){"pad_to_max_output_size", attr_bool(context, true)});
  if (attr_decl(info, "validate_indices"))
    vec_push(arena, &attrs, (NamedAttr){"validate_indices", attr_bool(context, false)});
  return attrs;
}

PATTERN(rename) {
  if (op->info->dialect != &tfl_dialect || !tfl_is_plain(op)) return false;
  for (int i = 0; i < COUNT_OF(namesakes); i++) {
    if (namesakes[i].tfl != op->id) continue;
    Values operands = {0};
    FOR_EACH(operand, op->operands) {
      bool is_scalar = operands.count < 8 && (namesakes[i].scalars >> operands.count & 1);
      vec_push(scratch, &operands, is_scalar ? tf_as_scalar(builder, operand) : operand);
    }
    NamedAttrs attrs = shared_attrs(scratch, op, op_info_of(op->context, namesakes[i].tf));
    Types results = types_of(scratch, op->results);
    return op_replace(op, build_op(builder, namesakes[i].tf, operands, results, attrs)->results);
  }
  return false;
}

#include "dialects/tfl/meaning/as_tf.rules.inc"
