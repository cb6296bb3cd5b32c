// The shape functions of StableHLO's element-wise ops and tuples, and their common checks.
#include "dialects/stablehlo/shapes.h"

bool hlo_elements_match(Type a, Type b) {
  return type_element(a) == type_element(b) || (is_quantized(a) && is_quantized(b));
}

bool hlo_types_match(Type a, Type b) {
  return a == b || (type_is_tensor(a) && type_is_tensor(b) && hlo_elements_match(a, b) &&
                    shapes_compatible(a, b));
}

bool check_same_element(const Op *op, Type a, Type b) {
  return hlo_elements_match(a, b) ||
         op_error(op, "requires one element type, but has '%s' and '%s'", type_text(a),
                  type_text(b));
}

bool merge_shape(const Op *op, Type *type, Type other) {
  Type merged = type_refine_shape(*type, other);
  if (!merged)
    return op_error(op, "requires one shape, but has '%s' and '%s'", type_text(*type),
                    type_text(other));
  *type = merged;
  return true;
}

bool check_axes(Inference *inference, const char *name, Ints axes, int rank) {
  bool *is_listed = NEW_ARRAY(inference->scratch, bool, rank);
  FOR_EACH(axis, axes) {
    if (axis < 0 || axis >= rank || is_listed[axis])
      return op_error(inference->op, "requires %s to name different axes below %d, not axis %lld",
                      name, rank, (long long)axis);
    is_listed[axis] = true;
  }
  return true;
}

bool check_length(const Op *op, const char *name, Ints list, int length) {
  return list.count == length ||
         op_error(op, "requires %s to have %d items, but it has %d", name, length, list.count);
}

bool list_per_axis(Inference *inference, const char *name, Ints *list) {
  *list = op_ints(inference->scratch, inference->op, name);
  return check_length(inference->op, name, *list, operand_type(inference->op, 0)->rank);
}

bool infer_dims(Inference *inference, Ints dims) {
  inference->results[0] = type_with_dims(operand_type(inference->op, 0), dims);
  return true;
}

bool infer_own_dims(Inference *inference, int result, Ints dims) {
  Type *type = &inference->results[result];
  *type = type_with_dims(type_is_ranked(*type) ? *type : operand_type(inference->op, result), dims);
  return true;
}

bool hlo_infer_constant(Inference *inference) {
  Type type = op_attr(inference->op, "value")->type, *result = inference->results;
  bool is_stored =
      is_quantized(*result) && dtype_bits(type_dtype(type)) == quantization_of(*result).bits;
  *result = is_stored ? type_with_dims(*result, type->dims) : type;
  return true;
}

// The one type of the operands from `first` on.
static bool common_type(const Op *op, int first, Type *type) {
  *type = operand_type(op, first);
  for (int i = first + 1; i < op->operands.count; i++)
    if (!check_same_element(op, *type, operand_type(op, i)) ||
        !merge_shape(op, type, operand_type(op, i)))
      return false;
  return true;
}

bool hlo_infer_elementwise(Inference *inference) {
  return common_type(inference->op, 0, inference->results);
}

bool hlo_infer_same_shape(Inference *inference) {
  Type type;
  if (!common_type(inference->op, 0, &type)) return false;
  inference->results[0] = type_with_dims(inference->results[0], type->dims);
  return true;
}

bool hlo_infer_real(Inference *inference) {
  inference->results[0] = type_real_part(operand_type(inference->op, 0));
  return true;
}

bool hlo_infer_complex(Inference *inference) {
  Type type;
  if (!common_type(inference->op, 0, &type)) return false;
  inference->results[0] = type_with_element(type, type_complex(type->element));
  return true;
}

static int element_bits(Type type) {
  return dtype_bits(storage_dtype(type_element(quantized_storage_type(type))));
}

bool hlo_infer_bitcast(Inference *inference) {
  Type type = operand_type(inference->op, 0), *result = inference->results;
  int from = element_bits(type), to = element_bits(*result);
  Ints dims = type->dims;
  if (from > to && from % to == 0)
    dims = dims_concat(inference->scratch, dims, INTS(from / to));
  else if (from < to && to % from == 0 && dims.count && dims_compatible(vec_last(dims), to / from))
    dims.count--;
  else if (from != to)
    return op_error(inference->op, "cannot regroup the bits of '%s' as '%s'", type_text(type),
                    type_text(*result));
  *result = type_with_dims(*result, dims);
  return true;
}

static bool merge_unless_scalar(const Op *op, Type *type, Type other) {
  return other->rank == 0 || merge_shape(op, type, other);
}

bool hlo_infer_clamp(Inference *inference) {
  Op *op = inference->op;
  Type *type = inference->results;
  *type = operand_type(op, 1);
  FOR_EACH(operand, op->operands) {
    if (!check_same_element(op, *type, operand->type) ||
        !merge_unless_scalar(op, type, operand->type))
      return false;
  }
  return true;
}

bool hlo_infer_select(Inference *inference) {
  return common_type(inference->op, 1, inference->results) &&
         merge_unless_scalar(inference->op, inference->results, operand_type(inference->op, 0));
}

bool hlo_infer_tuple(Inference *inference) {
  Op *op = inference->op;
  inference->results[0] = type_tuple(op->context, types_of(inference->scratch, op->operands));
  return true;
}

bool hlo_infer_tuple_element(Inference *inference) {
  Types members = operand_type(inference->op, 0)->members;
  int64_t index = op_int(inference->op, "index");
  if (index < 0 || index >= members.count)
    return op_error(inference->op, "takes element %lld of %d", (long long)index, members.count);
  inference->results[0] = members.items[index];
  return true;
}
