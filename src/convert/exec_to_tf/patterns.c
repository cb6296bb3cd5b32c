#include "convert/exec_to_tf/patterns.h"

// LiteRT also takes a vector of one element where TensorFlow wants a scalar.
static bool wants_scalar(const OpInfo *info, int index) {
  static const char *const names[] = {
      "axis",  "dim",      "dimension", "split_dim", "constant_values", "default_value",
      "depth", "on_value", "off_value", "k",         "num_segments",    "num_samples"};
  if (index >= info->operand_count || info->id == OP_TF_ReverseV2) return false;
  for (int i = 0; i < COUNT_OF(names); i++)
    if (!strcmp(info->operands[index].name, names[i])) return true;
  return info->id == OP_TF_Fill && index == 1;
}

// The op `id` on the same operands, with the attributes of the same names.
static Values build_equivalent(Builder *builder, Arena *scratch, const Op *op, OpId id) {
  Context *context = op->context;
  const OpInfo *info = op_info_of(context, id);
  Values operands = {0};
  FOR_EACH(operand, op->operands) {
    bool is_reshaped = wants_scalar(info, operands.count) && type_element_count(operand->type) == 1;
    vec_push(scratch, &operands, is_reshaped ? exec_scalar(builder, operand) : operand);
  }
  NamedAttrs attrs = {0};
  FOR_EACH(entry, op->attrs->entries) {
    if (attr_is_number(entry.value, DT_I32)) entry.value = attr_i64(context, entry.value->integer);
    if (attr_decl(info, entry.name)) vec_push(scratch, &attrs, entry);
  }
  // LiteRT always pads its boxes, and never checks the order of sparse indices.
  if (attr_decl(info, "pad_to_max_output_size"))
    vec_push(scratch, &attrs, (NamedAttr){"pad_to_max_output_size", attr_bool(context, true)});
  if (attr_decl(info, "validate_indices"))
    vec_push(scratch, &attrs, (NamedAttr){"validate_indices", attr_bool(context, false)});
  return build_op(builder, id, operands, types_of(scratch, op->results), attrs)->results;
}

static Value *convolution(Builder *builder, const Op *op, OpId id, Values operands) {
  return build(builder, id, operands, result_type(op, 0),
               ATTRS({"strides", window_list(op, "strides", 1, 1)},
                     {"dilations", window_list(op, "dilations", 1, 1)},
                     {"explicit_paddings", window_list(op, "pads", 2, 0)},
                     {"padding", op_attr(op, "padding")}));
}

PATTERN(control_flow) {
  bool is_loop = op->id == OP_EXEC_while || op->id == OP_TFL_while;
  if (is_loop && op_body(op, 1)->last->operands.count != op->results.count) return false;
  Op *test = is_loop ? op_body(op, 0)->last : op;
  op_set_operand(test, 0, exec_scalar((Builder[]){builder_before(test)}, op_operand(test, 0)));
  if (!op_body(op, 1)) {
    Builder end =
        builder_at_end(region_add_block(op->context, op_region(op, 1), NO_TYPES), op->loc);
    build_op(&end, OP_TF_Yield, NO_VALUES, NO_TYPES, NO_ATTRS);
  }
  FOR_EACH(region, op->regions) op_set_kind(region->first->last, OP_TF_Yield);
  op_set_kind(op, is_loop ? OP_TF_WhileRegion : OP_TF_IfRegion);
  op_set_attr(op, "is_stateless", attr_bool(op->context, false));
  if (is_loop) op_set_attr(op, "shape_invariant", attr_unit(op->context));
  return true;
}

#include "convert/exec_to_tf/patterns.rules.inc"
