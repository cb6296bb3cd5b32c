#include "dialects/tf/device_name.h"

#include "dialects/builtin/ids.h"

static bool parse_number(Str text, int64_t *number) {
  return str_is(text, "*") || (str_to_int(text, number) && *number >= 0);
}

static bool parse_type_and_id(Str text, bool needs_id, DeviceName *name) {
  const char *colon = memchr(text.data, ':', text.size);
  name->type = str_slice(text, 0, colon ? (size_t)(colon - text.data) : text.size);
  size_t length = name->type.size;
  if (str_is(name->type, "cpu")) name->type = str("CPU");
  if (str_is(name->type, "gpu")) name->type = str("GPU");
  if (!colon) return length && !needs_id;
  return length && parse_number(str_slice(text, length + 1, text.size), &name->id);
}

static bool parse_part(Str part, DeviceName *name) {
  if (str_consume(&part, "job:")) {
    name->job = part;
    return part.size > 0;
  }
  if (str_consume(&part, "replica:")) return parse_number(part, &name->replica);
  if (str_consume(&part, "task:")) return parse_number(part, &name->task);
  bool is_short = !str_consume(&part, "device:");
  return parse_type_and_id(part, is_short, name);
}

bool device_name_parse(Str text, DeviceName *name) {
  *name = (DeviceName){str(""), str(""), -1, -1, -1};
  while (str_consume(&text, "/") && text.size) {
    const char *slash = memchr(text.data, '/', text.size);
    size_t length = slash ? (size_t)(slash - text.data) : text.size;
    if (!parse_part(str_slice(text, 0, length), name)) return false;
    text = str_slice(text, length, text.size);
  }
  return !text.size;
}

Str device_name_text(Arena *arena, DeviceName name) {
  Buffer text = {.arena = arena};
  if (name.job.size) buffer_printf(&text, "/job:%.*s", STR_ARG(name.job));
  if (name.replica >= 0) buffer_printf(&text, "/replica:%lld", (long long)name.replica);
  if (name.task >= 0) buffer_printf(&text, "/task:%lld", (long long)name.task);
  if (name.type.size) buffer_printf(&text, "/device:%.*s", STR_ARG(name.type));
  if (name.type.size && name.id >= 0) buffer_printf(&text, ":%lld", (long long)name.id);
  return buffer_str(&text);
}

bool device_has_type(Str text, const char *type) {
  DeviceName name;
  return device_name_parse(text, &name) && str_is(name.type, type);
}

static bool add_device(Arena *arena, const Op *module, Str text, DeviceNames *devices) {
  DeviceName name;
  if (!device_name_parse(text, &name))
    return op_error(module, "bad 'tf.devices' attribute, '%.*s', not a valid device",
                    STR_ARG(text));
  vec_push(arena, devices, name);
  return true;
}

bool module_devices(Arena *arena, const Op *op, DeviceNames *devices) {
  *devices = (DeviceNames){0};
  const Op *module = op->id == OP_BUILTIN_module ? op : op_enclosing(op, OP_BUILTIN_module);
  Attr list = module ? op_attr(module, "tf.devices") : NULL;
  if (!list) return true;
  if (!attr_is(list, ATTR_DICT) && !attr_is_array_of(list, ATTR_STRING, DT_INVALID))
    return op_error(module, "bad 'tf.devices' attribute, not an array of strings or a dictionary");
  FOR_EACH(entry, list->entries)
    if (!add_device(arena, module, str(entry.name), devices)) return false;
  FOR_EACH(item, list->items)
    if (!add_device(arena, module, item->text, devices)) return false;
  return true;
}
