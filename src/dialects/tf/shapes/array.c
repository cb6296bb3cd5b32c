// Shape functions of the ops that rearrange, join, cut and pad tensors.
#include "dialects/tf/data_format.h"
#include "dialects/tf/shapes/shapes.h"
#include "dialects/tf/slice_spec.h"
#include "dialects/tf_type/attrs.h"

static int64_t rank_or_dynamic(Type type) { return type_is_ranked(type) ? type->rank : DYNAMIC; }

bool tf_infer_shape(Inference *in) {
  for (int i = 0; i < in->op->operands.count; i++)
    set_dims(in, i, INTS(rank_or_dynamic(operand_type(in->op, i))));
  return true;
}

bool tf_infer_variable_shape(Inference *in) {
  Type held = tf_subtype(operand_type(in->op, 0));
  return set_dims(in, 0, INTS(held ? rank_or_dynamic(held) : DYNAMIC));
}

bool tf_infer_ensure_shape(Inference *in) {
  Type input = operand_type(in->op, 0);
  Type ensured = tf_shape_attr_type(op_attr(in->op, "shape"), input->element);
  Type merged = type_refine_shape(input, ensured);
  return merged ? set_like(in, 0, merged) : op_error(in->op, "input cannot have the given shape");
}

bool tf_infer_reshape(Inference *in) {
  Ints dims;
  if (!infer_shape_operand(in, 1, &dims)) return true;
  int64_t count = is_ranked(in, 0) ? dims_product(dims_of(in, 0)) : DYNAMIC;
  Error error;
  // With two unknown dimensions this fails, and nothing more can be known.
  Ints resolved;
  if (count > 0 && dims_reshape(in->scratch, count, dims, &resolved, &error)) dims = resolved;
  return set_dims(in, 0, dims);
}

bool tf_infer_expand_dims(Inference *in) {
  if (!is_ranked(in, 0)) return true;
  int rank = rank_of(in, 0) + 1, axis;
  int64_t given;
  if (!infer_int(in, 1, &given))
    return rank == 1 ? set_dims(in, 0, INTS(1)) : set_rank(in, 0, rank);
  if (!axis_resolve(given, rank, &axis)) return invalid_axis(in, given, rank);
  return set_dims(in, 0, dims_splice(in->scratch, dims_of(in, 0), axis, 0, INTS(1)));
}

bool tf_infer_squeeze(Inference *in) {
  if (!is_ranked(in, 0)) return true;
  Ints dims = dims_of(in, 0), axes = op_ints(in->scratch, in->op, "squeeze_dims");
  bool *is_dropped;
  Error error;
  if (!axes_resolve(in->scratch, axes, dims.count, &is_dropped, &error)) return invalid(in, &error);
  if (!axes.count && ints_contain(dims, DYNAMIC)) return true;
  for (int i = 0; i < dims.count; i++) {
    if (!axes.count) is_dropped[i] = dims.items[i] == 1;
    if (is_dropped[i] && !dims_compatible(dims.items[i], 1))
      return op_error(in->op, "cannot squeeze axis %d, whose size is not 1", i);
  }
  return set_dims(in, 0, dims_reduce(in->scratch, dims, is_dropped, false));
}

bool tf_infer_transpose(Inference *in) {
  Ints permutation;
  if (!infer_ints(in, 1, &permutation))
    return set_rank(in, 0, is_ranked(in, 0) ? rank_of(in, 0) : dim_of(in, 1, 0));
  int rank = permutation.count;
  if (is_ranked(in, 0) && rank_of(in, 0) != rank) return invalid_rank(in, 0);
  for (int i = 0; i < rank; i++)
    if (permutation.items[i] < 0) permutation.items[i] += rank;
  if (rank > MAX_TF_RANK || !is_permutation(permutation))
    return op_error(in->op, "perm is not a permutation");
  return set_dims(in, 0, dims_permute(in->scratch, dims_of_rank(in, 0, rank), permutation));
}

bool tf_infer_bitcast(Inference *in) {
  int64_t from = dtype_bits(type_dtype(operand_type(in->op, 0)));
  int64_t to = dtype_bits(type_dtype(in->results[0]));
  if (!is_ranked(in, 0) || !from || !to) return true;
  Ints dims = dims_of(in, 0);
  if (from < to && !dims.count) return invalid_rank(in, 0);
  if (from < to) dims.count--;
  if (from > to) vec_push(in->scratch, &dims, from / to);
  return set_dims(in, 0, dims);
}

bool tf_infer_pack(Inference *in) {
  Type merged = operand_type(in->op, 0);
  FOR_EACH(operand, in->op->operands) {
    if (!(merged = type_refine_shape(merged, operand->type)))
      return op_error(in->op, "requires operands of the same shape");
  }
  if (!type_is_ranked(merged)) return true;
  int64_t given = op_int(in->op, "axis");
  int axis;
  if (!axis_resolve(given, merged->rank + 1, &axis))
    return invalid_axis(in, given, merged->rank + 1);
  Ints dims = dims_splice(in->scratch, merged->dims, axis, 0, INTS(in->op->operands.count));
  return set_dims(in, 0, dims);
}

bool tf_infer_unpack(Inference *in) {
  if (!is_ranked(in, 0)) return true;
  int64_t given = op_int(in->op, "axis");
  int axis;
  if (!axis_resolve(given, rank_of(in, 0), &axis)) return invalid_axis(in, given, rank_of(in, 0));
  return set_all_dims(in, dims_splice(in->scratch, dims_of(in, 0), axis, 1, NO_INTS));
}

bool tf_infer_concat(Inference *in) {
  Values values = op_group(in->op, "values");
  int rank = UNRANKED, axis;
  FOR_EACH(value, values) rank = (int)max_int(rank, value->type->rank);
  if (rank < 1) return true;
  int64_t given = op_int(in->op, "axis");
  if (!attr_decl(in->op->info, "axis") &&
      !infer_int(in, in->op->id == OP_TF_Concat ? 0 : values.count, &given))
    return set_rank(in, 0, rank);
  if (!axis_resolve(given, rank, &axis)) return invalid_axis(in, given, rank);
  Ints dims = unknown_dims(in, rank);
  dims.items[axis] = 0;
  FOR_EACH(value, values) {
    for (int i = 0; i < rank; i++) {
      int64_t dim = type_dim(value->type, i);
      if (i == axis)
        dims.items[i] = dim_add(dims.items[i], dim);
      else if (!dim_merge(&dims.items[i], dim))
        return op_error(in->op, "operands differ along axis %d", i);
    }
  }
  return set_dims(in, 0, dims);
}

bool tf_infer_concat_offset(Inference *in) {
  for (int i = 1; i < in->op->operands.count; i++) set_dims(in, i - 1, dims_of_rank(in, i, 1));
  return true;
}

// `sizes` has an entry for each result.
static bool split_along(Inference *in, int value, int axis_operand, Ints sizes) {
  if (!is_ranked(in, value)) return true;
  Ints dims = dims_of(in, value);
  int64_t given;
  int axis, unknown = 0;
  if (!infer_int(in, axis_operand, &given)) return set_all_dims(in, unknown_dims(in, dims.count));
  if (!axis_resolve(given, dims.count, &axis)) return invalid_axis(in, given, dims.count);
  int64_t rest = dims.items[axis];
  FOR_EACH(size, sizes) {
    unknown += size < 0;
    if (size > 0) rest = size <= rest ? rest - size : DYNAMIC;
  }
  // What the known sizes leave is shared equally by tf.Split, or goes to the one -1 of tf.SplitV.
  int64_t share = unknown == 1 || in->op->id == OP_TF_Split ? dim_divide(rest, unknown) : DYNAMIC;
  for (int i = 0; i < sizes.count; i++) {
    dims.items[axis] = either_dim(sizes.items[i], share);
    set_dims(in, i, dims);
  }
  return true;
}

bool tf_infer_split(Inference *in) {
  return split_along(in, 1, 0, unknown_dims(in, in->op->results.count));
}

bool tf_infer_split_v(Inference *in) {
  Ints sizes;
  if (!infer_shape_operand(in, 1, &sizes) || sizes.count != in->op->results.count)
    sizes = unknown_dims(in, in->op->results.count);
  return split_along(in, 0, 2, sizes);
}

bool tf_infer_slice(Inference *in) {
  Ints begin, size;
  if (!infer_ints(in, 2, &size))
    return infer_shape_operand(in, 2, &size) ? set_dims(in, 0, size)
                                             : set_rank(in, 0, rank_of(in, 0));
  if (!infer_shape_operand(in, 1, &begin) || begin.count != size.count)
    begin = unknown_dims(in, size.count);
  for (int i = 0; i < size.count; i++)
    if (size.items[i] == -1 && begin.items[i] != DYNAMIC)
      size.items[i] = dim_of(in, 0, i) - begin.items[i];
  return set_dims(in, 0, size);
}

static const int64_t *slice_operand(Inference *in, int operand, int count) {
  Ints values;
  return infer_ints(in, operand, &values) && values.count == count ? values.items : NULL;
}

// x[:, :n] has a bound that is only known in part; masked entries are never read.
static const int64_t *slice_bounds(Inference *in, int operand, const SliceSpec *spec, int64_t mask,
                                   bool *is_unknown) {
  const int64_t *values = slice_operand(in, operand, spec->count);
  Ints known;
  if (values || !infer_shape_operand(in, operand, &known) || known.count != spec->count)
    return values;
  for (int i = 0; i < known.count; i++) {
    if (known.items[i] != DYNAMIC) continue;
    known.items[i] = 0;
    is_unknown[i] |= i >= 64 || !((uint64_t)mask >> i & 1);
  }
  return known.items;
}

// Takes back the sizes that were worked out from stand-ins for unknown bounds.
static void forget_unknown_ranges(const SliceSpec *spec, const bool *is_unknown, Ints dims) {
  int after_ellipsis = spec->count;
  for (int i = 0; i < spec->count; i++)
    if (spec->ellipsis_mask >> i & 1) after_ellipsis = i + 1;
  int64_t dropped = spec->shrink_axis_mask & ~spec->new_axis_mask;
  int64_t ranges = ~(spec->shrink_axis_mask | spec->new_axis_mask);
  for (int i = 0, axis = 0; i < after_ellipsis && !(spec->ellipsis_mask >> i & 1); i++) {
    if (is_unknown[i] && ranges >> i & 1) dims.items[axis] = DYNAMIC;
    axis += !(dropped >> i & 1);
  }
  for (int i = spec->count - 1, axis = dims.count - 1; i >= after_ellipsis; i--) {
    if (is_unknown[i] && ranges >> i & 1) dims.items[axis] = DYNAMIC;
    axis -= !(dropped >> i & 1);
  }
}

bool tf_infer_strided_slice(Inference *in) {
  int64_t count = either_dim(dim_of(in, 1, 0), either_dim(dim_of(in, 2, 0), dim_of(in, 3, 0)));
  bool is_unknown[64] = {0};
  if (!is_ranked(in, 0) || count == DYNAMIC || count > COUNT_OF(is_unknown)) return true;
  SliceSpec spec = tf_slice_spec(in->op, (int)count);
  spec.strides = slice_operand(in, 3, spec.count);
  spec.begin = slice_bounds(in, 1, &spec, spec.begin_mask, is_unknown);
  spec.end = slice_bounds(in, 2, &spec, spec.end_mask, is_unknown);
  StridedSlice slice;
  Error error;
  if (!strided_slice_resolve(in->scratch, dims_of(in, 0), &spec, &slice, &error))
    return invalid(in, &error);
  forget_unknown_ranges(&spec, is_unknown, slice.dims);
  return set_dims(in, 0, slice.dims);
}

bool tf_infer_tile(Inference *in) {
  Ints multiples;
  if (!infer_shape_operand(in, 1, &multiples)) return set_rank(in, 0, rank_of(in, 0));
  if (is_ranked(in, 0) && rank_of(in, 0) != multiples.count) return invalid_rank(in, 0);
  for (int i = 0; i < multiples.count; i++)
    multiples.items[i] = dim_multiply(multiples.items[i], dim_of(in, 0, i));
  return set_dims(in, 0, multiples);
}

bool tf_infer_broadcast_to(Inference *in) {
  Ints dims;
  if (!infer_shape_operand(in, 1, &dims)) return true;
  for (int i = 0; i < dims.count; i++) {
    int64_t input = dim_of(in, 0, i - dims.count);
    if (input > 1) dims.items[i] = either_dim(dims.items[i], input);
  }
  return set_dims(in, 0, dims);
}

bool tf_infer_broadcast_args(Inference *in) {
  int64_t a = dim_of(in, 0, 0), b = dim_of(in, 1, 0);
  return set_dims(in, 0, INTS(a == DYNAMIC || b == DYNAMIC ? DYNAMIC : max_int(a, b)));
}

// The flattened elements of a matrix of paddings or crops, with DYNAMIC where they are unknown.
static Ints padding_pairs(Inference *in, int operand) {
  Ints pairs;
  return infer_shape_operand(in, operand, &pairs) ? pairs : NO_INTS;
}

static int64_t dim_subtract(int64_t a, int64_t b) { return b < 0 || a < b ? DYNAMIC : a - b; }

bool tf_infer_pad(Inference *in) {
  int64_t rank = is_ranked(in, 0) ? rank_of(in, 0) : dim_of(in, 1, 0);
  if (rank < 0 || rank > MAX_TF_RANK) return true;
  Ints dims = dims_of_rank(in, 0, (int)rank), pairs = padding_pairs(in, 1);
  bool is_gradient = in->op->id == OP_TF_MirrorPadGrad;
  for (int i = 0; i < dims.count; i++)
    dims.items[i] = (is_gradient ? dim_subtract : dim_add)(dims.items[i], padding_of(pairs, i));
  return set_dims(in, 0, dims);
}

// Both directions between space and batch, with the block as an operand or as `block_size`.
bool tf_infer_space_batch(Inference *in) {
  bool has_block_operand = op_named(in->op, "block_shape"), to_batch = op_named(in->op, "paddings");
  if (has_block_operand && !is_ranked(in, 0)) return true;
  Ints dims = has_block_operand ? dims_of(in, 0) : dims_of_rank(in, 0, 4);
  Ints block = ints_filled(in->scratch, 2, op_int(in->op, "block_size"));
  if (has_block_operand && !infer_shape_operand(in, 1, &block)) return set_rank(in, 0, dims.count);
  if (block.count >= dims.count) return invalid_rank(in, 0);
  Ints pairs = padding_pairs(in, in->op->operands.count - 1);
  dims.items[0] = (to_batch ? dim_multiply : dim_divide)(dims.items[0], dims_product(block));
  for (int i = 0; i < block.count; i++) {
    int64_t *dim = &dims.items[i + 1], padding = padding_of(pairs, i);
    *dim = to_batch ? dim_divide(dim_add(*dim, padding), block.items[i])
                    : dim_subtract(dim_multiply(*dim, block.items[i]), padding);
  }
  return set_dims(in, 0, dims);
}

bool tf_infer_space_depth(Inference *in) {
  bool to_depth = in->op->id == OP_TF_SpaceToDepth;
  int rank = str_is(op_string(in->op, "data_format"), "NCHW_VECT_C") ? 5 : 4;
  int64_t block = op_int(in->op, "block_size");
  Ints dims = dims_of_rank(in, 0, rank);
  int64_t *depth = &dims.items[tf_feature_axis(in->op, rank)];
  *depth = (to_depth ? dim_multiply : dim_divide)(*depth, dim_multiply(block, block));
  for (int i = 0; i < 2; i++) {
    int64_t *dim = &dims.items[tf_spatial_axis(in->op, i)];
    *dim = (to_depth ? dim_divide : dim_multiply)(*dim, block);
  }
  return set_dims(in, 0, dims);
}

bool tf_infer_one_hot(Inference *in) {
  if (!is_ranked(in, 0)) return true;
  int64_t given = op_int(in->op, "axis");
  int axis, rank = rank_of(in, 0) + 1;
  if (!axis_resolve(given, rank, &axis)) return invalid_axis(in, given, rank);
  Ints dims = dims_splice(in->scratch, dims_of(in, 0), axis, 0, INTS(size_operand(in, 1)));
  return set_dims(in, 0, dims);
}
