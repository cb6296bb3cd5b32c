#include "dialects/tfl/tfl.h"

#include "dialects/tfl/hooks.h"

Op *tfl_materialize_constant(Builder *builder, Attr value, Type type) {
  if (value->kind == ATTR_UNIT) return type->kind == TYPE_NONE ? tfl_none(builder)->op : NULL;
  if (!value->type || !type_is_shaped(value->type)) return NULL;
  if (value->type == type) return arith_constant(builder, value)->op;
  return build_op(builder, OP_TFL_pseudo_const, NO_VALUES, TYPES(type), ATTRS({"value", value}));
}

Value *tfl_none(Builder *builder) {
  Context *context = builder->context;
  return build(builder, OP_TFL_no_value, NO_VALUES, type_none(context),
               ATTRS({"value", attr_unit(context)}));
}

Value *tfl_i32(Builder *builder, int64_t value) {
  return arith_constant(builder, attr_int_scalar(builder->context, DT_I32, value));
}

Value *tfl_i32_vector(Builder *builder, Ints values) {
  return arith_constant(builder, attr_int_vector(builder->context, DT_I32, values));
}

Value *tfl_to_i32(Builder *builder, Value *value) {
  Type i32 = type_of_dtype(builder->context, DT_I32);
  if (type_element(value->type) == i32) return value;
  if (defined_by(value, OP_TFL_cast) && type_dtype(value->type) == DT_I64 &&
      type_element(operand_type(value->op, 0)) == i32)
    return op_operand(value->op, 0);
  Ints ints;
  if (!value_ints(builder->context->arena, value, &ints))
    return build(builder, OP_TFL_cast, VALUES(value), type_with_element(value->type, i32),
                 NO_ATTRS);
  // An end of a slice may be as large as it can be, to mean "all".
  for (int i = 0; i < ints.count; i++)
    ints.items[i] = max_int(INT32_MIN, min_int(ints.items[i], INT32_MAX));
  return arith_constant(builder,
                        attr_dense_ints(type_with_element(value_dense(value)->type, i32), ints));
}

Value *tfl_reshape(Builder *builder, Value *value, Ints dims) {
  Value *shape = tfl_i32_vector(builder, dims);
  return build(builder, OP_TFL_reshape, VALUES(value, shape), NULL, NO_ATTRS);
}

Value *tfl_transpose(Builder *builder, Value *value, Ints permutation) {
  Value *order = tfl_i32_vector(builder, permutation);
  return build(builder, OP_TFL_transpose, VALUES(value, order), NULL, NO_ATTRS);
}

Value *tfl_binary(Builder *builder, OpId id, Value *x, Value *y) {
  Context *context = builder->context;
  Attr none = attr_decl(op_info_of(context, id), ACTIVATION) ? attr_string(context, "NONE") : NULL;
  return build(builder, id, VALUES(x, y), NULL, ATTRS({ACTIVATION, none}));
}

bool tfl_is_within_limits(Op *op, CheckKind strictest) {
  op->context->muted++;
  bool is_within = verify_limits(op, strictest);
  op->context->muted--;
  return is_within;
}

bool tfl_keeps_no_state(const Op *op) { return !op_has_attr(op, TFL_KEEPS_STATE); }

bool tfl_is_state_operand(const Op *op, int index) {
  const OpInfo *info = op->info;
  if (op->id == OP_TFL_basic_lstm)
    return (index == 1 || index == 4) && op_has_attr(op, TFL_KEEPS_STATE);
  return info->dialect == &tfl_dialect && index < info->operand_count &&
         str_ends_with(str(info->operands[index].name), "_state");
}

const char *const intermediate_attrs[INTERMEDIATE_COUNT] = {
    "input_to_input_intermediate", "input_to_forget_intermediate", "input_to_cell_intermediate",
    "input_to_output_intermediate", "effective_hidden_scale_intermediate"};

static Attr pair_of(const Op *op, const char *height, const char *width) {
  if (!op_attr(op, height)) return NULL;
  return attr_int_array(op->context, INTS(op_int(op, height), op_int(op, width)));
}

Attr tfl_strides(const Op *op) { return pair_of(op, "stride_h", "stride_w"); }
Attr tfl_dilations(const Op *op) { return pair_of(op, "dilation_h_factor", "dilation_w_factor"); }
