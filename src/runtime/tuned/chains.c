// The kernel of element-wise chains. An activation by itself is a short one.
#include "dialects/exec/fused.h"
#include "runtime/tuned/tuned.h"

static bool read_steps(const Op *op, ChainF32 *chain) {
  if (op->id == OP_EXEC_chain) return chain_steps_read(op_attr(op, "steps"), chain);
  Activation activation;
  return activation_read(op_attr(op, "activation"), &activation) &&
         chain_append_activation(chain, activation, 0);
}

static ChainType chain_type(Call *call, DType dtype) {
  if (dtype == DT_BOOL || dtype == DT_U8) return CHAIN_U8;
  if (dtype == DT_I16) return CHAIN_I16;
  if (dtype != DT_F32 && dtype != DT_I8) call_refuse_dtype(call, dtype);
  return dtype == DT_F32 ? CHAIN_F32 : CHAIN_I8;
}

static void chain_step(Call *call) {
  ChainF32 *chain = call->state;
  for (int i = 0; i < call->in_count; i++) chain->inputs[i].data = call->in[i]->data;
  chain->output.data = call->out[0]->data;
  chain_f32(call->cpu, chain);
}

void fused_chain(Call *call) {
  ChainF32 *chain = NEW(call->arena, ChainF32);
  chain->input_count = call->in_count;
  require(call, call->in_count <= CHAIN_MAX_INPUTS && read_steps(call->op, chain),
          "the op's attributes are malformed");
  Ints dims = NO_INTS;
  for (int i = 0; i < call->in_count; i++)
    dims = call_broadcast_dims(call, dims, dims_of(call->in[i]));
  DType dtype = call_result_dtype(call, 0);
  call_result(call, 0, dtype, dims);

  chain->shape = call->out[0]->shape;
  for (int i = 0; i < call->in_count; i++) {
    const Tensor *input = call->in[i];
    chain->inputs[i] = chain_input(&chain->shape, &input->shape, NULL);
    chain->inputs[i].type = chain_type(call, input->dtype);
    call->may_overwrite |= (uint32_t)(input->dtype == dtype) << i;
  }
  chain->output.type = chain_type(call, dtype);
  call_step(call, chain_step, chain, 0);
}
