#include "serve/exchange.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "driver/job.h"
#include "serve/catalog.h"
#include "serve/log.h"
#include "serve/metrics.h"
#include "wire/inflate.h"

static const struct {
  const char *name;
  int http_status;
} codes[CODE_COUNT] = {
    {"OK", 200},
    {"CANCELLED", 499},
    {"UNKNOWN", 500},
    {"INVALID_ARGUMENT", 400},
    {"DEADLINE_EXCEEDED", 504},
    {"NOT_FOUND", 404},
    {"ALREADY_EXISTS", 409},
    {"PERMISSION_DENIED", 403},
    {"RESOURCE_EXHAUSTED", 429},
    {"FAILED_PRECONDITION", 400},
    {"ABORTED", 409},
    {"OUT_OF_RANGE", 400},
    {"UNIMPLEMENTED", 501},
    {"INTERNAL", 500},
    {"UNAVAILABLE", 503},
};

const char *code_name(Code code) { return codes[code].name; }
int code_http_status(Code code) { return codes[code].http_status; }

static atomic_int exchange_count;
static _Atomic int64_t body_bytes;

int exchanges_under_way(void) { return exchange_count; }

Exchange *exchange_create(const Codec *codec) {
  Exchange *exchange = calloc(1, sizeof *exchange);
  if (!exchange) return NULL;
  exchange->codec = codec;
  exchange->choice = (ModelChoice){str(""), str(""), LATEST_VERSION};
  exchange->socket = -1;
  exchange->arrival = clock_seconds();
  exchange->deadline = exchange->arrival + (double)settings.timeout_milliseconds / 1000;
  exchange_count++;
  return exchange;
}

static void drop_body(Exchange *exchange) {
  free(exchange->body);
  body_bytes -= (int64_t)exchange->body_capacity;
  exchange->body = NULL;
  exchange->body_size = exchange->body_capacity = 0;
}

void exchange_free(Exchange *exchange) {
  if (!exchange) return;
  drop_body(exchange);
  arena_destroy(exchange->arena);
  free(exchange);
  exchange_count--;
}

bool refuse(Exchange *exchange, Code code, const char *pattern, ...) {
  if (exchange->code) return false;
  exchange->code = code;
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(exchange->error.message, sizeof exchange->error.message, pattern, arguments);
  va_end(arguments);
  return false;
}

// A client is not told where the model's files are.
bool refuse_for(Exchange *exchange, trestle_status status) {
  if (status == TRESTLE_STOPPED && exchange->is_cancelled)
    return refuse(exchange, CODE_CANCELLED, "the client has gone");
  if (status == TRESTLE_STOPPED)
    return refuse(exchange, CODE_DEADLINE_EXCEEDED, "the deadline has passed");
  if (status == TRESTLE_OUT_OF_MEMORY)
    return refuse(exchange, CODE_RESOURCE_EXHAUSTED, "it needs more memory than the server allows");
  return INVALID(exchange, "%s", without_model_path(exchange->servable, trestle_error()));
}

static bool refuse_size(Exchange *exchange) {
  exchange->is_too_large = !exchange->code;
  return refuse(exchange, CODE_RESOURCE_EXHAUSTED,
                "the request is larger than the limit of %lld bytes (--max_request_bytes)",
                (long long)settings.max_request_bytes);
}

void exchange_expect(Exchange *exchange, uint64_t body_size) {
  if (body_size > (uint64_t)settings.max_request_bytes) refuse_size(exchange);
}

// Memory is taken as the bytes come, so a client cannot hold any by announcing them.
void exchange_append(Exchange *exchange, Str bytes) {
  size_t size = exchange->body_size + bytes.size;
  exchange_expect(exchange, size);
  if (clock_seconds() > exchange->deadline) refuse_for(exchange, TRESTLE_STOPPED);
  if (!exchange->code && size >= exchange->body_capacity) {
    size_t capacity = (size_t)min_int(max_int((int64_t)size, 2 * (int64_t)exchange->body_capacity),
                                      settings.max_request_bytes) +
                      1;
    int64_t growth = (int64_t)(capacity - exchange->body_capacity);
    char *body = atomic_fetch_add(&body_bytes, growth) + growth <= settings.max_queued_bytes + 1
                     ? realloc(exchange->body, capacity)
                     : NULL;
    exchange->body_capacity = capacity;
    if (body)
      exchange->body = body;
    else
      refuse(exchange, CODE_UNAVAILABLE, "the server holds too many requests (--max_queued_bytes)");
  }
  if (exchange->code) {
    drop_body(exchange);
    return;
  }
  if (bytes.size) memcpy(exchange->body + exchange->body_size, bytes.data, bytes.size);
  exchange->body[exchange->body_size = size] = '\0';
}

bool exchange_content(Exchange *exchange, Str body, Str *content) {
  *content = body;
  if (!exchange->is_compressed) return true;
  Buffer out = {.arena = exchange->arena};
  bool is_valid = inflate_all(arena_alloc_data(exchange->arena, sizeof(Inflater)), true, body,
                              (size_t)settings.max_request_bytes, &out);
  if (out.size > (size_t)settings.max_request_bytes) return refuse_size(exchange);
  *content = buffer_str(&out);
  return is_valid || INVALID(exchange, "the request is not valid gzip");
}

static Budget *shared_budget;

static void create_budget(void) {
  shared_budget = budget_create(2 * (size_t)settings.max_queued_bytes);
}

typedef struct {
  Exchange *exchange;
  bool (*step)(Exchange *);
} Step;

static trestle_status run_step(void *argument) {
  const Step *step = argument;
  if (!step->exchange->arena) step->exchange->arena = arena_create(NULL);
  return step->step(step->exchange) ? TRESTLE_OK : TRESTLE_FAILED;
}

bool exchange_step(Exchange *exchange, bool (*step)(Exchange *)) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_budget);
  if (exchange->code) return false;
  trestle_status status =
      job_call_limited(shared_budget, 0, NULL, run_step, &(Step){exchange, step});
  return status == TRESTLE_OK || refuse_for(exchange, status);
}

void exchange_finish(Exchange *exchange) {
  static const char *const methods[] = {"predict", "classify", "regress", "multi-inference",
                                        "status",  "metadata", "health",  "metrics"};
  servable_release(exchange->servable);
  exchange->servable = NULL;
  if ((int)exchange->method < INFERENCE_METHODS) count_request(exchange);
  if (exchange->code)
    log_line("%s %s of '%.*s': %s: %s", exchange->codec->name, methods[exchange->method],
             (int)min_int((int64_t)exchange->choice.name.size, 200), exchange->choice.name.data,
             code_name(exchange->code), exchange->error.message);
  drop_body(exchange);
  if (exchange->finish) exchange->finish(exchange);
}
