// Turns Examples from protobuf's JSON form into their wire format (wire/example.h).
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "runtime/reference/text.h"
#include "wire/base64.h"
#include "wire/example.h"

// A field may be named in either way. The position is its number, less 1.
static const struct {
  const char *names[2];
  DType dtype;
} lists[] = {
    {{"bytesList", "bytes_list"}, DT_STRING},
    {{"floatList", "float_list"}, DT_F32},
    {{"int64List", "int64_list"}, DT_I64},
};

// The field of a message that has no other. NULL if either is absent or null.
static json_t *only_field(Call *call, const json_t *message, const char *name) {
  if (!message || json_is_null(message)) return NULL;
  json_t *field = json_object_get(message, name);
  require(call, json_is_object(message) && json_object_size(message) == (field != NULL),
          "expected a JSON object with no other key than '%s'", name);
  return json_is_null(field) ? NULL : field;
}

static Str text_of(const json_t *string) {
  return (Str){json_string_value(string), json_string_length(string)};
}

// Any number may be in quotes, and an integer may look like a float.
static Number read_number(Call *call, const json_t *item, DType dtype) {
  if (json_is_string(item)) return parse_number(call, text_of(item), dtype);
  require(call, json_is_number(item), "expected a number in a list of %s", dtype_name(dtype));
  double value = json_number_value(item);
  if (dtype == DT_F32) return (Number){.f = value};
  if (json_is_integer(item)) return (Number){.i = json_integer_value(item)};
  require(call, value == trunc(value) && fabs(value) < 0x1p63, "%g is not an int64", value);
  return (Number){.i = (int64_t)value};
}

static Str encode_list(Call *call, const json_t *list, DType dtype) {
  const json_t *items = only_field(call, list, "value");
  require(call, !items || json_is_array(items), "expected a JSON array of values");
  Buffer out = {.arena = call->arena}, packed = {.arena = call->arena};
  for (size_t i = 0; i < json_array_size(items); i++) {
    const json_t *item = json_array_get(items, i);
    if (dtype == DT_I64) {
      varint_append(&packed, (uint64_t)read_number(call, item, dtype).i);
    } else if (dtype == DT_F32) {
      float value = (float)read_number(call, item, dtype).f;
      buffer_append(&packed, (Str){(const char *)&value, sizeof value});
    } else {
      Str bytes;
      require(call, json_is_string(item) && base64_decode(call->arena, text_of(item), &bytes),
              "expected base64 in a list of bytes");
      proto_append_bytes(&out, LIST_ITEM, bytes);
    }
  }
  if (packed.size) proto_append_bytes(&out, LIST_ITEM, buffer_str(&packed));
  return buffer_str(&out);
}

static Str encode_feature(Call *call, const json_t *feature) {
  Buffer out = {.arena = call->arena};
  for (int i = 0; i < 2 * COUNT_OF(lists); i++) {
    const json_t *list = json_object_get(feature, lists[i / 2].names[i % 2]);
    if (!list || json_object_size(feature) > 1) continue;
    if (!json_is_null(list))
      proto_append_bytes(&out, i / 2 + 1, encode_list(call, list, lists[i / 2].dtype));
    return buffer_str(&out);
  }
  require(call, json_is_object(feature) && !json_object_size(feature),
          "expected a feature with one of bytesList, floatList and int64List");
  return str("");
}

static Str encode_example(Call *call, const json_t *example) {
  json_t *features = only_field(call, example, "features");
  json_t *map = only_field(call, features, "feature"), *feature;
  require(call, !map || json_is_object(map), "expected a JSON object of features");
  Buffer entries = {.arena = call->arena}, out = {.arena = call->arena};
  const char *key;
  json_object_foreach(map, key, feature) {
    Buffer entry = {.arena = call->arena};
    proto_append_bytes(&entry, MAP_KEY, str(key));
    proto_append_bytes(&entry, MAP_VALUE, encode_feature(call, feature));
    proto_append_bytes(&entries, MAP_ENTRY, buffer_str(&entry));
  }
  if (features) proto_append_bytes(&out, EXAMPLE_FEATURES, buffer_str(&entries));
  return call_keep_text(call, &out);
}

static void release(void *json) { json_decref(json); }

static void decode_json_shape(Call *call) { string_map_shape(call, DT_STRING); }

static void decode_json(Call *call) {
  Call own = *call;
  own.arena = arena_create(call->arena);
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    Str text = ((const Str *)call->in[0]->data)[i];
    json_error_t error;
    json_t *example = json_loadb(text.size ? text.data : "", text.size, 0, &error);
    require(call, example, "string %" PRId64 " is not valid JSON: %s", i, error.text);
    arena_defer(own.arena, release, example);
    ((Str *)call->out[0]->data)[i] = encode_example(&own, example);
    arena_reset(own.arena);
  }
  arena_destroy(own.arena);
}

const Kernel json_example_kernels[] = {
    {"exec.decode_json_examples", decode_json_shape, .run = decode_json},
    {0},
};
