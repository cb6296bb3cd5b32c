#include "serve/settings.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "driver/options.h"
#include "kernels/threads.h"
#include "serve/log.h"
#include "serve/versions.h"
#include "wire/proto_text.h"

Settings settings;

typedef struct {
  const char *name;
  enum { TEXT, COUNT, SECONDS, SWITCH, OPTION } kind;
  void *field;         // For an OPTION, the name of the library's.
  const char *initial; // May be NULL.
  const char *summary;
} Flag;

static int64_t unused_count;

static const Flag flags[] = {
    {"host", TEXT, (void *)&settings.host, "127.0.0.1",
     "The address to listen on; 0.0.0.0 or :: is all"},
    {"port", COUNT, &settings.port, "8500", "For gRPC, or 0 for none"},
    {"grpc_socket_path", TEXT, (void *)&settings.grpc_socket_path, NULL, "A Unix socket for gRPC"},
    {"rest_api_port", COUNT, &settings.rest_api_port, NULL,
     "For REST, or 0 for none (default: 8501 with MODEL, else 0)"},
    {"model_name", TEXT, (void *)&settings.model_name, "default", "Its name in requests"},
    {"model_base_path", TEXT, (void *)&settings.model_base_path, NULL,
     "A folder of numbered versions"},
    {"model_config_file", TEXT, (void *)&settings.model_config_file, NULL,
     "Several models, with their policies and labels"},
    {"model_config_file_poll_wait_seconds", SECONDS, &settings.config_poll_seconds, "0",
     "How often to read that, or 0 for once"},
    {"file_system_poll_wait_seconds", SECONDS, &settings.poll_seconds, "1",
     "How often to look for versions, or 0 for once"},
    {"max_num_load_retries", COUNT, &settings.load_retries, "5",
     "For a version that fails, and whose files do not change"},
    {"load_retry_interval_micros", COUNT, &settings.retry_microseconds, "60000000",
     "The time between those"},
    {"enable_model_warmup", SWITCH, &settings.warms_up, "true",
     "Run a version's warm-up requests before it serves"},
    {"allow_version_labels_for_unavailable_models", SWITCH, &settings.allows_early_labels, "false",
     "A new label need not wait for its version"},
    {"saved_model_tags", OPTION, "tags", NULL, "The tags of the graph to load"},
    {"enable_signature_method_name_check", SWITCH, &settings.checks_method_names, "false",
     "Hold a signature to its method"},
    {"enable_serialization_as_tensor_content", SWITCH, &settings.replies_with_content, "false",
     "Reply with bytes, and not with typed fields"},
    {"rest_api_enable_cors_support", SWITCH, &settings.enables_cors, "false",
     "Let pages of any origin call"},
    {"enable_batching", SWITCH, &settings.batches, "false",
     "Join concurrent requests where rows are independent"},
    {"batching_parameters_file", TEXT, (void *)&settings.batching_file, NULL,
     "Sizes and times for that"},
    {"monitoring_config_file", TEXT, (void *)&settings.monitoring_file, NULL,
     "The path of the metrics"},
    {"rest_api_timeout_in_ms", COUNT, &settings.timeout_milliseconds, "30000",
     "For a request, unless gRPC gives it a deadline"},
    {"max_request_bytes", COUNT, &settings.max_request_bytes, "67108864",
     "Of a request, and of its tensors"},
    {"max_queued_requests", COUNT, &settings.max_queued_requests, "512",
     "That may wait for a worker"},
    {"max_queued_bytes", COUNT, &settings.max_queued_bytes, "536870912",
     "Of all the requests that are under way"},
    {"tensorflow_inter_op_parallelism", COUNT, &settings.workers, "0",
     "Requests that run at once, or 0 for one on each processor"},
    {"tensorflow_intra_op_parallelism", OPTION, "threads", NULL,
     "Threads that may share a request's work, or 0 likewise"},
    {"rest_api_num_threads", COUNT, &unused_count, NULL,
     "Not needed: a connection takes no thread"},
    {"grpc_max_threads", COUNT, &unused_count, NULL, "Likewise"},
    {"threads", OPTION, "threads", NULL, "As for `trestle run`, like those below"},
    {"max-memory", OPTION, "max-memory", NULL, "For each version"},
    {"precision", OPTION, "precision", NULL, "f32 or bf16"},
    {"plugin", OPTION, "plugin", NULL, "A library of custom ops"},
    {"fetch", OPTION, "fetch", NULL, "An output of a GraphDef"},
};

static bool set_flag(const Flag *flag, const char *value) {
  char *end;
  switch (flag->kind) {
  case TEXT: *(const char **)flag->field = *value ? value : NULL; return true;
  case COUNT: return str_to_int(str(value), flag->field) && *(int64_t *)flag->field >= 0;
  case SECONDS: {
    double seconds = strtod(value, &end);
    *(double *)flag->field = fmax(seconds, 0);
    return *value && !*end && isfinite(seconds);
  }
  case SWITCH:
    *(bool *)flag->field = !strcmp(value, "true") || !strcmp(value, "1");
    return *(bool *)flag->field || !strcmp(value, "false") || !strcmp(value, "0");
  default:
    return (!strcmp(flag->field, "threads") && !strcmp(value, "0")) ||
           trestle_options_set(settings.options, flag->field, value) == TRESTLE_OK;
  }
}

static void print_help(void) {
  puts("Serve models with TensorFlow Serving's REST and gRPC protocols.\n\n"
       "Usage: trestle serve [MODEL] [FLAGS]\n\nFlags:");
  for (const Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
    printf("      --%s%s%s\n            %s\n", flag->name, flag->initial ? "=" : "",
           flag->initial ? flag->initial : "", flag->summary);
  puts("\nExamples:\n  trestle serve model/ --model_name=digits\n"
       "  trestle serve --model_config_file=models.config --rest_api_port=8501 --host=0.0.0.0");
}

static void *read_text_file(Arena *arena, const char *path, const ProtobufCMessageDescriptor *kind,
                            Error *error) {
  Str text;
  if (!regular_file_read(arena, path, &text, error)) return NULL;
  void *message = proto_parse_text(arena, kind, without_bom(text), error);
  if (!message) fail_within(error, "%s", path);
  return message;
}

static int64_t value_or(const Ts__Integer *wrapped, int64_t fallback) {
  return wrapped ? wrapped->value : fallback;
}

// Requests of different shapes go in different batches, so none is ever padded.
static bool read_batching(Arena *arena, Error *error) {
  if (settings.batching_file && !settings.batches)
    return fail(error, "--batching_parameters_file needs --enable_batching");
  const Ts__BatchingParameters *file =
      settings.batching_file ? read_text_file(arena, settings.batching_file,
                                              &ts__batching_parameters__descriptor, error)
                             : PROTO_NEW(arena, ts__batching_parameters);
  if (!file) return false;
  settings.max_batch_size = value_or(file->max_batch_size, 1000);
  settings.batch_timeout_microseconds = value_or(file->batch_timeout_micros, 0);
  settings.max_enqueued_batches = value_or(file->max_enqueued_batches, 10);
  if (!settings.workers) settings.workers = value_or(file->num_batch_threads, 0);
  if (settings.max_batch_size < 1 || settings.batch_timeout_microseconds < 0 ||
      settings.max_enqueued_batches < 1 || settings.workers < 0)
    return fail(error, "%s: a size or a time is out of range", settings.batching_file);
  size_t count = file->n_allowed_batch_sizes;
  return !count || file->allowed_batch_sizes[count - 1] == settings.max_batch_size ||
         fail(error, "%s: the last of allowed_batch_sizes is not max_batch_size",
              settings.batching_file);
}

static bool read_monitoring(Arena *arena, Error *error) {
  settings.metrics_path = "/monitoring/prometheus/metrics";
  if (!settings.monitoring_file) return true;
  const Ts__MonitoringConfig *file =
      read_text_file(arena, settings.monitoring_file, &ts__monitoring_config__descriptor, error);
  const Ts__MonitoringConfig__Prometheus *config = file ? file->prometheus_config : NULL;
  if (!config || !config->enable)
    settings.metrics_path = NULL;
  else if (*config->path)
    settings.metrics_path = config->path;
  return file;
}

// A MODEL with numbered versions in it is a base path.
static bool finish_settings(Arena *arena, Error *error) {
  if (settings.rest_api_port < 0) settings.rest_api_port = settings.model ? 8501 : 0;
  if (settings.model && (settings.model_base_path || settings.model_config_file))
    return fail(error, "give MODEL, --model_base_path or --model_config_file, but only one");
  if (settings.model && versions_on_disk(arena, settings.model).count)
    settings.model_base_path = settings.model, settings.model = NULL;
  if (!settings.model && !settings.model_base_path && !settings.model_config_file)
    return fail(error,
                "give MODEL, --model_base_path or --model_config_file; see `trestle serve --help`");
  if (settings.port > UINT16_MAX || settings.rest_api_port > UINT16_MAX || !settings.host ||
      !settings.model_name ||
      (!settings.port && !settings.rest_api_port && !settings.grpc_socket_path))
    return fail(error, "it needs a name, a host, and a port up to 65535");
  if (!settings.timeout_milliseconds || !settings.max_request_bytes ||
      !settings.max_queued_requests || settings.max_request_bytes > INT32_MAX ||
      settings.max_queued_bytes < settings.max_request_bytes)
    return fail(
        error,
        "limits are positive, and --max_request_bytes is below 2 GiB and --max_queued_bytes");
  if (!read_batching(arena, error) || !read_monitoring(arena, error)) return false;
  // One long request then does not hold up all the others.
  if (!settings.workers) settings.workers = max_int(processor_count(), 2);
  settings.workers = min_int(settings.workers, MAX_THREADS);
  settings.options->finds_independent_rows = settings.batches;
  return true;
}

bool read_settings(Arena *arena, int argc, char **argv, int *exit_status) {
  enum { OPERAND = 1, FIRST_FLAG = 256 };
  struct option table[COUNT_OF(flags) + 3] = {{"help", no_argument, NULL, 'h'},
                                              {"version", no_argument, NULL, 'V'}};
  settings.rest_api_port = -1;
  if (!(settings.options = trestle_options_create())) out_of_memory();
  for (int i = 0; i < COUNT_OF(flags); i++) {
    table[i + 2] = (struct option){flags[i].name,
                                   flags[i].kind == SWITCH ? optional_argument : required_argument,
                                   NULL, FIRST_FLAG + i};
    if (flags[i].initial) set_flag(&flags[i], flags[i].initial);
  }
  argv[0] = "trestle";
  *exit_status = 2;
  for (int key; (key = getopt_long(argc, argv, "-h", table, NULL)) != -1;) {
    const char *value = optarg ? optarg : "true";
    if (key == 'h') print_help();
    if (key == 'V') printf("trestle %s\n", trestle_version());
    if (key == 'h' || key == 'V') *exit_status = 0;
    if (key == OPERAND && settings.model)
      return log_line("it takes one MODEL, and '%s' is another", value), false;
    if (key == OPERAND)
      settings.model = value;
    else if (key < FIRST_FLAG)
      return false;
    else if (!set_flag(&flags[key - FIRST_FLAG], value))
      return log_line("--%s cannot be '%s'", flags[key - FIRST_FLAG].name, value), false;
  }
  Error error;
  if (!finish_settings(arena, &error)) return log_line("%s", error.message), false;
  *exit_status = 1;
  return true;
}

static bool check_config(const Ts__ServerConfig__List *list, size_t index, Error *error) {
  const Ts__ModelConfig *config = list->config[index];
  const Ts__VersionPolicy *policy = config->model_version_policy;
  if (!*config->name || !*config->base_path)
    return fail(error, "a model needs a name and a base_path");
  for (size_t i = 0; i < index; i++)
    if (!strcmp(list->config[i]->name, config->name))
      return fail(error, "two models are named '%s'", config->name);
  if (*config->model_platform && strcmp(config->model_platform, "tensorflow") != 0)
    return fail(error, "the model_platform '%s' is not supported", config->model_platform);
  if (strstr(config->base_path, "://"))
    return fail(error, "the base_path '%s' is no local folder", config->base_path);
  return !policy || !!policy->latest + !!policy->all + !!policy->specific <= 1 ||
         fail(error, "'%s' has several version policies", config->name);
}

const Ts__ServerConfig__List *read_model_configs(Arena *arena, Error *error) {
  Ts__ServerConfig__List *list = PROTO_NEW(arena, ts__server_config__list);
  if (settings.model_config_file) {
    const Ts__ServerConfig *file =
        read_text_file(arena, settings.model_config_file, &ts__server_config__descriptor, error);
    // An empty file is more likely being written than meant.
    if (file && !file->model_config_list)
      fail(error, "%s has no model_config_list", settings.model_config_file);
    if (!file || !(list = file->model_config_list)) return NULL;
  } else {
    Ts__ModelConfig *config = PROTO_NEW(arena, ts__model_config);
    config->name = (char *)settings.model_name;
    config->base_path = (char *)(settings.model ? settings.model : settings.model_base_path);
    list->config = arena_copy(arena, (void *)&config, sizeof(Ts__ModelConfig *));
    list->n_config = 1;
  }
  for (size_t i = 0; i < list->n_config; i++)
    if (!check_config(list, i, error)) return NULL;
  return list;
}
