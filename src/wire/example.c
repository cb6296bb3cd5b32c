#include "wire/example.h"

bool example_feature_list(Str feature, DType *dtype, Str *list) {
  static const DType dtypes[] = {DT_INVALID, DT_STRING, DT_F32, DT_I64};
  *dtype = DT_INVALID;
  *list = str("");
  for (ProtoField field; feature.size;) {
    if (!example_read_field(&feature, &field)) return false;
    if (field.number >= COUNT_OF(dtypes) || !is_bytes_field(&field, field.number)) return false;
    *dtype = dtypes[field.number];
    *list = field.bytes;
  }
  return true;
}

static int64_t count_varints(Str packed) {
  int64_t count = 0;
#pragma omp simd reduction(+ : count)
  for (size_t i = 0; i < packed.size; i++) count += (uint8_t)packed.data[i] < 0x80;
  return count;
}

// These two return the new count, as `example_read_values` does.
static int64_t read_packed_ints(Str packed, int64_t *values, int64_t count, int64_t capacity) {
  enum { LAST_SHIFT = 63 };
  if (!packed.size) return count;
  const uint8_t *at = (const uint8_t *)packed.data, *end = at + packed.size;
  if (end[-1] >= 0x80) return -1; // So no varint runs past the end.
  for (; at < end && count < capacity; count++) {
    uint64_t value = *at & 0x7f;
    for (int shift = 7; *at++ >= 0x80; shift += 7) {
      if (shift > LAST_SHIFT) return -1;
      value |= (uint64_t)(*at & 0x7f) << shift;
    }
    values[count] = (int64_t)value;
  }
  return count + count_varints((Str){(const char *)at, (size_t)(end - at)});
}

static int64_t read_packed_floats(Str packed, float *values, int64_t count, int64_t capacity) {
  if (packed.size % sizeof(float)) return -1;
  int64_t more = (int64_t)(packed.size / sizeof(float)), kept = min_int(more, capacity - count);
  if (kept == 1) // The usual case, which then takes no call.
    memcpy(values + count, packed.data, sizeof(float));
  else if (kept > 0)
    memcpy(values + count, packed.data, kept * sizeof(float));
  return count + more;
}

int64_t example_read_values(Str list, DType dtype, void *values, int64_t capacity) {
  int64_t count = 0;
  for (ProtoField field; list.size && count >= 0;) {
    if (!example_read_field(&list, &field) || field.number != LIST_ITEM) return -1;
    if (is_bytes_field(&field, LIST_ITEM) && dtype == DT_STRING) {
      if (count < capacity) ((Str *)values)[count] = field.bytes;
      count++;
    } else if (is_bytes_field(&field, LIST_ITEM)) {
      count = dtype == DT_F32 ? read_packed_floats(field.bytes, values, count, capacity)
                              : read_packed_ints(field.bytes, values, count, capacity);
    } else if (dtype == DT_F32 && field.wire_type == PROTOBUF_C_WIRE_TYPE_32BIT) {
      count = read_packed_floats((Str){(const char *)&field.bits, 4}, values, count, capacity);
    } else if (dtype == DT_I64 && field.wire_type == PROTOBUF_C_WIRE_TYPE_VARINT) {
      if (count < capacity) ((int64_t *)values)[count] = (int64_t)field.bits;
      count++;
    } else {
      return -1;
    }
  }
  return count;
}
