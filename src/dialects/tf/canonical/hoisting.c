// Turns an element-wise op on each of many pieces into one op on the whole.
//
//   concat(log1p(a), log1p(b))     =>    log1p(concat(a, b))
//   concat(a * 2, b * 3, c)        =>    concat(a, b, c) * pack(2, 3, 1)
#include "dialects/tf/tf.h"
#include "rewrite/rule.h"

static Value *build_like(Builder *builder, const Op *model, OpId id, Values operands, Type type,
                         NamedAttrs attrs) {
  Value *value = build(builder, id, operands, type, attrs);
  tf_copy_device_and_underscored_attrs(model, value->op);
  return value;
}

static const Op *first_piece_op(const Op *concat, Traits trait) {
  const Op *first = concat->operands.count > 1 ? op_operand(concat, 0)->op : NULL;
  return first && op_has_trait(first, trait) ? first : NULL;
}

PATTERN(hoist_unary_out_of_concat) {
  const Op *first = first_piece_op(op, TRAIT_TF_CWISE_UNARY);
  if (!first) return false;
  Values operands = {0};
  FOR_EACH(piece, op_group(op, "values")) {
    if (!defined_by(piece, first->id)) return false;
    vec_push(scratch, &operands, op_operand(piece->op, 0));
  }
  vec_push(scratch, &operands, op_named(op, "axis"));
  Value *whole = build_like(builder, op, OP_TF_ConcatV2, operands, result_type(op, 0), NO_ATTRS);
  return op_replace_with(op,
                         build_like(builder, op, first->id, VALUES(whole), whole->type, NO_ATTRS));
}

// Whether each piece is one column, and those of kind `id` combine a column with a scalar.
static bool are_scaled_columns(Values pieces, OpId id, int scalar, int rank) {
  FOR_EACH(piece, pieces) {
    const Op *binary = defined_by(piece, id);
    const Value *column = binary ? op_operand(binary, 1 - scalar) : piece;
    if (!has_rank(column, rank) || type_dim(column->type, -1) != 1) return false;
    // A column that has no scalar is given the neutral one, which only works on the right.
    if (binary ? !has_rank(op_operand(binary, scalar), 0) : scalar == 0) return false;
  }
  return true;
}

PATTERN(hoist_binary_out_of_concat) {
  const Op *first = first_piece_op(op, TRAIT_TF_CWISE_BINARY);
  Values pieces = op_group(op, "values");
  Type type = result_type(op, 0);
  int64_t axis;
  if (!first || !value_int(op_named(op, "axis"), &axis) || axis < 0 || axis != type->rank - 1)
    return false;
  int others = 0;
  FOR_EACH(piece, pieces) others += !defined_by(piece, first->id);
  int scalar = has_rank(op_operand(first, 1), 0);
  if (2 * others >= pieces.count || !are_scaled_columns(pieces, first->id, scalar, type->rank))
    return false;

  bool adds = first->id == OP_TF_AddV2 || first->id == OP_TF_Sub;
  Value *neutral = others ? tf_const_scalar(builder, type, !adds) : NULL;
  Values columns = {0}, scalars = {0};
  FOR_EACH(piece, pieces) {
    const Op *binary = defined_by(piece, first->id);
    vec_push(scratch, &columns, binary ? op_operand(binary, 1 - scalar) : piece);
    vec_push(scratch, &scalars, binary ? op_operand(binary, scalar) : neutral);
  }
  vec_push(scratch, &columns, op_named(op, "axis"));
  Value *sides[2];
  for (int i = 0; i < 2; i++) {
    sides[i] = i == scalar ? build_like(builder, op, OP_TF_Pack, scalars,
                                        type_with_dims(type, INTS(pieces.count)),
                                        ATTRS({"axis", attr_i64(op->context, 0)}))
                           : build_like(builder, op, OP_TF_ConcatV2, columns, type, NO_ATTRS);
  }
  return op_replace_with(
      op, build_like(builder, op, first->id, VALUES(sides[0], sides[1]), type, NO_ATTRS));
}

PATTERN(hoist_unary_out_of_unpack) {
  const Op *first = NULL;
  FOR_EACH(piece, op->results) {
    if (!one_use(piece)) return false;
    const Op *user = piece->uses->op;
    if (!first) first = user;
    if (!op_has_trait(user, TRAIT_TF_CWISE_UNARY) || user->id != first->id ||
        result_type(user, 0) != piece->type)
      return false;
  }
  if (!first) return false;
  op_set_operand(op, 0,
                 build_like(builder, op, first->id, op->operands, operand_type(op, 0), NO_ATTRS));
  FOR_EACH(piece, op->results) op_replace_with(piece->uses->op, piece);
  return true;
}

#include "dialects/tf/canonical/hoisting.rules.inc"
