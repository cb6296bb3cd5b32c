#include "runtime/overlap/workers.h"

#include "runtime/loop_strings.h"
#include "runtime/reference/lists.h"

// Values between runners.

static void lend(Runner *worker, Slot *to, const Slot *from) {
  *to = (Slot){from->tensor, NULL};
  if (!is_list(from)) return;
  *to = list_borrow_items(&worker->pool, from);
  SlotVec items = list_items(from);
  for (int i = 0; i < items.count; i++)
    if (is_list(&items.items[i])) lend(worker, &list_items(to).items[i], &items.items[i]);
}

// Makes a worker's result depend on neither the worker nor what it has borrowed.
static void adopt(Runner *owner, Slot *slot) {
  DType dtype = slot->tensor.dtype;
  if (is_list(slot)) {
    if (storage_is_unique(slot->storage))
      storage_transfer(slot->storage, &owner->pool);
    else
      list_unshare(&owner->pool, slot);
    SlotVec items = list_items(slot);
    for (int i = 0; i < items.count; i++) adopt(owner, &items.items[i]);
  } else if (dtype == DT_INVALID || dtype == DT_VARIANT) {
    slot_clear(slot);
  } else if (dtype == DT_STRING) {
    relocate_strings(owner, slot);
  } else if (!slot->storage || (slot->storage->pool && !storage_is_unique(slot->storage))) {
    slot_replace(slot, slot_copy(&owner->pool, &slot->tensor));
  } else if (slot->storage->pool) {
    storage_transfer(slot->storage, &owner->pool);
  }
}

// Running.

typedef struct Worker {
  Arena *arena; // A root, since it is used while the owner's is.
  Runner *runner;
  bool has_worked;
} Worker;

// One call of `run_jobs`.
typedef struct {
  Runner *owner;
  Jobs jobs;
  int depth;
  Cancellation cancellation;
  // Of the first failure.
  bool is_exhausted; // Memory or time has run out.
  Error error;
  const Instruction *instruction;
} Batch;

typedef struct {
  Batch *batch;
  int job; // -1 for the owner's work.
  Worker *worker;
  Runner *runner; // Once there is one.
} Task;

static Runner *ready_worker(Batch *batch, Worker *worker) {
  const Runner *owner = batch->owner;
  if (!worker->arena) worker->arena = arena_create(NULL);
  if (!worker->runner) worker->runner = runner_create(worker->arena, owner->program);
  worker->has_worked = true;
  worker->runner->state = owner->state;
  worker->runner->branch = owner->branch;
  worker->runner->cancellation = &batch->cancellation;
  worker->runner->depth = batch->depth;
  return worker->runner;
}

static void run_job(Runner *worker, Job job) {
  Slot *arguments = frame_enter(worker, job.function)->slots;
  for (int i = 0; i < job.function->input_count; i++)
    lend(worker, &arguments[i], &job.arguments[i]);
  run_body(worker, &job.function->body, job.results);
  frame_leave(worker);
}

static void attempt(void *argument) {
  Task *task = argument;
  const Jobs *jobs = &task->batch->jobs;
  task->runner = task->job < 0 ? task->batch->owner : ready_worker(task->batch, task->worker);
  task->runner->failure.is_set = false;
  if (task->job < 0)
    jobs->own_work(jobs->context);
  else
    run_job(task->runner, jobs->job(jobs->context, task->job));
}

static void note_failure(Batch *batch, const Runner *runner) {
  if (atomic_exchange(&batch->cancellation.is_set, true)) return;
  batch->is_exhausted = !runner || !runner->failure.is_set;
  if (batch->is_exhausted) return;
  batch->error = runner->failure.error;
  batch->instruction = runner->instruction;
}

static void run_task(void *context, int64_t index, int slot) {
  Batch *batch = context;
  if (batch->cancellation.is_set) return;
  Task task = {batch, (int)index - (batch->jobs.own_work != NULL), &batch->owner->workers[slot],
               NULL};
  if (!call_guarded(attempt, &task)) note_failure(batch, task.runner);
  // A kernel that has failed may hold a lock.
  if (task.runner) runner_end_kernel(task.runner);
}

static void release_workers(void *argument) {
  const Runner *owner = argument;
  for (int i = 0; i < thread_pool_size(owner->program->cpu.pool); i++)
    arena_destroy(owner->workers[i].arena);
}

// Frees what the workers hold only for the length of a job.
static void end_workers_calls(Runner *owner) {
  for (int i = 0; i < thread_pool_size(owner->program->cpu.pool); i++) {
    Worker *worker = &owner->workers[i];
    if (worker->has_worked) runner_end_call(worker->runner);
    worker->has_worked = false;
  }
}

void run_jobs(Runner *owner, Jobs jobs) {
  ThreadPool *pool = owner->program->cpu.pool;
  if (!owner->workers) {
    owner->workers = NEW_ARRAY(owner->arena, Worker, thread_pool_size(pool));
    arena_defer(owner->arena, release_workers, owner);
  }
  Batch batch = {owner, jobs, owner->depth, .cancellation = {.outer = owner->cancellation}};
  owner->cancellation = &batch.cancellation;
  parallel_for(pool, jobs.count + (jobs.own_work != NULL), run_task, &batch);
  owner->cancellation = batch.cancellation.outer;

  for (int i = 0; i < jobs.count && !batch.cancellation.is_set; i++) {
    Job job = jobs.job(jobs.context, i);
    for (int j = 0; j < job.function->output_count; j++) adopt(owner, &job.results[j]);
  }
  end_workers_calls(owner);
  if (!batch.cancellation.is_set) return;
  owner->failure.is_set = false;
  if (batch.is_exhausted) out_of_memory();
  owner->failure.error = batch.error;
  owner->instruction = batch.instruction;
  raise_failure(&owner->failure);
}
