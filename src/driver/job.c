#include "driver/job.h"

#include <stdio.h>

#include "base/c_locale.h"
#include "base/file_log.h"
#include "base/sigint.h"
#include "driver/options.h"
#include "driver/registry.h"
#include "ir/location.h"

static _Thread_local char message[4096];

const char *job_message(void) { return message; }

trestle_status job_fail(trestle_status status, const char *pattern, ...) {
  size_t used = strlen(message);
  if (used + 2 >= sizeof message) return status;
  if (used) message[used++] = '\n';
  va_list arguments;
  va_start(arguments, pattern);
  locale_t outer = c_locale_enter();
  vsnprintf(message + used, sizeof message - used, pattern, arguments);
  uselocale(outer);
  va_end(arguments);
  return status;
}

bool job_take_error(Error *error) {
  fail(error, "%s", message);
  message[0] = '\0';
  return false;
}

typedef struct {
  trestle_status (*body)(void *);
  void *argument;
  trestle_status status;
} Call;

static void make_call(void *argument) {
  Call *call = argument;
  call->status = call->body(call->argument);
}

trestle_status job_call(trestle_status (*body)(void *), void *argument) {
  message[0] = '\0';
  Call call = {body, argument, TRESTLE_OK};
  locale_t outer = c_locale_enter();
  bool had_memory = call_guarded(make_call, &call);
  uselocale(outer);
  if (had_memory) return call.status;
  message[0] = '\0';
  return job_fail(TRESTLE_OUT_OF_MEMORY, "out of memory");
}

static trestle_status explain_stop(const Limits *limits, double seconds) {
  message[0] = '\0';
  if (limits->stop == STOPPED_BY_INTERRUPT) return job_fail(TRESTLE_STOPPED, "interrupted");
  if (limits->stop == STOPPED_BY_CANCEL) return job_fail(TRESTLE_STOPPED, "cancelled");
  if (limits->stop == STOPPED_BY_TIME)
    return job_fail(TRESTLE_STOPPED, "stopped after %g s, the limit of --timeout", seconds);
  if (!limits->budget) return job_fail(TRESTLE_OUT_OF_MEMORY, "out of memory");
  return job_fail(TRESTLE_OUT_OF_MEMORY, "out of memory: the limit is %.0f MiB (see --max-memory)",
                  (double)budget_max_bytes(limits->budget) / (1 << 20));
}

static trestle_status call_limited(Budget *budget, double seconds, const atomic_bool *is_cancelled,
                                   bool hears_sigint, trestle_status (*body)(void *),
                                   void *argument) {
  if (limits_current()) return job_call(body, argument);
  Limits limits;
  limits_init(&limits, budget, seconds);
  limits.is_cancelled = is_cancelled;
  limits_enter(&limits);
  bool is_watched = hears_sigint && sigint_watch(&limits);
  trestle_status status = job_call(body, argument);
  if (is_watched) sigint_unwatch();
  limits_enter(NULL);
  // The program must hear of it, even if the work has reached its end.
  if (limits.is_interrupted) {
    limits.stop = STOPPED_BY_INTERRUPT;
    status = TRESTLE_STOPPED;
  }
  return status != TRESTLE_OK && limits.stop ? explain_stop(&limits, seconds) : status;
}

trestle_status job_call_limited(Budget *budget, double seconds, const atomic_bool *is_cancelled,
                                trestle_status (*body)(void *), void *argument) {
  return call_limited(budget, seconds, is_cancelled, true, body, argument);
}

trestle_status job_call_brief(Budget *budget, const atomic_bool *is_cancelled,
                              trestle_status (*body)(void *), void *argument) {
  return call_limited(budget, 0, is_cancelled, false, body, argument);
}

typedef struct {
  Call call;
  FileLog files;
} Job;

// Whatever has failed, a file that has changed is the likely cause.
static trestle_status run_job(void *argument) {
  Job *job = argument;
  if (!file_log_current()) limits_current()->files = &job->files;
  trestle_status status = job->call.body(job->call.argument);
  const char *changed = status == TRESTLE_FAILED ? file_log_find_stale(file_log_current()) : NULL;
  if (!changed) return status;
  Error error;
  fail_as_changed(&error, changed);
  message[0] = '\0';
  return job_error(&error);
}

trestle_status job_run(const trestle_options *options, trestle_status (*body)(void *),
                       void *argument) {
  message[0] = '\0';
  Budget *budget = budget_create(options ? (size_t)options->max_memory : 0);
  if (!budget) return job_fail(TRESTLE_OUT_OF_MEMORY, "out of memory");
  Job job = {{.body = body, .argument = argument}, {.maps = maps_files(options)}};
  trestle_status status =
      job_call_limited(budget, options ? options->timeout : 0, NULL, run_job, &job);
  if (file_log_current() == &job.files) limits_current()->files = NULL;
  file_log_release(&job.files);
  budget_release(budget);
  return status;
}

static void add_diagnostic(void *path, Context *context UNUSED, const Diagnostic *diagnostic) {
  if (diagnostic->severity != SEVERITY_ERROR) return;
  Loc node = loc_find(diagnostic->loc, LOC_NAME), place = loc_find(diagnostic->loc, LOC_FILE);
  if (node)
    job_fail(TRESTLE_FAILED, "%s: node '%s': %s", (char *)path, node->name, diagnostic->message);
  else if (place)
    job_fail(TRESTLE_FAILED, "%s:%d:%d: %s", place->name, place->line, place->column,
             diagnostic->message);
  else if (str_starts_with(str(diagnostic->message), path))
    job_fail(TRESTLE_FAILED, "%s", diagnostic->message);
  else
    job_fail(TRESTLE_FAILED, "%s: %s", (char *)path, diagnostic->message);
}

Context *job_context(Arena *arena, const char *path) {
  DiagnosticSink sink = {add_diagnostic, str_copy(arena, str(path))};
  return context_create(arena, &trestle_registry, sink);
}
