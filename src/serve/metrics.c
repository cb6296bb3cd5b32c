#include "serve/metrics.h"

#include <math.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "serve/catalog.h"
#include "serve/codecs.h"
#include "serve/scheduler.h"

#define SERVING ":tensorflow:serving:"

static ModelMetrics of_other_models;

static double bucket_bound(int bucket) { return 10 * pow(1.8, bucket); }

static void add_sample(Histogram *histogram, double seconds) {
  double microseconds = seconds * 1e6, position = ceil(log(fmax(microseconds, 10) / 10) / log(1.8));
  histogram->counts[(int)fmin(position, LATENCY_BUCKETS)]++;
  histogram->microseconds += (int64_t)microseconds;
}

void count_request(const Exchange *exchange) {
  ServedModel *model = exchange->model;
  if (!model) {
    pthread_mutex_lock(&catalog.lock);
    model = model_named(exchange->choice.name);
    pthread_mutex_unlock(&catalog.lock);
  }
  ModelMetrics *metrics = model ? &model->metrics : &of_other_models;
  metrics->requests[exchange->code]++;
  if (exchange->code) return;
  bool is_rest = exchange->codec == &rest_codec;
  add_sample(&metrics->latency[is_rest][exchange->method], clock_seconds() - exchange->arrival);
  add_sample(&metrics->runtime[is_rest][exchange->method], exchange->run_seconds);
}

typedef struct {
  const char *label; // model_name="..."
  const ModelMetrics *metrics;
} Series;

static Series series_of(Arena *arena, const char *name, const ModelMetrics *metrics) {
  Buffer label = {.arena = arena};
  buffer_puts(&label, "model_name=\"");
  for (const char *at = valid_utf8(arena, str(name)); *at; at++) {
    if (strchr("\\\"\n", *at)) buffer_putc(&label, '\\');
    buffer_putc(&label, *at == '\n' ? 'n' : *at);
  }
  buffer_putc(&label, '"');
  return (Series){buffer_str(&label).data, metrics};
}

static void put_sample(Buffer *out, const char *name, const char *labels, const char *more,
                       int64_t value) {
  buffer_printf(out, "%s{%s%s} %lld\n", name, labels, more, (long long)value);
}

static void put_histogram(Buffer *out, const char *name, const char *labels,
                          const Histogram *histogram) {
  Arena *arena = out->arena;
  int64_t totals[LATENCY_BUCKETS + 1], total = 0;
  for (int i = 0; i <= LATENCY_BUCKETS; i++) totals[i] = total += histogram->counts[i];
  if (!total) return;
  for (int i = 0; i <= LATENCY_BUCKETS; i++)
    put_sample(out, format(arena, "%s_bucket", name), labels,
               i < LATENCY_BUCKETS ? format(arena, ",le=\"%g\"", bucket_bound(i)) : ",le=\"+Inf\"",
               totals[i]);
  put_sample(out, format(arena, "%s_sum", name), labels, "", histogram->microseconds);
  put_sample(out, format(arena, "%s_count", name), labels, "", total);
}

static void put_latencies(Buffer *out, Series series, bool is_runtime) {
  static const char *const methods[2][INFERENCE_METHODS] = {
      {"Predict", "Classify", "Regress", "MultiInference"}, {"predict", "classify", "regress", ""}};
  for (int rest = 0; rest < 2; rest++)
    for (int method = 0; method < INFERENCE_METHODS; method++) {
      const char *last = is_runtime ? "runtime=\"TF1\""
                         : rest     ? "entrypoint=\"REST\""
                                    : "entrypoint=\"GRPC\"";
      put_histogram(
          out, is_runtime ? SERVING "runtime_latency" : SERVING "request_latency",
          format(out->arena, "%s,API=\"%s\",%s", series.label, methods[rest][method], last),
          &(is_runtime ? series.metrics->runtime : series.metrics->latency)[rest][method]);
    }
}

bool write_metrics(Exchange *exchange) {
  Arena *arena = exchange->arena;
  Buffer out = {.arena = arena};
  Vec(Series) all = {0};
  pthread_mutex_lock(&catalog.lock);
  const ServedModel *first = catalog.models; // The list only ever grows at its head.
  pthread_mutex_unlock(&catalog.lock);
  for (const ServedModel *model = first; model; model = model->next)
    vec_push(arena, &all, series_of(arena, model->name, &model->metrics));
  int served = all.count;
  vec_push(arena, &all, series_of(arena, "", &of_other_models));

  buffer_puts(&out, "# TYPE " SERVING "request_count counter\n");
  FOR_EACH(series, all) {
    for (int code = 0; code < CODE_COUNT; code++)
      if (series.metrics->requests[code])
        put_sample(&out, SERVING "request_count", series.label,
                   format(arena, ",status=\"%s\"", code_name((Code)code)),
                   series.metrics->requests[code]);
  }
  all.count = served;
  buffer_puts(&out, "# TYPE " SERVING "request_latency histogram\n");
  FOR_EACH(series, all) put_latencies(&out, series, false);
  buffer_puts(&out, "# TYPE " SERVING "runtime_latency histogram\n");
  FOR_EACH(series, all) put_latencies(&out, series, true);
  buffer_puts(&out, "# TYPE trestle_loads_total counter\n");
  FOR_EACH(series, all) {
    put_sample(&out, "trestle_loads_total", series.label, ",status=\"success\"",
               series.metrics->loads[true]);
    put_sample(&out, "trestle_loads_total", series.label, ",status=\"fail\"",
               series.metrics->loads[false]);
  }
  buffer_puts(&out, "# TYPE trestle_batches_total counter\n");
  FOR_EACH(series, all)
    put_sample(&out, "trestle_batches_total", series.label, "", series.metrics->batches);
  buffer_puts(&out, "# TYPE trestle_batched_requests_total counter\n");
  FOR_EACH(series, all)
    put_sample(&out, "trestle_batched_requests_total", series.label, "",
               series.metrics->batched_requests);
  buffer_printf(&out, "# TYPE trestle_queued_requests gauge\ntrestle_queued_requests %d\n",
                scheduler_queue_length());
  exchange->reply = buffer_str(&out);
  return true;
}
