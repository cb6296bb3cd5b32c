// A quantized type's member is its expressed type. Its parameters are three dense arrays: the
// fields below, the scales and the zero points. Those of a calibrated type are its range.
#include "dialects/quant/types.h"

enum { FIELD_IS_SIGNED, FIELD_BITS, FIELD_MIN, FIELD_MAX, FIELD_AXIS };

Quantization quantization_storage(bool is_signed, int bits) {
  int64_t most = INT64_MAX >> (64 - min_int(bits + !is_signed, 64));
  return (Quantization){is_signed, bits, is_signed ? -most - 1 : 0, most, .axis = PER_TENSOR};
}

Type quantized_type(Context *context, const Quantization *quantization) {
  const Quantization *q = quantization;
  Attr fields =
      attr_dense_int_array(context, DT_I64, INTS(q->is_signed, q->bits, q->min, q->max, q->axis));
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
  return (Quantization){.is_signed = fields[FIELD_IS_SIGNED],
                        .bits = (int)fields[FIELD_BITS],
                        .min = fields[FIELD_MIN],
                        .max = fields[FIELD_MAX],
                        .expressed = type->members.count ? type->members.items[0] : NULL,
                        .axis = (int)fields[FIELD_AXIS],
                        .count = (int)dense_count(params[1]),
                        .scales = dense_data(params[1]),
                        .zero_points = dense_data(params[2])};
}

bool is_quantized_as(Type type, bool is_signed, int bits) {
  if (!is_quantized(type)) return false;
  Quantization quantization = quantization_of(type);
  return quantization.is_signed == is_signed && quantization.bits == bits;
}

bool is_quantized_per_axis(Type type) {
  return is_quantized(type) && quantization_of(type).axis != PER_TENSOR;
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
