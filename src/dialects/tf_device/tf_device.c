// Reading the ops that place computations on devices.
#include "dialects/tf_device/tf_device.h"

int replicate_replicated_arg_count(const Op *replicate) {
  return op_operand_group(replicate, 0).count / (int)op_int(replicate, "n");
}

Values replicate_arg_operands(const Op *replicate, int arg) {
  int n = (int)op_int(replicate, "n"), replicated = replicate_replicated_arg_count(replicate);
  if (arg < replicated) return SUBLIST(replicate->operands, (ptrdiff_t)arg * n, n);
  return SUBLIST(op_operand_group(replicate, 1), arg - replicated, 1);
}
