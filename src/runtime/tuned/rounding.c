// The kernel of dynamic quantization.
#include "kernels/rounding.h"

#include "runtime/tuned/tuned.h"

static void rounding_step(Call *call) {
  RoundingF32 *rounding = call->state;
  rounding->input = call->in[0]->data;
  rounding->output = call->out[0]->data;
  rounding_f32(call->cpu, rounding);
}

void fused_rounding(Call *call) {
  const Tensor *x = call->in[0];
  int64_t row_rank = op_int(call->op, "row_rank"), rank = x->shape.rank;
  if (!is_f32(x)) call_refuse_dtype(call, x->dtype);
  require(call, row_rank >= 0 && row_rank <= rank, "the operand has too few axes");
  call_result(call, 0, DT_F32, dims_of(x));
  RoundingF32 rounding = {shape_product(&x->shape, 0, (int)(rank - row_rank)),
                          shape_product(&x->shape, (int)(rank - row_rank), (int)rank),
                          .is_asymmetric = op_bool(call->op, "asymmetric")};
  call->may_overwrite = 1;
  call_step(call, rounding_step, KEEP(call, rounding), 0);
}
