// The fuzz targets of the server, which serves FUZZ_MODEL as "m" and opens no socket.
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "driver/job.h"
#include "serve/codecs.h"
#include "serve/http2.h"
#include "serve/routes.h"
#include "serve/scheduler.h"
#include "serve/versions.h"
#include "targets.h"

static Arena *arena_of_settings;
static sem_t finished;

static trestle_status start(void *model) {
  char *argv[] = {"",
                  model,
                  "--model_name=m",
                  "--max_request_bytes=1000000",
                  "--max-memory=100000000",
                  "--threads=1",
                  NULL};
  int status;
  arena_of_settings = arena_create(NULL);
  if (!model || !read_settings(arena_of_settings, COUNT_OF(argv) - 1, argv, &status)) abort();
  return TRESTLE_OK;
}

static void finish(Exchange *exchange UNUSED) { sem_post(&finished); }

static void submit_and_wait(Exchange *exchange, Str body) {
  exchange->finish = finish;
  exchange->is_compressed = str_starts_with(body, "\x1f\x8b");
  exchange_append(exchange, body);
  scheduler_submit(exchange);
  while (sem_wait(&finished)) {
  }
  exchange_free(exchange);
}

// The first line is a path, and the rest a body. A path of REST's with no body is for GET.
static void use_request(const Codec *codec, Str bytes) {
  const char *end = memchr(bytes.data, '\n', bytes.size);
  if (!end) return;
  char *path = strndup(bytes.data, (size_t)(end - bytes.data));
  Str body = str_slice(bytes, (size_t)(end + 1 - bytes.data), bytes.size);
  Exchange *exchange = exchange_create(codec);
  if (!path || !exchange) abort();
  if (codec == &rest_codec)
    route_rest(exchange, body.size ? "POST" : "GET", path);
  else
    route_grpc(exchange, str(path));
  submit_and_wait(exchange, body);
  free(path);
}

static void drop_output(Http2 *http2) {
  const uint8_t *frame;
  while (nghttp2_session_mem_send(http2->session, &frame) > 0) {
  }
}

static void note_end(Http2 *http2 UNUSED) { sem_post(&finished); }

// The bytes are the frames of a connection, and come in two reads.
static void use_connection(Str bytes) {
  Http2 http2 = {.flush = drop_output, .destroy = note_end};
  if (!http2_open(&http2)) abort();
  if (http2_receive(&http2, str(NGHTTP2_CLIENT_MAGIC)) &&
      http2_receive(&http2, str_slice(bytes, 0, bytes.size / 2)))
    http2_receive(&http2, str_slice(bytes, bytes.size / 2, bytes.size));
  // Half of the clients leave before their replies.
  while (bytes.size % 2 && http2.references > 1) usleep(10);
  http2_close(&http2);
  while (sem_wait(&finished)) {
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *target = getenv("FUZZ_TARGET");
  if (!target) abort();
  if (!arena_of_settings && (sem_init(&finished, 0, 0) || job_call(start, getenv("FUZZ_MODEL")) ||
                             !versions_start() || !scheduler_start()))
    abort();
  Str bytes = size ? (Str){(const char *)data, size} : str("");
  if (!strcmp(target, "http2"))
    use_connection(bytes);
  else
    use_request(strcmp(target, "rest") ? &grpc_codec : &rest_codec, bytes);
  return 0;
}
