#include "dialects/tf/constraints.h"

bool tf_is_element_type(Type type) { return type->dtype != DT_INVALID; }

bool tf_is_elements(Attr attr) {
  return attr_is(attr, ATTR_DENSE) || attr_is(attr, ATTR_SPARSE) ||
         attr_is_dialect(attr, TF_TENSOR_PROTO_ATTR);
}

bool tf_is_func(Attr attr) {
  return attr_is(attr, ATTR_SYMBOL) || attr_is_dialect(attr, TF_FUNC_ATTR);
}

bool tf_is_func_list(Attr attr) {
  if (!attr_is(attr, ATTR_ARRAY)) return false;
  FOR_EACH(item, attr->items) {
    if (!tf_is_func(item)) return false;
  }
  return true;
}

bool tf_is_shape_list(Attr attr) {
  if (!attr_is(attr, ATTR_ARRAY)) return false;
  FOR_EACH(item, attr->items) {
    if (!attr_is_dialect(item, TF_SHAPE_ATTR)) return false;
  }
  return true;
}

// Whether `merge`, which gives NULL for a conflict, gets through all the operand and result types.
static bool types_merge(const Op *op, Type (*merge)(Type, Type)) {
  Values lists[] = {op->operands, op->results};
  Type common = NULL;
  for (int i = 0; i < COUNT_OF(lists); i++) {
    FOR_EACH(value, lists[i]) {
      Type type = tf_drop_ref(value->type);
      common = common && common != type ? merge(common, type) : type;
      if (!common) return false;
    }
  }
  return true;
}

static Type merge_elements(Type a, Type b) { return type_element(a) == type_element(b) ? a : NULL; }

bool tf_verify_same_type(Op *op) {
  return types_merge(op, tf_refined_type) ||
         op_error(op, "requires compatible types for all operands and results");
}

bool tf_verify_same_element_type(Op *op) {
  return types_merge(op, merge_elements) ||
         op_error(op, "requires compatible element types for all operands and results");
}

bool tf_verify_same_shape(Op *op) {
  return types_merge(op, type_refine_shape) ||
         op_error(op, "requires the same shape for all operands and results");
}

// As in "2x?x3".
static const char *shape_spelling(Type type) {
  Buffer text = {.arena = type->context->arena};
  FOR_EACH(dim, type->dims) {
    if (text.size) buffer_putc(&text, 'x');
    if (dim == DYNAMIC)
      buffer_putc(&text, '?');
    else
      buffer_printf(&text, "%lld", (long long)dim);
  }
  return buffer_str(&text).data;
}

bool tf_verify_broadcastable(Op *op) {
  Type shape = NULL;
  bool all_ranked = true;
  FOR_EACH(operand, op->operands) {
    if (!type_is_ranked(operand->type)) {
      all_ranked = false;
      continue;
    }
    shape = shape && shape != operand->type ? type_broadcast(shape, operand->type) : operand->type;
    if (!shape) return op_error(op, "operands don't have broadcast-compatible shapes");
  }
  Type result = result_type(op, 0);
  if (!shape || !all_ranked || shapes_compatible(result, shape)) return true;
  return op_error(
      op, "result type '%s' not broadcast compatible with broadcasted operands's shapes '%s'",
      shape_spelling(result), shape_spelling(shape));
}
