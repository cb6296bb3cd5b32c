#include "base/fork.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/clock.h"

enum { HOLD_KINDS = HOLD_FOR_A_WHILE + 1 };

typedef struct Reset {
  void (*function)(void *);
  void *object;
  LIST_ENTRY(Reset) link;
} Reset;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, Reset) resets;
static int holds[HOLD_KINDS], waiting_forks;
static _Thread_local int own_holds[HOLD_KINDS];
static unsigned generation = 1;

void process_lock(void) { pthread_mutex_lock(&mutex); }

void process_unlock(void) { pthread_mutex_unlock(&mutex); }

unsigned fork_generation(void) { return generation; }

void fork_hold(ForkHold kind) {
  bool is_nested = own_holds[HOLD_TO_THE_END] || own_holds[HOLD_FOR_A_WHILE];
  process_lock();
  while (waiting_forks && !is_nested) pthread_cond_wait(&changed, &mutex);
  holds[kind]++;
  own_holds[kind]++;
  process_unlock();
}

void fork_release(ForkHold kind) {
  process_lock();
  holds[kind]--;
  own_holds[kind]--;
  if (waiting_forks) pthread_cond_broadcast(&changed);
  process_unlock();
}

static void unregister(void *object) {
  Reset *reset = object;
  process_lock();
  LIST_REMOVE(reset, link);
  process_unlock();
}

void fork_on_child(Arena *arena, void (*function)(void *), void *object) {
  Reset *reset = NEW(arena, Reset);
  *reset = (Reset){.function = function, .object = object};
  process_lock();
  LIST_INSERT_HEAD(&resets, reset, link);
  process_unlock();
  arena_defer(arena, unregister, reset);
}

static bool others_hold(ForkHold kind) { return holds[kind] > own_holds[kind]; }

static void before_fork(void) {
  struct timespec deadline = clock_deadline(FORK_PATIENCE_SECONDS);
  process_lock();
  waiting_forks++;
  while (others_hold(HOLD_FOR_A_WHILE) && !pthread_cond_timedwait(&changed, &mutex, &deadline)) {
  }
  while (others_hold(HOLD_TO_THE_END)) pthread_cond_wait(&changed, &mutex);
}

static void in_parent(void) {
  waiting_forks--;
  pthread_cond_broadcast(&changed);
  process_unlock();
}

static void in_child(void) {
  generation++;
  waiting_forks = 0;
  for (int kind = 0; kind < HOLD_KINDS; kind++) holds[kind] = own_holds[kind];
  pthread_cond_init(&changed, NULL);
  const Reset *reset;
  LIST_FOREACH(reset, &resets, link) reset->function(reset->object);
  process_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}
