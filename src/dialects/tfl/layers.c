#include <math.h>

#include "dialects/exec/exec.h"
#include "dialects/tf/tf.h"
#include "dialects/tfl/layers.h"
#include "dialects/tfl/tfl.h"

bool tfl_is_plain(const Op *op) {
  FOR_EACH(operand, op->operands)
    if (is_quantized(operand->type)) return false;
  FOR_EACH(result, op->results)
    if (is_quantized(result->type)) return false;
  return !attr_is_string(op_attr(op, ACTIVATION), "SIGN_BIT");
}

bool tfl_activation_range(const Op *op, float *low, float *high) {
  Str name = op_string(op, ACTIVATION);
  *low = -INFINITY, *high = INFINITY;
  if (str_is(name, "RELU")) *low = 0;
  if (str_is(name, "RELU6")) *low = 0, *high = 6;
  if (str_is(name, "RELU_N1_TO_1")) *low = -1, *high = 1;
  return !str_is(name, "TANH") && !str_is(name, "SIGN_BIT");
}

bool tfl_stored_activation_range(const Op *op, Type result, float *low, float *high) {
  if (!tfl_activation_range(op, low, high)) return false;
  Quantization form = quantization_of(result),
               all = quantization_storage(form.is_signed, form.bits);
  for (int i = 0; i < 2; i++) {
    float *bound = i ? high : low;
    *bound = (float)form.zero_points[0] + roundf(*bound / (float)form.scales[0]);
    *bound = fminf(fmaxf(*bound, (float)all.min), (float)all.max);
  }
  return true;
}

Value *tfl_round_activations(Builder *builder, Value *x, int row_rank, bool is_asymmetric) {
  return build(builder, OP_EXEC_round_rows, VALUES(x), x->type,
               ATTRS({"row_rank", attr_i64(builder->context, row_rank)},
                     {"asymmetric", attr_bool(builder->context, is_asymmetric)}));
}

const char *tfl_state_variable(Arena *arena, Str state, const char *operand) {
  return format(arena, "%.*s/%s", STR_ARG(state), operand);
}

static Value *state_handle(Builder *builder, const Op *op, const char *name, const Value *first) {
  Context *context = builder->context;
  name = tfl_state_variable(context->arena, op_string(op, TFL_KEEPS_STATE), name);
  return build(builder, OP_EXEC_resource, NO_VALUES, tf_resource_type(first->type),
               ATTRS({"name", attr_string(context, name)}));
}

Value *tfl_load_state(Builder *builder, const Op *op, const char *name, Value *first) {
  if (!op_has_attr(op, TFL_KEEPS_STATE)) return first;
  Value *handle = state_handle(builder, op, name, first);
  Op *choice = build_op(builder, OP_EXEC_if, VALUES(EXEC(builder, has_value, handle)),
                        TYPES(first->type), NO_ATTRS);
  for (int i = 0; i < 2; i++) {
    Builder branch = builder_at_end(
        region_add_block(builder->context, op_region(choice, i), NO_TYPES), builder->loc);
    Value *state = i ? first : build(&branch, OP_EXEC_read, VALUES(handle), first->type, NO_ATTRS);
    build_op(&branch, OP_EXEC_yield, VALUES(state), NO_TYPES, NO_ATTRS);
  }
  return op_result(choice, 0);
}

void tfl_store_state(Builder *builder, const Op *op, const char *name, const Value *first,
                     Value *state) {
  if (!op_has_attr(op, TFL_KEEPS_STATE)) return;
  Value *handle = state_handle(builder, op, name, first);
  build_op(builder, OP_EXEC_assign, VALUES(handle, state), NO_TYPES, NO_ATTRS);
}
