// Values on their way from one thread to another, in singly linked queues.
#pragma once

#include "runtime/runner.h"

typedef struct Message {
  struct Message *next;
  const char *key; // It must outlive the message.
  int index;       // Tells apart those with one key.
  int count;
  Slot values[];
} Message;

// Plain data is copied, and device arrays are shared. Anything else fails the call.
Message *message_create(Call *call, const char *key, int index, const Slot *values, int count);
// Of the operands from `first` on.
Message *message_of_operands(Call *call, const char *key, int index, int first);
// Returns the next one.
Message *message_free(Message *message);
// A place for a message, which is freed when the kernel ends, however it does.
Message **hold_message(Call *call);
// The link to the oldest message with that key and index, or else the end of the queue.
Message **find_message(Message **queue, const char *key, int index);
