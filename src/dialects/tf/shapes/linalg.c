// Shape functions of products, diagonals and decompositions of matrices.
#include "base/einsum.h"
#include "dialects/tf/shapes/shapes.h"

static bool any_flag(const Inference *in, const char *a, const char *b) {
  return op_bool(in->op, a) || op_bool(in->op, b);
}

// The broadcast batch of two stacks of matrices, followed by `matrix`.
static bool set_batched(Inference *in, Ints matrix) {
  if (!is_ranked(in, 0) || !is_ranked(in, 1)) return true;
  Ints a = dims_of(in, 0), b = dims_of(in, 1), batch;
  if (a.count < 2 || b.count < 2) return invalid_rank(in, a.count < 2 ? 0 : 1);
  Error error;
  a.count -= 2;
  b.count -= 2;
  if (!dims_broadcast(in->scratch, a, b, &batch, &error)) return invalid(in, &error);
  return set_dims(in, 0, dims_concat(in->scratch, batch, matrix));
}

bool tf_infer_matmul(Inference *in) {
  bool flip_a = any_flag(in, "transpose_a", "adj_x"), flip_b = any_flag(in, "transpose_b", "adj_y");
  if (!dims_compatible(dim_of(in, 0, flip_a ? -2 : -1), dim_of(in, 1, flip_b ? -1 : -2)))
    return op_error(in->op, "operands differ in the dimension that is contracted");
  Ints matrix = INTS(dim_of(in, 0, flip_a ? -1 : -2), dim_of(in, 1, flip_b ? -2 : -1));
  return attr_decl(in->op->info, "adj_x") ? set_batched(in, matrix) : set_dims(in, 0, matrix);
}

bool tf_infer_einsum(Inference *in) {
  Ints shapes[2];
  int count = in->op->operands.count;
  Str equation = op_string(in->op, "equation");
  if (count > COUNT_OF(shapes)) return op_error(in->op, "supports at most two operands");
  for (int i = 0; i < count; i++) {
    if (!is_ranked(in, i)) return true;
    shapes[i] = dims_of(in, i);
  }
  Einsum einsum;
  Error error;
  if (!einsum_resolve(in->scratch, equation, count, shapes, &einsum, &error))
    return invalid(in, &error);
  return set_dims(in, 0, einsum.dims);
}

bool tf_infer_solve(Inference *in) {
  return set_batched(in, INTS(dim_of(in, 0, -1), dim_of(in, 1, -1)));
}

bool tf_infer_like_rhs(Inference *in) { return set_like(in, 0, op_named(in->op, "rhs")->type); }

bool tf_infer_determinant(Inference *in) { return set_by_signature(in, "*nn->*"); }

bool tf_infer_lu(Inference *in) { return set_by_signature(in, "*nn->*nn,*n"); }

bool tf_infer_eig(Inference *in) {
  return set_by_signature(in, op_bool(in->op, "compute_v") ? "*nn->*n,*nn" : "*nn->*n,_");
}

static int64_t smaller_dim(int64_t a, int64_t b) {
  return a < 0 || b < 0 ? DYNAMIC : min_int(a, b);
}

// The first operand's batch, followed by `inner`.
static bool set_in_batch(Inference *in, int result, Ints inner) {
  if (!is_ranked(in, 0)) return true;
  if (rank_of(in, 0) < 2) return invalid_rank(in, 0);
  return set_dims(in, result,
                  dims_splice(in->scratch, dims_of(in, 0), rank_of(in, 0) - 2, 2, inner));
}

bool tf_infer_qr(Inference *in) {
  int64_t m = dim_of(in, 0, -2), n = dim_of(in, 0, -1);
  int64_t inner = op_bool(in->op, "full_matrices") ? m : smaller_dim(m, n);
  return set_in_batch(in, 0, INTS(m, inner)) && set_in_batch(in, 1, INTS(inner, n));
}

bool tf_infer_svd(Inference *in) {
  int64_t m = dim_of(in, 0, -2), n = dim_of(in, 0, -1), p = smaller_dim(m, n);
  bool is_full = op_bool(in->op, "full_matrices");
  if (!set_in_batch(in, 0, INTS(p))) return false;
  if (!op_bool(in->op, "compute_uv")) return true;
  return set_in_batch(in, 1, INTS(m, is_full ? m : p)) &&
         set_in_batch(in, 2, INTS(n, is_full ? n : p));
}

bool tf_infer_diag(Inference *in) {
  return set_prefixed(in, 0, dims_of(in, 0), operand_type(in->op, 0));
}

bool tf_infer_diag_part(Inference *in) {
  if (!is_ranked(in, 0)) return true;
  Ints dims = dims_of(in, 0);
  if (dims.count % 2) return invalid_rank(in, 0);
  dims.count /= 2;
  for (int i = 0; i < dims.count; i++)
    dims.items[i] = either_dim(dims.items[i], dims.items[dims.count + i]);
  return set_dims(in, 0, dims);
}

// The range of diagonals that the second operand selects; the main one for an op without it.
static bool diagonal_band(Inference *in, int64_t *low, int64_t *high) {
  Ints k = INTS(0);
  if (in->op->operands.count > 1 && !infer_ints(in, 1, &k)) return false;
  if (k.count < 1 || k.count > 2) return false;
  *low = k.items[0];
  *high = vec_last(k);
  return *low <= *high && *low >= INT32_MIN && *high <= INT32_MAX;
}

bool tf_infer_matrix_diag_part(Inference *in) {
  int64_t low, high, rows = dim_of(in, 0, -2), columns = dim_of(in, 0, -1);
  if (!diagonal_band(in, &low, &high)) return true;
  int64_t length = rows < 0 || columns < 0
                       ? DYNAMIC
                       : min_int(rows + min_int(high, 0), columns - max_int(low, 0));
  return set_in_batch(in, 0, low == high ? INTS(length) : INTS(high - low + 1, length));
}

bool tf_infer_matrix_diag(Inference *in) {
  int64_t low, high, rows = -1, columns = -1;
  if (!is_ranked(in, 0) || !diagonal_band(in, &low, &high)) return true;
  Ints dims = dims_of(in, 0);
  int inner = low == high ? 1 : 2;
  if (dims.count < inner) return invalid_rank(in, 0);
  if (in->op->operands.count == 1 || (infer_int(in, 2, &rows) && infer_int(in, 3, &columns))) {
    int64_t fewest_rows = dim_add(vec_last(dims), -min_int(high, 0));
    int64_t fewest_columns = dim_add(vec_last(dims), max_int(low, 0));
    if (rows < 0 && columns < 0)
      fewest_rows = fewest_columns = max_int(fewest_rows, fewest_columns);
    rows = either_dim(rows, fewest_rows);
    columns = either_dim(columns, fewest_columns);
  }
  dims = dims_splice(in->scratch, dims, dims.count - inner, inner, INTS(rows, columns));
  return set_dims(in, 0, dims);
}
