// Counters, under TensorFlow Serving's names, in Prometheus's text format.
#pragma once

#include "serve/exchange.h"

enum { LATENCY_BUCKETS = 33 };

typedef struct {
  _Atomic int64_t counts[LATENCY_BUCKETS + 1], microseconds;
} Histogram;

typedef struct {
  _Atomic int64_t requests[CODE_COUNT], loads[2], batches, batched_requests;
  Histogram latency[2][INFERENCE_METHODS], runtime[2][INFERENCE_METHODS]; // For gRPC and for REST.
} ModelMetrics;

// Requests for models that are not served count under the name "".
void count_request(const Exchange *exchange);
static inline void count_load(ModelMetrics *metrics, bool succeeded) {
  metrics->loads[succeeded]++;
}
// A step of an exchange.
bool write_metrics(Exchange *exchange);
