// The thread pool. Each worker has a mailbox: the caller of a loop offers it to the workers whose
// mailboxes are empty, and at its end withdraws the offers that nobody took up. So a caller waits
// only for threads that are running its own tasks, and locks are needed only to sleep. A
// loop is thus complete even with no worker running, as in a forked child until its first loop has
// started them anew.
#include "kernels/threads.h"

#include <assert.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "base/c_locale.h"
#include "base/fork.h"
#include "base/limits.h"
#include "base/system.h"
#include "kernels/waiting.h"

enum {
  MIN_RANGE_COST = 50000, // Less work than this is done before another thread has its data.
  RANGES_PER_THREAD = 4,
  MAX_SHARES = 32,
};

#ifdef NDEBUG
enum { CHECKS_TASKS = false };
#else
enum { CHECKS_TASKS = true };
#endif

// Consecutive tasks that one thread starts on, so that it finds the data that it wrote in the loop
// before. Threads that have finished their own share take from the others.
typedef struct {
  alignas(64) _Atomic int64_t next;
  int64_t end;
} Share;

typedef struct {
  Limits *limits; // The caller's, under which its tasks run.
  ParallelTask task;
  void *context;
  int share_count;
  atomic_int slots_taken, workers_done;
  Share shares[MAX_SHARES];
} Loop;

typedef struct {
  alignas(64) _Atomic(void *) mailbox; // NULL, a Loop on offer, or the worker itself while busy.
  ThreadPool *pool;
  pthread_t thread;
} Worker;

struct ThreadPool {
  Worker *workers;
  int worker_count, started_count;
  atomic_bool is_forked, stopping;
  Waiting waiting;
};

typedef struct {
  ParallelTask task;
  void *context;
  int64_t index;
  int slot;
} TaskCall;

static void call_task(void *argument) {
  const TaskCall *call = argument;
  call->task(call->context, call->index, call->slot);
}

// A task that unwound would leave a loop that other threads are still in.
static void run_task(ParallelTask task, void *context, int64_t index, int slot) {
  if (!CHECKS_TASKS) {
    task(context, index, slot);
    return;
  }
  bool has_returned UNUSED = call_guarded(call_task, &(TaskCall){task, context, index, slot});
  assert(has_returned);
}

static void run_tasks(Loop *loop, int slot) {
  Limits *own = limits_enter(loop->limits);
  for (int i = 0; i < loop->share_count; i++) {
    Share *share = &loop->shares[(slot + i) % loop->share_count];
    for (int64_t task; (task = share->next++) < share->end;)
      run_task(loop->task, loop->context, task, slot);
  }
  limits_enter(own);
}

static bool has_mail(void *subject) {
  Worker *worker = subject;
  return worker->mailbox || worker->pool->stopping;
}

static void *work(void *subject) {
  Worker *worker = subject;
  c_locale_enter();
  while (!worker->pool->stopping) {
    wait_until(&worker->pool->waiting, has_mail, worker);
    void *offer = worker->mailbox;
    if (!offer || !atomic_compare_exchange_strong(&worker->mailbox, &offer, worker)) continue;
    Loop *loop = offer;
    run_tasks(loop, loop->slots_taken++);
    worker->mailbox = NULL;
    loop->workers_done++; // From here on the loop may be gone.
    wake_sleepers(&worker->pool->waiting);
  }
  return NULL;
}

static void stop_workers(void *subject) {
  ThreadPool *pool = subject;
  pool->stopping = true;
  wake_sleepers(&pool->waiting);
  for (int i = 0; i < pool->started_count; i++) pthread_join(pool->workers[i].thread, NULL);
  waiting_destroy(&pool->waiting);
}

static void reset_pool(ThreadPool *pool) {
  for (int i = 0; i < pool->worker_count; i++) pool->workers[i] = (Worker){.pool = pool};
  pool->started_count = 0;
  waiting_init(&pool->waiting);
}

static void reset_in_child(void *subject) {
  ThreadPool *pool = subject;
  reset_pool(pool);
  pool->is_forked = true;
}

// Returns 0 or an errno.
static int start_workers(ThreadPool *pool) {
  for (; pool->started_count < pool->worker_count; pool->started_count++) {
    Worker *worker = &pool->workers[pool->started_count];
    int status = start_thread(&worker->thread, work, worker);
    if (status) return status;
  }
  return 0;
}

ThreadPool *thread_pool_create(Arena *arena, int threads, Error *error) {
  if (threads < 1 || threads > MAX_THREADS) {
    fail(error, "the number of threads must be from 1 to %d, not %d", MAX_THREADS, threads);
    return NULL;
  }
  ThreadPool *pool = NEW(arena, ThreadPool);
  pool->workers = arena_alloc_data(arena, threads * sizeof(Worker));
  pool->worker_count = threads - 1;
  reset_pool(pool);
  arena_defer(arena, stop_workers, pool);
  fork_on_child(arena, reset_in_child, pool);
  int status = start_workers(pool);
  if (!status) return pool;
  fail(error, "cannot start %d threads: %s", threads, strerror(status));
  return NULL;
}

int thread_pool_size(const ThreadPool *pool) { return pool ? pool->worker_count + 1 : 1; }

int processor_count(void) { return (int)min_int(allowed_processors(), MAX_THREADS); }

typedef struct {
  Loop *loop;
  int workers;
} Departure;

static bool workers_have_left(void *subject) {
  Departure *departure = subject;
  return departure->loop->workers_done == departure->workers;
}

void parallel_for(ThreadPool *pool, int64_t count, ParallelTask task, void *context) {
  int threads = (int)min_int(thread_pool_size(pool), count);
  if (threads <= 1) {
    for (int64_t i = 0; i < count; i++) run_task(task, context, i, 0);
    return;
  }
  if (pool->is_forked && atomic_exchange(&pool->is_forked, false)) start_workers(pool);
  Loop loop; // Only the shares in use are set.
  loop.limits = limits_current();
  loop.task = task;
  loop.context = context;
  loop.share_count = (int)min_int(threads, MAX_SHARES);
  atomic_init(&loop.slots_taken, 1);
  atomic_init(&loop.workers_done, 0);
  for (int i = 0; i < loop.share_count; i++) {
    atomic_init(&loop.shares[i].next, count * i / loop.share_count);
    loop.shares[i].end = count * (i + 1) / loop.share_count;
  }

  int offers = 0, asked = 0;
  for (; asked < pool->worker_count && offers < threads - 1; asked++)
    offers += atomic_compare_exchange_strong(&pool->workers[asked].mailbox, &(void *){NULL}, &loop);
  if (offers) wake_sleepers(&pool->waiting);
  run_tasks(&loop, 0);
  for (int i = 0; i < asked; i++)
    offers -= atomic_compare_exchange_strong(&pool->workers[i].mailbox, &(void *){&loop}, NULL);
  wait_until(&pool->waiting, workers_have_left, &(Departure){&loop, offers});
}

typedef struct {
  ParallelRange range;
  void *context;
  int64_t count, parts;
} Ranges;

static void run_range(void *context, int64_t part, int slot) {
  const Ranges *ranges = context;
  int64_t size = ranges->count / ranges->parts, larger = ranges->count % ranges->parts;
  int64_t start = part * size + min_int(part, larger);
  ranges->range(ranges->context, start, start + size + (part < larger), slot);
}

void parallel_ranges(ThreadPool *pool, int64_t count, int64_t item_cost, ParallelRange range,
                     void *context) {
  if (count <= 0) return;
  int threads = thread_pool_size(pool);
  int64_t parts = threads == 1 ? 1 : count / divide_up(MIN_RANGE_COST, max_int(item_cost, 1));
  if (parts <= 1 && !CHECKS_TASKS) {
    range(context, 0, count, 0);
    return;
  }
  parts = max_int(parts, 1);
  if (parts > threads) parts = threads * min_int(parts / threads, RANGES_PER_THREAD);
  parallel_for(pool, parts, run_range, &(Ranges){range, context, count, parts});
}
