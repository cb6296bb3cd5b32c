// HTTP/1.1, by libmicrohttpd. Its threads read and write every connection without blocking. While
// an exchange is with the workers, its connection is suspended.
#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "kernels/threads.h"
#include "serve/catalog.h"
#include "serve/codecs.h"
#include "serve/routes.h"
#include "serve/scheduler.h"
#include "serve/sockets.h"

enum { CONNECTION_MEMORY = 128 << 10, MAX_LINGERERS = 64, LINGER_SECONDS = 5 };

static struct MHD_Daemon *server;
static int quiet_listener = -1;

typedef struct {
  struct MHD_Connection *connection;
  Exchange *exchange;
  atomic_bool is_finished;
  bool has_unread_body;
  char path[]; // The exchange's names lie in it.
} Request;

static enum MHD_Result respond(struct MHD_Connection *connection, int status, const char *type,
                               Str body, enum MHD_ResponseMemoryMode mode) {
  struct MHD_Response *response =
      MHD_create_response_from_buffer(body.size, (void *)body.data, mode);
  if (!response) return MHD_NO;
  MHD_add_response_header(response, "Content-Type", type);
  if (catalog.is_stopping) MHD_add_response_header(response, "Connection", "close");
  if (settings.enables_cors) {
    MHD_add_response_header(response, "Access-Control-Allow-Origin", "*");
    MHD_add_response_header(response, "Access-Control-Allow-Methods", "GET, POST");
    MHD_add_response_header(response, "Access-Control-Allow-Headers", "Content-Type");
  }
  enum MHD_Result result = MHD_queue_response(connection, (unsigned)status, response);
  MHD_destroy_response(response);
  return result;
}

static enum MHD_Result respond_plainly(struct MHD_Connection *connection, int status,
                                       const char *text) {
  return respond(connection, status, "text/plain", str(text), MHD_RESPMEM_PERSISTENT);
}

// Outside the exchanges' budget, since that may be what has failed.
static void write_error(void *argument) {
  Exchange *exchange = argument;
  arena_destroy(exchange->arena);
  exchange->arena = NULL;
  Buffer out = {.arena = exchange->arena = arena_create(NULL)};
  write_json_error(&out, &exchange->error);
  exchange->reply = buffer_str(&out);
}

static enum MHD_Result send_reply(const Request *request) {
  Exchange *exchange = request->exchange;
  if (exchange->code && !call_guarded(write_error, exchange)) return MHD_NO;
  bool is_text = exchange->method == METHOD_METRICS && !exchange->code;
  return respond(request->connection,
                 exchange->is_too_large ? MHD_HTTP_CONTENT_TOO_LARGE
                                        : code_http_status(exchange->code),
                 is_text ? "text/plain; version=0.0.4" : "application/json", exchange->reply,
                 MHD_RESPMEM_PERSISTENT);
}

static void resume(Exchange *exchange) {
  Request *request = exchange->transport;
  struct MHD_Connection *connection = request->connection;
  request->is_finished = true;
  MHD_resume_connection(connection);
}

static atomic_int lingerers;

static void *discard_input(void *argument) {
  int socket = (int)(intptr_t)argument;
  char bytes[16 << 10];
  double end = clock_seconds() + LINGER_SECONDS;
  while (clock_seconds() < end && (poll(&(struct pollfd){socket, POLLIN, 0}, 1, 100) < 1 ||
                                   read(socket, bytes, sizeof bytes) > 0)) {
  }
  close(socket);
  lingerers--;
  return NULL;
}

// To close a socket with unread bytes would reset it, and a client that is still sending would
// never see the reply. So a copy of the socket stays open for a while, to drop them.
static void linger(int socket) {
  pthread_t thread;
  int copy = ++lingerers <= MAX_LINGERERS ? dup(socket) : -1;
  if (copy >= 0 && !pthread_create(&thread, NULL, discard_input,
                                   (void *)(intptr_t)copy)) { // NOLINT(performance-no-int-to-ptr)
    pthread_detach(thread);
    return;
  }
  if (copy >= 0) close(copy);
  lingerers--;
}

static const char *header(struct MHD_Connection *connection, const char *name) {
  const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value ? value : "";
}

static Request *begin_request(struct MHD_Connection *connection, const char *verb,
                              const char *path) {
  Request *request = malloc(sizeof *request + strlen(path) + 1);
  Exchange *exchange = request ? exchange_create(&rest_codec) : NULL;
  if (!exchange) return free(request), NULL;
  *request = (Request){connection, exchange, false, false};
  exchange->transport = request;
  exchange->socket =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  route_rest(exchange, verb, memcpy(request->path, path, strlen(path) + 1));
  const char *encoding = header(connection, "Content-Encoding");
  exchange->is_compressed = !strcasecmp(encoding, "gzip");
  if (*encoding && !exchange->is_compressed && strcasecmp(encoding, "identity") != 0)
    INVALID(exchange, "the Content-Encoding '%s' is not supported", encoding);
  exchange_expect(exchange, strtoull(header(connection, "Content-Length"), NULL, 10));
  scheduler_admit(exchange);
  return request;
}

static enum MHD_Result on_headers(struct MHD_Connection *connection, const char *verb,
                                  const char *path, void **state) {
  bool is_metrics = settings.metrics_path && !strcmp(path, settings.metrics_path);
  if (!strcmp(path, "/livez") || !strcmp(path, "/healthz"))
    return respond_plainly(connection, MHD_HTTP_OK, "alive\n");
  if (!strcmp(path, "/readyz"))
    return is_ready(str(""))
               ? respond_plainly(connection, MHD_HTTP_OK, "ready\n")
               : respond_plainly(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "not ready\n");
  if (!is_metrics && !str_starts_with(str(path), "/v1/"))
    return respond_plainly(connection, MHD_HTTP_NOT_FOUND, "Not Found\n");
  if (settings.enables_cors && !strcmp(verb, "OPTIONS"))
    return respond_plainly(connection, MHD_HTTP_OK, "");
  Request *request = *state = begin_request(connection, verb, path);
  if (!request) return MHD_NO;
  // The body of any other refused request is read and dropped, which keeps the connection.
  if (!request->exchange->is_too_large) return MHD_YES;
  exchange_finish(request->exchange);
  request->is_finished = request->has_unread_body = true;
  return send_reply(request);
}

static enum MHD_Result on_request(void *closure UNUSED, struct MHD_Connection *connection,
                                  const char *path, const char *verb, const char *version UNUSED,
                                  const char *data, size_t *size, void **state) {
  Request *request = *state;
  if (!request) return on_headers(connection, verb, path, state);
  Exchange *exchange = request->exchange;
  if (request->is_finished) return *size = 0, send_reply(request);
  if (*size) {
    exchange_append(exchange, (Str){data, *size});
    *size = 0;
    // No reply can be sent until a body ends, and this one may never.
    return clock_seconds() < exchange->deadline + LINGER_SECONDS ? MHD_YES : MHD_NO;
  }
  if (exchange->code || (int)exchange->method >= INFERENCE_METHODS) {
    scheduler_submit(exchange);
    request->is_finished = true;
    return send_reply(request);
  }
  exchange->finish = resume;
  MHD_suspend_connection(connection);
  scheduler_submit(exchange);
  return MHD_YES;
}

static void on_completion(void *closure UNUSED, struct MHD_Connection *connection UNUSED,
                          void **state, enum MHD_RequestTerminationCode reason UNUSED) {
  Request *request = *state;
  if (!request) return;
  if (request->has_unread_body) linger(request->exchange->socket);
  if (!request->is_finished) {
    refuse(request->exchange, CODE_CANCELLED, "the client has gone, or is too slow");
    exchange_finish(request->exchange);
  }
  exchange_free(request->exchange);
  free(request);
}

// Names are decoded once the path has been cut into them.
static size_t keep_escapes(void *closure UNUSED, struct MHD_Connection *connection UNUSED,
                           char *text) {
  return strlen(text);
}

bool rest_start(int listener) {
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  unsigned threads = (unsigned)processor_count() / 4;
  unsigned idle_seconds = (unsigned)min_int(divide_up(settings.timeout_milliseconds, 1000), 3600);
  server = MHD_start_daemon(
      MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_TURBO, 0, NULL, NULL,
      on_request, NULL, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_THREAD_POOL_SIZE,
      threads > 1 ? threads : 0, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
      MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
      (size_t)CONNECTION_MEMORY, MHD_OPTION_NOTIFY_COMPLETED, on_completion, NULL,
      MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL, MHD_OPTION_END);
  return server;
}

void rest_quiesce(void) {
  if (server) shutdown(quiet_listener = MHD_quiesce_daemon(server), SHUT_RDWR);
}

void rest_stop(void) {
  if (server) MHD_stop_daemon(server), close(quiet_listener);
}
