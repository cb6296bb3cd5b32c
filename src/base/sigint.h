// Ctrl-C in a program whose handler of SIGINT only takes note of it, as an interpreter's does.
//
// While the main thread is in a job, a hook stands in front of that handler. After a signal the
// thread calls the program back, from its next check of the limits or from one of the waits below,
// and the program says whether the job is to stop. Other threads' jobs are left alone.
#pragma once

#include <pthread.h>

#include "base/limits.h"

// NULL, as at first, turns all this off.
void sigint_set_callback(int (*should_stop)(void));

// Around a job of the calling thread. Only if the first returns true is the second to be called.
bool sigint_watch(Limits *limits);
void sigint_unwatch(void);

// Calls the program back if there has been a signal, and this is the thread that watches.
void sigint_poll(void);
// `pthread_cond_wait`, which polls meanwhile.
void sigint_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
