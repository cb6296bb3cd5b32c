// Lowers the builtins that make, move and pick elements.
#include "convert/tfl_to_exec/patterns.h"

// Along each axis in turn, every element gets padding after it, and that of the last is cut off.
PATTERN(dilate) {
  Value *x = op_operand(op, 0), *value = exec_scalar(builder, op_operand(op, 2));
  if (!has_rank_at_most(x, MAX_RANK - 1)) return false;
  int rank = x->type->rank;
  for (int axis = 0; axis < rank; axis++) {
    Value *step = as_i64(builder, exec_item(builder, op_operand(op, 1), axis));
    Value *gap = EXEC(builder, sub, step, exec_int(builder, 1));
    Ints after = ints_filled(scratch, 2 * (rank + 1), 0), along = ints_filled(scratch, rank, 0);
    after.items[2 * (axis + 1) + 1] = along.items[axis] = 1;
    Value *paddings = EXEC(builder, mul, exec_ints(builder, after), gap);
    Values sizes = exec_dims(builder, x, 0, rank);
    sizes.items[axis] = EXEC(builder, mul, sizes.items[axis], step);
    x = EXEC(builder, pad, EXEC(builder, expand_dims, x, exec_int(builder, axis + 1)), paddings,
             value);
    x = exec_reshape(builder, x, sizes);
    Value *cut = EXEC(builder, mul, exec_ints(builder, along), gap);
    x = build(builder, OP_EXEC_slice,
              VALUES(x, exec_ints(builder, ints_filled(scratch, rank, 0)),
                     EXEC(builder, sub, EXEC(builder, shape, x), cut)),
              type_of_rank(type_element(x->type), rank), NO_ATTRS);
  }
  return op_replace_with(op, x);
}

#include "convert/tfl_to_exec/arrays.rules.inc"
