// One request and its reply, whichever protocol carries them.
//
// A transport creates an exchange, fills in its body, and submits it. Some thread then finishes it,
// exactly once, by calling the transport back. The transport frees it when the reply has gone.
#pragma once

#include <stdatomic.h>

#include "driver/arrays.h"
#include "serve/settings.h"

// gRPC's status codes.
typedef enum {
  CODE_OK,
  CODE_CANCELLED,
  CODE_UNKNOWN,
  CODE_INVALID_ARGUMENT,
  CODE_DEADLINE_EXCEEDED,
  CODE_NOT_FOUND,
  CODE_ALREADY_EXISTS,
  CODE_PERMISSION_DENIED,
  CODE_RESOURCE_EXHAUSTED,
  CODE_FAILED_PRECONDITION,
  CODE_ABORTED,
  CODE_OUT_OF_RANGE,
  CODE_UNIMPLEMENTED,
  CODE_INTERNAL,
  CODE_UNAVAILABLE,
  CODE_COUNT
} Code;

const char *code_name(Code code);
int code_http_status(Code code);

typedef enum {
  // These run a model, on a worker.
  METHOD_PREDICT,
  METHOD_CLASSIFY,
  METHOD_REGRESS,
  METHOD_MULTI_INFERENCE,
  // These are answered on the spot, however long the queue is.
  METHOD_STATUS,
  METHOD_METADATA,
  METHOD_HEALTH,
  METHOD_METRICS,
} Method;
enum { INFERENCE_METHODS = METHOD_STATUS };

enum { LATEST_VERSION = -1 };

typedef struct {
  Str name, label;
  int64_t version;
} ModelChoice;

// One call of a signature.
typedef struct {
  Method method;
  const struct ServedSignature *signature;
  trestle_tensor *inputs;        // In the signature's order, and of its types.
  const trestle_tensor *outputs; // They last until the exchange is encoded.
  bool has_flat_inputs;          // The caller has left out a last dimension of 1.
} Task;

typedef struct Exchange Exchange;

// The two forms of messages. Each function is called within a job.
typedef struct {
  const char *name; // "REST" or "GRPC".
  // Finds the servable and adds the tasks or, for a method without any, sets the reply.
  bool (*decode)(Exchange *exchange);
  bool (*encode)(Exchange *exchange);
} Codec;

struct Exchange {
  const Codec *codec;
  Method method;
  ModelChoice choice;
  void (*finish)(Exchange *exchange); // NULL if the submitter waits for the result itself.
  void *transport;
  int socket;               // It is watched for the client's leaving, unless it is -1.
  double arrival, deadline; // By `clock_seconds`.
  atomic_bool is_cancelled;

  char *body;
  size_t body_size, body_capacity;
  bool is_compressed;

  Arena *arena; // From the time that it is decoded.
  struct ServedModel *model;
  struct Servable *servable;
  Vec(Task) tasks;
  Strs output_filter;
  bool is_columnar;
  double run_seconds;

  Code code;
  bool is_too_large;
  Error error;
  Str reply;

  // The scheduler's.
  double queued_at;
  struct Exchange *next;
};

// NULL if memory has run out.
Exchange *exchange_create(const Codec *codec);
void exchange_free(Exchange *exchange);
// How many there are.
int exchanges_under_way(void);

// Records the first failure, and returns false.
bool refuse(Exchange *exchange, Code code, const char *pattern, ...) PRINTF_LIKE(3);
#define INVALID(exchange, ...) refuse(exchange, CODE_INVALID_ARGUMENT, __VA_ARGS__)
// The same for the thread's failed job, or its failed call of the library.
bool refuse_for(Exchange *exchange, trestle_status status);

// These refuse an exchange that passes a limit, and ignore one that has been refused.
void exchange_expect(Exchange *exchange, uint64_t body_size);
void exchange_append(Exchange *exchange, Str bytes);

// Runs one of the codec's functions as a job, within the memory that all exchanges share.
bool exchange_step(Exchange *exchange, bool (*step)(Exchange *));
// Within that: the bytes, inflated if they are compressed.
bool exchange_content(Exchange *exchange, Str body, Str *content);
// Lets go of the servable, counts the exchange, logs any failure, and calls the transport.
void exchange_finish(Exchange *exchange);
