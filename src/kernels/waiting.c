#include "kernels/waiting.h"

#include <sched.h>

#include "base/clock.h"
#include "base/sigint.h"

static const double SPIN_SECONDS = 3e-4; // Longer than the serial gaps within a model's run.

void waiting_init(Waiting *waiting) {
  waiting->sleepers = 0;
  pthread_mutex_init(&waiting->mutex, NULL);
  pthread_cond_init(&waiting->changed, NULL);
}

void waiting_destroy(Waiting *waiting) {
  pthread_cond_destroy(&waiting->changed);
  pthread_mutex_destroy(&waiting->mutex);
}

static void spin_hint(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

void wait_until(Waiting *waiting, bool (*holds)(void *), void *subject) {
  double deadline = 0;
  do {
    for (int i = 0; i < 256; i++) {
      if (holds(subject)) return;
      spin_hint();
    }
    if (!deadline) deadline = clock_seconds() + SPIN_SECONDS;
    sched_yield(); // The thread that we wait for may need this very processor.
  } while (clock_seconds() < deadline);

  pthread_mutex_lock(&waiting->mutex);
  waiting->sleepers++;
  while (!holds(subject)) sigint_cond_wait(&waiting->changed, &waiting->mutex);
  waiting->sleepers--;
  pthread_mutex_unlock(&waiting->mutex);
}

void wake_sleepers(Waiting *waiting) {
  if (!waiting->sleepers) return;
  pthread_mutex_lock(&waiting->mutex);
  pthread_cond_broadcast(&waiting->changed);
  pthread_mutex_unlock(&waiting->mutex);
}
