// The unary calls of gRPC on one HTTP/2 connection, by nghttp2. It knows nothing of sockets: bytes
// go in and come out.
#pragma once

#include <nghttp2/nghttp2.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/str.h"

typedef struct Http2 {
  // For all that follows. The threads that finish its exchanges take it too.
  pthread_mutex_t lock;
  nghttp2_session *session; // NULL once it is closed.
  LIST_HEAD(, Stream) streams;
  struct Exchange *complete; // Requests to submit once the lock is let go.
  atomic_int references;     // Its owner's, and one for each exchange with the scheduler.
  bool is_stalled;           // The client does not read its replies.
  // With the lock: there are bytes to send.
  void (*flush)(struct Http2 *);
  void (*destroy)(struct Http2 *);
} Http2;

// The two functions must be set. It has one reference.
bool http2_open(Http2 *http2);
// The rest take the lock themselves. False if the connection is to be closed.
bool http2_receive(Http2 *http2, Str bytes);
// Ends the calls whose requests or replies are overdue.
void http2_expire(Http2 *http2);
// Tells the client to start no more calls.
void http2_go_away(Http2 *http2);
// Cancels the calls under way, and lets go of the owner's reference.
void http2_close(Http2 *http2);
