// From stored integers to real numbers and back.
#include "convert/tfl_to_exec/expander.h"
#include "ir/dequantized.h"

typedef struct {
  Value *scale, *zero_point;
} Parameters;

// Shaped so that they broadcast along the quantized axis.
static Parameters parameters_of(Builder *builder, Arena *arena, Type type) {
  Quantization quantization = quantization_of(type);
  Ints dims = NO_INTS;
  if (quantization.axis != PER_TENSOR) {
    dims = ints_filled(arena, type->rank - quantization.axis, 1);
    dims.items[0] = quantization.count;
  }
  Type list = type_tensor(type_of_dtype(builder->context, DT_F32), dims);
  Ints zero_points = {(int64_t *)quantization.zero_points, quantization.count, 0};
  Value *scale = exec_const(builder, attr_dense_floats(list, quantization.scales));
  return (Parameters){scale, exec_const(builder, attr_dense_ints(list, zero_points))};
}

static Attr dequantized_constant(Attr elements, Type type) {
  Context *context = type->context;
  Quantization form = quantization_of(type);
  if (form.block_scales)
    return attr_dequantized(
        (StoredWeights){elements, dense_flatten(form.block_scales), NULL, form.block_size});
  Ints dims = elements->type->dims, zeros = {(int64_t *)form.zero_points, form.count, 0};
  Attr zero_points = attr_int_vector(context, DT_I64, zeros);
  return attr_dequantized((StoredWeights){
      elements,
      attr_dense_floats(type_tensor(type_of_dtype(context, DT_F32), INTS(form.count)), form.scales),
      dense_is_all(zero_points, 0) ? NULL : zero_points,
      dims_product(SUBLIST(dims, form.axis + 1, dims.count - form.axis - 1))});
}

static Value *scaled(Builder *builder, Value *stored, Parameters parameters) {
  Value *x = exec_cast(builder, stored, DT_F32);
  if (!dense_is_all(value_dense(parameters.zero_point), 0))
    x = EXEC(builder, sub, x, parameters.zero_point);
  return dense_is_all(value_dense(parameters.scale), 1) ? x
                                                        : EXEC(builder, mul, x, parameters.scale);
}

Value *dequantized(Builder *builder, Arena *arena, Stored stored) {
  Attr constant = value_dense(stored.value);
  if (constant && (!constant->is_splat || is_blockwise_quantized(stored.type)) &&
      constant->type == quantized_storage_type(stored.type))
    return exec_const(builder, dequantized_constant(constant, stored.type));
  return scaled(builder, stored.value, parameters_of(builder, arena, stored.type));
}

static Value *stored_as(Builder *builder, Value *x, Quantization range, Type type) {
  return build(builder, OP_EXEC_cast,
               VALUES(exec_clamp(builder, x, (double)range.min, (double)range.max)),
               quantized_storage_type(type), NO_ATTRS);
}

static Value *steps_of(Builder *builder, Value *x, Parameters parameters) {
  x = EXEC(builder, div, exec_cast(builder, x, DT_F32), parameters.scale);
  return EXEC(builder, round_away, x);
}

static Value *stored_steps(Builder *builder, Value *steps, Parameters parameters, Type type) {
  Quantization form = quantization_of(type);
  if (!dense_is_all(value_dense(parameters.zero_point), 0))
    steps = EXEC(builder, add, steps, parameters.zero_point);
  return stored_as(builder, steps, quantization_storage(form.is_signed, form.bits), type);
}

Value *quantized_for_tfl(Builder *builder, Arena *arena, Value *x, Type type) {
  Parameters parameters = parameters_of(builder, arena, type);
  return stored_steps(builder, steps_of(builder, x, parameters), parameters, type);
}

Value *quantized_with_overflow(Builder *builder, Arena *arena, Value *x, Type type) {
  Parameters parameters = parameters_of(builder, arena, type);
  Value *steps = steps_of(builder, x, parameters);
  Value *fits = EXEC(builder, less, EXEC(builder, abs, steps), number(builder, steps, 0x1p31));
  double wrapped = quantization_of(type).zero_points[0] < 0 ? INFINITY : -INFINITY;
  steps = EXEC(builder, select, fits, steps, number(builder, steps, wrapped));
  return stored_steps(builder, steps, parameters, type);
}

Value *quantized_for_hlo(Builder *builder, Arena *arena, Value *x, Type type) {
  Parameters parameters = parameters_of(builder, arena, type);
  x = EXEC(builder, div, exec_cast(builder, x, DT_F32), parameters.scale);
  x = EXEC(builder, round, EXEC(builder, add, x, parameters.zero_point));
  return stored_as(builder, x, quantization_of(type), type);
}
