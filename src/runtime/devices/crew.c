#include "runtime/devices/crew.h"

#include <stdlib.h>

#include "base/c_locale.h"
#include "base/fork.h"
#include "base/limits.h"
#include "base/system.h"
#include "kernels/waiting.h"

struct CrewThread {
  CrewThread *next; // Among the idle ones.
  pthread_t thread;
  Waiting waiting;
  atomic_bool is_busy;
  void (*task)(void *); // NULL tells it to end.
  void *argument;
  Limits *limits;
};

struct Crew {
  pthread_mutex_t mutex;
  CrewThread *idle;
  unsigned generation; // In which they were started.
};

static bool is_busy(void *thread) { return ((CrewThread *)thread)->is_busy; }
static bool is_idle(void *thread) { return !is_busy(thread); }

static void set_busy(CrewThread *thread, bool busy) {
  thread->is_busy = busy;
  wake_sleepers(&thread->waiting);
}

static void *serve(void *argument) {
  CrewThread *thread = argument;
  c_locale_enter();
  for (;;) {
    wait_until(&thread->waiting, is_busy, thread);
    if (!thread->task) return NULL;
    limits_enter(thread->limits);
    thread->task(thread->argument);
    limits_enter(NULL);
    set_busy(thread, false);
  }
}

// In a forked child, only their memory is left.
static void dismiss(void *argument) {
  Crew *crew = argument;
  while (crew->idle) {
    CrewThread *thread = crew->idle;
    crew->idle = thread->next;
    if (crew->generation == fork_generation()) {
      thread->task = NULL;
      set_busy(thread, true);
      pthread_join(thread->thread, NULL);
      waiting_destroy(&thread->waiting);
    }
    free(thread);
  }
  crew->generation = fork_generation();
}

Crew *crew_create(Arena *arena) {
  Crew *crew = NEW(arena, Crew);
  *crew = (Crew){.mutex = PTHREAD_MUTEX_INITIALIZER, .generation = fork_generation()};
  arena_defer(arena, dismiss, crew);
  return crew;
}

static CrewThread *take_idle(Crew *crew) {
  pthread_mutex_lock(&crew->mutex);
  if (crew->generation != fork_generation()) dismiss(crew);
  CrewThread *thread = crew->idle;
  if (thread) crew->idle = thread->next;
  pthread_mutex_unlock(&crew->mutex);
  return thread;
}

static CrewThread *create_thread(void) {
  CrewThread *thread = calloc(1, sizeof *thread);
  if (!thread) return NULL;
  waiting_init(&thread->waiting);
  if (!start_thread(&thread->thread, serve, thread)) return thread;
  waiting_destroy(&thread->waiting);
  free(thread);
  return NULL;
}

CrewThread *crew_start(Crew *crew, void (*task)(void *), void *argument) {
  CrewThread *thread = take_idle(crew);
  if (!thread && !(thread = create_thread())) return NULL;
  thread->task = task;
  thread->argument = argument;
  thread->limits = limits_current();
  set_busy(thread, true);
  return thread;
}

void crew_finish(Crew *crew, CrewThread *thread) {
  wait_until(&thread->waiting, is_idle, thread);
  pthread_mutex_lock(&crew->mutex);
  thread->next = crew->idle;
  crew->idle = thread;
  pthread_mutex_unlock(&crew->mutex);
}
