#include "runtime/devices/rendezvous.h"

#include "base/sigint.h"

void rendezvous_changed(Rendezvous *rendezvous) {
  rendezvous->waiting = 0;
  rendezvous->changes++;
  pthread_cond_broadcast(&rendezvous->changed);
}

void rendezvous_fail(Rendezvous *rendezvous, const Error *error) {
  if (!rendezvous->failure.is_set) rendezvous->error = *error;
  rendezvous->failure.is_set = true;
  rendezvous_changed(rendezvous);
}

void rendezvous_wait(Rendezvous *rendezvous, Call *call, const char *what) {
  if (!rendezvous->failure.is_set && ++rendezvous->waiting < rendezvous->running) {
    // A spurious wake-up must not count this thread twice.
    for (int64_t seen = rendezvous->changes; seen == rendezvous->changes;)
      sigint_cond_wait(&rendezvous->changed, &rendezvous->mutex);
    return;
  }
  pthread_mutex_unlock(&rendezvous->mutex);
  call_fail(call, "it waits for %s, which can never come", what);
}

void copy_to_result(Call *call, int result, const Tensor *tensor) {
  if (!call_allocate(call, result, tensor->dtype, dims_of(tensor))) return;
  memcpy(call->out[result]->data, tensor->data, tensor_size(tensor));
  Str *strings = call->out[result]->data;
  for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor_count(tensor); i++)
    strings[i].data = str_copy(call_text_arena(call), strings[i]);
}
