#include "runtime/devices/meeting.h"

#include "base/sigint.h"

void meeting_changed(Meeting *meeting) {
  meeting->waiting = 0;
  meeting->changes++;
  pthread_cond_broadcast(&meeting->changed);
}

void meeting_fail(Meeting *meeting, const Error *error) {
  if (!meeting->failure.is_set) meeting->error = *error;
  meeting->failure.is_set = true;
  meeting_changed(meeting);
}

void meeting_wait(Meeting *meeting, Call *call, const char *what) {
  if (!meeting->failure.is_set && ++meeting->waiting < meeting->running) {
    // A spurious wake-up must not count this thread twice.
    for (int64_t seen = meeting->changes; seen == meeting->changes;)
      sigint_cond_wait(&meeting->changed, &meeting->mutex);
    return;
  }
  pthread_mutex_unlock(&meeting->mutex);
  call_fail(call, "it waits for %s, which can never come", what);
}

void copy_to_result(Call *call, int result, const Tensor *tensor) {
  if (!call_result(call, result, tensor->dtype, dims_of(tensor))) return;
  memcpy(call->out[result]->data, tensor->data, tensor_size(tensor));
  Str *strings = call->out[result]->data;
  for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor_count(tensor); i++)
    strings[i].data = str_copy(call_text_arena(call), strings[i]);
}
