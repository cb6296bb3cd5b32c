// The wire format of tf.Example and tf.SequenceExample, read in place.
//
//   Example, SequenceExample { Features features = 1; FeatureLists feature_lists = 2; }
//   Features                 { map<string, Feature> feature = 1; }
//   FeatureLists             { map<string, FeatureList> feature_list = 1; }
//   FeatureList              { repeated Feature feature = 1; }
//   Feature                  { oneof { BytesList = 1; FloatList = 2; Int64List = 3; } }
//   BytesList, ...           { repeated bytes, float or int64 value = 1; }
#pragma once

#include "base/dtype.h"
#include "wire/proto.h"

enum { EXAMPLE_FEATURES = 1, EXAMPLE_FEATURE_LISTS = 2 };
enum { MAP_ENTRY = 1, MAP_KEY = 1, MAP_VALUE = 2, LIST_ITEM = 1 };

// As `proto_read_field`, for a message that is not empty. Nearly every field of an Example is a
// message or a string below 128 bytes, which takes no call.
static inline bool example_read_field(Str *rest, ProtoField *field) {
  const uint8_t *at = (const uint8_t *)rest->data;
  if (rest->size < 2 || (at[0] & 0x87) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || at[0] < 8 ||
      at[1] >= 0x80 || at[1] > rest->size - 2) {
    // On copies, so that the caller's variables can stay in registers.
    Str after = *rest;
    ProtoField other = {0};
    bool is_valid = proto_read_field(&after, &other);
    *rest = after, *field = other;
    return is_valid;
  }
  size_t size = at[1];
  *field =
      (ProtoField){at[0] >> 3, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, size, {rest->data + 2, size}};
  *rest = str_slice(*rest, size + 2, rest->size);
  return true;
}

static inline bool is_bytes_field(const ProtoField *field, uint32_t number) {
  return field->number == number && field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

typedef struct {
  int64_t count; // -1 if the Feature is malformed.
  DType dtype;   // f32, i64 or string; DT_INVALID if it has no list.
} FeatureValues;

// If the Feature's values are of that type, up to `capacity` of them go to `values`, and strings
// point into it. Values of another type are not counted.
FeatureValues example_read_feature(Str feature, DType dtype, void *values, int64_t capacity);
