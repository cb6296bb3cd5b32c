// StableHLO's reductions, sorts and control flow, as tfl ops.
#include "convert/stablehlo_to_tfl/legalize_hlo.h"

static const struct {
  OpId combiner, reduction, binary;
} reductions[] = {
    {OP_STABLEHLO_add, OP_TFL_sum, OP_TFL_add},
    {OP_STABLEHLO_multiply, OP_TFL_reduce_prod, OP_TFL_mul},
    {OP_STABLEHLO_maximum, OP_TFL_reduce_max, OP_TFL_maximum},
    {OP_STABLEHLO_minimum, OP_TFL_reduce_min, OP_TFL_minimum},
    {OP_STABLEHLO_and, OP_TFL_reduce_all, OP_TFL_logical_and},
    {OP_STABLEHLO_or, OP_TFL_reduce_any, OP_TFL_logical_or},
};

static Value *reduce_first(Builder *builder, OpId id, const Op *op, Value *axes) {
  return build(builder, id, VALUES(op_operand(op, 0), axes), result_type(op, 0),
               ATTRS({"keep_dims", attr_bool(op->context, false)}));
}

PATTERN(reduce) {
  OpId combiner = hlo_combiner(op, 0);
  bool is_bitwise = combiner == OP_STABLEHLO_and || combiner == OP_STABLEHLO_or;
  if (is_bitwise != (type_dtype(operand_type(op, 0)) == DT_BOOL)) return false;
  for (int i = 0; i < COUNT_OF(reductions); i++) {
    if (reductions[i].combiner != combiner) continue;
    Value *axes = tfl_i32_vector(builder, op_ints(scratch, op, "dimensions"));
    Value *result = reduce_first(builder, reductions[i].reduction, op, axes);
    Value *init = op_operand(op, 1);
    if (!hlo_is_identity(init, combiner))
      result = tfl_binary(builder, reductions[i].binary, result, init);
    return op_replace_with(op, result);
  }
  return false;
}

PATTERN(arg_reduce) {
  bool finds_smallest;
  if (!hlo_is_arg_reduce(scratch, op, hlo_counts_along, &finds_smallest)) return false;
  DType index = type_dtype(result_type(op, 1));
  if (index != DT_I32 && index != DT_I64) return false;
  bool is_logic = type_dtype(operand_type(op, 0)) == DT_BOOL;
  OpId of_numbers = finds_smallest ? OP_TFL_reduce_min : OP_TFL_reduce_max;
  OpId of_booleans = finds_smallest ? OP_TFL_reduce_all : OP_TFL_reduce_any;
  Value *axis = tfl_i32_vector(builder, op_ints(scratch, op, "dimensions"));
  Value *extreme = reduce_first(builder, is_logic ? of_booleans : of_numbers, op, axis);
  Value *position = build(builder, finds_smallest ? OP_TFL_arg_min : OP_TFL_arg_max,
                          VALUES(op_operand(op, 0), axis), result_type(op, 1), NO_ATTRS);
  return op_replace(op, VALUES(extreme, position));
}

static bool replace_with_top_k(Builder *builder, Arena *scratch, Op *op) {
  Value *count = tfl_i32(builder, type_dim(result_type(op, 0), -1));
  return op_replace(op, build_op(builder, OP_TFL_topk_v2, VALUES(op_operand(op, 0), count),
                                 types_of(scratch, op->results), NO_ATTRS)
                            ->results);
}

PATTERN(top_k) { return replace_with_top_k(builder, scratch, op); }

// A descending sort along the last axis, which carries the positions along.
PATTERN(sort_as_top_k) {
  const Op *compare = hlo_key_comparison(op, 0);
  Type type = operand_type(op, 0);
  int64_t axis = op_int(op, "dimension"), last = type->rank - 1;
  return op->operands.count == 2 && (axis == -1 || axis == last) && type_dim(type, -1) != DYNAMIC &&
         type_dtype(operand_type(op, 1)) == DT_I32 && compare && !op_operand(compare, 0)->op &&
         hlo_has(compare, "comparison_direction", "GT") &&
         hlo_counts_along(scratch, op_operand(op, 1), (int)last) &&
         replace_with_top_k(builder, scratch, op);
}

PATTERN(control_flow) {
  FOR_EACH(region, op->regions) op_set_kind(region->first->last, OP_TFL_yield);
  if (op->id == OP_STABLEHLO_while) op_set_attr(op, "is_stateless", attr_bool(op->context, false));
  op_set_kind(op, op->id == OP_STABLEHLO_while ? OP_TFL_while : OP_TFL_if);
  return true;
}

#include "convert/stablehlo_to_tfl/regions.rules.inc"
