// Leaves broadcasting to the ops that do it by themselves, and delays it past those that do not.
//
//   tfl.mul(%x, tfl.broadcast_to(%y))    =>    tfl.mul(%x, %y)
//   tfl.abs(tfl.broadcast_to(%x))        =>    tfl.broadcast_to(tfl.abs(%x))
#include "dialects/arith/arith.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

enum { MAX_BROADCAST_RANK = 4, MAX_SELECT_RANK = 5 };

static bool is_select(const Op *op) {
  return op->id == OP_TFL_select || op->id == OP_TFL_select_v2;
}

// The condition of a tfl.select may stand for rows, which is not broadcasting.
static bool can_broadcast(const Op *op) {
  Type type = result_type(op, 0);
  FOR_EACH(operand, op->operands)
    if (!is_ranked(operand) || type_element(operand->type)->kind == TYPE_DIALECT) return false;
  return type_is_ranked(type) &&
         type->rank <= (is_select(op) ? MAX_SELECT_RANK : MAX_BROADCAST_RANK) &&
         (op->id != OP_TFL_select || operand_type(op, 0)->rank == type->rank);
}

// The type of what the value repeats, or NULL.
static Type repeated_type(const Value *value) {
  Attr constant = value_dense(value);
  if (constant && constant->is_splat && dense_count(constant) > 1)
    return type_with_dims(value->type, NO_INTS);
  if (defined_by(value, OP_TFL_fill)) return operand_type(value->op, 1);
  return defined_by(value, OP_TFL_broadcast_to) ? operand_type(value->op, 0) : NULL;
}

static Value *repeated_value(Builder *builder, const Value *value) {
  Type type = repeated_type(value);
  if (value_dense(value))
    return build(builder, OP_ARITH_constant, NO_VALUES, type,
                 ATTRS({"value", attr_splat(type, dense_data(value_dense(value)))}));
  return op_operand(value->op, value->op->id == OP_TFL_fill);
}

// The op's result if operand `index` were of `type`, or NULL.
static Type result_with(const Op *op, int index, Type type) {
  if (!type || !type_is_ranked(type)) return NULL;
  for (int i = 0; type && i < op->operands.count; i++)
    if (i != index) type = type_broadcast(type, operand_type(op, i));
  return type ? type_with_element(type, type_element(result_type(op, 0))) : NULL;
}

static bool has_shape_of_operand(const Value *value, const Op *op) {
  const Op *shape = defined_by(value, OP_TFL_broadcast_to)
                        ? defined_by(op_operand(value->op, 1), OP_TFL_shape)
                        : NULL;
  FOR_EACH(operand, op->operands)
    if (shape && operand == op_operand(shape, 0)) return true;
  return false;
}

static bool absorb_broadcast(Builder *builder, Op *op, bool trusts_types) {
  if (!can_broadcast(op)) return false;
  for (int i = 0; i < op->operands.count; i++) {
    Value *operand = op_operand(op, i);
    if (result_with(op, i, repeated_type(operand)) != result_type(op, 0) ||
        !(has_static_shape(op_result(op, 0)) || has_shape_of_operand(operand, op) || trusts_types))
      continue;
    if (op->id == OP_TFL_select) op_set_kind(op, OP_TFL_select_v2);
    op_set_operand(op, i, repeated_value(builder, operand));
    return true;
  }
  return false;
}

PATTERN(fuse_broadcast) { return absorb_broadcast(builder, op, false); }
PATTERN(fuse_dynamic_broadcast) { return absorb_broadcast(builder, op, true); }

// Runs the op on what operand `index` repeats, which gives `type`, and broadcasts that to `shape`.
static bool broadcast_afterwards(Builder *builder, Op *op, int index, Type type, Value *shape) {
  Op *smaller = builder_insert(builder, op_clone(op, NULL));
  op_set_operand(smaller, index, op_operand(op_operand(op, index)->op, 0));
  value_set_type(op_result(smaller, 0), type);
  return op_replace_with(op,
                         build(builder, OP_TFL_broadcast_to, VALUES(op_result(smaller, 0), shape),
                               result_type(op, 0), NO_ATTRS));
}

PATTERN(delay_broadcast) {
  if (op->operands.count > 1 && !can_broadcast(op)) return false;
  for (int i = 0; i < op->operands.count; i++) {
    const Value *operand = op_operand(op, i);
    if (!defined_by(operand, OP_TFL_broadcast_to) || !one_use(operand) ||
        !have_same_static_shape(operand, op_result(op, 0)) ||
        type_element(result_type(op, 0))->kind == TYPE_DIALECT)
      continue;
    Type type = result_with(op, i, repeated_type(operand));
    if (type && type_is_static(type) && type != result_type(op, 0))
      return broadcast_afterwards(builder, op, i, type, op_operand(operand->op, 1));
  }
  return false;
}

PATTERN(delay_broadcast_past_sum) {
  const Value *input = op_operand(op, 0);
  Ints axes, dims = {0};
  if (!defined_by(input, OP_TFL_broadcast_to) || !one_use(input) || !has_static_shape(input) ||
      !has_static_shape(op_result(op, 0)) || !value_ints(scratch, op_operand(op, 1), &axes))
    return false;
  Type small = repeated_type(input);
  int rank = input->type->rank;
  if (!type_is_static(small) || small->rank != rank) return false;
  for (int axis = 0; axis < rank; axis++) {
    bool is_summed = ints_contain(axes, axis) || ints_contain(axes, axis - rank);
    if (is_summed && type_dim(small, axis) != type_dim(input->type, axis)) return false;
    if (!is_summed || op_bool(op, "keep_dims"))
      vec_push(scratch, &dims, is_summed ? 1 : type_dim(small, axis));
  }
  Builder start = builder_at_start(op->block, op->loc);
  return broadcast_afterwards(builder, op, 0, type_with_dims(result_type(op, 0), dims),
                              tfl_i32_vector(&start, result_type(op, 0)->dims));
}

// Only the batch may be repeated, and the other operand must have all of it.
PATTERN(fuse_broadcast_batch) {
  for (int i = 0; i < 2; i++) {
    const Value *operand = op_operand(op, i), *other = op_operand(op, 1 - i);
    Type small = defined_by(operand, OP_TFL_broadcast_to) ? repeated_type(operand) : NULL;
    if (!small || !type_is_static(small) || small->rank < 2 || !has_static_shape(operand) ||
        !has_static_shape(other) || other->type->rank != operand->type->rank ||
        type_dim(small, -1) != type_dim(operand->type, -1) ||
        type_dim(small, -2) != type_dim(operand->type, -2))
      continue;
    int batch = other->type->rank - 2;
    if (!ints_equal(SUBLIST(other->type->dims, 0, batch), SUBLIST(operand->type->dims, 0, batch)))
      continue;
    op_set_operand(op, i, op_operand(operand->op, 0));
    return true;
  }
  return false;
}

#include "passes/opt_only/tfl/broadcast_like.rules.inc"

static bool run_optimize_broadcast_like(PassRun *run) {
  PatternSets sets = PATTERN_SETS(&broadcast_like_rules, &dynamic_broadcast_like_rules);
  sets.count -= !option_flag(run, "unsafe-fuse-dynamic-shaped-broadcast");
  rewrite_greedily(run->op, (GreedyConfig){.patterns = sets});
  return true;
}

const Pass optimize_broadcast_like_pass = {
    .name = "tfl-optimize-broadcast-like",
    .summary = "Fuse broadcasts, fills and splats into the ops that broadcast",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS({"unsafe-fuse-dynamic-shaped-broadcast", OPTION_FLAG, NULL,
                             "Take open dimensions at the same place to be equal", NULL}),
    .run = run_optimize_broadcast_like,
};
