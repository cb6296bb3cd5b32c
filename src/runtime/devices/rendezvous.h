// Where the threads of one `exec.parallel`, and of those nested in it, wait for one another.
//
// All that they share is guarded by the rendezvous's mutex. A wait ends in failure once any thread
// has failed, or once every thread is waiting: nothing hangs.
#pragma once

#include "runtime/devices/messages.h"

typedef struct {
  pthread_mutex_t mutex;
  pthread_mutex_t tables; // Guards the program's tables, which take longer.
  pthread_cond_t changed;
  struct Crew *crew;
  int running; // The threads that have not ended,
  int waiting; // and those among them that have seen the latest change, and wait for another.
  int64_t changes;
  Cancellation failure; // Stops those that are computing, too.
  Error error;          // The first.
} Rendezvous;

// The functions of one run of an `exec.parallel`: replicas, or the host and the device of one.
typedef struct {
  Rendezvous *rendezvous;
  int size, unfinished;
  Message *messages; // The oldest first.

  // For replicas. Of the `size`, `local` run in this process.
  int local, arrived;
  int64_t round;
  Slot *offers; // Two for each replica, used in turn, so that a round can start while one is read.
  bool is_spread;      // Over the ranks of MPI.
  bool has_lost_ranks; // An exchange has told all of them to give up.
} ReplicaGroup;

// What a runner is a part of.
typedef struct Branch {
  ReplicaGroup *group;
  ReplicaGroup *replicas; // NULL outside any.
  int replica;
} Branch;

// These three need the mutex.
void rendezvous_changed(Rendezvous *rendezvous);
void rendezvous_fail(Rendezvous *rendezvous, const Error *error);
// Waits for a change. On failure it releases the mutex, and fails the call.
void rendezvous_wait(Rendezvous *rendezvous, Call *call, const char *what);

// Branches touch a variable one at a time. Between these two nothing may fail.
static inline void lock_variables(const Runner *runner) {
  if (runner->branch) pthread_mutex_lock(&runner->branch->group->rendezvous->mutex);
}
static inline void unlock_variables(const Runner *runner) {
  if (runner->branch) pthread_mutex_unlock(&runner->branch->group->rendezvous->mutex);
}
// Whether the other ranks of MPI would not see what the runner writes.
static inline bool runs_on_one_rank(const Runner *runner) {
  return runner->branch && runner->branch->replicas && runner->branch->replicas->is_spread;
}

// The group has a queue for each key and index. The values received last until the kernel ends.
void send_message(ReplicaGroup *group, Message *message);
const Slot *receive_values(Call *call, ReplicaGroup *group, const char *key, int index, int count);

// Gives a result a copy of what another thread has made: plain data, or a device array.
void copy_to_result(Call *call, int result, const Tensor *tensor);
