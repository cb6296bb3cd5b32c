// Recognising the counters of an `exec.while`.
#pragma once

#include "dialects/exec/exec.h"

// What each run of the loop's body adds to that variable, or NULL if it does anything else to it.
static inline Value *counter_step(const Block *body, int index) {
  const Op *sum = defined_by(op_operand(body->last, index), OP_EXEC_add);
  return sum && op_operand(sum, 0) == block_arg(body, index) ? op_operand(sum, 1) : NULL;
}
