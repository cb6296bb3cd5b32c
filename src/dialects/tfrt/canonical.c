// Keeps tensors from becoming handles only to be turned back.
#include "dialects/tfrt/tfrt.h"
#include "rewrite/pattern.h"

// The op that gives the handle's tensor at once: itself for a conversion, or else a constant's
// twin.
static OpId direct_source(const Value *handle) {
  switch (handle->op ? handle->op->id : 0) {
  case OP_CORERT_const_dense_tensor: return OP_TFRT_FALLBACK_ASYNC_const_dense_tensor;
  case OP_CORERT_const_string_tensor: return OP_TFRT_FALLBACK_ASYNC_const_string_tensor;
  case OP_TFRT_FALLBACK_ASYNC_fallback_tensor_to_corert_tensorhandle: return handle->op->id;
  default: return 0;
  }
}

// The other handles get a conversion each, so that none waits for another.
PATTERN(skip_tensor_handles) {
  bool any = false;
  FOR_EACH(handle, op->operands) any |= direct_source(handle) != 0;
  if (!any) return false;
  Type type = result_type(op, 0);
  Values tensors = {0};
  FOR_EACH(handle, op->operands) {
    OpId source = direct_source(handle);
    vec_push(scratch, &tensors,
             !source ? build(builder, op->id, VALUES(handle), type, op->attrs->entries)
             : source == handle->op->id
                 ? op_operand(handle->op, handle->index)
                 : build(builder, source, NO_VALUES, type, handle->op->attrs->entries));
  }
  return op_replace(op, tensors);
}

#include "dialects/tfrt/canonical.rules.inc"
