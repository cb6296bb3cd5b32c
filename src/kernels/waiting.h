// Waiting for a condition on atomic variables: a thread spins briefly, and then sleeps.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
  atomic_int sleepers;
  pthread_mutex_t mutex;
  pthread_cond_t changed;
} Waiting;

// It also resets one that a forked child has inherited.
void waiting_init(Waiting *waiting);
void waiting_destroy(Waiting *waiting);
void wait_until(Waiting *waiting, bool (*holds)(void *), void *subject);
// After a change that may make a condition hold.
void wake_sleepers(Waiting *waiting);
