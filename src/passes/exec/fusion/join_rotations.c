// Writes a rotary position embedding without its split and its join, so that it becomes one chain.
// The halves of the last axis get an axis of their own, and reversing that swaps them.
//
//   %low, %high = exec.split(%x)
//   %y = exec.concat(%low * %cos - %high * %sin, %high * %cos + %low * %sin)
//       =>    %pairs = exec.reshape(%x) : [..., 2, half]
//             %y = exec.reshape(%pairs * %cos + exec.reverse(%pairs) * (%sin * [[-1], [1]]))
#include "base/strided_slice.h"
#include "passes/exec/fusion/fusion.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static bool is_last_axis(const Value *axis, const Value *x) {
  int64_t listed;
  return value_int(axis, &listed) && (listed == -1 || listed == x->type->rank - 1);
}

// Where a slice starts along the last axis, if it takes all of the others. Else DYNAMIC.
static int64_t start_of_slice(Arena *scratch, const Value *part) {
  const Op *op = part->op;
  Type whole = operand_type(op, 0);
  Ints lists[3] = {0};
  if (op->id == OP_EXEC_split)
    return is_last_axis(op_operand(op, 1), part) && op->results.count == 2
               ? part->index * type_dim(result_type(op, 0), -1)
               : DYNAMIC;
  for (int i = 1; i < op->operands.count; i++)
    if (!value_ints(scratch, op_operand(op, i), &lists[i - 1]) ||
        lists[i - 1].count != lists[0].count)
      return DYNAMIC;
  if (op->id == OP_EXEC_slice) {
    for (int axis = 0; axis < lists[0].count - 1; axis++)
      if (lists[0].items[axis] ||
          (lists[1].items[axis] != -1 && lists[1].items[axis] != type_dim(whole, axis)))
        return DYNAMIC;
    return lists[0].count ? vec_last(lists[0]) : DYNAMIC;
  }
  SliceSpec spec = {lists[0].count,
                    lists[0].items,
                    lists[1].items,
                    lists[2].items,
                    op_int(op, "begin_mask"),
                    op_int(op, "end_mask"),
                    op_int(op, "ellipsis_mask"),
                    op_int(op, "new_axis_mask"),
                    op_int(op, "shrink_axis_mask")};
  StridedSlice slice;
  if (spec.new_axis_mask || spec.shrink_axis_mask ||
      !strided_slice_resolve(scratch, whole->dims, &spec, &slice, &(Error){0}))
    return DYNAMIC;
  for (int axis = 0; axis < whole->rank - 1; axis++)
    if (!slice.ranges[axis].is_whole) return DYNAMIC;
  return slice.ranges[whole->rank - 1].step == 1 ? slice.ranges[whole->rank - 1].start : DYNAMIC;
}

// The tensor that these are the two halves of, along its last axis; or NULL.
static Value *whole_of(Arena *scratch, const Value *low, const Value *high) {
  Value *x = low->op && low->op->operands.count ? op_operand(low->op, 0) : NULL;
  if (!x || !has_floats(x) || !can_split_an_axis(x)) return NULL;
  const Value *parts[] = {low, high};
  for (int i = 0; i < 2; i++) {
    const Op *op = parts[i]->op;
    int64_t half = has_rank(parts[i], x->type->rank) ? type_dim(parts[i]->type, -1) : 0;
    if ((!op_is(op, OP_EXEC_split) && !op_is(op, OP_EXEC_slice) &&
         !op_is(op, OP_EXEC_strided_slice)) ||
        op_operand(op, 0) != x || half < 1 || type_dim(x->type, -1) != 2 * half ||
        start_of_slice(scratch, parts[i]) != i * half)
      return NULL;
  }
  return x;
}

// Whether it has `size` numbers along its last axis, and leaves the shape of `x` as it is.
static bool is_table_for(const Value *table, const Value *x, int64_t size) {
  if (!can_split_an_axis(table) || table->type->rank > x->type->rank ||
      type_dim(table->type, -1) != size)
    return false;
  for (int axis = -2; axis >= -table->type->rank; axis--)
    if (type_dim(table->type, axis) != 1 &&
        (type_dim(table->type, axis) != type_dim(x->type, axis)))
      return false;
  return true;
}

static bool fit_halves(const Value *x, const Value *cos, const Value *sin) {
  int64_t half = type_dim(x->type, -1) / 2;
  return is_table_for(cos, x, half) && is_table_for(sin, x, half);
}

static bool fit_whole(const Value *x, const Value *cos, const Value *sin) {
  return is_table_for(cos, x, type_dim(x->type, -1)) && is_table_for(sin, x, type_dim(x->type, -1));
}

static Value *in_halves(Builder *builder, Arena *scratch, Value *x, int64_t half) {
  Ints dims = dims_splice(scratch, x->type->dims, x->type->rank - 1, 1,
                          INTS(type_dim(x->type, -1) / half, half));
  return reshaped_to(builder, x, dims);
}

// `sum` is the addition that it takes the place of.
static Value *rotated(Builder *builder, Arena *scratch, const Op *sum, Value *x, Value *cos,
                      Value *sin) {
  int64_t half = type_dim(x->type, -1) / 2;
  Value *pairs = in_halves(builder, scratch, x, half);
  Value *signs = exec_const(
      builder, attr_dense_floats(type_with_dims(x->type, INTS(2, 1)), (double[]){-1, 1}));
  Value *signed_sin = EXEC(builder, mul, in_halves(builder, scratch, sin, half), signs);
  Value *swapped = EXEC(builder, reverse, pairs, exec_ints(builder, INTS(x->type->rank - 1)));
  Value *first = EXEC(builder, mul, pairs, in_halves(builder, scratch, cos, half));
  Value *y = build(builder, OP_EXEC_add, VALUES(first, EXEC(builder, mul, swapped, signed_sin)),
                   NULL, ATTRS({"saturate", op_attr(sum, "saturate")}));
  Ints dims = ints_copy(scratch, y->type->dims);
  dims.count--, vec_last(dims) = 2 * half;
  return reshaped_to(builder, y, dims);
}

#include "passes/exec/fusion/join_rotations.rules.inc"

static bool run(PassRun *run) {
  if (ops_of_kind(run->scratch, run->op, OP_EXEC_concat).count)
    apply_patterns(run->op, &join_rotations_rules);
  return true;
}

const Pass exec_join_rotations_pass = {
    .name = "exec-join-rotations",
    .summary = "Write rotary position embeddings so that each becomes one pass over memory",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
