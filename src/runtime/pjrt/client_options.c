#include "runtime/pjrt/client_options.h"

#include <jansson.h>

static bool read_list(Arena *arena, const json_t *list, PjrtNamedValue *value) {
  int64_t *items = NEW_ARRAY(arena, int64_t, json_array_size(list) + 1);
  for (size_t i = 0; i < json_array_size(list); i++) {
    if (!json_is_integer(json_array_get(list, i))) return false;
    items[i] = json_integer_value(json_array_get(list, i));
  }
  value->type = PJRT_INTEGERS;
  value->items = items;
  value->count = json_array_size(list);
  return true;
}

bool add_client_option(Arena *arena, Str option, NamedValues *values, Error *error) {
  const char *equals = memchr(option.data, '=', option.size);
  if (!equals || equals == option.data)
    return fail(error, "--pjrt-option takes NAME=VALUE, not '%.*s'", (int)option.size, option.data);
  size_t name_size = (size_t)(equals - option.data);
  Str text = str_slice(option, name_size + 1, option.size);
  PjrtNamedValue value = {
      .header.size = sizeof value, .name = option.data, .name_size = name_size, .count = 1};
  json_t *json = json_loadb(text.data, text.size, JSON_DECODE_ANY, NULL);
  if (json_is_boolean(json)) {
    value.type = PJRT_BOOL;
    value.flag = json_is_true(json);
  } else if (json_is_integer(json)) {
    value.type = PJRT_INTEGER;
    value.integer = json_integer_value(json);
  } else if (json_is_real(json)) {
    value.type = PJRT_FLOAT;
    value.real = (float)json_real_value(json);
  } else if (!json_is_array(json) || !read_list(arena, json, &value)) {
    value.items = text.data;
    value.count = text.size;
  }
  json_decref(json);
  vec_push(arena, values, value);
  return true;
}
