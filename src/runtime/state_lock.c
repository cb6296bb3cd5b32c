// Taking turns at a program's variables and tables, also across a fork.
#include "base/clock.h"
#include "base/fork.h"
#include "base/limits.h"
#include "base/system.h"
#include "runtime/state.h"

static const double SECONDS_BETWEEN_CHECKS = 0.02;

// That whose lock the thread holds. A handler of Ctrl-C may make a call within a call.
static _Thread_local const Program *locked_program;

static void reset_in_child(void *object) {
  Program *program = object;
  init_fair_rwlock(&program->lock);
  program->is_torn |= program->is_being_written;
  program->has_lost_device = program->device || program->uses_mpi;
}

void state_lock_create(Program *program) {
  init_fair_rwlock(&program->lock);
  fork_on_child(program->arena, reset_in_child, program);
}

bool program_can_be_freed(const Program *program) {
  return !program->is_torn && !program->has_lost_device;
}

static bool uses_state(const Function *function) {
  return function->reads_state || function->writes_state;
}

static void wait_for_turn(pthread_rwlock_t *lock, bool writes) {
  int busy = (writes ? pthread_rwlock_trywrlock : pthread_rwlock_tryrdlock)(lock);
  while (busy) {
    limits_check();
    struct timespec deadline = clock_deadline(SECONDS_BETWEEN_CHECKS);
    busy = (writes ? pthread_rwlock_timedwrlock : pthread_rwlock_timedrdlock)(lock, &deadline);
  }
}

bool state_lock(Program *program, const Function *function, Error *error) {
  if (program->has_lost_device)
    return fail(error, "a model on PJRT or MPI cannot be called in a forked child");
  if (!uses_state(function)) return true;
  if (program->is_torn)
    return fail(error,
                "a call was still writing the model's variables when the process forked, after a "
                "wait of %d s; load the model again",
                FORK_PATIENCE_SECONDS);
  if (locked_program == program)
    return fail(error, "the model's variables are in use by the call that the signal interrupted");
  wait_for_turn(&program->lock, function->writes_state);
  if (!locked_program) locked_program = program;
  if (function->writes_state) {
    fork_hold(HOLD_FOR_A_WHILE);
    program->is_being_written = true;
  }
  return true;
}

void state_unlock(Program *program, const Function *function) {
  if (!uses_state(function)) return;
  if (function->writes_state) {
    program->is_being_written = false;
    fork_release(HOLD_FOR_A_WHILE);
  }
  if (locked_program == program) locked_program = NULL;
  pthread_rwlock_unlock(&program->lock);
}
