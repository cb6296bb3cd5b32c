// The sockets of gRPC. One thread accepts and reads them all. A reply is written by the thread that
// has finished it, as far as the socket takes it, and the rest by this one.
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "serve/http2.h"
#include "serve/sockets.h"

enum { READ_SIZE = 256 << 10, WRITE_SIZE = 64 << 10, TICK_MILLISECONDS = 50 };

typedef struct Connection {
  Http2 http2; // First, so that it leads back here. Its lock covers the next four.
  char *unsent;
  size_t unsent_size, unsent_capacity;
  bool waits_to_write;
  int socket;
  LIST_ENTRY(Connection) link;
} Connection;

static struct {
  pthread_t thread;
  int events, listeners[2], count;
  bool is_accepting;
  LIST_HEAD(, Connection) connections;
  _Atomic enum { UNSTARTED, RUNNING, QUIET, ENDING } phase;
} server;

static void watch(int operation, int socket, uint32_t events, void *owner) {
  epoll_ctl(server.events, operation, socket, &(struct epoll_event){events, {owner}});
}

// Gathers frames, so that a small reply is one write. False if the session has failed.
static bool gather_output(Connection *connection) {
  while (connection->unsent_size < WRITE_SIZE) {
    const uint8_t *frame;
    ssize_t size = nghttp2_session_mem_send(connection->http2.session, &frame);
    if (size <= 0) return !size;
    size_t needed = connection->unsent_size + (size_t)size;
    if (needed > connection->unsent_capacity) {
      char *larger = realloc(connection->unsent, 2 * needed);
      if (!larger) return false;
      connection->unsent = larger, connection->unsent_capacity = 2 * needed;
    }
    memcpy(connection->unsent + connection->unsent_size, frame, (size_t)size);
    connection->unsent_size = needed;
  }
  return true;
}

// After a failure, the reading thread finds the socket closed.
static void flush(Http2 *http2) {
  Connection *connection = (Connection *)http2;
  bool is_sound;
  while ((is_sound = gather_output(connection)) && connection->unsent_size) {
    ssize_t sent =
        send(connection->socket, connection->unsent, connection->unsent_size, MSG_NOSIGNAL);
    is_sound = sent >= 0 || errno == EAGAIN || errno == EINTR;
    if (sent < 0) break;
    memmove(connection->unsent, connection->unsent + sent, connection->unsent_size -= (size_t)sent);
  }
  if (!is_sound || http2->is_stalled) shutdown(connection->socket, SHUT_RDWR);
  if (connection->waits_to_write == (connection->unsent_size > 0)) return;
  connection->waits_to_write = connection->unsent_size > 0;
  watch(EPOLL_CTL_MOD, connection->socket, EPOLLIN | (connection->waits_to_write ? EPOLLOUT : 0),
        connection);
}

static void destroy(Http2 *http2) {
  free(((Connection *)http2)->unsent);
  free(http2);
}

static void set_accepting(bool accepts) {
  for (int i = 0; i < 2 && accepts != server.is_accepting; i++)
    if (server.listeners[i] >= 0)
      watch(accepts ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, server.listeners[i], EPOLLIN,
            &server.listeners[i]);
  server.is_accepting = accepts;
}

// Without a descriptor to spare, it waits for the next tick.
static void accept_connection(int listener) {
  int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (socket < 0 && (errno == EMFILE || errno == ENFILE)) set_accepting(false);
  if (socket < 0) return;
  Connection *connection = server.count < MAX_CONNECTIONS ? malloc(sizeof *connection) : NULL;
  if (connection)
    *connection = (Connection){{.flush = flush, .destroy = destroy}, .socket = socket};
  if (!connection || !http2_open(&connection->http2)) {
    free(connection);
    close(socket);
    return;
  }
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
  LIST_INSERT_HEAD(&server.connections, connection, link);
  server.count++;
  watch(EPOLL_CTL_ADD, socket, EPOLLIN, connection);
  http2_receive(&connection->http2, str(""));
}

static void close_connection(Connection *connection) {
  int socket = connection->socket;
  LIST_REMOVE(connection, link);
  server.count--;
  http2_close(&connection->http2);
  close(socket);
}

static void serve_connection(Connection *connection) {
  static char bytes[READ_SIZE];
  ssize_t size = read(connection->socket, bytes, sizeof bytes);
  bool is_open = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
  if (!is_open || !http2_receive(&connection->http2, (Str){bytes, size > 0 ? (size_t)size : 0}))
    close_connection(connection);
}

static void tick(void) {
  bool stops_listening =
      server.phase == QUIET && (server.listeners[0] >= 0 || server.listeners[1] >= 0);
  set_accepting(server.phase == RUNNING);
  for (int i = 0; stops_listening && i < 2; i++)
    close(server.listeners[i]), server.listeners[i] = -1;
  Connection *connection;
  LIST_FOREACH(connection, &server.connections, link) {
    if (stops_listening) http2_go_away(&connection->http2);
    http2_expire(&connection->http2);
  }
}

static void *serve(void *argument UNUSED) {
  for (double next_tick = 0; server.phase != ENDING;) {
    if (clock_seconds() >= next_tick)
      tick(), next_tick = clock_seconds() + TICK_MILLISECONDS / 1000.0;
    struct epoll_event events[64];
    int count = epoll_wait(server.events, events, COUNT_OF(events), TICK_MILLISECONDS);
    for (int i = 0; i < count; i++) {
      void *owner = events[i].data.ptr;
      if (owner == &server.listeners[0] || owner == &server.listeners[1])
        accept_connection(*(int *)owner);
      else
        serve_connection(owner);
    }
  }
  for (Connection *connection = LIST_FIRST(&server.connections), *next; connection;
       connection = next) {
    next = LIST_NEXT(connection, link);
    close_connection(connection);
  }
  return NULL;
}

bool grpc_start(int listener, int other_listener) {
  server.listeners[0] = listener, server.listeners[1] = other_listener;
  server.events = epoll_create1(EPOLL_CLOEXEC);
  server.phase = RUNNING;
  return server.events >= 0 && !pthread_create(&server.thread, NULL, serve, NULL);
}

void grpc_quiesce(void) {
  if (server.phase) server.phase = QUIET;
}

void grpc_stop(void) {
  if (!server.phase) return;
  server.phase = ENDING;
  pthread_join(server.thread, NULL);
}
