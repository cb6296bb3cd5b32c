#include "runtime/devices/messages.h"

#include <stdlib.h>

#include "runtime/pjrt/arrays.h"

Message *message_free(Message *message) {
  Message *next = message->next;
  for (int i = 0; i < message->count; i++) slot_clear(&message->values[i]);
  free(message);
  return next;
}

static void release_message(void *holder) {
  if (*(Message **)holder) message_free(*(Message **)holder);
}

Message **hold_message(Call *call) {
  Message **holder = NEW(call->arena, Message *);
  arena_defer(call->arena, release_message, (void *)holder);
  return holder;
}

Message *message_create(Call *call, const char *key, int index, const Slot *values, int count) {
  Message **holder = hold_message(call);
  Message *message = *holder = calloc(1, sizeof(Message) + ((size_t)count * sizeof(Slot)));
  if (!message) out_of_memory();
  message->key = key;
  message->index = index;
  for (; message->count < count; message->count++) {
    const Slot *value = &values[message->count];
    if (is_device_array(value))
      slot_share(&message->values[message->count], value);
    else if (is_plain_data(value->tensor.dtype))
      message->values[message->count] = slot_copy(NULL, &value->tensor);
    else
      call_refuse_dtype(call, value->tensor.dtype);
  }
  *holder = NULL;
  return message;
}

Message *message_of_operands(Call *call, const char *key, int index, int first) {
  Slot *values = NEW_ARRAY(call->arena, Slot, call->in_count + 1);
  for (int i = 0; i < call->in_count; i++) values[i] = *operand_slot(call, i);
  return message_create(call, key, index, values + first, call->in_count - first);
}

Message **find_message(Message **queue, const char *key, int index) {
  while (*queue && (!key || (*queue)->index != index || strcmp((*queue)->key, key) != 0))
    queue = &(*queue)->next;
  return queue;
}
