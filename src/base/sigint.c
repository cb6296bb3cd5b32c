#include "base/sigint.h"

#include <locale.h>
#include <signal.h>

#include "base/clock.h"
#include "base/fork.h"
#include "base/system.h"

static const double POLL_SECONDS = 0.02;

static int (*_Atomic callback)(void);
static atomic_bool is_pending;
static struct sigaction programs_action;

static _Thread_local struct {
  unsigned generation; // In which `is_main` was found.
  bool is_main;
  Limits *watched;
  locale_t programs_locale;
  bool is_in_callback;
} self;

void sigint_set_callback(int (*should_stop)(void)) { callback = should_stop; }

static void hook(int number, siginfo_t *info, void *context) {
  if (programs_action.sa_flags & SA_SIGINFO)
    programs_action.sa_sigaction(number, info, context);
  else if (programs_action.sa_handler != SIG_IGN && programs_action.sa_handler != SIG_DFL)
    programs_action.sa_handler(number);
  is_pending = true;
}

static void remove_hook(void) { sigaction(SIGINT, &programs_action, NULL); }

// A signal that is ignored, or ends the process, needs no hook.
static void install_hook(void) {
  struct sigaction action;
  sigaction(SIGINT, NULL, &action);
  // A child inherits the hook if its parent's main thread was in a job.
  if (action.sa_sigaction == hook) return;
  programs_action = action;
  if (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) return;
  action.sa_sigaction = hook;
  action.sa_flags |= SA_SIGINFO;
  sigaction(SIGINT, &action, NULL);
}

static bool is_main_thread(void) {
  if (self.generation != fork_generation()) {
    self.generation = fork_generation();
    self.is_main = is_initial_thread();
  }
  return self.is_main;
}

bool sigint_watch(Limits *limits) {
  if (!callback || self.is_in_callback || !is_main_thread()) return false;
  self.watched = limits;
  self.programs_locale = uselocale((locale_t)0);
  atomic_store_explicit(&is_pending, false, memory_order_relaxed);
  install_hook();
  return true;
}

void sigint_unwatch(void) {
  remove_hook();
  self.watched = NULL;
}

// The program runs as it would outside the job: it may use the library, or set another handler.
static void call_back(void) {
  int (*should_stop)(void) = callback;
  Limits *watched = self.watched, *own = limits_enter(NULL);
  locale_t own_locale = uselocale(self.programs_locale);
  sigint_unwatch();
  self.is_in_callback = true;
  if (should_stop && should_stop()) watched->is_interrupted = true;
  self.is_in_callback = false;
  install_hook();
  self.watched = watched;
  uselocale(own_locale);
  limits_enter(own);
}

void sigint_poll(void) {
  if (!atomic_load_explicit(&is_pending, memory_order_relaxed) || !self.watched) return;
  is_pending = false;
  if (!self.watched->is_interrupted) call_back();
}

void sigint_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  if (!self.watched) {
    pthread_cond_wait(condition, mutex);
  } else if (is_pending) {
    pthread_mutex_unlock(mutex);
    sigint_poll();
    pthread_mutex_lock(mutex);
  } else {
    struct timespec deadline = clock_deadline(POLL_SECONDS);
    pthread_cond_timedwait(condition, mutex, &deadline);
  }
}
