// Decodes the types of the builtin dialect and of VHLO.
#include <math.h>

#include "formats/bytecode/reader.h"

static Type read_element(Reader *reader) {
  Type type = next_type(reader);
  if (type_is_named(type, TF32_TYPE)) refuse_bytecode(reader, "tensors of tf32 are not supported");
  expect_intact(reader,
                (type->kind >= TYPE_INDEX && type->kind <= TYPE_COMPLEX) ||
                    type->kind == TYPE_DIALECT,
                "a tensor has elements that are no scalars");
  return type;
}

static Type read_tensor(Reader *reader, Attr encoding) {
  Ints dims = next_signed_list(reader);
  for (int i = 0; i < dims.count; i++) {
    expect_intact(reader, dims.items[i] >= 0 || dims.items[i] == STORED_DYNAMIC,
                  "a size is negative");
    if (dims.items[i] < 0) dims.items[i] = DYNAMIC;
  }
  struct TypeStorage tensor = *type_tensor(read_element(reader), dims);
  tensor.params = encoding;
  return type_intern(reader->context, tensor);
}

static Type read_function(Reader *reader) {
  Types inputs = next_types(reader);
  return type_function(reader->context, inputs, next_types(reader));
}

static Type read_complex(Reader *reader) {
  Type part = next_type(reader);
  expect_intact(reader, part->kind == TYPE_FLOAT, "the parts of a complex number are no floats");
  return type_complex(part);
}

static Type read_integer(Reader *reader) {
  uint64_t bits = next_varint(reader), width = bits >> 2;
  expect_intact(reader, (bits & 3) <= UNSIGNED, "an integer type has no known signedness");
  if (!width || width > 64)
    refuse_bytecode(reader, "integers of %llu bits are not supported", (unsigned long long)width);
  return type_integer(reader->context, (int)width, bits & 3);
}

static _Noreturn void refuse_code(Reader *reader, const char *dialect, uint64_t code) {
  refuse_unknown(reader, format(reader->arena, "the %s type with code %llu", dialect,
                                (unsigned long long)code));
}

Type decode_builtin_type(Reader *reader, uint64_t code) {
  Context *context = reader->context;
  switch (code) {
  case BUILTIN_INTEGER_TYPE: return read_integer(reader);
  case BUILTIN_INDEX_TYPE: return type_index(context);
  case BUILTIN_FUNCTION_TYPE: return read_function(reader);
  case BUILTIN_BF16_TYPE: return type_of_dtype(context, DT_BF16);
  case BUILTIN_F16_TYPE: return type_of_dtype(context, DT_F16);
  case BUILTIN_F32_TYPE: return type_of_dtype(context, DT_F32);
  case BUILTIN_F64_TYPE: return type_of_dtype(context, DT_F64);
  case BUILTIN_COMPLEX_TYPE: return read_complex(reader);
  case BUILTIN_NONE_TYPE: return type_none(context);
  case BUILTIN_TENSOR_TYPE: return read_tensor(reader, NULL);
  case BUILTIN_ENCODED_TENSOR_TYPE: return read_tensor(reader, next_attr(reader));
  case BUILTIN_TUPLE_TYPE: return type_tuple(context, next_types(reader));
  case BUILTIN_UNRANKED_TYPE: return type_unranked(read_element(reader));
  default: refuse_code(reader, "builtin", code);
  }
}

double next_double(Reader *reader) {
  int64_t bits = next_signed(reader);
  return load_float(DT_F64, &bits, 0);
}

static void read_storage_range(Reader *reader, Quantization *quantization) {
  int64_t min = next_signed(reader), max = next_signed(reader);
  expect_intact(reader, min >= quantization->min && max <= quantization->max && min < max,
                "a quantized type has a range that its storage lacks");
  quantization->min = min;
  quantization->max = max;
}

static Type read_quantized(Reader *reader, bool is_per_axis) {
  bool is_signed = next_varint(reader) & 1;
  Type storage = next_type(reader), expressed = next_type(reader);
  expect_intact(reader,
                storage->kind == TYPE_INTEGER && storage->width <= 32 &&
                    expressed->kind == TYPE_FLOAT,
                "a quantized type is not one of floats in integers");
  Quantization quantization = quantization_storage(is_signed, storage->width);
  quantization.expressed = expressed;
  if (is_per_axis) {
    quantization.axis = stored_index(reader, next_varint(reader), INT32_MAX);
    read_storage_range(reader, &quantization);
  }
  int count = quantization.count = is_per_axis ? next_count(reader) : 1;
  double *scales = NEW_ARRAY(reader->arena, double, count);
  for (int i = 0; i < count; i++) {
    scales[i] = next_double(reader);
    expect_intact(reader, scales[i] > 0 && !isinf(scales[i]), "a scale is not a positive number");
  }
  Ints zero_points =
      is_per_axis ? next_signed_list(reader) : ints_filled(reader->arena, 1, next_signed(reader));
  expect_intact(reader, count && zero_points.count == count,
                "scales and zero points are not in pairs");
  if (!is_per_axis) read_storage_range(reader, &quantization);
  quantization.scales = scales;
  quantization.zero_points = zero_points.items;
  return quantized_type(reader->context, &quantization);
}

Type decode_vhlo_type(Reader *reader, uint64_t code) {
  Context *context = reader->context;
  if (vhlo_dtype_with_code(code)) return type_of_dtype(context, vhlo_dtype_with_code(code));
  switch (code) {
  case VHLO_COMPLEX_TYPE: return read_complex(reader);
  case VHLO_FUNCTION_TYPE: return read_function(reader);
  case VHLO_INDEX_TYPE: return type_index(context);
  case VHLO_TENSOR_TYPE: return read_tensor(reader, NULL);
  case VHLO_ENCODED_TENSOR_TYPE: return read_tensor(reader, next_attr(reader));
  case VHLO_TOKEN_TYPE: return hlo_token_type(context);
  case VHLO_TUPLE_TYPE: return type_tuple(context, next_types(reader));
  case VHLO_QUANTIZED_TYPE: return read_quantized(reader, false);
  case VHLO_UNRANKED_TYPE: return type_unranked(read_element(reader));
  case VHLO_PER_AXIS_TYPE: return read_quantized(reader, true);
  case VHLO_NONE_TYPE: return type_none(context);
  case VHLO_TF32_TYPE: return type_dialect(context, TF32_TYPE, NO_TYPES, NULL);
  case VHLO_F8E8M0FNU_TYPE: refuse_bytecode(reader, "the type f8E8M0FNU is not supported");
  default: refuse_code(reader, "VHLO", code);
  }
}
