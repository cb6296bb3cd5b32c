// A job is one request of a user. It runs within limits, and its errors and diagnostics become a
// status and a message for the calling thread.
#pragma once

#include <trestle/trestle.h>

#include "base/error.h"
#include "base/limits.h"
#include "ir/context.h"

// Calls `body(argument)` with a cleared message and in the C locale, and catches its running out of
// memory.
trestle_status job_call(trestle_status (*body)(void *), void *argument);

// The same within limits. `is_cancelled` may be NULL. A call that is made within another stays
// under the limits of that one.
trestle_status job_call_limited(Budget *budget, double seconds, const atomic_bool *is_cancelled,
                                trestle_status (*body)(void *), void *argument);
// For work so brief that the system calls which watch for SIGINT would show in its time.
trestle_status job_call_brief(Budget *budget, const atomic_bool *is_cancelled,
                              trestle_status (*body)(void *), void *argument);
// The same under the limits that `options` give, which may be NULL, and with a log of the files
// that it reads.
trestle_status job_run(const trestle_options *options, trestle_status (*body)(void *),
                       void *argument);

const char *job_message(void);
// Each adds a line to the thread's message, and returns the status.
trestle_status job_fail(trestle_status status, const char *pattern, ...) PRINTF_LIKE(2);
static inline trestle_status job_error(const Error *error) {
  return job_fail(TRESTLE_FAILED, "%s", error->message);
}
// Moves the thread's message into `error`, for a failure that the caller goes on from.
bool job_take_error(Error *error);

// A context whose errors go to the message of whichever thread uses it. `path` names the model in
// those that name no file.
Context *job_context(Arena *arena, const char *path);
