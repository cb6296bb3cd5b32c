#include "base/dtype.h"

#include <math.h>

#include "base/floats.h"

const DTypeInfo dtype_infos[DT_COUNT] = {
    [DT_INVALID] = {"invalid", CLASS_OTHER, 0, 0},
    [DT_BOOL] = {"bool", CLASS_BOOL, 1, 1},
    [DT_I2] = {"int2", CLASS_SIGNED, 2, 1},
    [DT_I4] = {"int4", CLASS_SIGNED, 4, 1},
    [DT_I8] = {"int8", CLASS_SIGNED, 8, 1},
    [DT_I16] = {"int16", CLASS_SIGNED, 16, 2},
    [DT_I32] = {"int32", CLASS_SIGNED, 32, 4},
    [DT_I64] = {"int64", CLASS_SIGNED, 64, 8},
    [DT_U2] = {"uint2", CLASS_UNSIGNED, 2, 1},
    [DT_U4] = {"uint4", CLASS_UNSIGNED, 4, 1},
    [DT_U8] = {"uint8", CLASS_UNSIGNED, 8, 1},
    [DT_U16] = {"uint16", CLASS_UNSIGNED, 16, 2},
    [DT_U32] = {"uint32", CLASS_UNSIGNED, 32, 4},
    [DT_U64] = {"uint64", CLASS_UNSIGNED, 64, 8},
    [DT_QI8] = {"qint8", CLASS_SIGNED, 8, 1},
    [DT_QI16] = {"qint16", CLASS_SIGNED, 16, 2},
    [DT_QI32] = {"qint32", CLASS_SIGNED, 32, 4},
    [DT_QU8] = {"quint8", CLASS_UNSIGNED, 8, 1},
    [DT_QU16] = {"quint16", CLASS_UNSIGNED, 16, 2},
    [DT_F4E2M1FN] = {"float4_e2m1fn", CLASS_FLOAT, 4, 1},
    [DT_F6E2M3FN] = {"float6_e2m3fn", CLASS_FLOAT, 6, 1},
    [DT_F6E3M2FN] = {"float6_e3m2fn", CLASS_FLOAT, 6, 1},
    [DT_F8E3M4] = {"float8_e3m4", CLASS_FLOAT, 8, 1},
    [DT_F8E4M3] = {"float8_e4m3", CLASS_FLOAT, 8, 1},
    [DT_F8E5M2] = {"float8_e5m2", CLASS_FLOAT, 8, 1},
    [DT_F8E4M3FN] = {"float8_e4m3fn", CLASS_FLOAT, 8, 1},
    [DT_F8E4M3FNUZ] = {"float8_e4m3fnuz", CLASS_FLOAT, 8, 1},
    [DT_F8E4M3B11FNUZ] = {"float8_e4m3b11fnuz", CLASS_FLOAT, 8, 1},
    [DT_F8E5M2FNUZ] = {"float8_e5m2fnuz", CLASS_FLOAT, 8, 1},
    [DT_F16] = {"float16", CLASS_FLOAT, 16, 2},
    [DT_BF16] = {"bfloat16", CLASS_FLOAT, 16, 2},
    [DT_F32] = {"float32", CLASS_FLOAT, 32, 4},
    [DT_F64] = {"float64", CLASS_FLOAT, 64, 8},
    [DT_C64] = {"complex64", CLASS_COMPLEX, 64, 8},
    [DT_C128] = {"complex128", CLASS_COMPLEX, 128, 16},
    [DT_STRING] = {"string", CLASS_OTHER, 0, sizeof(Str)},
    [DT_RESOURCE] = {"resource", CLASS_OTHER, 0, sizeof(void *)},
    [DT_VARIANT] = {"variant", CLASS_OTHER, 0, sizeof(void *)},
};

static bool is_inexact(DType dtype) { return dtype_is_float(dtype) || dtype_is_complex(dtype); }

// A complex element's real part comes first, so it is read at the element's address.
static uint64_t load_bits(DType dtype, const void *data, int64_t index) {
  uint64_t bits = 0;
  const char *element = (const char *)data + (size_t)index * dtype_size(dtype);
  memcpy(&bits, element, dtype_size(dtype_real_part(dtype)));
  return bits;
}

static void store_bits(DType dtype, void *data, int64_t index, uint64_t bits) {
  uint64_t element[2] = {bits, 0};
  memcpy((char *)data + (size_t)index * dtype_size(dtype), element, dtype_size(dtype));
}

static int64_t wrap(DType dtype, uint64_t bits) {
  if (!dtype_bits(dtype)) return 0; // It is no number.
  int unused = 64 - dtype_bits(dtype);
  bits <<= unused;
  return dtype_class(dtype) == CLASS_SIGNED ? (int64_t)bits >> unused : (int64_t)(bits >> unused);
}

static int64_t saturate(DType dtype, double value) {
  if (isnan(value) || !dtype_bits(dtype)) return 0;
  bool is_signed = dtype_class(dtype) == CLASS_SIGNED;
  int value_bits = dtype_bits(dtype) - is_signed;
  uint64_t highest = UINT64_MAX >> (64 - value_bits);
  if (value >= ldexp(1, value_bits)) return (int64_t)highest;
  if (!is_signed) return value < 0 ? 0 : (int64_t)(uint64_t)value;
  return value <= -ldexp(1, value_bits) ? (int64_t)~highest : (int64_t)value;
}

int64_t load_int(DType dtype, const void *data, int64_t index) {
  if (is_inexact(dtype)) return saturate(DT_I64, load_float(dtype, data, index));
  return wrap(dtype, load_bits(dtype, data, index));
}

double load_float(DType dtype, const void *data, int64_t index) {
  uint64_t bits = load_bits(dtype, data, index);
  if (is_inexact(dtype)) return float_from_bits(dtype_real_part(dtype), bits);
  return dtype == DT_U64 ? (double)bits : (double)wrap(dtype, bits);
}

void store_int(DType dtype, void *data, int64_t index, int64_t value) {
  if (is_inexact(dtype))
    store_float(dtype, data, index, (double)value);
  else
    store_bits(dtype, data, index, dtype == DT_BOOL ? value != 0 : wrap(dtype, (uint64_t)value));
}

void store_float(DType dtype, void *data, int64_t index, double value) {
  if (is_inexact(dtype))
    store_bits(dtype, data, index, float_to_bits(dtype_real_part(dtype), value));
  else
    store_bits(dtype, data, index, dtype == DT_BOOL ? value != 0 : saturate(dtype, value));
}
