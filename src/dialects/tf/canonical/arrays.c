// Canonical forms of the ops that reshape, repeat and read arrays.
#include "dialects/tf/tf.h"
#include "rewrite/rule.h"

// A change of width adds or drops an axis, so two changes must undo each other to act as one.
static bool bitcasts_compose(const Value *first, const Value *middle, const Value *last) {
  int a = dtype_bits(type_dtype(first->type)), b = dtype_bits(type_dtype(middle->type));
  int c = dtype_bits(type_dtype(last->type));
  return a == b || b == c || a == c;
}

PATTERN(split_off_static_shapes) {
  bool *is_static = NEW_ARRAY(scratch, bool, op->operands.count), changed = false;
  for (int i = 0; i < op->operands.count; i++) {
    is_static[i] = has_static_shape(op_operand(op, i));
    if (!is_static[i]) continue;
    Value *shape =
        build(builder, OP_TF_Shape, VALUES(op_operand(op, i)), result_type(op, i), NO_ATTRS);
    value_replace_uses(op_result(op, i), shape);
    changed = true;
  }
  if (!changed) return false;
  op_erase_results(op, is_static);
  op_erase_operands(op, is_static);
  return true;
}

// Tiling along axes of size 1 is broadcasting, which a user may do by itself.
PATTERN(broadcast_instead_of_tiling) {
  Value *input = op_operand(op, 0), *tiled = op_result(op, 0);
  if (!has_static_shape(input) || !has_static_shape(tiled) ||
      type_broadcast(input->type, tiled->type) != tiled->type)
    return false;
  bool changed = false;
  FOR_USES(use, tiled) {
    if (!tf_broadcasts_operand(use->op, use_index(use), input->type)) continue;
    op_set_operand(use->op, use_index(use), input);
    changed = true;
  }
  return changed;
}

static bool is_only_used_by(const Value *value, OpId id) {
  FOR_USES(use, value) {
    if (use->op->id != id) return false;
  }
  return value->uses != NULL;
}

// A list that is made from a tensor and only indexed need not exist.
PATTERN(gather_from_list) {
  if (tf_is_variant(operand_type(op, 0)) ||
      !is_only_used_by(op_result(op, 0), OP_TF_TensorListGetItem))
    return false;
  Value *axis = tf_const_int(builder, DT_I32, 0);
  FOR_USES(use, op_result(op, 0)) {
    Op *get = use->op;
    Builder at_get = builder_before(get);
    Value *item =
        build(&at_get, OP_TF_GatherV2, VALUES(op_operand(op, 0), op_named(get, "index"), axis),
              result_type(get, 0), ATTRS({"batch_dims", attr_i64(op->context, 0)}));
    tf_copy_device_and_underscored_attrs(get, item->op);
    op_replace_with(get, item);
  }
  return true;
}

PATTERN(read_uncast_variable) {
  return tf_is_resource(operand_type(op, 0)) &&
         is_only_used_by(op_result(op, 0), OP_TF_ReadVariableOp) &&
         op_replace_with(op, op_operand(op, 0));
}

#include "dialects/tf/canonical/arrays.rules.inc"
