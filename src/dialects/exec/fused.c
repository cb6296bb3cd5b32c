// Activations are attributes: arrays of a name and some numbers.
#include "dialects/exec/fused.h"

Attr activation_attr(Context *context, Activation activation) {
  float first = activation.kind == ACTIVATION_CLAMP ? activation.low : activation.alpha;
  Attrs items = ATTR_LIST(attr_string(context, activation_names[activation.kind]),
                          attr_f32(context, first), attr_f32(context, activation.high));
  return attr_array(context, SUBLIST(items, 0, 1 + activation_arity(activation.kind)));
}

bool activation_read(Attr attr, Activation *activation) {
  if (!attr) return activation_from_param(NULL, activation);
  Arena *scratch = attr->context->scratch;
  Param list = param_of_attr(scratch, attr);
  bool is_valid = activation_from_param(&list, activation);
  arena_reset(scratch);
  return is_valid;
}

Value *exec_absent(Builder *builder, DType dtype) {
  return exec_const(builder, attr_int_vector(builder->context, dtype, NO_INTS));
}

Attr layer_constant(const Op *layer, const char *name) {
  Attr dense = value_dense(op_named(layer, name));
  return dense && dense_count(dense) ? dense : NULL;
}

void layer_set_constant(Op *layer, const char *name, Attr value) {
  Builder builder = builder_before(layer);
  int position = (int)(op_group(layer, name).items - layer->operands.items);
  op_set_operand(layer, position, exec_const(&builder, value));
}

bool has_constant_weights(const Op *layer) {
  for (int i = LAYER_WEIGHTS; i < min_int(layer->operands.count, LAYER_RESIDUAL); i++)
    if (!value_dense(op_operand(layer, i))) return false;
  return true;
}

bool can_be_residual(Type residual, Type result) {
  return result->rank > 1 && ints_equal(residual->dims, result->dims) &&
         dims_product(SUBLIST(result->dims, 1, result->rank - 1)) != DYNAMIC;
}

bool pads_only_height_and_width(Ints amounts) {
  for (int i = 0; i < amounts.count; i++)
    if (amounts.items[i] < 0 || (amounts.items[i] && (i < 2 || i >= 6))) return false;
  return amounts.count == 8;
}
