// Lowers optionals and composite tensors, which are tuples.
#include "convert/to_exec/patterns.h"

PATTERN(unpack) {
  Types types = types_of(scratch, op->results);
  return op_replace(op,
                    build_op(builder, OP_EXEC_tuple_items, op->operands, types, NO_ATTRS)->results);
}

#include "convert/tf_to_exec/variants.rules.inc"
