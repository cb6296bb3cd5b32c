// The `tf` ops that have a `tfl` twin with the same operands and results.
#include "convert/tf_to_tfl/patterns.h"
#include "passes/tfl/build.h"

enum { FIRST = 1, SECOND = 2, THIRD = 4, FOURTH = 8 };

typedef struct {
  OpId id;
  int narrowed; // The operands that the twin takes only as i32.
} Twin;

#define TWIN(tf, tfl, narrowed) [OP_TF_##tf % OP_IDS_PER_DIALECT] = {OP_TFL_##tfl, narrowed}

static const Twin twins[OP_IDS_PER_DIALECT] = {
    TWIN(Abs, abs, 0),
    TWIN(Add, add, 0),
    TWIN(AddN, add_n, 0),
    TWIN(AddV2, add, 0),
    TWIN(All, reduce_all, SECOND),
    TWIN(Any, reduce_any, SECOND),
    TWIN(ArgMax, arg_max, 0),
    TWIN(ArgMin, arg_min, 0),
    TWIN(Atan2, atan2, 0),
    TWIN(BatchMatMul, batch_matmul, 0),
    TWIN(BatchMatMulV2, batch_matmul, 0),
    TWIN(BatchMatMulV3, batch_matmul, 0),
    TWIN(BatchToSpaceND, batch_to_space_nd, SECOND | THIRD),
    TWIN(Bitcast, bitcast, 0),
    TWIN(BitwiseXor, bitwise_xor, 0),
    TWIN(BroadcastArgs, broadcast_args, 0),
    TWIN(BroadcastTo, broadcast_to, 0),
    TWIN(Bucketize, bucketize, 0),
    TWIN(Cast, cast, 0),
    TWIN(Ceil, ceil, 0),
    TWIN(ComplexAbs, complex_abs, 0),
    TWIN(Cos, cos, 0),
    TWIN(Cumsum, cumsum, SECOND),
    TWIN(DepthToSpace, depth_to_space, 0),
    TWIN(Div, div, 0),
    TWIN(Elu, elu, 0),
    TWIN(Equal, equal, 0),
    TWIN(Exp, exp, 0),
    TWIN(ExpandDims, expand_dims, 0),
    TWIN(Fill, fill, 0),
    TWIN(Floor, floor, 0),
    TWIN(FloorDiv, floor_div, 0),
    TWIN(FloorMod, floor_mod, 0),
    TWIN(GatherNd, gather_nd, 0),
    TWIN(Greater, greater, 0),
    TWIN(GreaterEqual, greater_equal, 0),
    TWIN(Imag, imag, 0),
    TWIN(LRN, local_response_normalization, 0),
    TWIN(LeakyRelu, leaky_relu, 0),
    TWIN(Less, less, 0),
    TWIN(LessEqual, less_equal, 0),
    TWIN(Log, log, 0),
    TWIN(LogSoftmax, log_softmax, 0),
    TWIN(LogicalAnd, logical_and, 0),
    TWIN(LogicalNot, logical_not, 0),
    TWIN(LogicalOr, logical_or, 0),
    TWIN(MatrixDiag, matrix_diag, 0),
    TWIN(MatrixSetDiag, matrix_set_diag, 0),
    TWIN(Max, reduce_max, SECOND),
    TWIN(Maximum, maximum, 0),
    TWIN(Mean, mean, 0),
    TWIN(Min, reduce_min, SECOND),
    TWIN(Minimum, minimum, 0),
    TWIN(Mul, mul, 0),
    TWIN(Multinomial, multinomial, 0),
    TWIN(Neg, neg, 0),

    TWIN(NotEqual, not_equal, 0),
    TWIN(OneHot, one_hot, 0),
    TWIN(Pack, pack, 0),
    TWIN(Pad, pad, 0),
    TWIN(PadV2, padv2, 0),
    TWIN(Pow, pow, 0),
    TWIN(Prod, reduce_prod, SECOND),
    TWIN(RFFT2D, rfft2d, 0),
    TWIN(RandomStandardNormal, random_standard_normal, 0),
    TWIN(RandomUniform, random_uniform, 0),
    TWIN(Range, range, 0),
    TWIN(Rank, rank, 0),
    TWIN(Real, real, 0),
    TWIN(RealDiv, div, 0),
    TWIN(Relu, relu, 0),
    TWIN(Relu6, relu6, 0),
    TWIN(Reshape, reshape, SECOND),
    TWIN(ResizeBilinear, resize_bilinear, 0),
    TWIN(ResizeNearestNeighbor, resize_nearest_neighbor, 0),
    TWIN(ReverseSequence, reverse_sequence, 0),
    TWIN(ReverseV2, reverse_v2, SECOND),
    TWIN(RightShift, right_shift, 0),
    TWIN(Round, round, 0),
    TWIN(Rsqrt, rsqrt, 0),
    TWIN(ScatterNd, scatter_nd, FIRST | THIRD),

    TWIN(Select, select, 0),
    TWIN(SelectV2, select_v2, 0),
    TWIN(Shape, shape, 0),
    TWIN(Sigmoid, logistic, 0),
    TWIN(Sign, sign, 0),
    TWIN(Sin, sin, 0),
    TWIN(Slice, slice, 0),
    TWIN(Softmax, softmax, 0),
    TWIN(SpaceToBatchND, space_to_batch_nd, SECOND | THIRD),
    TWIN(SpaceToDepth, space_to_depth, 0),
    TWIN(SparseToDense, sparse_to_dense, 0),
    TWIN(Split, split, 0),
    TWIN(SplitV, split_v, SECOND),
    TWIN(Sqrt, sqrt, 0),
    TWIN(Square, square, 0),
    TWIN(SquaredDifference, squared_difference, 0),
    TWIN(Squeeze, squeeze, 0),
    TWIN(StridedSlice, strided_slice, SECOND | THIRD | FOURTH),
    TWIN(Sub, sub, 0),
    TWIN(Sum, sum, SECOND),
    TWIN(Tanh, tanh, 0),
    TWIN(Tile, tile, 0),
    TWIN(TopKV2, topk_v2, 0),
    TWIN(Transpose, transpose, SECOND),
    TWIN(Unique, unique, 0),
    TWIN(Unpack, unpack, 0),
    TWIN(UnsortedSegmentMax, unsorted_segment_max, SECOND | THIRD),
    TWIN(UnsortedSegmentMin, unsorted_segment_min, SECOND | THIRD),
    TWIN(UnsortedSegmentProd, unsorted_segment_prod, SECOND | THIRD),
    TWIN(UnsortedSegmentSum, unsorted_segment_sum, SECOND | THIRD),
    TWIN(Where, where, 0),
    TWIN(XlaDynamicUpdateSlice, dynamic_update_slice, 0),
    TWIN(ZerosLike, zeros_like, 0),
};

static Twin twin_of(const Op *op) {
  return op->info->dialect == &tf_dialect ? twins[op->id % OP_IDS_PER_DIALECT] : (Twin){0};
}

// The attributes of a twin that `tf` names otherwise, or does without.
static const struct {
  const char *name, *tf_name, *fixed_text;
} other_attrs[] = {
    {ACTIVATION, NULL, "\"NONE\""},    {"beta", "beta", "1.0 : f32"},
    {"num_splits", "num_split", NULL}, {"offset", NULL, "false"},
    {"radius", "depth_radius", NULL},  {"values_count", "N", NULL},
};

static Attr twin_attr(const Op *op, const AttrDecl *decl) {
  Attr attr = op_attr(op, decl->name);
  for (int i = 0; i < COUNT_OF(other_attrs); i++) {
    if (strcmp(decl->name, other_attrs[i].name) != 0) continue;
    attr = other_attrs[i].tf_name ? op_attr(op, other_attrs[i].tf_name) : NULL;
    if (!attr) attr = attr_literal(op->context, other_attrs[i].fixed_text);
  }
  bool is_too_wide = attr_is_number(attr, DT_I64) && !decl->constraint->accepts(attr);
  return is_too_wide ? attr_i32(op->context, attr->integer) : attr;
}

// LiteRT's cast always rounds.
static bool truncates_floats(const Op *op) {
  if (op->id != OP_TF_Cast || !op_bool(op, "Truncate")) return false;
  DType from = dtype_real_part(type_dtype(operand_type(op, 0))),
        to = dtype_real_part(type_dtype(result_type(op, 0)));
  return dtype_is_float(from) && dtype_is_float(to) && dtype_bits(to) < dtype_bits(from);
}

PATTERN(become_twin) {
  Twin twin = twin_of(op);
  Attr format = attr_decl(op->info, "data_format") ? op_attr(op, "data_format") : NULL;
  if (!twin.id || (format && !attr_is_string(format, "NHWC")) || truncates_floats(op) ||
      tf_ignores_bad_indices(op))
    return false;
  Values operands = {0};
  for (int i = 0; i < op->operands.count; i++) {
    bool is_narrowed = i < 4 && twin.narrowed >> i & 1;
    vec_push(scratch, &operands,
             is_narrowed ? tfl_to_i32(builder, op_operand(op, i)) : op_operand(op, i));
  }
  const OpInfo *info = op_info_of(op->context, twin.id);
  NamedAttrs attrs = {0};
  for (int i = 0; i < info->attr_count; i++)
    vec_push(scratch, &attrs, (NamedAttr){info->attrs[i].name, twin_attr(op, &info->attrs[i])});
  return op_replace(
      op, build_op(builder, twin.id, operands, types_of(scratch, op->results), attrs)->results);
}

// A condition comes last.
static Value *common_shape(Builder *builder, Values operands) {
  int count = operands.count, first = count - 2;
  Value *shape = shape_of(builder, operands.items[first], DT_I64);
  for (int i = 1; i < count; i++) {
    Value *other = shape_of(builder, operands.items[(first + i) % count], DT_I64);
    Type longer = type_dim(other->type, 0) > type_dim(shape->type, 0) ? other->type : shape->type;
    shape = build(builder, OP_TFL_broadcast_args, VALUES(shape, other), longer, NO_ATTRS);
  }
  return shape;
}

// LiteRT's kernels broadcast only up to some rank. Beyond it, they are given operands of one shape.
PATTERN(broadcast_operands) {
  enum { ALWAYS_BROADCAST_RANK = 4 };
  Twin twin = twin_of(op);
  if (!twin.id || !(twin.id == OP_TFL_equal ||
                    op_info_of(op->context, twin.id)->traits & TRAIT_TF_BROADCASTABLE))
    return false;
  Type common = result_type(op, 0);
  bool are_static = true, are_same = true, are_imposed = true;
  FOR_EACH(operand, op->operands) {
    if (!is_ranked(operand)) return false;
    are_static &= has_static_shape(operand);
    are_same &= have_same_static_shape(operand, op_operand(op, 0));
    are_imposed &= op_is(operand->op, OP_TFL_broadcast_to);
  }
  if (common->rank <= ALWAYS_BROADCAST_RANK || are_same || are_imposed) return false;
  Value *shape = are_static && type_is_static(common)
                     ? arith_constant(builder, attr_int_vector(op->context, DT_I64, common->dims))
                     : common_shape(builder, op->operands);
  for (int i = 0; i < op->operands.count; i++) {
    Value *operand = op_operand(op, i);
    Type type = type_with_dims(operand->type, common->dims);
    if (!are_static || type != operand->type)
      op_set_operand(op, i,
                     build(builder, OP_TFL_broadcast_to, VALUES(operand, shape), type, NO_ATTRS));
  }
  return true;
}

#include "convert/tf_to_tfl/twins.rules.inc"
