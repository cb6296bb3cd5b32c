// Tuned factorisations and triangular systems, for real types.
#include "kernels/linalg.h"

#include "kernels/routines.h"
#include "runtime/nested.h"

static void linalg_step(Call *call) {
  Linalg linalg = *(const Linalg *)call->state;
  for (int i = 0; i < call->in_count; i++) linalg.in[i].data = call->in[i]->data;
  for (int i = 0; i < call->out_count; i++) linalg.out[i].data = call->out[i]->data;
  if (!TUNED(call->cpu, linalg)(call->cpu, &linalg, call->scratch)) unwind();
}

static Matrices matrices_of(const Tensor *tensor, int batch_rank) {
  Ints dims = dims_of(tensor);
  int rank = dims.count - batch_rank;
  return (Matrices){NULL, rank == 2 ? dims.items[batch_rank] : 1, rank ? vec_last(dims) : 1};
}

static void plan_linalg(Call *call, LinalgOp op) {
  const Tensor *a = call->in[0];
  if (dtype_is_complex(a->dtype) || !arithmetic_dtype(a->dtype) || !tensor_count(a) ||
      !tensor_count(call->in[call->in_count - 1]) || !tensor_count(call->out[0]))
    return;
  if (is_half(a->dtype)) {
    call_step(call, run_widened, NULL, 0);
    return;
  }
  int rank = a->shape.rank - 2;
  Linalg linalg = {op, a->dtype, shape_product(&a->shape, 0, rank),
                   param_bool(call->params, "lower"),
                   .has_unit_diagonal = param_bool(call->params, "unit_diagonal")};
  for (int i = 0; i < call->in_count; i++) linalg.in[i] = matrices_of(call->in[i], rank);
  for (int i = 0; i < call->out_count; i++) linalg.out[i] = matrices_of(call->out[i], rank);
  call_step(call, linalg_step, KEEP(call, linalg),
            TUNED(call->cpu, linalg_scratch)(call->cpu, &linalg));
}

static void plan_cholesky(Call *call) { plan_linalg(call, LINALG_CHOLESKY); }
static void plan_triangular_solve(Call *call) { plan_linalg(call, LINALG_TRIANGULAR_SOLVE); }
static void plan_lu(Call *call) { plan_linalg(call, LINALG_LU); }
static void plan_qr(Call *call) { plan_linalg(call, LINALG_QR); }
static void plan_householder_qr(Call *call) { plan_linalg(call, LINALG_HOUSEHOLDER_QR); }
static void plan_householder_product(Call *call) { plan_linalg(call, LINALG_HOUSEHOLDER_PRODUCT); }
static void plan_eigh(Call *call) { plan_linalg(call, LINALG_EIGH); }
static void plan_svd(Call *call) { plan_linalg(call, LINALG_SVD); }

const Kernel tuned_linalg_kernels[] = {
    {"exec.cholesky", .plan = plan_cholesky},
    {"exec.triangular_solve", .plan = plan_triangular_solve},
    {"exec.lu", .plan = plan_lu},
    {"exec.qr", .plan = plan_qr},
    {"exec.householder_qr", .plan = plan_householder_qr},
    {"exec.householder_product", .plan = plan_householder_product},
    {"exec.eigh", .plan = plan_eigh},
    {"exec.svd", .plan = plan_svd},
    {0},
};
