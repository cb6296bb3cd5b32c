#include "serve/routes.h"

#include <ctype.h>
#include <stdlib.h>

// Takes the text up to a slash or a colon, and decodes its percent signs in place.
static Str take_name(Str *rest) {
  char *start = (char *)rest->data, *to = start;
  size_t size = strcspn(start, "/:");
  for (size_t i = 0; i < size; i++) {
    bool is_escape = start[i] == '%' && isxdigit((unsigned char)start[i + 1]) &&
                     isxdigit((unsigned char)start[i + 2]);
    char byte =
        is_escape ? (char)strtol((char[]){start[i + 1], start[i + 2], 0}, NULL, 16) : start[i];
    *to++ = byte;
    i += is_escape ? 2 : 0;
  }
  *rest = str_slice(*rest, size, rest->size);
  return (Str){start, (size_t)(to - start)};
}

void route_rest(Exchange *exchange, const char *verb, char *path) {
  static const struct {
    const char *verb, *ending;
    Method method;
  } routes[] = {{"POST", ":predict", METHOD_PREDICT},
                {"POST", ":classify", METHOD_CLASSIFY},
                {"POST", ":regress", METHOD_REGRESS},
                {"GET", "", METHOD_STATUS},
                {"GET", "/metadata", METHOD_METADATA}};
  Str rest = str(path);
  ModelChoice *choice = &exchange->choice;
  exchange->method = METHOD_METRICS;
  if (settings.metrics_path && str_is(rest, settings.metrics_path)) return;
  exchange->method = METHOD_STATUS;
  bool is_valid = str_consume(&rest, "/v1/models/") && (choice->name = take_name(&rest)).size;
  if (is_valid && str_consume(&rest, "/versions/"))
    is_valid = str_to_int(take_name(&rest), &choice->version) && choice->version >= 0;
  else if (is_valid && str_consume(&rest, "/labels/"))
    is_valid = (choice->label = take_name(&rest)).size;
  for (int i = 0; is_valid && i < COUNT_OF(routes); i++) {
    if (strcmp(verb, routes[i].verb) != 0 || !str_is(rest, routes[i].ending)) continue;
    exchange->method = routes[i].method;
    return;
  }
  INVALID(exchange,
          "Malformed request: %.16s /v1/models/NAME[/versions/N|/labels/L] takes GET, GET "
          "/metadata, or POST :predict, :classify or :regress",
          verb);
}

void route_grpc(Exchange *exchange, Str path) {
  static const char *const paths[] = {
      [METHOD_PREDICT] = "/tensorflow.serving.PredictionService/Predict",
      [METHOD_CLASSIFY] = "/tensorflow.serving.PredictionService/Classify",
      [METHOD_REGRESS] = "/tensorflow.serving.PredictionService/Regress",
      [METHOD_MULTI_INFERENCE] = "/tensorflow.serving.PredictionService/MultiInference",
      [METHOD_STATUS] = "/tensorflow.serving.ModelService/GetModelStatus",
      [METHOD_METADATA] = "/tensorflow.serving.PredictionService/GetModelMetadata",
      [METHOD_HEALTH] = "/grpc.health.v1.Health/Check"};
  for (int i = 0; i < COUNT_OF(paths); i++) {
    exchange->method = (Method)i;
    if (str_is(path, paths[i])) return;
  }
  exchange->method = METHOD_STATUS;
  if (str_is(path, "/tensorflow.serving.ModelService/HandleReloadConfigRequest"))
    refuse(exchange, CODE_PERMISSION_DENIED,
           "no request can change what is served; use --model_config_file_poll_wait_seconds");
  else
    refuse(exchange, CODE_UNIMPLEMENTED, "the method %.*s is not supported",
           (int)min_int((int64_t)path.size, 200), path.data);
}
