#include "serve/http2.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "serve/codecs.h"
#include "serve/routes.h"
#include "serve/scheduler.h"

// A message comes after a flag for compression, and its size in big-endian order.
enum { PREFIX_SIZE = 5 };
enum {
  MAX_STREAMS = 1024,
  STREAM_WINDOW = 8 << 20,
  CONNECTION_WINDOW = 64 << 20,
  FRAME_SIZE = 1 << 20,
  MAX_HEADER_BYTES = 16 << 10
};

typedef struct Stream {
  Http2 *http2;
  int32_t id;
  Exchange *exchange;
  enum { RECEIVING, SCHEDULED, SENDING } phase;
  bool is_closed, accepts_gzip;
  uint8_t prefix[PREFIX_SIZE];
  size_t position; // In the prefix and the message, of the request and then of the reply.
  LIST_ENTRY(Stream) link;
} Stream;

static uint32_t announced_size(const Stream *stream) {
  return (uint32_t)stream->prefix[1] << 24 | (uint32_t)stream->prefix[2] << 16 |
         (uint32_t)stream->prefix[3] << 8 | stream->prefix[4];
}

static void free_stream(Stream *stream) {
  LIST_REMOVE(stream, link);
  exchange_free(stream->exchange);
  free(stream);
}

static void release(Http2 *http2) {
  if (!--http2->references) http2->destroy(http2);
}

// Replies.

static nghttp2_nv field(const char *name, const char *value) {
  return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                      NGHTTP2_NV_FLAG_NONE};
}

static ssize_t read_reply(nghttp2_session *session, int32_t id, uint8_t *to, size_t capacity,
                          uint32_t *flags, nghttp2_data_source *source, void *user UNUSED) {
  Stream *stream = source->ptr;
  Str reply = stream->exchange->reply;
  size_t size = 0;
  while (size < capacity && stream->position < PREFIX_SIZE)
    to[size++] = stream->prefix[stream->position++];
  size_t sent = stream->position < PREFIX_SIZE ? 0 : stream->position - PREFIX_SIZE;
  size_t more = (size_t)min_int((int64_t)(capacity - size), (int64_t)(reply.size - sent));
  if (more) memcpy(to + size, reply.data + sent, more);
  stream->position += more;
  if (stream->position == PREFIX_SIZE + reply.size) {
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_nv status = field("grpc-status", "0");
    nghttp2_submit_trailer(session, id, &status, 1);
  }
  return (ssize_t)(size + more);
}

static void submit_reply(Stream *stream) {
  Exchange *exchange = stream->exchange;
  if (exchange->reply.size > INT32_MAX)
    refuse(exchange, CODE_RESOURCE_EXHAUSTED, "the reply is larger than 2 GiB");
  char code[8], message[3 * sizeof exchange->error.message], *end = message;
  snprintf(code, sizeof code, "%d", exchange->code);
  *end = '\0';
  for (const unsigned char *at = (unsigned char *)exchange->error.message; *at; at++)
    end +=
        sprintf(end,
                *at < ' ' || *at > '~' || *at == '%' || (*at == ' ' && (end == message || !at[1]))
                    ? "%%%02X"
                    : "%c",
                *at);
  nghttp2_nv fields[] = {field(":status", "200"), field("content-type", "application/grpc"),
                         field("grpc-accept-encoding", "identity,gzip"), field("grpc-status", code),
                         field("grpc-message", message)};
  stream->phase = SENDING;
  stream->position = 0;
  for (int i = 0; i < PREFIX_SIZE; i++)
    stream->prefix[i] = (uint8_t)((uint64_t)exchange->reply.size >> 8 * (PREFIX_SIZE - 1 - i));
  exchange->deadline = clock_seconds() + (double)settings.timeout_milliseconds / 1000;
  nghttp2_data_provider body = {{.ptr = stream}, read_reply};
  nghttp2_submit_response(stream->http2->session, stream->id, fields, exchange->code ? 5 : 3,
                          exchange->code ? NULL : &body);
}

static void finish(Exchange *exchange) {
  Stream *stream = exchange->transport;
  Http2 *http2 = stream->http2;
  pthread_mutex_lock(&http2->lock);
  if (stream->is_closed) {
    free_stream(stream);
  } else {
    submit_reply(stream);
    http2->flush(http2);
  }
  pthread_mutex_unlock(&http2->lock);
  release(http2);
}

// Requests. nghttp2 calls these with the lock.

static void schedule(Stream *stream) {
  Http2 *http2 = stream->http2;
  stream->phase = SCHEDULED;
  stream->exchange->next = http2->complete;
  http2->complete = stream->exchange;
  http2->references++;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *user) {
  if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
  Stream *stream = calloc(1, sizeof *stream);
  Exchange *exchange = stream ? exchange_create(&grpc_codec) : NULL;
  if (!exchange) return free(stream), NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  *stream = (Stream){user, frame->hd.stream_id, .exchange = exchange};
  exchange->transport = stream;
  exchange->finish = finish;
  LIST_INSERT_HEAD(&stream->http2->streams, stream, link);
  return nghttp2_session_set_stream_user_data(session, stream->id, stream);
}

static Stream *receiving_stream(nghttp2_session *session, int32_t id) {
  Stream *stream = nghttp2_session_get_stream_user_data(session, id);
  return stream && stream->phase == RECEIVING ? stream : NULL;
}

// A number and a unit, as "100m".
static void set_deadline(Exchange *exchange, Str text) {
  static const char units[] = "HMSmun";
  static const double seconds[] = {3600, 60, 1, 1e-3, 1e-6, 1e-9};
  const char *unit =
      text.size && text.data[text.size - 1] ? strchr(units, text.data[text.size - 1]) : NULL;
  int64_t count;
  if (unit && str_to_int(str_slice(text, 0, text.size - 1), &count) && count >= 0)
    exchange->deadline = exchange->arrival + (double)count * seconds[unit - units];
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame,
                     const uint8_t *name_bytes, size_t name_size, const uint8_t *value_bytes,
                     size_t value_size, uint8_t flags UNUSED, void *user UNUSED) {
  Stream *stream = receiving_stream(session, frame->hd.stream_id);
  Str name = {(const char *)name_bytes, name_size}, value = {(const char *)value_bytes, value_size};
  if (!stream) return 0;
  if (str_is(name, ":path")) route_grpc(stream->exchange, value);
  if (str_is(name, "grpc-timeout")) set_deadline(stream->exchange, value);
  if (str_is(name, "grpc-encoding")) stream->accepts_gzip = str_is(value, "gzip");
  return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags UNUSED, int32_t id, const uint8_t *data,
                   size_t size, void *user UNUSED) {
  Stream *stream = receiving_stream(session, id);
  if (!stream) return 0;
  Exchange *exchange = stream->exchange;
  for (; size && stream->position < PREFIX_SIZE; size--)
    stream->prefix[stream->position++] = *data++;
  if (stream->position < PREFIX_SIZE) return 0;
  exchange_expect(exchange, announced_size(stream));
  exchange->is_compressed = stream->prefix[0];
  if (exchange->is_compressed && !stream->accepts_gzip)
    refuse(exchange, CODE_UNIMPLEMENTED, "the only compression that is supported is gzip");
  if (exchange->body_size + size > announced_size(stream))
    INVALID(exchange, "a call has one message");
  exchange_append(exchange, (Str){(const char *)data, size});
  if (exchange->code) schedule(stream);
  return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *user UNUSED) {
  Stream *stream = receiving_stream(session, frame->hd.stream_id);
  if (!stream || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)) return 0;
  Exchange *exchange = stream->exchange;
  bool has_ended = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
  if (frame->hd.type == NGHTTP2_HEADERS) scheduler_admit(exchange);
  if (has_ended &&
      (stream->position < PREFIX_SIZE || exchange->body_size != announced_size(stream)))
    INVALID(exchange, "the message is cut short");
  if (has_ended || exchange->code) schedule(stream);
  return 0;
}

// A client that is still sending need not go on.
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *user UNUSED) {
  if (frame->hd.type == NGHTTP2_HEADERS && frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
      !nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id))
    nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
  return 0;
}

static void close_stream(Stream *stream) {
  if (stream->phase != SCHEDULED) {
    free_stream(stream);
    return;
  }
  stream->is_closed = true;
  stream->exchange->is_cancelled = true;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t code UNUSED,
                           void *user UNUSED) {
  Stream *stream = nghttp2_session_get_stream_user_data(session, id);
  if (stream) close_stream(stream);
  return 0;
}

bool http2_open(Http2 *http2) {
  static const nghttp2_settings_entry limits[] = {
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
      {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, FRAME_SIZE},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_BYTES}};
  nghttp2_session_callbacks *callbacks;
  if (nghttp2_session_callbacks_new(&callbacks)) return false;
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
  bool is_open = !nghttp2_session_server_new(&http2->session, callbacks, http2);
  nghttp2_session_callbacks_del(callbacks);
  if (!is_open) return false;
  pthread_mutex_init(&http2->lock, NULL);
  http2->references = 1;
  nghttp2_submit_settings(http2->session, NGHTTP2_FLAG_NONE, limits, COUNT_OF(limits));
  nghttp2_session_set_local_window_size(http2->session, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW);
  return true;
}

// Lets go of the lock, since the scheduler may finish an exchange at once.
static void flush_and_submit(Http2 *http2) {
  Exchange *in_order = NULL;
  for (Exchange *exchange; (exchange = http2->complete); in_order = exchange) {
    http2->complete = exchange->next;
    exchange->next = in_order;
  }
  http2->flush(http2);
  pthread_mutex_unlock(&http2->lock);
  for (Exchange *exchange; (exchange = in_order);) {
    in_order = exchange->next;
    scheduler_submit(exchange);
  }
}

bool http2_receive(Http2 *http2, Str bytes) {
  pthread_mutex_lock(&http2->lock);
  bool is_sound = !bytes.size || nghttp2_session_mem_recv(
                                     http2->session, (const uint8_t *)bytes.data, bytes.size) >= 0;
  is_sound &=
      nghttp2_session_want_read(http2->session) || nghttp2_session_want_write(http2->session);
  flush_and_submit(http2);
  return is_sound;
}

void http2_expire(Http2 *http2) {
  double now = clock_seconds(), patience = (double)settings.timeout_milliseconds / 1000;
  pthread_mutex_lock(&http2->lock);
  Stream *stream;
  LIST_FOREACH(stream, &http2->streams, link) {
    if (stream->phase == RECEIVING &&
        now > fmin(stream->exchange->deadline, stream->exchange->arrival + patience)) {
      refuse_for(stream->exchange, TRESTLE_STOPPED);
      schedule(stream);
    } else if (stream->phase == SENDING && now > stream->exchange->deadline) {
      http2->is_stalled = true;
    }
  }
  flush_and_submit(http2);
}

void http2_go_away(Http2 *http2) {
  pthread_mutex_lock(&http2->lock);
  nghttp2_submit_shutdown_notice(http2->session);
  flush_and_submit(http2);
}

void http2_close(Http2 *http2) {
  pthread_mutex_lock(&http2->lock);
  nghttp2_session_del(http2->session);
  http2->session = NULL;
  for (Stream *stream = LIST_FIRST(&http2->streams), *next; stream; stream = next) {
    next = LIST_NEXT(stream, link);
    close_stream(stream);
  }
  pthread_mutex_unlock(&http2->lock);
  release(http2);
}
