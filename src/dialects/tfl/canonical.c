// The canonical patterns of the tfl dialect that are not rules.
#include <float.h>
#include <math.h>

#include "dialects/tf/inexact.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/rule.h"

enum { MAX_TRANSPOSED_RANK = 6 };

static bool is_extreme(Attr bound, int sign) {
  DType dtype = dense_dtype(bound);
  return bound->is_splat && (dtype == DT_F32 || dtype == DT_F64) &&
         sign * dense_float(bound, 0) >= (dtype == DT_F32 ? FLT_MAX : DBL_MAX);
}

PATTERN(repack) {
  const Op *unpack = defined_by(op_operand(op, 0), OP_TFL_unpack);
  return unpack && values_equal(unpack->results, op->operands) &&
         op_int(unpack, "axis") == op_int(op, "axis") &&
         operand_type(unpack, 0) == result_type(op, 0) &&
         op_replace_with(op, op_operand(unpack, 0));
}

// LiteRT's fast kernels want indices of 32 bits. A slice's start and size must keep one type.
PATTERN(narrow_indices) {
  int end = op->id == OP_TFL_slice ? 3 : 2;
  bool has_wide = false;
  for (int i = 1; i < end; i++) {
    if (!has_dtype(op_operand(op, i), DT_I64)) continue;
    if (!value_dense(op_operand(op, i))) return false;
    has_wide = true;
  }
  for (int i = 1; has_wide && i < end; i++)
    op_set_operand(op, i, tfl_to_i32(builder, op_operand(op, i)));
  return has_wide;
}

PATTERN(drop_zero_bias) {
  int index = op->id == OP_TFL_lstm ? 17 : 2;
  if (!dense_is_all(value_dense(op_operand(op, index)), 0)) return false;
  op_set_operand(op, index, tfl_none(builder));
  return true;
}

// Brings a transposition within the rank that LiteRT has a kernel for.
PATTERN(transpose_without_unit_axes) {
  Type input = operand_type(op, 0), result = result_type(op, 0);
  Ints permutation, dims = {0}, order = {0};
  if (input->rank <= MAX_TRANSPOSED_RANK || !type_is_static(input) || !type_is_static(result) ||
      is_quantized_per_axis(input) || !value_ints(scratch, op_operand(op, 1), &permutation) ||
      !is_permutation(permutation))
    return false;
  Ints positions = ints_filled(scratch, input->rank, 0);
  for (int axis = 0; axis < input->rank; axis++) {
    positions.items[axis] = dims.count;
    if (type_dim(input, axis) != 1) vec_push(scratch, &dims, type_dim(input, axis));
  }
  if (dims.count > MAX_TRANSPOSED_RANK) return false;
  FOR_EACH(axis, permutation)
    if (type_dim(input, axis) != 1) vec_push(scratch, &order, positions.items[axis]);
  Value *moved = tfl_transpose(builder, tfl_reshape(builder, op_operand(op, 0), dims), order);
  return op_replace_with(op, tfl_reshape(builder, moved, result->dims));
}

// A value that nothing reads, or that the body passes on unchanged, need not be part of the loop's
// state. A resource stays, since it orders the loop among the other ops that use it.
PATTERN(capture_invariants) {
  Block *cond = op_body(op, 0), *body = op_body(op, 1);
  if (body->last->operands.count != op->operands.count) return false;
  bool *is_invariant = NEW_ARRAY(scratch, bool, op->operands.count), changed = false;
  for (int i = 0; i < op->operands.count; i++) {
    Value *initial = op_operand(op, i);
    Values copies = VALUES(block_arg(cond, i), block_arg(body, i), op_result(op, i));
    bool is_unused = true, is_passed_on = op_operand(body->last, i) == block_arg(body, i);
    FOR_EACH(copy, copies) is_unused &= no_uses(copy);
    is_invariant[i] =
        is_unused || (is_passed_on && !has_dtype(initial, DT_RESOURCE) &&
                      (initial->type == result_type(op, i) || no_uses(op_result(op, i))));
    if (!is_invariant[i]) continue;
    FOR_EACH(copy, copies) value_replace_uses(copy, initial);
    changed = true;
  }
  if (!changed) return false;
  op_erase_operands(body->last, is_invariant);
  block_erase_args(cond, is_invariant);
  block_erase_args(body, is_invariant);
  op_erase_operands(op, is_invariant);
  op_erase_results(op, is_invariant);
  return true;
}

#include "dialects/tfl/canonical.rules.inc"
