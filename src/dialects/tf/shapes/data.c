// Shape functions of the ops on strings, examples, and sparse and ragged tensors.
#include "dialects/tf/shapes/shapes.h"
#include "dialects/tf_type/attrs.h"

// Scalars are joined with each element of the other operands.
bool tf_infer_string_join(Inference *in) {
  Type merged = NULL;
  bool all_scalars = true;
  FOR_EACH(operand, in->op->operands) {
    all_scalars &= operand->type->rank == 0;
    if (operand->type->rank > 0) merged = operand->type;
  }
  return all_scalars ? set_dims(in, 0, NO_INTS) : set_like(in, 0, merged);
}

bool tf_infer_string_split(Inference *in) { return set_by_signature(in, "->?2,?,2"); }

bool tf_infer_string_ngrams(Inference *in) { return set_by_signature(in, "_,n->?,n"); }

bool tf_infer_decode_raw(Inference *in) { return set_by_signature(in, "*->*?"); }

static bool set_sparse(Inference *in, int indices, int values, int shape, int64_t rank) {
  return set_dims(in, indices, INTS(DYNAMIC, rank)) && set_rank(in, values, 1) &&
         set_dims(in, shape, INTS(rank));
}

bool tf_infer_parse_example(Inference *in) {
  Type batch = operand_type(in->op, 0);
  int sparse = op_group(in->op, "sparse_indices").count;
  Attrs shapes = op_attr(in->op, "dense_shapes")->items;
  int64_t rank = type_is_ranked(batch) ? batch->rank + 1 : DYNAMIC;
  for (int i = 0; i < sparse; i++) set_sparse(in, i, sparse + i, 2 * sparse + i, rank);
  for (int i = 0; i < shapes.count && type_is_ranked(batch); i++)
    set_prefixed(in, 3 * sparse + i, batch->dims,
                 tf_shape_attr_type(shapes.items[i], batch->element));
  for (int i = 3 * sparse + shapes.count; i < in->op->results.count; i++) set_rank(in, i, 1);
  return true;
}

bool tf_infer_sparse_result(Inference *in) { return set_by_signature(in, "->??,?"); }

bool tf_infer_sparse_same_rank(Inference *in) { return set_by_signature(in, "?r,_,r->?r,?,r"); }

bool tf_infer_sparse_reshape(Inference *in) { return set_by_signature(in, "n?,_,r->nr,r"); }

bool tf_infer_sparse_fill_empty_rows(Inference *in) {
  return set_by_signature(in, "nr,n,r->?r,?,?,n");
}

bool tf_infer_sparse_dense_matmul(Inference *in) {
  Ints shape;
  if (!infer_shape_operand(in, 2, &shape) || shape.count != 2) shape = unknown_dims(in, 2);
  int64_t rows = shape.items[op_bool(in->op, "adjoint_a")];
  return set_dims(in, 0, INTS(rows, dim_of(in, 3, !op_bool(in->op, "adjoint_b"))));
}

bool tf_infer_sparse_dense_add(Inference *in) { return set_like(in, 0, operand_type(in->op, 3)); }

bool tf_infer_ragged_range(Inference *in) {
  int64_t rows = 1;
  for (int i = 0; i < in->op->operands.count; i++)
    if (rank_of(in, i) != 0) rows = dim_of(in, i, 0);
  return set_dims(in, 0, INTS(dim_add(rows, 1))) && set_rank(in, 1, 1);
}

bool tf_infer_ragged_gather(Inference *in) {
  int splits = in->op->results.count - 1;
  Type values = op_named(in->op, "params_dense_values")->type;
  for (int i = 0; i < splits; i++) set_rank(in, i, 1);
  if (values->rank < 1) return true;
  return set_dims(in, splits, dims_splice(in->scratch, values->dims, 0, 1, INTS(DYNAMIC)));
}

bool tf_infer_ragged_to_sparse(Inference *in) {
  int splits = in->op->operands.count - 1;
  return set_sparse(in, 0, 1, 2, is_ranked(in, splits) ? splits + rank_of(in, splits) : DYNAMIC);
}

// Each partition but one that only gives the number of rows adds an axis to the values'.
bool tf_infer_ragged_to_tensor(Inference *in) {
  Ints dims, values = dims_of(in, 1);
  int rank = values.count;
  FOR_EACH(kind, op_attr(in->op, "row_partition_types")->items) {
    rank += !attr_is_string(kind, "FIRST_DIM_SIZE");
  }
  if (!infer_shape_operand(in, 0, &dims)) {
    if (!is_ranked(in, 1)) return true;
    dims = unknown_dims(in, rank);
  }
  // A negative size keeps that of the values, but an unknown one may be anything.
  bool is_constant = infer_constant(in, 0);
  for (int i = 1; is_constant && i < min_int(values.count, dims.count); i++)
    dims.items[dims.count - i] =
        either_dim(dims.items[dims.count - i], values.items[values.count - i]);
  return set_dims(in, 0, dims);
}
