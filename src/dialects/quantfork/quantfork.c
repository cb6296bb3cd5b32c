#include "dialects/quantfork/hooks.h"
#include "ir/ir.h"

// A cast back to the type that an earlier one started from.
bool fold_storage_cast(Op *op, Folded *results) {
  const Op *earlier = defined_by(op_operand(op, 0), op->id);
  if (!earlier || operand_type(earlier, 0) != result_type(op, 0)) return false;
  results[0].value = op_operand(earlier, 0);
  return true;
}

bool verify_stats(Op *op) {
  Type input = operand_type(op, 0), layer = op_attr(op, "layerStats")->type;
  if (!type_is_tensor(input)) return op_error(op, "arg needs to be tensor type.");
  if (type_element(input) != type_element(result_type(op, 0)) ||
      !shapes_compatible(input, result_type(op, 0)))
    return op_error(op, "requires the same type for all operands and results");
  if (layer->element->kind != TYPE_FLOAT)
    return op_error(op, "layerStats must have a floating point element type");
  if (!ints_equal(layer->dims, INTS(2))) return op_error(op, "layerStats must have shape [2]");

  Attr slices = op_attr(op, "axisStats");
  if (!slices) return true;
  if (!op_has_attr(op, "axis")) return op_error(op, "axis must be specified for axisStats");
  if (slices->type->element->kind != TYPE_FLOAT)
    return op_error(op, "axisStats must have a floating point element type");
  int axis;
  int64_t count = axis_resolve(op_int(op, "axis"), input->rank, &axis)
                      ? dims_product(SUBLIST(input->dims, axis, input->rank - axis))
                      : DYNAMIC;
  if (slices->type->rank != 2 || type_dim(slices->type, 1) != 2 ||
      !dims_compatible(type_dim(slices->type, 0), count))
    return op_error(
        op, "axisStats must have shape [N,2] where N = the slice size defined by the axis dim");
  return true;
}
