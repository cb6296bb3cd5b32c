// Runs an op in an element type that LiteRT has a kernel for.
#include <math.h>

#include "base/floats.h"
#include "convert/tf_to_tfl/patterns.h"

// Converts the operands and results whose dtype `stand_in` changes, with ops of kind `conversion`.
static bool change_types(Builder *builder, Op *op, OpId conversion, DType (*stand_in)(DType)) {
  bool changed = false;
  for (int i = 0; i < op->operands.count; i++) {
    Type type = operand_type(op, i);
    if (stand_in(type_dtype(type)) == type_dtype(type)) continue;
    type = type_with_element(type, type_of_dtype(op->context, stand_in(type_dtype(type))));
    op_set_operand(op, i, build(builder, conversion, VALUES(op_operand(op, i)), type, NO_ATTRS));
    changed = true;
  }
  Builder after = builder_after(op);
  FOR_EACH(result, op->results) {
    Type type = result->type;
    if (!changed || stand_in(type_dtype(type)) == type_dtype(type)) continue;
    value_set_type(result,
                   type_with_element(type, type_of_dtype(op->context, stand_in(type_dtype(type)))));
    Value *back = build(&after, conversion, VALUES(result), type, NO_ATTRS);
    value_replace_uses_except(result, back, back->op);
  }
  return changed;
}

static DType wider_number(DType dtype) {
  if (dtype == DT_F16 || dtype == DT_BF16) return DT_F32;
  if (dtype == DT_U32) return DT_I64;
  return dtype == DT_I8 || dtype == DT_U8 || dtype == DT_I16 || dtype == DT_U16 ? DT_I32 : dtype;
}

static DType number_for_truth(DType dtype) { return dtype == DT_BOOL ? DT_I32 : dtype; }

static bool depends_on_width(const Op *op) {
  switch (op->id) {
  case OP_TF_Cast:
  case OP_TF_Bitcast:
  case OP_TF_LeftShift:
  case OP_TF_RightShift:
  case OP_TF_PopulationCount:
  case OP_TF_NextAfter: return true;
  default: return false;
  }
}

// A select has a condition too, which must stay one.
static bool handles_only_truths(const Op *op) {
  Attr type = op_derived_attr(op, "T");
  return attr_is(type, ATTR_TYPE) && type->type->dtype == DT_BOOL && op->id != OP_TF_Select &&
         op->id != OP_TF_SelectV2;
}

// Of no elements, these give the lowest or the highest number of their type.
static bool may_give_extreme(const Op *op) {
  return op->id == OP_TF_UnsortedSegmentMax || op->id == OP_TF_UnsortedSegmentMin ||
         ((op->id == OP_TF_Max || op->id == OP_TF_Min) && has_integers(op_operand(op, 0)) &&
          type_element_count(operand_type(op, 0)) <= 0);
}

// Clamps the result of a widened op to the type that it is then cast back to.
static void clamp_result(Op *op, DType narrow) {
  Value *result = op_result(op, 0);
  Op *cast = result->uses->op;
  Builder builder = builder_before(cast);
  bool is_float = dtype_is_float(narrow), is_unsigned = dtype_class(narrow) == CLASS_UNSIGNED;
  double high = is_float ? float_from_bits(narrow, float_to_bits(narrow, INFINITY) - 1)
                         : ldexp(1, dtype_bits(narrow) - !is_unsigned) - 1;
  double low = is_float ? -high : is_unsigned ? 0 : -high - 1;
  op_set_operand(
      cast, 0,
      build(&builder, OP_TF_ClipByValue,
            VALUES(result, scalar(&builder, result, low), scalar(&builder, result, high)),
            result->type, NO_ATTRS));
}

PATTERN(compute_in_wider_type) {
  if (op->info->dialect != &tf_dialect || !op_has_trait(op, TRAIT_PURE) || depends_on_width(op))
    return false;
  DType narrow = may_give_extreme(op) ? type_dtype(result_type(op, 0)) : DT_INVALID;
  if (!change_types(builder, op, OP_TFL_cast,
                    handles_only_truths(op) ? number_for_truth : wider_number))
    return false;
  if (wider_number(narrow) != narrow) clamp_result(op, narrow);
  return true;
}

static DType integer_of_same_size(DType dtype) {
  return dtype == DT_C64 || dtype == DT_F64 || dtype == DT_U64 ? DT_I64 : dtype;
}

PATTERN(move_as_integers) {
  return change_types(builder, op, OP_TFL_bitcast, integer_of_same_size);
}

#include "convert/tf_to_tfl/decompose/types.rules.inc"
