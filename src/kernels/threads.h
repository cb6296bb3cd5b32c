// A small pool of threads for parallel loops.
//
// The caller of a loop works in it, joined by whichever workers are idle. So loops may nest, and
// several threads may start loops at once. An idle worker spins briefly and then sleeps.
#pragma once

#include "base/error.h"

enum { MAX_THREADS = 256 };

typedef struct ThreadPool ThreadPool;

// `threads` counts the caller, so 1 starts nothing. The workers stop when the arena goes. A
// forked child gets its own on first need.
ThreadPool *thread_pool_create(Arena *arena, int threads, Error *error);
// A NULL pool has one thread, here and below.
int thread_pool_size(const ThreadPool *pool);
// The number of processors that this process may use, at most MAX_THREADS.
int processor_count(void);

// `slot` is below both the pool's size and the number of tasks, and no two tasks of one loop run at
// once with the same slot: it picks a thread's share of scratch memory. A task must not unwind, so
// one that allocates sets its own `call_guarded`. An assertion holds that.
typedef void (*ParallelTask)(void *context, int64_t task, int slot);

// Runs the tasks from 0 up to `count`, and returns when all have ended. They may all run in turn on
// the calling thread, so a task must never wait for a later one.
void parallel_for(ThreadPool *pool, int64_t count, ParallelTask task, void *context);

// Splits `count` items, each costing about `item_cost` simple operations on floats, into as many
// ranges as are worth a thread's while.
typedef void (*ParallelRange)(void *context, int64_t start, int64_t end, int slot);
void parallel_ranges(ThreadPool *pool, int64_t count, int64_t item_cost, ParallelRange range,
                     void *context);
