// The ops that have a builtin with the same operands and results.
#include "convert/tf_to_tfl/patterns.h"
#include "passes/tfl/build.h"
#include "rewrite/rule.h"

// The attributes of a builtin that the op names otherwise, or does without.
static const struct {
  const char *name, *tf_name, *fixed_text;
} other_attrs[] = {
    {ACTIVATION, NULL, "\"NONE\""},    {"beta", "beta", "1.0 : f32"},
    {"num_splits", "num_split", NULL}, {"offset", NULL, "false"},
    {"radius", "depth_radius", NULL},  {"values_count", "N", NULL},
};

static Attr builtin_attr(const Op *op, const AttrDecl *decl) {
  Attr attr = op_attr(op, decl->name);
  for (int i = 0; i < COUNT_OF(other_attrs); i++) {
    if (strcmp(decl->name, other_attrs[i].name) != 0) continue;
    attr = other_attrs[i].tf_name ? op_attr(op, other_attrs[i].tf_name) : NULL;
    if (!attr) attr = attr_literal(op->context, other_attrs[i].fixed_text);
  }
  if (!attr && str_ends_with(str(decl->name), "_mask")) return attr_i32(op->context, 0);
  bool is_too_wide = attr_is_number(attr, DT_I64) && !decl->constraint->accepts(attr);
  return is_too_wide ? attr_i32(op->context, attr->integer) : attr;
}

// LiteRT's cast always rounds.
static bool truncates_floats(const Op *op) {
  if (op->id != OP_TF_Cast || !op_bool(op, "Truncate")) return false;
  DType from = dtype_real_part(type_dtype(operand_type(op, 0))),
        to = dtype_real_part(type_dtype(result_type(op, 0)));
  return dtype_is_float(from) && dtype_is_float(to) && dtype_bits(to) < dtype_bits(from);
}

static bool has_plain_options(const Op *op) {
  Attr format = attr_decl(op->info, "data_format") ? op_attr(op, "data_format") : NULL;
  return (!format || attr_is_string(format, "NHWC")) && !truncates_floats(op) &&
         !tf_ignores_bad_indices(op);
}

static bool takes_only_i32(const ValueDecl *decl, const Value *operand) {
  int accepted = 0;
  FOR_EACH(dtype, INTS(DT_I16, DT_I32, DT_I64, DT_F32)) {
    Type type = type_with_element(operand->type, type_of_dtype(operand->type->context, dtype));
    if (!decl->constraint || decl->constraint->accepts(type)) accepted += dtype == DT_I32 ? 1 : 2;
  }
  return accepted == 1;
}

Values tfl_build_equivalent(Builder *builder, const Op *op, OpId id) {
  Arena *scratch = op->context->arena;
  const OpInfo *info = op_info_of(op->context, id);
  Values operands = {0};
  FOR_EACH(operand, op->operands) {
    bool is_narrowed = has_integers(operand) && operands.count < info->operand_count &&
                       takes_only_i32(&info->operands[operands.count], operand);
    vec_push(scratch, &operands, is_narrowed ? tfl_to_i32(builder, operand) : operand);
  }
  NamedAttrs attrs = {0};
  for (int i = 0; i < info->attr_count; i++)
    vec_push(scratch, &attrs, (NamedAttr){info->attrs[i].name, builtin_attr(op, &info->attrs[i])});
  return build_op(builder, id, operands, types_of(scratch, op->results), attrs)->results;
}

static Value *known_shape_of(Builder *builder, Value *value) {
  return has_static_shape(value)
             ? arith_constant(builder, attr_int_vector(builder->context, DT_I64, value->type->dims))
             : shape_of(builder, value, DT_I64);
}

// A condition comes last.
static Value *common_shape(Builder *builder, Values operands) {
  int count = operands.count, first = count - 2;
  Value *shape = known_shape_of(builder, operands.items[first]);
  for (int i = 1; i < count; i++) {
    Value *other = known_shape_of(builder, operands.items[(first + i) % count]);
    Type longer = type_dim(other->type, 0) > type_dim(shape->type, 0) ? other->type : shape->type;
    shape = build(builder, OP_TFL_broadcast_args, VALUES(shape, other), longer, NO_ATTRS);
  }
  return shape;
}

bool tfl_broadcast_operands(Builder *builder, Op *op) {
  Type common = result_type(op, 0);
  bool are_static = true, are_same = true, are_imposed = true;
  FOR_EACH(operand, op->operands) {
    if (!is_ranked(operand)) return false;
    are_static &= has_static_shape(operand);
    are_same &= have_same_static_shape(operand, op_operand(op, 0));
    are_imposed &= op_is(operand->op, OP_TFL_broadcast_to);
  }
  if (!type_is_ranked(common) || are_same || are_imposed) return false;
  Value *shape = are_static && type_is_static(common)
                     ? arith_constant(builder, attr_int_vector(op->context, DT_I64, common->dims))
                     : common_shape(builder, op->operands);
  for (int i = 0; i < op->operands.count; i++) {
    Value *operand = op_operand(op, i);
    Type type = type_with_dims(operand->type, common->dims);
    if (!type_is_static(type) || type != operand->type)
      op_set_operand(op, i,
                     build(builder, OP_TFL_broadcast_to, VALUES(operand, shape), type, NO_ATTRS));
  }
  return true;
}

// LiteRT's kernels broadcast only up to some rank. Beyond it, they are given operands of one shape.
PATTERN(broadcast_operands) {
  enum { ALWAYS_BROADCAST_RANK = 4 };
  return result_type(op, 0)->rank > ALWAYS_BROADCAST_RANK && tfl_broadcast_operands(builder, op);
}

#include "convert/tf_to_tfl/equivalents.rules.inc"
