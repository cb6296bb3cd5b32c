// Lowers the element-wise builtins and the reductions.
#include "convert/tfl_to_exec/patterns.h"
#include "ir/dequantized.h"

Value *fused_activation(Builder *builder, const Op *op, Value *x) {
  float low, high;
  if (!tfl_activation_range(op, &low, &high)) return EXEC(builder, tanh, x);
  return exec_clamp(builder, x, low, high);
}

static bool has_bytes(const Value *x) { return has_dtype(x, DT_U8) || has_dtype(x, DT_I8); }

// Only the whole sum saturates.
PATTERN(add_all) {
  Value *sum = op_operand(op, 0);
  for (int i = 1; i < op->operands.count; i++) {
    Attr saturate = i + 1 == op->operands.count ? saturation(sum) : NULL;
    sum = build(builder, OP_EXEC_add, VALUES(sum, op_operand(op, i)), NULL,
                ATTRS({"saturate", saturate}));
  }
  return op_replace_with(op, sum);
}

static Attr widened(Attr halves) {
  return attr_dequantized((StoredWeights){halves, .run = dense_count(halves)});
}

#include "convert/tfl_to_exec/math.rules.inc"
