// The server's flags, and the files that they name. docs/serving.md describes them.
#pragma once

#include <trestle/trestle.h>

#include "base/error.h"
#include "serve/serving.pb-c.h"

typedef struct {
  const char *host, *grpc_socket_path;
  int64_t port, rest_api_port;
  bool enables_cors, replies_with_content, checks_method_names;

  const char *model; // A file or a folder with no versions, or NULL.
  const char *model_name, *model_base_path, *model_config_file;
  double config_poll_seconds, poll_seconds;
  int64_t load_retries, retry_microseconds;
  bool warms_up, allows_early_labels;
  trestle_options *options; // For loading.

  int64_t workers, timeout_milliseconds;
  int64_t max_request_bytes, max_queued_requests, max_queued_bytes;

  bool batches;
  const char *batching_file;
  int64_t max_batch_size, batch_timeout_microseconds, max_enqueued_batches;

  const char *monitoring_file, *metrics_path; // The second is NULL for no metrics.
} Settings;

// They never change once the server has started.
extern Settings settings;

// Within a job. Returns whether to serve; otherwise it has printed help or an error.
bool read_settings(Arena *arena, int argc, char **argv, int *exit_status);
// The models to serve, from the flags or from the file. NULL if that is not valid.
const Ts__ServerConfig__List *read_model_configs(Arena *arena, Error *error);
