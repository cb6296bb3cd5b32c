#include "dialects/tfl/constraints.h"

#define CLAIM "failed to verify that "

bool tfl_is_activation(Attr attr) {
  static const char *const names[] = {"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (attr_is_string(attr, names[i])) return true;
  return false;
}

bool tfl_rank_is_within(const Op *op, int operand, int low, int high) {
  int rank = operand_type(op, operand)->rank;
  return rank == UNRANKED || (rank >= low && rank <= high);
}

bool tfl_dims_match(const Op *op, int a, int a_axis, int b, int b_axis) {
  return dims_compatible(type_dim(operand_type(op, a), a_axis),
                         type_dim(operand_type(op, b), b_axis));
}

bool tfl_axes_are_adjacent(const Op *op) {
  Attr axes = value_dense(op_operand(op, 1));
  for (int64_t i = 1; axes && i < dense_count(axes); i++)
    if (dense_int(axes, i) - 1 != dense_int(axes, i - 1)) return false;
  return true;
}

bool tfl_lengths_are_powers_of_two(const Op *op) {
  Attr lengths = value_dense(op_operand(op, 1));
  for (int64_t i = 0; lengths && i < min_int(dense_count(lengths), 2); i++)
    if (__builtin_popcountll(dense_int(lengths, i)) != 1) return false;
  return true;
}

bool tfl_check_rank(const Op *op, int operand, int rank) {
  return tfl_rank_is_within(op, operand, rank, rank) ||
         op_error(op, CLAIM "operand %d is %d-D", operand, rank);
}

bool tfl_check_min_rank(const Op *op, int operand, int rank) {
  return tfl_rank_is_within(op, operand, rank, INT32_MAX) ||
         op_error(op, CLAIM "operand %d is %d-D or more", operand, rank);
}

bool tfl_check_max_rank(const Op *op, int operand, int rank) {
  return tfl_rank_is_within(op, operand, 0, rank) ||
         op_error(op, CLAIM "operand %d is at most %d-D", operand, rank);
}

bool tfl_check_same_scale(const Op *op) {
  Type result = type_element(result_type(op, 0));
  if (!is_uniform_quantized(result) || is_quantized_as(result, false, 8)) return true;
  FOR_EACH(operand, op->operands) {
    if (!is_uniform_quantized(operand->type)) continue;
    Quantization a = quantization_of(result), b = quantization_of(operand->type);
    if (a.scales[0] != b.scales[0] || a.zero_points[0] != b.zero_points[0])
      return op_error(op, "quantization parameters violate the same scale constraint: %s vs. %s",
                      type_text(result), type_text(type_element(operand->type)));
  }
  return true;
}

// The shape that a tfl.broadcast_to gave the value, or NULL.
static const Value *imposed_shape(const Value *value) {
  return defined_by(value, OP_TFL_broadcast_to) ? op_operand(value->op, 1) : NULL;
}

bool tfl_operands_have_one_shape(const Op *op) {
  const Value *shape = imposed_shape(op_operand(op, 0));
  bool are_same = true;
  FOR_EACH(operand, op->operands) {
    if (imposed_shape(operand) != shape) shape = NULL;
    are_same &=
        type_is_static(operand->type) && ints_equal(operand->type->dims, operand_type(op, 0)->dims);
  }
  return are_same || shape;
}

static bool broadcasts_within(const Op *op, int rank) {
  FOR_EACH(operand, op->operands)
    if (operand->type->rank > rank) return tfl_operands_have_one_shape(op);
  return true;
}

bool tfl_check_broadcast_rank(const Op *op, int rank) {
  return broadcasts_within(op, rank) ||
         op_error(op,
                  CLAIM
                  "operands do not have the same shape or broadcastable shapes within the rank %d",
                  rank);
}

// Those of 16 bits do not broadcast in an addition, or where they give 8.
bool tfl_arithmetic_is_supported(const Op *op) {
  Type lhs = operand_type(op, 0), result = result_type(op, 0);
  bool narrows = tfl_has_storage_bits(lhs, 16) && tfl_has_storage_bits(result, 8);
  if (narrows || (op->id == OP_TFL_add && tfl_has_storage_bits(result, 16)))
    return shapes_compatible(lhs, operand_type(op, 1));
  return broadcasts_within(op, 6);
}

static Type stored_element(Type type) {
  type = type_element(quantized_storage_type(type));
  return type->dtype == DT_QU8 ? type_of_dtype(type->context, DT_U8) : type;
}

static bool check_same(const Op *op, Type a, Type b, const char *claim) {
  return a->kind == TYPE_NONE || stored_element(a) == stored_element(b) ||
         op_error(op, CLAIM "%s", claim);
}

bool tfl_check_element(const Op *op, int operand, const char *claim) {
  if (operand >= op->operands.count) return op_error(op, "expected 1 or more operands");
  return check_same(op, operand_type(op, operand), result_type(op, 0), claim);
}

bool tfl_check_operands(const Op *op, int a, int b, const char *claim) {
  return check_same(op, operand_type(op, a), operand_type(op, b), claim);
}

bool tfl_check_all_elements(const Op *op, const char *claim) {
  for (int i = 0; i < op->operands.count; i++)
    if (!tfl_check_element(op, i, claim)) return false;
  return true;
}

bool tfl_check_lstm_options(const Op *op) {
  enum { CELL_TO_FORGET = 10, CELL_TO_OUTPUT, PROJECTION_WEIGHTS = 16, PROJECTION_BIAS };
  if (is_none(op_operand(op, CELL_TO_FORGET)) != is_none(op_operand(op, CELL_TO_OUTPUT)))
    return op_error(op, CLAIM "the optional peephole weights should all be specified or none");
  return !is_none(op_operand(op, PROJECTION_WEIGHTS)) || is_none(op_operand(op, PROJECTION_BIAS)) ||
         op_error(op, CLAIM "either projection weight must be specified or both projection weight "
                            "and projection bias must not be specified");
}
