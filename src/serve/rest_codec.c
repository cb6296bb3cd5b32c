// The JSON of REST's replies.
#include <inttypes.h>

#include "base/utf8.h"
#include "serve/catalog.h"
#include "serve/codecs.h"
#include "serve/inference.h"
#include "serve/json.h"
#include "serve/rest_requests.h"
#include "wire/base64.h"
#include "wire/tensor_proto.h"

static void put_any_text(Buffer *out, const char *text) {
  json_put_text(out, str(valid_utf8(out->arena, str(text))));
}

static void put_key(Buffer *out, size_t position, const char *key) {
  if (position) buffer_puts(out, ", ");
  put_any_text(out, key);
  buffer_puts(out, ": ");
}

static void put_base64(Buffer *out, Str bytes) {
  Str text = base64_encode(out->arena, bytes, true);
  buffer_putc(out, '"');
  for (size_t i = 0; i < text.size; i++)
    buffer_putc(out, text.data[i] == '-' ? '+' : text.data[i] == '_' ? '/' : text.data[i]);
  buffer_putc(out, '"');
}

// JSON has no other way to say what is not UTF-8.
static void put_string(Buffer *out, Str string, bool is_binary) {
  if (!is_binary && is_valid_utf8(string)) {
    json_put_text(out, string);
    return;
  }
  buffer_puts(out, "{\"b64\": ");
  put_base64(out, string);
  buffer_putc(out, '}');
}

typedef struct {
  const char *name;
  Tensor tensor;
  int64_t written;
} Output;

// The next part of the tensor, with its axes from that one on.
static void put_elements(Buffer *out, Output *output, int axis) {
  const Tensor *tensor = &output->tensor;
  if (axis < tensor->shape.rank) {
    buffer_putc(out, '[');
    for (int64_t i = 0; i < tensor->shape.dims[axis]; i++) {
      if (i) buffer_putc(out, ','), buffer_putc(out, ' ');
      put_elements(out, output, axis + 1);
    }
    buffer_putc(out, ']');
    return;
  }
  DType dtype = tensor->dtype;
  int64_t index = output->written++;
  if (dtype == DT_STRING)
    put_string(out, ((const Str *)tensor->data)[index], str_ends_with(str(output->name), "_bytes"));
  else if (dtype_is_float(dtype))
    json_put_real(out, load_float(dtype, tensor->data, index), dtype != DT_F64);
  else if (dtype == DT_BOOL)
    buffer_puts(out, load_int(dtype, tensor->data, index) ? "true" : "false");
  else
    buffer_printf(out, dtype == DT_U64 ? "%" PRIu64 : "%" PRId64,
                  load_int(dtype, tensor->data, index));
}

// A lone output has no name.
static void put_outputs(Buffer *out, Output *outputs, int count, int axis) {
  if (count != 1) buffer_putc(out, '{');
  for (int i = 0; i < count; i++) {
    if (count != 1) put_key(out, (size_t)i, outputs[i].name);
    put_elements(out, &outputs[i], axis);
  }
  if (count != 1) buffer_putc(out, '}');
}

static bool put_predictions(Exchange *exchange, Buffer *out, const Task *task) {
  int count = task->signature->view->output_count;
  Output *outputs = NEW_ARRAY(exchange->arena, Output, count + 1);
  for (int i = 0; i < count; i++) {
    outputs[i] = (Output){task->signature->view->outputs[i].name, task_output(task, i), 0};
    const Tensor *tensor = &outputs[i].tensor;
    if (dtype_is_complex(tensor->dtype))
      return INVALID(exchange, "output '%s' is %s, which JSON does not have", outputs[i].name,
                     dtype_name(tensor->dtype));
    if (!exchange->is_columnar &&
        (!tensor->shape.rank || tensor->shape.dims[0] != outputs->tensor.shape.dims[0]))
      return INVALID(exchange,
                     "output '%s' of shape %s does not have the rows of the others; send 'inputs' "
                     "in place of 'instances'",
                     outputs[i].name, shape_text(&tensor->shape).text);
  }
  buffer_puts(out, exchange->is_columnar ? "{\"outputs\": " : "{\"predictions\": [");
  for (int64_t row = 0; row < (exchange->is_columnar ? 1 : outputs->tensor.shape.dims[0]); row++) {
    if (row) buffer_puts(out, ", ");
    put_outputs(out, outputs, count, !exchange->is_columnar);
  }
  buffer_puts(out, exchange->is_columnar ? "}\n" : "]}\n");
  return true;
}

static bool put_classifications(Buffer *out, const Ts__Classifications *result) {
  for (size_t row = 0; result && row < result->n_classifications; row++) {
    const Ts__Classes *classes = result->classifications[row];
    buffer_puts(out, row ? ", [" : "[");
    for (size_t i = 0; i < classes->n_classes; i++) {
      buffer_puts(out, i ? ", [" : "[");
      put_string(out, bytes_str(classes->classes[i]->label), false);
      buffer_puts(out, ", ");
      json_put_real(out, classes->classes[i]->score, true);
      buffer_putc(out, ']');
    }
    buffer_putc(out, ']');
  }
  return result;
}

static bool put_regressions(Buffer *out, const Ts__Regressions *result) {
  for (size_t row = 0; result && row < result->n_regressions; row++) {
    if (row) buffer_puts(out, ", ");
    json_put_real(out, result->regressions[row]->value, true);
  }
  return result;
}

static bool encode(Exchange *exchange) {
  const Task *task = exchange->tasks.items;
  Buffer out = {.arena = exchange->arena};
  if (task->method != METHOD_PREDICT) buffer_puts(&out, "{\"results\": [");
  bool is_written = task->method == METHOD_PREDICT ? put_predictions(exchange, &out, task)
                    : task->method == METHOD_CLASSIFY
                        ? put_classifications(&out, classifications_of(exchange, task))
                        : put_regressions(&out, regressions_of(exchange, task));
  if (task->method != METHOD_PREDICT) buffer_puts(&out, "]}\n");
  exchange->reply = buffer_str(&out);
  return is_written;
}

static bool put_status(Exchange *exchange, Buffer *out) {
  static const char *const states[] = {[LOADING / 10] = "LOADING", "AVAILABLE", "UNLOADING", "END"};
  const Ts__StatusResponse *response = model_status(exchange);
  if (!response) return false;
  buffer_puts(out, "{\"model_version_status\": [");
  for (size_t i = 0; i < response->n_model_version_status; i++) {
    const Ts__VersionStatus *entry = response->model_version_status[i];
    buffer_printf(out,
                  "%s{\"version\": \"%" PRId64
                  "\", \"state\": \"%s\", \"status\": {\"error_code\": \"%s\", \"error_message\": ",
                  i ? ", " : "", entry->version, states[entry->state / 10],
                  code_name((Code)entry->status->error_code));
    put_any_text(out, entry->status->error_message);
    buffer_puts(out, "}}");
  }
  buffer_puts(out, "]}\n");
  return true;
}

// Metadata is in protobuf's JSON form, with its defaults.

static void put_type_and_shape(Buffer *out, Tf__DataType dtype, const Tf__TensorShape *shape) {
  const ProtobufCEnumValue *type =
      protobuf_c_enum_descriptor_get_value(&tf__data_type__descriptor, (int)dtype);
  buffer_printf(out, "\"dtype\": \"%s\", \"tensor_shape\": {\"dim\": [",
                type ? type->name : "DT_INVALID");
  for (size_t i = 0; shape && i < shape->n_dim; i++) {
    buffer_printf(out, "%s{\"size\": \"%" PRId64 "\", \"name\": ", i ? ", " : "",
                  shape->dim[i]->size);
    put_any_text(out, shape->dim[i]->name);
    buffer_putc(out, '}');
  }
  buffer_printf(out, "], \"unknown_rank\": %s}", shape && shape->unknown_rank ? "true" : "false");
}

static void put_ports(Buffer *out, Tf__TensorInfoEntry *const *entries, size_t count) {
  buffer_putc(out, '{');
  for (size_t i = 0; i < count; i++) {
    const Tf__TensorInfo *info =
        entries[i]->value ? entries[i]->value : PROTO_NEW(out->arena, tf__tensor_info);
    put_key(out, i, entries[i]->key);
    buffer_putc(out, '{');
    put_type_and_shape(out, info->dtype, info->tensor_shape);
    put_key(out, 1, "name");
    put_any_text(out, info->name);
    buffer_putc(out, '}');
  }
  buffer_putc(out, '}');
}

static void put_defaults(Buffer *out, const Tf__Signature *signature) {
  buffer_putc(out, '{');
  for (size_t i = 0; i < signature->n_defaults; i++) {
    const Tf__Tensor *proto = signature->defaults[i]->value;
    Output value = {.name = ""};
    bool is_splat;
    put_key(out, i, signature->defaults[i]->key);
    buffer_putc(out, '{');
    if (proto && tensor_from_proto(out->arena, proto, &value.tensor, &is_splat, &(Error){0})) {
      if (is_splat) value.tensor.data = tensor_expand_splat(out->arena, &value.tensor);
      bool is_text = value.tensor.dtype == DT_STRING;
      put_type_and_shape(out, proto->dtype, proto->tensor_shape);
      buffer_puts(out, is_text ? ", \"string_val\": [" : ", \"tensor_content\": ");
      for (int64_t k = 0; is_text && k < tensor_count(&value.tensor); k++)
        buffer_puts(out, k ? ", " : ""), put_base64(out, ((const Str *)value.tensor.data)[k]);
      if (is_text)
        buffer_putc(out, ']');
      else
        put_base64(out, (Str){value.tensor.data, tensor_size(&value.tensor)});
    }
    buffer_putc(out, '}');
  }
  buffer_putc(out, '}');
}

static bool put_metadata(Exchange *exchange, Buffer *out) {
  if (!find_servable(exchange)) return false;
  const Servable *servable = exchange->servable;
  buffer_puts(out, "{\"model_spec\": {\"name\": ");
  put_any_text(out, servable->model_name);
  buffer_printf(out,
                ", \"signature_name\": \"\", \"version\": \"%" PRId64
                "\"}, \"metadata\": {\"signature_def\": {\"signature_def\": {",
                servable->version);
  for (size_t i = 0; i < servable->definitions.n_signature_def; i++) {
    const Tf__Signature *signature = servable->definitions.signature_def[i]->value;
    put_key(out, i, servable->definitions.signature_def[i]->key);
    buffer_puts(out, "{\"inputs\": ");
    put_ports(out, signature->inputs, signature->n_inputs);
    put_key(out, 1, "outputs");
    put_ports(out, signature->outputs, signature->n_outputs);
    put_key(out, 1, "method_name");
    put_any_text(out, signature->method_name);
    put_key(out, 1, "defaults");
    put_defaults(out, signature);
    buffer_putc(out, '}');
  }
  buffer_puts(out, "}}}}\n");
  return true;
}

static bool decode(Exchange *exchange) {
  if ((int)exchange->method < INFERENCE_METHODS) return decode_rest_request(exchange);
  if (exchange->method == METHOD_METRICS) return write_metrics(exchange);
  Buffer out = {.arena = exchange->arena};
  bool is_written = (exchange->method == METHOD_STATUS ? put_status : put_metadata)(exchange, &out);
  exchange->reply = buffer_str(&out);
  return is_written;
}

const Codec rest_codec = {"REST", decode, encode};

void write_json_error(Buffer *out, const Error *error) {
  buffer_puts(out, "{\"error\": ");
  put_any_text(out, error->message);
  buffer_puts(out, "}\n");
}
