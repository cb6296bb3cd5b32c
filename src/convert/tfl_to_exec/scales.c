// From stored integers to real numbers and back.
#include "convert/tfl_to_exec/expander.h"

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

// Once for all the ops that share the weights.
static Attr dequantized_constant(Attr stored, Type type) {
  Context *context = type->context;
  Attr *kept = attr_derived_from(context, ATTR_LIST(stored, attr_type(type)));
  if (*kept) return *kept;
  Quantization form = quantization_of(type);
  Ints dims = stored->type->dims;
  int64_t count = dense_count(stored);
  int64_t run = dims_product(SUBLIST(dims, form.axis + 1, dims.count - form.axis - 1));
  float *reals = arena_alloc_data(context->arena, count * sizeof(float));
  for (int64_t start = 0; start < count; start += run) {
    int64_t channel = start / run % form.count, zero = form.zero_points[channel];
    float scale = (float)form.scales[channel];
    if (dense_dtype(stored) == DT_I8)
      for (int64_t i = start; i < start + run; i++)
        reals[i] = (float)(((const int8_t *)dense_data(stored))[i] - (int)zero) * scale;
    else
      for (int64_t i = start; i < start + run; i++)
        reals[i] = (float)(dense_float(stored, i) - (double)zero) * scale;
  }
  return *kept = attr_dense_borrowed(type_tensor(type_of_dtype(context, DT_F32), dims), reals);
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
  if (constant && !constant->is_splat && constant->type == quantized_storage_type(stored.type))
    return exec_const(builder, dequantized_constant(constant, stored.type));
  return scaled(builder, stored.value, parameters_of(builder, arena, stored.type));
}

Value *dequantized_rows(Builder *builder, Arena *arena, Stored table, Value *indices, Type type) {
  Parameters parameters = parameters_of(builder, arena, table.type);
  Value *axis = exec_int(builder, 0);
  if (quantization_of(table.type).axis == 0) {
    Ints dims = ints_copy(arena, parameters.scale->type->dims);
    dims.items[0] = type_dim(indices->type, 0);
    parameters.scale = build(builder, OP_EXEC_gather, VALUES(parameters.scale, indices, axis),
                             type_with_dims(type, dims), NO_ATTRS);
    parameters.zero_point = number(builder, parameters.scale, 0);
  }
  Value *rows = build(builder, OP_EXEC_gather, VALUES(table.value, indices, axis),
                      type_with_element(type, type_element(table.value->type)), NO_ATTRS);
  return scaled(builder, rows, parameters);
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
