// Computes an op in an element type that LiteRT has a kernel for.
#include "convert/exec_to_tfl/patterns.h"

typedef Value *Conversion(Builder *builder, Value *x, DType dtype);

// Converts the operands whose element type `stand_in` changes, and then such results back.
static bool change_types(Builder *builder, Op *op, Conversion *convert, DType (*stand_in)(DType)) {
  bool changed = false;
  for (int i = 0; i < op->operands.count; i++) {
    DType dtype = stand_in(type_dtype(operand_type(op, i)));
    if (dtype == type_dtype(operand_type(op, i))) continue;
    op_set_operand(op, i, convert(builder, op_operand(op, i), dtype));
    changed = true;
  }
  Builder after = builder_after(op);
  FOR_EACH(result, op->results) {
    DType dtype = type_dtype(result->type);
    if (!changed || stand_in(dtype) == dtype) continue;
    value_set_type(result,
                   type_with_element(result->type, type_of_dtype(op->context, stand_in(dtype))));
    Value *back = convert(&after, result, dtype);
    value_replace_uses_except(result, back, back->op);
  }
  return changed;
}

static DType narrower_index(DType dtype) { return dtype == DT_I64 ? DT_I32 : dtype; }
static DType wider_float(DType dtype) {
  return dtype == DT_F16 || dtype == DT_BF16 ? DT_F32 : dtype;
}
static DType number_for_boolean(DType dtype) { return dtype == DT_BOOL ? DT_I32 : dtype; }

static DType wider_number(DType dtype) {
  if (dtype == DT_U32) return DT_I64;
  bool is_short = dtype == DT_I8 || dtype == DT_U8 || dtype == DT_I16 || dtype == DT_U16;
  return is_short ? DT_I32 : wider_float(dtype);
}

static DType integer_of_same_size(DType dtype) {
  return dtype == DT_C64 || dtype == DT_F64 || dtype == DT_U64 ? DT_I64 : dtype;
}

static bool fits_i32(const Value *x) {
  Attr dense = value_dense(x);
  if (!dense) return defined_by(x, OP_TFL_cast) && has_dtype(op_operand(x->op, 0), DT_I32);
  for (int64_t i = 0; i < (dense->is_splat ? 1 : dense_count(dense)); i++)
    if (dense_int(dense, i) != (int32_t)dense_int(dense, i)) return false;
  return true;
}

PATTERN(compute_in_i32) {
  FOR_EACH(operand, op->operands)
    if (has_dtype(operand, DT_I64) && !fits_i32(operand)) return false;
  return change_types(builder, op, exec_cast, narrower_index);
}

// A `tf` op is widened whole, so that it may become the builtin of its own. Those that give the
// extremes of their type are lowered first.
static bool can_widen(const Op *op) {
  static const OpId exceptions[] = {OP_EXEC_cast,
                                    OP_EXEC_bitcast,
                                    OP_EXEC_shift_left,
                                    OP_EXEC_shift_right,
                                    OP_EXEC_popcount,
                                    OP_EXEC_next_after,
                                    OP_TF_Cast,
                                    OP_TF_Bitcast,
                                    OP_TF_ZerosLike,
                                    OP_TF_LeftShift,
                                    OP_TF_RightShift,
                                    OP_TF_PopulationCount,
                                    OP_TF_NextAfter,
                                    OP_TF_Min,
                                    OP_TF_Max,
                                    OP_TF_UnsortedSegmentMin,
                                    OP_TF_UnsortedSegmentMax,
                                    OP_TF_SegmentMinV2,
                                    OP_TF_SegmentMaxV2};
  for (int i = 0; i < COUNT_OF(exceptions); i++)
    if (op->id == exceptions[i]) return false;
  return op_has_trait(op, TRAIT_PURE) && (op_in_dialect(op, "exec") || op_in_dialect(op, "tf"));
}

// Of no elements, a minimum or a maximum is the highest or the lowest number of its type.
static bool may_give_extreme(const Op *op) {
  Str combiner = op_string(op, "combiner");
  return op->id == OP_EXEC_reduce && (str_is(combiner, "min") || str_is(combiner, "max")) &&
         has_integers(op_operand(op, 0)) && type_element_count(operand_type(op, 0)) <= 0;
}

static void clamp_before_cast(Op *cast) {
  DType dtype = type_dtype(result_type(cast, 0));
  bool is_unsigned = dtype_class(dtype) == CLASS_UNSIGNED;
  double high = ldexp(1, dtype_bits(dtype) - !is_unsigned) - 1;
  Builder builder = builder_before(cast);
  op_set_operand(cast, 0,
                 exec_clamp(&builder, op_operand(cast, 0), is_unsigned ? 0 : -high - 1, high));
}

PATTERN(compute_in_wider_type) {
  if (!can_widen(op)) return false;
  bool clamps = may_give_extreme(op);
  if (!change_types(builder, op, exec_cast, wider_number))
    return op_in_dialect(op, "exec") && !op_has_trait(op, TRAIT_EXEC_ELEMENTWISE) &&
           op->id != OP_EXEC_to_bool && change_types(builder, op, exec_cast, number_for_boolean);
  if (clamps && op_is(op->next, OP_EXEC_cast)) clamp_before_cast(op->next);
  return true;
}

PATTERN(compute_builtin_in_f32) {
  return op_in_dialect(op, "tfl") && op_has_trait(op, TRAIT_PURE) && op->id != OP_TFL_cast &&
         change_types(builder, op, exec_cast, wider_float);
}

PATTERN(move_as_integers) { return change_types(builder, op, exec_bitcast, integer_of_same_size); }

// LiteRT cannot divide in i64. Each round takes 22 more bits of the quotient from a division in
// f32, and leaves an exact remainder, which in the end is smaller than the divisor.
PATTERN(long_division) {
  Value *rest = op_operand(op, 0), *divisor = op_operand(op, 1), *quotient = NULL;
  if (!has_dtype(rest, DT_I64)) return false;
  Value *rough = exec_cast(builder, divisor, DT_F32), *zero = number(builder, rough, 0);
  for (int i = 0; i < 3; i++) {
    Value *part = EXEC(builder, div, exec_cast(builder, rest, DT_F32), rough);
    part = as_i64(builder, EXEC(builder, round, part));
    quotient = quotient ? EXEC(builder, add, quotient, part) : part;
    rest = EXEC(builder, sub, rest, EXEC(builder, mul, part, divisor));
  }
  Value *fraction = EXEC(builder, div, exec_cast(builder, rest, DT_F32), rough);
  quotient = EXEC(builder, sub, quotient, as_i64(builder, EXEC(builder, less, fraction, zero)));
  if (op->id == OP_EXEC_floor_div) return op_replace_with(op, quotient);
  Value *is_negative = EXEC(builder, less, quotient, exec_int(builder, 0));
  Value *rounds_up = EXEC(builder, and, is_negative, EXEC(builder, not_equal, fraction, zero));
  return op_replace_with(op, EXEC(builder, add, quotient, as_i64(builder, rounds_up)));
}

static Value *matrices(Builder *builder, Arena *arena, Value *x, bool is_transposed) {
  return is_transposed ? exec_transpose(builder, x, last_axes_swapped(arena, x->type->rank)) : x;
}

#include "convert/exec_to_tfl/types.rules.inc"
