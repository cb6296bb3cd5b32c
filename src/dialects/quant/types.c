// A quantized type's member is its expressed type. Its parameters are three dense arrays: the
// fields below, the scales and the zero points. Blocks have just the first two. Those of a
// calibrated type are its range.
#include "dialects/quant/types.h"

enum { FIELD_IS_SIGNED, FIELD_BITS, FIELD_MIN, FIELD_MAX, FIELD_AXIS, FIELD_BLOCK_SIZE };

Quantization quantization_storage(bool is_signed, int bits) {
  int64_t most = INT64_MAX >> (64 - min_int(bits + !is_signed, 64));
  return (Quantization){is_signed, bits, is_signed ? -most - 1 : 0, most, .axis = PER_TENSOR};
}

Type quantized_type(Context *context, const Quantization *quantization) {
  const Quantization *q = quantization;
  Attr fields = attr_dense_int_array(
      context, DT_I64, INTS(q->is_signed, q->bits, q->min, q->max, q->axis, q->block_size));
  if (q->block_scales)
    return type_dialect(context, QUANT_BLOCKWISE, TYPES(q->expressed),
                        attr_array(context, ATTR_LIST(fields, q->block_scales)));
  Attr scales = attr_dense_array(type_of_dtype(context, DT_F64), q->count, q->scales);
  Attr zero_points = attr_dense_array(type_of_dtype(context, DT_I64), q->count, q->zero_points);
  return type_dialect(context, q->count ? QUANT_UNIFORM : QUANT_ANY,
                      q->expressed ? TYPES(q->expressed) : NO_TYPES,
                      attr_array(context, ATTR_LIST(fields, scales, zero_points)));
}

Quantization quantization_of(Type type) {
  type = type_element(type);
  const Attr *params = type->params->items.items;
  const int64_t *fields = dense_data(params[0]);
  Quantization form = {.is_signed = fields[FIELD_IS_SIGNED],
                       .bits = (int)fields[FIELD_BITS],
                       .min = fields[FIELD_MIN],
                       .max = fields[FIELD_MAX],
                       .expressed = type->members.count ? type->members.items[0] : NULL,
                       .axis = (int)fields[FIELD_AXIS],
                       .block_size = fields[FIELD_BLOCK_SIZE]};
  if (form.block_size) {
    form.block_scales = params[1];
  } else {
    form.count = (int)dense_count(params[1]);
    form.scales = dense_data(params[1]), form.zero_points = dense_data(params[2]);
  }
  return form;
}

bool is_quantized_as(Type type, bool is_signed, int bits) {
  if (!is_quantized(type)) return false;
  Quantization quantization = quantization_of(type);
  return quantization.is_signed == is_signed && quantization.bits == bits;
}

bool is_quantized_per_axis(Type type) {
  return is_quantized(type) && quantization_of(type).axis != PER_TENSOR;
}

bool blocks_fit(Type type) {
  Quantization form = quantization_of(type);
  Type scales = form.block_scales->type;
  return type->rank == 2 && scales->rank == 2 && type_dim(type, 0) == type_dim(scales, 0) &&
         type_dim(type, 1) > 0 && type_dim(type, 1) % form.block_size == 0 &&
         type_dim(type, 1) / form.block_size == type_dim(scales, 1);
}

Type quantized_storage_type(Type type) {
  if (!is_quantized(type)) return type;
  Quantization quantization = quantization_of(type);
  Signedness signedness = quantization.is_signed ? SIGNLESS : UNSIGNED;
  return type_with_element(type, type_integer(type->context, quantization.bits, signedness));
}

Type quantized_expressed_type(Type type) {
  Types members = type_element(type)->members;
  bool has_one = (is_quantized(type) || is_calibrated(type)) && members.count;
  return has_one ? type_with_element(type, members.items[0]) : type;
}

Type calibrated_type(Type expressed, double min, double max) {
  Context *context = expressed->context;
  Attr range = attr_dense_array(type_of_dtype(context, DT_F64), 2, (double[]){min, max});
  return type_dialect(context, QUANT_CALIBRATED, TYPES(expressed), range);
}

void calibrated_range(Type type, double *min, double *max) {
  *min = dense_float(type_element(type)->params, 0);
  *max = dense_float(type_element(type)->params, 1);
}
