// Shape functions of the ops that gather, scatter, search and work on segments.
#include "dialects/tf/shapes/shapes.h"

// The tensor that is indexed: the first operand, or the variable that it names.
static Type indexed_type(const Inference *in) {
  Type type = operand_type(in->op, 0);
  bool is_variable = in->op->id == OP_TF_ResourceGather || in->op->id == OP_TF_ResourceGatherNd;
  return is_variable ? tf_subtype(type) : type;
}

bool tf_infer_gather(Inference *in) {
  Type params = indexed_type(in);
  if (!params || !type_is_ranked(params) || !is_ranked(in, 1)) return true;
  Ints indices = dims_of(in, 1), dims = ints_copy(in->scratch, params->dims);
  int64_t batch = op_int(in->op, "batch_dims");
  if (batch < 0) batch += indices.count;
  if (batch < 0 || batch > indices.count) return op_error(in->op, "batch_dims is out of range");
  int64_t given = attr_decl(in->op->info, "axis") ? op_int(in->op, "axis") : batch;
  if (in->op->id == OP_TF_GatherV2 && !infer_int(in, 2, &given))
    return set_rank(in, 0, dims.count + indices.count - 1 - batch);
  int axis;
  if (!axis_resolve(given, dims.count, &axis)) return invalid_axis(in, given, dims.count);
  // The kernel reads an axis of 0 as "the first after the batch".
  if (axis == 0 && batch < dims.count) axis = (int)batch;
  if (axis < batch) return op_error(in->op, "axis lies within the batch dimensions");
  for (int i = 0; i < batch; i++) dims.items[i] = either_dim(dims.items[i], indices.items[i]);
  return set_dims(in, 0, dims_splice(in->scratch, dims, axis, 1, dims_from(indices, (int)batch)));
}

bool tf_infer_gather_nd(Inference *in) {
  Type params = indexed_type(in);
  int64_t depth = dim_of(in, 1, -1);
  if (!params || !type_is_ranked(params) || depth == DYNAMIC) return true;
  if (depth > params->rank) return op_error(in->op, "indices are longer than the rank of params");
  Ints outer = dims_of(in, 1);
  outer.count--;
  return set_dims(in, 0, dims_concat(in->scratch, outer, dims_from(params->dims, (int)depth)));
}

// `count` rows of the first operand, whose first `replaced` axes they stand for.
static bool set_rows(Inference *in, int result, int64_t count, int replaced) {
  if (!is_ranked(in, 0) || replaced == UNRANKED) return true;
  if (replaced > rank_of(in, 0)) return invalid_rank(in, 0);
  return set_dims(in, result, dims_splice(in->scratch, dims_of(in, 0), 0, replaced, INTS(count)));
}

// The ops on sorted segments, with or without a last operand that counts them.
bool tf_infer_segment(Inference *in) { return set_rows(in, 0, DYNAMIC, 1); }

bool tf_infer_counted_segment(Inference *in) {
  return set_rows(in, 0, size_operand(in, in->op->operands.count - 1), 1);
}

bool tf_infer_unsorted_segment(Inference *in) {
  return set_rows(in, 0, size_operand(in, 2), rank_of(in, 1));
}

bool tf_infer_sparse_segment_grad_v2(Inference *in) {
  return set_rows(in, 0, DYNAMIC, 1) && set_rank(in, 1, 1);
}

bool tf_infer_dynamic_partition(Inference *in) {
  for (int i = 0; i < in->op->results.count; i++)
    if (!set_rows(in, i, DYNAMIC, rank_of(in, 1))) return false;
  return true;
}

bool tf_infer_dynamic_stitch(Inference *in) {
  int count = in->op->operands.count / 2;
  int64_t rows = 0;
  Type row = NULL;
  for (int i = 0; i < count; i++) {
    Ints indices;
    if (!infer_ints(in, i, &indices)) rows = DYNAMIC;
    for (int k = 0; rows != DYNAMIC && k < indices.count; k++)
      rows = max_int(rows, dim_add(indices.items[k], 1));
    Type data = operand_type(in->op, count + i);
    if (!is_ranked(in, i) || data->rank < rank_of(in, i)) continue;
    Type part = type_with_dims(data, dims_from(data->dims, rank_of(in, i)));
    if (!(row = row ? type_refine_shape(row, part) : part))
      return op_error(in->op, "data operands differ in the shape of their rows");
  }
  return set_prefixed(in, 0, INTS(rows), row);
}

bool tf_infer_where(Inference *in) {
  return set_dims(in, 0, INTS(DYNAMIC, is_ranked(in, 0) ? rank_of(in, 0) : DYNAMIC));
}

bool tf_infer_unique(Inference *in) { return set_by_signature(in, "n->?,n,?"); }

bool tf_infer_unique_along_axis(Inference *in) {
  Ints given, dims = dims_of(in, 0);
  set_by_signature(in, "->_,?");
  if (!infer_ints(in, 1, &given)) return set_rank(in, 0, rank_of(in, 0));
  if (!given.count) return tf_infer_unique(in);
  if (!is_ranked(in, 0)) return true;
  int axis;
  if (!axis_resolve(given.items[0], dims.count, &axis))
    return invalid_axis(in, given.items[0], dims.count);
  set_dims(in, 1, INTS(dims.items[axis]));
  dims.items[axis] = DYNAMIC;
  return set_dims(in, 0, dims);
}

bool tf_infer_top_k(Inference *in) {
  if (!is_ranked(in, 0)) return true;
  Ints dims = dims_of(in, 0);
  bool is_approximate = in->op->id == OP_TF_ApproxTopK;
  int64_t given = is_approximate ? op_int(in->op, "reduction_dimension") : -1;
  int axis;
  if (!axis_resolve(given, dims.count, &axis)) return invalid_axis(in, given, dims.count);
  dims.items[axis] = in->op->operands.count > 1 ? size_operand(in, 1) : op_int(in->op, "k");
  if (is_approximate && !op_bool(in->op, "aggregate_to_topk")) dims.items[axis] = DYNAMIC;
  return set_all_dims(in, dims);
}

bool tf_infer_nth_element(Inference *in) { return set_by_signature(in, "*n->*"); }

bool tf_infer_in_top_k(Inference *in) { return set_by_signature(in, "b?,b->b"); }

bool tf_infer_unravel_index(Inference *in) {
  return set_prefixed(in, 0, INTS(dim_of(in, 1, 0)), operand_type(in->op, 0));
}

bool tf_infer_bincount(Inference *in) { return set_dims(in, 0, INTS(size_operand(in, 1))); }

bool tf_infer_dense_bincount(Inference *in) {
  if (rank_of(in, 0) == 2) return set_dims(in, 0, INTS(dim_of(in, 0, 0), size_operand(in, 1)));
  return !is_ranked(in, 0) || tf_infer_bincount(in);
}

bool tf_infer_ragged_bincount(Inference *in) {
  return set_dims(in, 0, INTS(dim_of(in, 0, 0) - 1, size_operand(in, 2)));
}

// tf.HistogramFixedWidth and tf.LinSpace.
bool tf_infer_vector_of_third(Inference *in) { return set_dims(in, 0, INTS(size_operand(in, 2))); }
