#include "runtime/overlap/helpers.h"

#include "runtime/reference/lists.h"

// Values between runners.

static void lend(Runner *helper, Slot *to, const Slot *from) {
  *to = (Slot){from->tensor, NULL};
  if (!is_list(from)) return;
  *to = list_borrow_items(&helper->pool, from);
  SlotVec items = list_items(from);
  for (int i = 0; i < items.count; i++)
    if (is_list(&items.items[i])) lend(helper, &list_items(to).items[i], &items.items[i]);
}

static void replace(Slot *slot, Slot value) {
  slot_clear(slot);
  *slot = value;
}

static void adopt(Runner *owner, Slot *slot);

static void adopt_list(Runner *owner, Slot *slot) {
  if (storage_is_unique(slot->storage)) {
    storage_transfer(slot->storage, &owner->pool);
  } else {
    Slot copy = list_borrow_items(&owner->pool, slot);
    SlotVec items = list_items(slot);
    for (int i = 0; i < items.count; i++) slot_share(&list_items(&copy).items[i], &items.items[i]);
    replace(slot, copy);
  }
  SlotVec items = list_items(slot);
  for (int i = 0; i < items.count; i++) adopt(owner, &items.items[i]);
}

// Makes a helper's result depend on neither the helper nor what it has borrowed.
static void adopt(Runner *owner, Slot *slot) {
  DType dtype = slot->tensor.dtype;
  if (is_list(slot)) {
    adopt_list(owner, slot);
  } else if (dtype == DT_INVALID || dtype == DT_VARIANT) {
    slot_clear(slot);
  } else if (dtype == DT_STRING) {
    replace(slot, slot_copy(&owner->pool, &slot->tensor));
    Str *strings = slot->tensor.data;
    for (int64_t i = 0; i < tensor_count(&slot->tensor); i++)
      strings[i].data = str_copy(owner->text, strings[i]);
  } else if (!slot->storage || (slot->storage->pool && !storage_is_unique(slot->storage))) {
    replace(slot, slot_copy(&owner->pool, &slot->tensor));
  } else if (slot->storage->pool) {
    storage_transfer(slot->storage, &owner->pool);
  }
}

// Running.

typedef struct Helper {
  Arena *arena; // A root, since it is used while the owner's is.
  Runner *runner;
  bool has_worked;
} Helper;

// One call of `run_jobs`.
typedef struct {
  Runner *owner;
  Jobs jobs;
  int depth;
  Cancellation cancellation;
  // Of the first failure.
  bool is_exhausted;
  Error error;
  const Op *op;
} Team;

typedef struct {
  Team *team;
  int job; // -1 for the owner's work.
  Helper *helper;
  Runner *runner; // Once there is one.
} Task;

static Runner *ready_helper(Team *team, Helper *helper) {
  const Runner *owner = team->owner;
  if (!helper->arena) helper->arena = arena_create(NULL);
  if (!helper->runner) helper->runner = runner_create(helper->arena, owner->program);
  helper->has_worked = true;
  helper->runner->branch = owner->branch;
  helper->runner->cancellation = &team->cancellation;
  helper->runner->depth = team->depth;
  return helper->runner;
}

static void run_job(Runner *helper, Job job) {
  Slot *arguments = frame_enter(helper, job.function)->slots;
  for (int i = 0; i < function_input_count(job.function); i++)
    lend(helper, &arguments[i], &job.arguments[i]);
  run_body(helper, &job.function->body, job.results);
  frame_leave(helper);
}

static bool is_first_failure(Team *team) {
  return !atomic_exchange(&team->cancellation.is_set, true);
}

static void attempt(void *argument) {
  Task *task = argument;
  Team *team = task->team;
  Runner *const runner = task->runner =
      task->job < 0 ? team->owner : ready_helper(team, task->helper);
  jmp_buf unwind;
  runner->unwind = &unwind;
  if (setjmp(unwind)) {
    if (!is_first_failure(team)) return;
    team->error = runner->error;
    team->op = runner->op;
  } else if (task->job < 0) {
    team->jobs.own_work(team->jobs.context);
  } else {
    run_job(runner, team->jobs.job(team->jobs.context, task->job));
  }
}

static void run_task(void *context, int64_t index, int slot) {
  Team *team = context;
  if (team->cancellation.is_set) return;
  Task task = {team, (int)index - (team->jobs.own_work != NULL), &team->owner->helpers[slot], NULL};
  if (!call_guarded(attempt, &task) && is_first_failure(team)) team->is_exhausted = true;
  // A kernel that has failed may hold a lock.
  if (task.runner) runner_end_kernel(task.runner);
}

static void release_helpers(void *argument) {
  const Runner *owner = argument;
  for (int i = 0; i < thread_pool_size(owner->program->cpu.pool); i++)
    arena_destroy(owner->helpers[i].arena);
}

// Frees what the helpers hold only for the length of a job.
static void dismiss_helpers(Runner *owner) {
  for (int i = 0; i < thread_pool_size(owner->program->cpu.pool); i++) {
    Helper *helper = &owner->helpers[i];
    if (helper->has_worked) runner_end_call(helper->runner);
    helper->has_worked = false;
  }
}

void run_jobs(Runner *owner, Jobs jobs) {
  ThreadPool *pool = owner->program->cpu.pool;
  if (!owner->helpers) {
    owner->helpers = NEW_ARRAY(owner->arena, Helper, thread_pool_size(pool));
    arena_defer(owner->arena, release_helpers, owner);
  }
  Team team = {owner, jobs, owner->depth, .cancellation = {.outer = owner->cancellation}};
  jmp_buf *unwind = owner->unwind;
  owner->cancellation = &team.cancellation;
  parallel_for(pool, jobs.count + (jobs.own_work != NULL), run_task, &team);
  owner->cancellation = team.cancellation.outer;
  owner->unwind = unwind;

  for (int i = 0; i < jobs.count && !team.cancellation.is_set; i++) {
    Job job = jobs.job(jobs.context, i);
    for (int j = 0; j < function_output_count(job.function); j++) adopt(owner, &job.results[j]);
  }
  dismiss_helpers(owner);
  if (!team.cancellation.is_set) return;
  if (team.is_exhausted) out_of_memory();
  owner->error = team.error;
  owner->op = team.op;
  longjmp(*unwind, UNWIND_FAILED);
}
