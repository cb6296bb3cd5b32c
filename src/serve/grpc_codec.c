#include "serve/catalog.h"
#include "serve/codecs.h"
#include "serve/inference.h"
#include "wire/tensor_proto.h"

enum { SERVING = 1, NOT_SERVING = 2 };

static void *unpack(Exchange *exchange, const ProtobufCMessageDescriptor *kind) {
  Str content;
  Error error;
  if (!exchange_content(exchange, (Str){exchange->body ? exchange->body : "", exchange->body_size},
                        &content))
    return NULL;
  void *message = proto_unpack(exchange->arena, kind, content, &error);
  if (!message) INVALID(exchange, "%s", error.message);
  return message;
}

static bool set_reply(Exchange *exchange, const ProtobufCMessage *message) {
  exchange->reply = proto_pack(exchange->arena, message);
  return true;
}

static bool choose_model(Exchange *exchange, const Ts__ModelSpec *spec) {
  if (!spec) return INVALID(exchange, "Missing ModelSpec");
  exchange->choice = (ModelChoice){str(spec->name), str(spec->version_label),
                                   spec->version ? spec->version->value : LATEST_VERSION};
  return !spec->version || spec->version->value >= 0 ||
         INVALID(exchange, "the version is negative");
}

static bool read_filter(Exchange *exchange, const Task *task, const Ts__PredictRequest *request) {
  const trestle_signature *view = task->signature->view;
  for (size_t i = 0; i < request->n_output_filter; i++) {
    Str name = str(request->output_filter[i]);
    bool exists = false;
    for (int k = 0; k < view->output_count; k++) exists |= str_is(name, view->outputs[k].name);
    if (!exists)
      return INVALID(exchange, "output tensor alias not found in signature: %s", name.data);
    if (strs_find(exchange->output_filter, name) >= 0)
      return INVALID(exchange, "duplicate output tensor alias: %s", name.data);
    vec_push(exchange->arena, &exchange->output_filter, name);
  }
  return true;
}

static bool decode_predict(Exchange *exchange) {
  const Ts__PredictRequest *request = unpack(exchange, &ts__predict_request__descriptor);
  if (!request || !choose_model(exchange, request->model_spec)) return false;
  Task *task = add_task(exchange, METHOD_PREDICT, str(request->model_spec->signature_name));
  if (!task) return false;
  if (request->n_inputs > (size_t)task->signature->view->input_count)
    return INVALID(exchange, "input size does not match signature: %zu!=%d", request->n_inputs,
                   task->signature->view->input_count);
  for (size_t i = 0; i < request->n_inputs; i++) {
    Str name = str(request->inputs[i]->key);
    Tensor value;
    if (!read_tensor_proto(exchange, name, request->inputs[i]->value, &value) ||
        !set_input(exchange, task, name, &value))
      return false;
  }
  return complete_inputs(exchange, task) && read_filter(exchange, task, request);
}

static bool add_examples_task(Exchange *exchange, Method method, const Ts__ModelSpec *spec,
                              const Ts__Input *input) {
  Task *task = add_task(exchange, method, str(spec->signature_name));
  const Ts__Examples *list = !input                ? NULL
                             : input->example_list ? input->example_list
                                                   : input->example_list_with_context;
  Strs examples = {0};
  for (size_t i = 0; list && i < list->n_examples; i++)
    vec_push(exchange->arena, &examples, bytes_str(list->examples[i]));
  return task && set_examples(exchange, task, list ? bytes_str(list->context) : str(""), examples);
}

static bool decode_multi_inference(Exchange *exchange) {
  const Ts__MultiInferenceRequest *request =
      unpack(exchange, &ts__multi_inference_request__descriptor);
  if (!request) return false;
  if (!request->n_tasks)
    return INVALID(exchange, "Inference request should have at least one task");
  if (!choose_model(exchange, request->tasks[0]->model_spec)) return false;
  for (size_t i = 0; i < request->n_tasks; i++) {
    const Ts__InferenceTask *task = request->tasks[i];
    bool classifies = !strcmp(task->method_name, "tensorflow/serving/classify");
    if (!task->model_spec || !str_is(exchange->choice.name, task->model_spec->name))
      return INVALID(exchange,
                     "All ModelSpecs in a MultiInferenceRequest must access the same model name");
    if (!classifies && strcmp(task->method_name, "tensorflow/serving/regress") != 0)
      return refuse(exchange, CODE_UNIMPLEMENTED, "Unsupported signature method_name: %s",
                    task->method_name);
    if (!add_examples_task(exchange, classifies ? METHOD_CLASSIFY : METHOD_REGRESS,
                           task->model_spec, request->input))
      return false;
    for (size_t k = 0; k < i; k++)
      if (exchange->tasks.items[k].signature == vec_last(exchange->tasks).signature)
        return INVALID(exchange, "Duplicate evaluation of signature: %s",
                       vec_last(exchange->tasks).signature->view->name);
  }
  return true;
}

static bool answer_metadata(Exchange *exchange, const Ts__ModelRequest *request) {
  if (!request->n_metadata_field)
    return INVALID(exchange, "GetModelMetadataRequest must specify at least one metadata_field");
  for (size_t i = 0; i < request->n_metadata_field; i++)
    if (strcmp(request->metadata_field[i], "signature_def") != 0)
      return INVALID(exchange, "Metadata field %s is not supported", request->metadata_field[i]);
  if (!find_servable(exchange)) return false;
  Ts__MetadataResponse__Any any = TS__METADATA_RESPONSE__ANY__INIT;
  any.type_url = "type.googleapis.com/tensorflow.serving.SignatureDefMap";
  any.value = &exchange->servable->definitions;
  Ts__MetadataResponse__Entry entry = TS__METADATA_RESPONSE__ENTRY__INIT, *entries = &entry;
  entry.key = "signature_def";
  entry.value = &any;
  Ts__MetadataResponse response = TS__METADATA_RESPONSE__INIT;
  response.model_spec = served_spec(exchange, NULL);
  response.metadata = &entries;
  response.n_metadata = 1;
  return set_reply(exchange, &response.base);
}

// A service is the whole server, one of its two services, or a model.
static bool answer_health(Exchange *exchange) {
  const Ts__Text *service = unpack(exchange, &ts__text__descriptor);
  if (!service) return false;
  Str name = str(service->value);
  if (str_is(name, "tensorflow.serving.PredictionService") ||
      str_is(name, "tensorflow.serving.ModelService"))
    name = str("");
  pthread_mutex_lock(&catalog.lock);
  bool is_known = !name.size || model_named(name);
  pthread_mutex_unlock(&catalog.lock);
  if (!is_known) return refuse(exchange, CODE_NOT_FOUND, "there is no service '%s'", name.data);
  Ts__Integer response = TS__INTEGER__INIT;
  response.value = is_ready(name) ? SERVING : NOT_SERVING;
  return set_reply(exchange, &response.base);
}

static bool decode(Exchange *exchange) {
  switch (exchange->method) {
  case METHOD_PREDICT: return decode_predict(exchange);
  case METHOD_MULTI_INFERENCE: return decode_multi_inference(exchange);
  case METHOD_CLASSIFY:
  case METHOD_REGRESS: {
    const Ts__ExamplesRequest *request = unpack(exchange, &ts__examples_request__descriptor);
    return request && choose_model(exchange, request->model_spec) &&
           add_examples_task(exchange, exchange->method, request->model_spec, request->input);
  }
  case METHOD_STATUS:
  case METHOD_METADATA: {
    const Ts__ModelRequest *request = unpack(exchange, &ts__model_request__descriptor);
    if (!request || !choose_model(exchange, request->model_spec)) return false;
    if (exchange->method == METHOD_METADATA) return answer_metadata(exchange, request);
    const Ts__StatusResponse *status = model_status(exchange);
    return status && set_reply(exchange, &status->base);
  }
  default: return answer_health(exchange);
  }
}

static bool encode_predict(Exchange *exchange, const Task *task) {
  Arena *arena = exchange->arena;
  const trestle_signature *view = task->signature->view;
  Ts__PredictResponse response = TS__PREDICT_RESPONSE__INIT;
  response.model_spec = served_spec(exchange, task);
  response.outputs = NEW_ARRAY(arena, Ts__NamedTensor *, view->output_count);
  for (int i = 0; i < view->output_count; i++) {
    if (exchange->output_filter.count &&
        strs_find(exchange->output_filter, str(view->outputs[i].name)) < 0)
      continue;
    Tensor output = task_output(task, i);
    Ts__NamedTensor *entry = response.outputs[response.n_outputs++] =
        PROTO_NEW(arena, ts__named_tensor);
    entry->key = (char *)view->outputs[i].name;
    entry->value = settings.replies_with_content ? tensor_to_proto(arena, &output, false)
                                                 : tensor_to_typed_proto(arena, &output);
  }
  return set_reply(exchange, &response.base);
}

static bool encode(Exchange *exchange) {
  Arena *arena = exchange->arena;
  if (exchange->method == METHOD_PREDICT) return encode_predict(exchange, exchange->tasks.items);
  Ts__MultiInferenceResponse all = TS__MULTI_INFERENCE_RESPONSE__INIT;
  all.results = NEW_ARRAY(arena, Ts__InferenceResult *, exchange->tasks.count);
  FOR_EACH(task, exchange->tasks) {
    Ts__InferenceResult *result = all.results[all.n_results++] =
        PROTO_NEW(arena, ts__inference_result);
    result->model_spec = served_spec(exchange, &task);
    if (task.method == METHOD_CLASSIFY)
      result->classification_result = classifications_of(exchange, &task);
    else
      result->regression_result = regressions_of(exchange, &task);
    if (exchange->code) return false;
  }
  if (exchange->method == METHOD_MULTI_INFERENCE) return set_reply(exchange, &all.base);
  Ts__ClassificationResponse classes = TS__CLASSIFICATION_RESPONSE__INIT;
  Ts__RegressionResponse values = TS__REGRESSION_RESPONSE__INIT;
  classes.model_spec = values.model_spec = all.results[0]->model_spec;
  classes.result = all.results[0]->classification_result;
  values.result = all.results[0]->regression_result;
  return set_reply(exchange, exchange->method == METHOD_CLASSIFY ? &classes.base : &values.base);
}

const Codec grpc_codec = {"GRPC", decode, encode};
