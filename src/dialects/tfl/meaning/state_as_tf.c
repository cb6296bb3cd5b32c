// The tfl ops for control flow, variables and tables.
#include "dialects/tf/tf.h"
#include "dialects/tfl/meaning/meaning.h"
#include "dialects/tfl/tfl.h"

static bool replace_with_regions(Op *op, Op *raised) {
  for (int i = 0; i < 2; i++) {
    region_take_blocks(op_region(raised, i), op_region(op, i));
    if (!op_body(raised, i)) {
      Builder builder =
          builder_at_end(region_add_block(op->context, op_region(raised, i), NO_TYPES), op->loc);
      build_op(&builder, OP_TF_Yield, NO_VALUES, NO_TYPES, NO_ATTRS);
    }
    op_set_kind(op_body(raised, i)->last, OP_TF_Yield);
  }
  return op_replace(op, raised->results);
}

PATTERN(raise_while) {
  if (op_body(op, 1)->last->operands.count != op->results.count) return false;
  Op *test = op_body(op, 0)->last;
  Builder inside = builder_before(test);
  op_set_operand(test, 0, tf_as_scalar(&inside, op_operand(test, 0)));
  NamedAttrs attrs = ATTRS({"is_stateless", attr_bool(op->context, false)},
                           {"shape_invariant", attr_unit(op->context)});
  return replace_with_regions(op, build_op(builder, OP_TF_WhileRegion, op->operands,
                                           types_of(scratch, op->results), attrs));
}

PATTERN(raise_if) {
  Value *condition = tf_as_scalar(builder, op_operand(op, 0));
  return replace_with_regions(op, build_op(builder, OP_TF_IfRegion, VALUES(condition),
                                           types_of(scratch, op->results),
                                           ATTRS({"is_stateless", attr_bool(op->context, false)})));
}

// A handle's type must say what it holds, and only its users tell.
PATTERN(raise_variable) {
  Type element = type_of_dtype(op->context, DT_F32);
  FOR_USES(use, op_result(op, 0)) {
    OpId id = use->op->id;
    if (id == OP_TFL_read_variable || id == OP_TF_ReadVariableOp)
      element = type_element(result_type(use->op, 0));
    if (id == OP_TFL_assign_variable || id == OP_TF_AssignVariableOp)
      element = type_element(operand_type(use->op, 1));
  }
  return op_replace_with(op, build(builder, OP_TF_VarHandleOp, NO_VALUES,
                                   tf_resource_type(type_unranked(element)), op->attrs->entries));
}

PATTERN(raise_table) {
  Context *context = op->context;
  const char *name = format(scratch, "table_%lld", (long long)op_int(op, "table_id"));
  return op_replace_with(op, build(builder, OP_TF_HashTableV2, NO_VALUES,
                                   type_scalar_tensor(type_of_dtype(context, DT_RESOURCE)),
                                   ATTRS({"shared_name", attr_string(context, name)},
                                         {"key_dtype", op_attr(op, "key_dtype")},
                                         {"value_dtype", op_attr(op, "value_dtype")})));
}

#include "dialects/tfl/meaning/state_as_tf.rules.inc"
