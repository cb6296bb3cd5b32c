#include "runtime/devices/rendezvous.h"

#include "base/sigint.h"
#include "runtime/pjrt/arrays.h"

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

void send_message(ReplicaGroup *group, Message *message) {
  pthread_mutex_lock(&group->rendezvous->mutex);
  *find_message(&group->messages, NULL, 0) = message;
  rendezvous_changed(group->rendezvous);
  pthread_mutex_unlock(&group->rendezvous->mutex);
}

const Slot *receive_values(Call *call, ReplicaGroup *group, const char *key, int index, int count) {
  Message **holder = hold_message(call), **link;
  const char *what = format(call->arena, "the transfer '%s'", key);
  pthread_mutex_lock(&group->rendezvous->mutex);
  while (!*(link = find_message(&group->messages, key, index)))
    rendezvous_wait(group->rendezvous, call, what);
  Message *message = *holder = *link;
  *link = message->next;
  pthread_mutex_unlock(&group->rendezvous->mutex);
  require(call, message->count == count, "%s has %d values, not %d", what, message->count, count);
  return message->values;
}

void copy_to_result(Call *call, int result, const Tensor *tensor) {
  if (tensor->dtype == DT_VARIANT) {
    *result_slot(call, result) = device_array_share(tensor);
    return;
  }
  if (!call_allocate(call, result, tensor->dtype, dims_of(tensor))) return;
  memcpy(call->out[result]->data, tensor->data, tensor_size(tensor));
  Str *strings = call->out[result]->data;
  for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor_count(tensor); i++)
    strings[i].data = str_copy(call_text_arena(call), strings[i]);
}
