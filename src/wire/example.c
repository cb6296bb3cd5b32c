#include "wire/example.h"

static int64_t count_varints(Str packed) {
  int64_t count = 0;
#pragma omp simd reduction(+ : count)
  for (size_t i = 0; i < packed.size; i++) count += (uint8_t)packed.data[i] < 0x80;
  return count;
}

// These three return the new count, or -1.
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

static int64_t read_list(Str list, DType dtype, void *values, int64_t capacity) {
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
      if (count < capacity) memcpy((float *)values + count, &(uint32_t){field.bits}, sizeof(float));
      count++;
    } else if (dtype == DT_I64 && field.wire_type == PROTOBUF_C_WIRE_TYPE_VARINT) {
      if (count < capacity) ((int64_t *)values)[count] = (int64_t)field.bits;
      count++;
    } else {
      return -1;
    }
  }
  return count;
}

FeatureValues example_read_feature(Str feature, DType dtype, void *values, int64_t capacity) {
  static const DType dtypes[] = {DT_INVALID, DT_STRING, DT_F32, DT_I64};
  ProtoField list = {0};
  while (feature.size) // Of several lists, the last counts.
    if (!example_read_field(&feature, &list) || list.number >= COUNT_OF(dtypes) ||
        !is_bytes_field(&list, list.number))
      return (FeatureValues){-1, DT_INVALID};
  DType own = dtypes[list.number];
  return (FeatureValues){own == dtype ? read_list(list.bytes, dtype, values, capacity) : 0, own};
}
