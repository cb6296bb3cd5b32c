// Writes changes of shape as tfl.reshape, moves arithmetic before them, and drops needless ones.
#include "passes/tfl/optimize/optimize.h"

// Whether a constant can give its shape to tfl.reshape.
static bool is_describable(const Value *value) {
  int unknown = 0;
  FOR_EACH(dim, value->type->dims) unknown += dim == DYNAMIC;
  return is_ranked(value) && unknown <= 1 && !(unknown && ints_contain(value->type->dims, 0));
}

// Redoes `move` on `value`, in the place of `op`.
static bool move_afterwards(Builder *builder, Op *op, const Op *move, Value *value) {
  Value *moved = copy_with(builder, move, move->operands, result_type(op, 0));
  op_set_operand(moved->op, 0, value);
  return op_replace_with(op, moved);
}

PATTERN(apply_before_moving) {
  Value *moved = op_operand(op, 0);
  OpId id = moved->op ? moved->op->id : 0;
  if ((id != OP_TFL_reshape && id != OP_TFL_transpose && id != OP_TFL_squeeze &&
       id != OP_TFL_expand_dims && id != OP_TFL_depth_to_space) ||
      !one_use(moved) || !have_same_element_type(moved, op_result(op, 0)))
    return false;
  Value *input = op_operand(moved->op, 0);
  return move_afterwards(builder, op, moved->op,
                         copy_with(builder, op, VALUES(input), input->type));
}

static bool ends_with(const Value *value, Ints dims) {
  int rank = value->type->rank;
  return rank >= dims.count &&
         ints_equal(SUBLIST(value->type->dims, rank - dims.count, dims.count), dims);
}

static Ints without_leading_ones(Ints dims) {
  while (dims.count && dims.items[0] == 1) dims = SUBLIST(dims, 1, dims.count - 1);
  return dims;
}

static bool is_only_used_by(const Value *value, const Op *op) {
  FOR_USES(use, value) {
    if (use->op != op) return false;
  }
  return true;
}

// The second operand as it must be before the first one's reshape. NULL, with nothing built, if
// there is no such value.
static Value *operand_before_reshape(Builder *builder, const Op *op, const Value *input) {
  Value *reshaped = op_operand(op, 0), *other = op_operand(op, 1);
  Attr constant = value_dense(other);
  if (!constant) {
    bool is_alike = defined_by(other, OP_TFL_reshape) && is_only_used_by(other, op) &&
                    have_same_static_shape(other, reshaped) &&
                    have_same_static_shape(op_operand(other->op, 0), input);
    return is_alike ? op_operand(other->op, 0) : NULL;
  }
  Ints dims = constant->type->dims;
  if (ends_with(reshaped, dims) && ends_with(input, dims)) return other;
  // A layer's channels that are split into heads: the constant can then go into its bias.
  bool covers_channels = defined_by(input, OP_TFL_fully_connected) &&
                         dims.count <= reshaped->type->rank &&
                         ends_with(reshaped, without_leading_ones(dims)) &&
                         dense_count(constant) == type_dim(input->type, -1);
  return covers_channels
             ? arith_constant(builder,
                              dense_reshape(constant, type_with_dims(constant->type,
                                                                     INTS(dense_count(constant)))))
             : NULL;
}

PATTERN(combine_before_reshaping) {
  Value *reshaped = op_operand(op, 0);
  if (!defined_by(reshaped, OP_TFL_reshape) || !is_only_used_by(reshaped, op) ||
      !is_plain(reshaped))
    return false;
  Value *input = op_operand(reshaped->op, 0);
  // A layer can give its input's axes back by itself, and only a constant would be fused into it.
  if (defined_by(input, OP_TFL_fully_connected) && op_operand(op, 1) == reshaped &&
      operand_type(input->op, 0)->rank == reshaped->type->rank)
    return false;
  Value *other = has_rank_at_most(input, MAX_BROADCAST_RANK)
                     ? operand_before_reshape(builder, op, input)
                     : NULL;
  if (!other) return false;
  Type type = type_with_element(input->type, type_element(result_type(op, 0)));
  return move_afterwards(builder, op, reshaped->op,
                         copy_with(builder, op, VALUES(input, other), type));
}

// Adding leading axes, or repeating along axes of size 1, where every user would do so by itself.
PATTERN(leave_broadcast_to_users) {
  Value *input = op_operand(op, 0), *result = op_result(op, 0);
  if (!has_static_shape(input) || !has_static_shape(result) ||
      !has_rank_at_most(result, MAX_BROADCAST_RANK) || !result->uses ||
      type_broadcast(input->type, result->type) != result->type)
    return false;
  FOR_USES(use, result) {
    const Op *user = use->op;
    if (user->info->dialect != &tfl_dialect || user->id == OP_TFL_prelu ||
        user->operands.count != 2 || !has_rank_at_most(op_result(user, 0), MAX_BROADCAST_RANK) ||
        op_operand(user, 0) == op_operand(user, 1) ||
        !tf_broadcasts_operand(user, use_index(use), input->type))
      return false;
  }
  return op_replace_with(op, input);
}

// Between two reshapes, axes that stay of size 1 only raise the rank of a broadcast.
PATTERN(broadcast_without_unit_axes) {
  Value *wide = op_operand(op, 0);
  if (!defined_by(wide, OP_TFL_broadcast_to) || !one_use(wide) || !has_static_shape(wide) ||
      !ints_contain(wide->type->dims, 1))
    return false;
  Value *narrow = op_operand(wide->op, 0);
  if (!defined_by(narrow, OP_TFL_reshape) || !has_static_shape(narrow) ||
      !has_rank(narrow, wide->type->rank))
    return false;
  Ints from = {0}, to = {0};
  for (int axis = 0; axis < wide->type->rank; axis++) {
    if (type_dim(wide->type, axis) == 1) continue;
    vec_push(scratch, &from, type_dim(narrow->type, axis));
    vec_push(scratch, &to, type_dim(wide->type, axis));
  }
  Value *input = tfl_reshape(builder, op_operand(narrow->op, 0), from);
  Value *shape = arith_constant(builder, attr_int_vector(op->context, DT_I64, to));
  op_set_operand(
      op, 0, copy_with(builder, wide->op, VALUES(input, shape), type_with_dims(wide->type, to)));
  return true;
}

// Items that are joined along the axis that followed theirs lie as they did.
PATTERN(rejoin_unpacked) {
  const Op *unpack = op->operands.count ? defined_by(op_operand(op, 0), OP_TFL_unpack) : NULL;
  Value *result = op_result(op, 0);
  int from, to;
  if (!unpack || !tfl_is_unfused(op) || !values_equal(op->operands, unpack->results) ||
      !has_static_shape(result) || !have_same_element_type(result, op_operand(unpack, 0)) ||
      !axis_resolve(op_int(unpack, "axis"), result->type->rank + 1, &from) ||
      !axis_resolve(op_int(op, "axis"), result->type->rank, &to) || from != to)
    return false;
  Value *shape = pseudo_const(builder, attr_int_vector(op->context, DT_I32, result->type->dims));
  return op_replace_with(op, build(builder, OP_TFL_reshape, VALUES(op_operand(unpack, 0), shape),
                                   result->type, NO_ATTRS));
}

#include "passes/tfl/optimize/reshapes.rules.inc"
