// Lowers the ops on strings.
#include "convert/to_exec/patterns.h"

PATTERN(join) {
  Value *whole = op->operands.count ? op_operand(op, 0) : tf_const_string(builder, str(""));
  Str separator = op_string(op, "separator");
  for (int i = 1; i < op->operands.count; i++) {
    if (separator.size) whole = EXEC(builder, add, whole, tf_const_string(builder, separator));
    whole = EXEC(builder, add, whole, op_operand(op, i));
  }
  return op_replace_with(op, whole);
}

#include "convert/tf_to_exec/strings.rules.inc"
