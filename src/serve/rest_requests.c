#include "serve/rest_requests.h"

#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "serve/catalog.h"
#include "serve/inference.h"
#include "serve/json.h"
#include "wire/base64.h"
#include "wire/example.h"

typedef struct {
  Exchange *exchange;
  JsonDocument json;
} Reader;

static bool is_base64(const Reader *reader, const JsonNode *node) {
  return node->kind == JSON_MAP && node->count == 1 && node[2].kind == JSON_TEXT &&
         str_is(json_text_of(&reader->json, node + 1), "b64");
}

static bool read_string(const Reader *reader, const JsonNode *node, Str *string) {
  if (is_base64(reader, node))
    return base64_decode(reader->json.arena, json_text_of(&reader->json, node + 2), string);
  if (node->kind == JSON_TEXT) *string = json_text_of(&reader->json, node);
  return node->kind == JSON_TEXT;
}

static bool read_integer(const Reader *reader, const JsonNode *node, DType dtype, void *data,
                         int64_t index) {
  if (node->kind != JSON_WHOLE) return false;
  const char *text = reader->json.text + node->offset;
  errno = 0;
  int64_t value = dtype == DT_U64 ? (int64_t)strtoull(text, NULL, 10) : strtoll(text, NULL, 10);
  store_int(dtype, data, index, value);
  return !errno && load_int(dtype, data, index) == value &&
         (*text != '-' || !value || dtype_class(dtype) == CLASS_SIGNED);
}

static bool read_element(const Reader *reader, const JsonNode *node, DType dtype, void *data,
                         int64_t index) {
  bool is_number = node->kind == JSON_WHOLE || node->kind == JSON_FRACTION;
  if (dtype == DT_F32 && is_number)
    ((float *)data)[index] = (float)json_real_of(&reader->json, node, false);
  else if (dtype_is_float(dtype) && is_number)
    store_float(dtype, data, index, json_real_of(&reader->json, node, true));
  else if (dtype == DT_BOOL && node->kind == JSON_BOOL)
    ((bool *)data)[index] = reader->json.text[node->offset] == 't';
  else if (dtype == DT_STRING)
    return read_string(reader, node, (Str *)data + index);
  else
    return dtype_is_integer(dtype) && read_integer(reader, node, dtype, data, index);
  return true;
}

// A tensor, while its elements are read in order.
typedef struct {
  const char *name;
  Tensor tensor;
  int64_t filled;
} Filling;

// The shape is that of `rows` of the first value, or for -1 that of the value alone.
static bool start_tensor(const Reader *reader, const trestle_tensor *port, int64_t rows,
                         const JsonNode *first, Filling *filling) {
  Arena *arena = reader->json.arena;
  Ints dims = {0};
  if (rows >= 0) vec_push(arena, &dims, rows);
  for (; first->kind == JSON_LIST; first++) {
    vec_push(arena, &dims, first->count);
    if (!first->count) break;
  }
  *filling = (Filling){port->name, {.dtype = (DType)port->dtype}, 0};
  Error error;
  if (!shape_from_dims(dims, &filling->tensor.shape, &error))
    return INVALID(reader->exchange, "input '%s': %s", port->name, error.message);
  if (tensor_count(&filling->tensor) > reader->json.root->span)
    return INVALID(reader->exchange, "input '%s' has lists of different sizes", port->name);
  filling->tensor.data = arena_alloc_data(arena, tensor_size(&filling->tensor) + 1);
  return true;
}

static bool fill(const Reader *reader, Filling *filling, const JsonNode *node, int axis) {
  Tensor *tensor = &filling->tensor;
  if (axis == tensor->shape.rank
          ? node->kind == JSON_LIST
          : node->kind != JSON_LIST || node->count != tensor->shape.dims[axis])
    return INVALID(reader->exchange, "input '%s' has lists of different sizes", filling->name);
  if (axis == tensor->shape.rank)
    return read_element(reader, node, tensor->dtype, tensor->data, filling->filled++) ||
           INVALID(reader->exchange, "input '%s': element %lld is not of the type %s",
                   filling->name, (long long)filling->filled - 1, dtype_name(tensor->dtype));
  FOR_ITEMS(item, node)
  if (!fill(reader, filling, item, axis + 1)) return false;
  return true;
}

static bool read_whole_input(const Reader *reader, Task *task, int position, const JsonNode *node) {
  const trestle_tensor *port = &task->signature->view->inputs[position];
  Filling filling;
  return start_tensor(reader, port, -1, node, &filling) && fill(reader, &filling, node, 0) &&
         set_input(reader->exchange, task, str(port->name), &filling.tensor);
}

static bool read_lone_input(const Reader *reader, Task *task, const JsonNode *node) {
  if (task->signature->view->input_count == 1) return read_whole_input(reader, task, 0, node);
  return INVALID(reader->exchange, "the signature has %d inputs, so they must be named",
                 task->signature->view->input_count);
}

static bool names_inputs(const Reader *reader, const JsonNode *node) {
  return node->kind == JSON_MAP && !is_base64(reader, node);
}

static bool read_columns(const Reader *reader, Task *task, const JsonNode *inputs) {
  if (!names_inputs(reader, inputs)) return read_lone_input(reader, task, inputs);
  for (int i = 0; i < task->signature->view->input_count; i++) {
    const JsonNode *value =
        json_member(&reader->json, inputs, task->signature->view->inputs[i].name);
    if (value && !read_whole_input(reader, task, i, value)) return false;
  }
  return true;
}

static bool read_rows(const Reader *reader, Task *task, const JsonNode *rows) {
  Exchange *exchange = reader->exchange;
  if (rows->kind != JSON_LIST || !rows->count)
    return INVALID(exchange, "'instances' must be a list, and not empty");
  if (!names_inputs(reader, rows + 1)) return read_lone_input(reader, task, rows);
  const trestle_signature *view = task->signature->view;
  Filling *fillings = NEW_ARRAY(exchange->arena, Filling, view->input_count);
  int64_t *latest_rows = NEW_ARRAY(exchange->arena, int64_t, view->input_count), number = 0;
  FOR_ITEMS(row, rows) {
    if (row->kind != JSON_MAP || row->count != rows[1].count)
      return INVALID(exchange, "instance %lld does not have the keys of the first",
                     (long long)number);
    FOR_MEMBERS(key, row) {
      Str name = json_text_of(&reader->json, key);
      int at = input_position(task, name);
      if (at < 0 || latest_rows[at]++ != number)
        return INVALID(exchange, "instance %lld: the key '%.*s' is no input, or is out of place",
                       (long long)number, STR_ARG(name));
      if ((!number &&
           !start_tensor(reader, &view->inputs[at], rows->count, key + 1, &fillings[at])) ||
          !fill(reader, &fillings[at], key + 1, 1))
        return false;
    }
    number++;
  }
  for (int i = 0; i < view->input_count; i++)
    if (fillings[i].name && !set_input(exchange, task, str(fillings[i].name), &fillings[i].tensor))
      return false;
  return true;
}

// Examples. The first value's literal decides the type of a feature's list.

static bool append_value(const Reader *reader, const JsonNode *node, DType dtype, Buffer *list) {
  union {
    Str string;
    float real;
    int64_t integer;
  } value = {0};
  if (dtype == DT_I64 && node->kind == JSON_BOOL)
    value.integer = reader->json.text[node->offset] == 't';
  else if ((dtype == DT_F32 && node->kind != JSON_FRACTION) ||
           !read_element(reader, node, dtype, &value, 0))
    return false;
  if (dtype == DT_STRING) proto_append_bytes(list, LIST_ITEM, value.string);
  if (dtype == DT_F32) buffer_append(list, (Str){(const char *)&value.real, sizeof value.real});
  if (dtype == DT_I64) varint_append(list, (uint64_t)value.integer);
  return true;
}

static Str wrapped(Arena *arena, uint32_t number, Str bytes) {
  Buffer message = {.arena = arena};
  proto_append_bytes(&message, number, bytes);
  return buffer_str(&message);
}

static bool encode_feature(const Reader *reader, const JsonNode *node, Str *feature) {
  enum { BYTES_LIST = 1, FLOAT_LIST, INT64_LIST };
  Arena *arena = reader->json.arena;
  const JsonNode *first = node + (node->kind == JSON_LIST), *end = json_after(node);
  *feature = str("");
  if (first == end) return true;
  DType dtype = first->kind == JSON_FRACTION                            ? DT_F32
                : first->kind == JSON_WHOLE || first->kind == JSON_BOOL ? DT_I64
                                                                        : DT_STRING;
  Buffer list = {.arena = arena};
  for (const JsonNode *item = first; item < end; item = json_after(item))
    if (!append_value(reader, item, dtype, &list)) return false;
  *feature = dtype == DT_STRING ? wrapped(arena, BYTES_LIST, buffer_str(&list))
                                : wrapped(arena, dtype == DT_F32 ? FLOAT_LIST : INT64_LIST,
                                          wrapped(arena, LIST_ITEM, buffer_str(&list)));
  return true;
}

static bool encode_example(const Reader *reader, const JsonNode *map, Str *example) {
  Arena *arena = reader->json.arena;
  if (map->kind != JSON_MAP)
    return INVALID(reader->exchange, "an example or a context must be an object");
  Buffer features = {.arena = arena}, entry = features;
  FOR_MEMBERS(key, map) {
    Str name = json_text_of(&reader->json, key), feature;
    if (!encode_feature(reader, key + 1, &feature))
      return INVALID(reader->exchange,
                     "feature '%.*s' must be integers, floats or strings, all of one kind",
                     STR_ARG(name));
    entry.size = 0;
    proto_append_bytes(&entry, MAP_KEY, name);
    proto_append_bytes(&entry, MAP_VALUE, feature);
    proto_append_bytes(&features, MAP_ENTRY, buffer_str(&entry));
  }
  *example = wrapped(arena, EXAMPLE_FEATURES, buffer_str(&features));
  return true;
}

static bool read_examples(const Reader *reader, Task *task) {
  const JsonNode *shared = json_member(&reader->json, reader->json.root, "context");
  const JsonNode *list = json_member(&reader->json, reader->json.root, "examples");
  if (!list || list->kind != JSON_LIST)
    return INVALID(reader->exchange, "'examples' must be a list");
  Str context = str("");
  Strs examples = {NEW_ARRAY(reader->json.arena, Str, list->count), 0, 0};
  if (shared && !encode_example(reader, shared, &context)) return false;
  FOR_ITEMS(item, list)
  if (!encode_example(reader, item, &examples.items[examples.count++])) return false;
  return set_examples(reader->exchange, task, context, examples);
}

bool decode_rest_request(Exchange *exchange) {
  Reader reader = {.exchange = exchange};
  Str text;
  Error error;
  if (!find_servable(exchange) ||
      !exchange_content(exchange, (Str){exchange->body ? exchange->body : "", exchange->body_size},
                        &text))
    return false;
  if (!json_parse(exchange->arena, without_bom(text), &reader.json, &error))
    return INVALID(exchange, "JSON Parse error: %s", error.message);
  const JsonNode *root = reader.json.root;
  if (root->kind != JSON_MAP) return INVALID(exchange, "the request must be a JSON object");
  const JsonNode *name = json_member(&reader.json, root, "signature_name");
  if (name && name->kind != JSON_TEXT)
    return INVALID(exchange, "'signature_name' must be a string");
  Task *task =
      add_task(exchange, exchange->method, name ? json_text_of(&reader.json, name) : str(""));
  if (!task) return false;
  if (exchange->method != METHOD_PREDICT) return read_examples(&reader, task);
  const JsonNode *rows = json_member(&reader.json, root, "instances"),
                 *columns = json_member(&reader.json, root, "inputs");
  if (!rows == !columns)
    return INVALID(exchange, "the request must have one of 'inputs' and 'instances'");
  exchange->is_columnar = columns;
  return (rows ? read_rows(&reader, task, rows) : read_columns(&reader, task, columns)) &&
         complete_inputs(exchange, task);
}
