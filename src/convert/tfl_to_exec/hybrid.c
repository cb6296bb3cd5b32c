// Hybrid (dynamic-range) ops, whose weights alone are quantized. LiteRT quantizes a layer's input
// as it runs, and multiplies integers. Rounding the input and multiplying floats comes to the same,
// and exec-keep-stored-weights turns that back into a product of integers.
#include "convert/tfl_to_exec/expander.h"

// LiteRT ignores their zero points, and takes the uint8 of old files for int8.
static Stored symmetric_weights(const Expander *expander, Builder *builder, Value *weights) {
  Type type = map_get(&expander->types, weights);
  if (!type || is_blockwise_quantized(type)) return (Stored){weights, type};
  Quantization own = quantization_of(type), form = quantization_storage(true, own.bits);
  form.expressed = own.expressed, form.axis = own.axis, form.count = own.count;
  form.scales = own.scales, form.zero_points = NEW_ARRAY(expander->arena, int64_t, own.count);
  type = type_with_element(type, quantized_type(type->context, &form));
  Type stored = quantized_storage_type(type);
  if (own.is_signed) return (Stored){weights, type};
  if (value_dense(weights) && has_static_shape(weights))
    return (Stored){exec_const(builder, dense_reshape(value_dense(weights), stored)), type};
  return (Stored){build(builder, OP_EXEC_bitcast, VALUES(weights), stored, NO_ATTRS), type};
}

static bool has_unequal_scales(Type type) {
  Quantization form = quantization_of(type);
  for (int i = 1; i < form.count; i++)
    if (form.scales[i] != form.scales[0]) return true;
  return false;
}

static bool has_asymmetric_input(const Op *op, Type x, Type weights) {
  int64_t depth = type_dim(weights, -1);
  if (is_blockwise_quantized(weights)) return true;
  switch (op->id) {
  case OP_TFL_depthwise_conv_2d:
  case OP_TFL_transpose_conv: return true;
  case OP_TFL_conv_2d:
    return has_unequal_scales(weights) || !dims_compatible(type_dim(x, -1), depth);
  case OP_TFL_fully_connected: // The fast kernel for 4 bits is always symmetric.
    if (quantization_of(weights).bits == 4 && depth >= 32 && depth % 2 == 0 &&
        type_dim(weights, 0) >= 4)
      return false;
    // Falls through.
  default: return op_bool(op, "asymmetric_quantize_inputs");
  }
}

// Swaps the last two axes.
static Value *transposed(Builder *builder, Value *x) {
  Value *last = EXEC(builder, sub, exec_rank(builder, x), exec_int(builder, 1));
  Value *batch_rank = EXEC(builder, sub, last, exec_int(builder, 1));
  Value *order = exec_join(builder, VALUES(exec_iota(builder, batch_rank), last, batch_rank));
  return build(builder, OP_EXEC_transpose, VALUES(x, order),
               is_ranked(x) ? type_of_rank(type_element(x->type), x->type->rank) : x->type,
               NO_ATTRS);
}

static Value *rounded_input(Builder *builder, Op *op, Value *x, Type weights) {
  if (op_bool(op, "adj_x")) {
    x = transposed(builder, x);
    op_set_attr(op, "adj_x", attr_bool(op->context, false));
  }
  bool is_asymmetric = has_asymmetric_input(op, x->type, weights);
  if (op->id != OP_TFL_fully_connected && op->id != OP_TFL_batch_matmul)
    return tfl_round_activations(builder, x, 3, is_asymmetric);
  int64_t depth = type_dim(weights, 1);
  if (op->id == OP_TFL_batch_matmul || (is_ranked(x) && type_dim(x->type, -1) == depth))
    return tfl_round_activations(builder, x, 1, is_asymmetric);
  Value *rows = build(builder, OP_EXEC_reshape, VALUES(x, exec_ints(builder, INTS(-1, depth))),
                      type_with_dims(x->type, INTS(DYNAMIC, depth)), NO_ATTRS);
  rows = tfl_round_activations(builder, rows, 1, is_asymmetric);
  return build(builder, OP_EXEC_reshape, VALUES(rows, EXEC(builder, shape, x)), x->type, NO_ATTRS);
}

void expand_hybrid(Expander *expander, Op *op, int input) {
  Builder builder = builder_before(op);
  if (op_is_pure(op))
    op_set_operand(op, input,
                   rounded_input(&builder, op, op_operand(op, input),
                                 stored_of(expander, op_operand(op, 1)).type));
  else
    op_set_attr(op, TFL_HYBRID, attr_unit(op->context));
  for (int i = 0; i < op->operands.count; i++)
    dequantize_operand(expander, op, i, symmetric_weights(expander, &builder, op_operand(op, i)));
}

void expand_lookup(Expander *expander, Op *op) {
  if (!has_floats(op_result(op, 0)) || !stored_of(expander, op_operand(op, 1)).type) return;
  Builder builder = builder_before(op);
  dequantize_operand(expander, op, 1, symmetric_weights(expander, &builder, op_operand(op, 1)));
}
