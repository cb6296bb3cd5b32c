// Runs functions at once, each on a thread and a runner of its own.
#include "base/c_locale.h"
#include "base/sigint.h"
#include "runtime/devices/ranks.h"

// For one call, however its ops nest. A level of those takes as much stack as several calls.
enum { MAX_RUNNING = 2048, DEPTH_OF_A_LEVEL = 16 };

typedef struct {
  Branch branch;
  Runner *runner;
  const Function *function;
  Tensor *inputs, *outputs;
  Limits *limits;
  pthread_t thread;
  bool is_local, has_thread;
} Part;

// The parts of one op. They stay with its runner, so that their plans last from call to call.
typedef struct {
  Part *parts;
  Tensor *inputs, *outputs;
  Slot *offers;
} Parts;

static void destroy_arena(void *arena) { arena_destroy(arena); }

static Parts *parts_of(Call *call) {
  Runner *runner = call->runner;
  Parts *all = map_get(&runner->kept, call->instruction);
  if (all) return all;
  int count = call->instruction->branches.count;
  all = NEW(runner->arena, Parts);
  *all = (Parts){NEW_ARRAY(runner->arena, Part, count),
                 NEW_ARRAY(runner->arena, Tensor, call->in_count + 1),
                 NEW_ARRAY(runner->arena, Tensor, call->out_count + 1),
                 NEW_ARRAY(runner->arena, Slot, 2 * count)};
  Tensor *inputs = all->inputs, *outputs = all->outputs;
  for (int i = 0; i < count; i++) {
    Arena *arena = arena_create(NULL);
    arena_defer(runner->arena, destroy_arena, arena);
    Part *part = &all->parts[i];
    *part = (Part){.runner = runner_create(arena, runner->program),
                   .function = call->instruction->branches.items[i],
                   .inputs = inputs,
                   .outputs = outputs};
    part->runner->branch = &part->branch;
    inputs += function_input_count(part->function);
    outputs += function_output_count(part->function);
  }
  map_put(&runner->kept, call->instruction, all);
  return all;
}

// `error` is NULL after success. The last part to end hands its turn back to the op's own thread.
static void end_part(Crew *crew, const Error *error) {
  Meeting *meeting = crew->meeting;
  pthread_mutex_lock(&meeting->mutex);
  if (--crew->unfinished) meeting->running--;
  if (error) meeting_fail(meeting, error);
  meeting_changed(meeting);
  pthread_mutex_unlock(&meeting->mutex);
}

static void *run_part(void *argument) {
  Part *part = argument;
  Error error;
  c_locale_enter();
  limits_enter(part->limits);
  bool succeeded = runner_call(part->runner, part->function, part->inputs, part->outputs, &error);
  if (!succeeded && part->branch.crew == part->branch.replicas)
    fail_within(&error, "replica %d", part->branch.replica);
  end_part(part->branch.crew, succeeded ? NULL : &error);
  return NULL;
}

// Counts the crew's threads in, unless they are too many.
static bool enlist(const Crew *crew) {
  Meeting *meeting = crew->meeting;
  Error error;
  pthread_mutex_lock(&meeting->mutex);
  bool fits = meeting->running + crew->local - 1 <= MAX_RUNNING ||
              fail(&error, "its devices need more than %d threads", MAX_RUNNING);
  if (fits)
    meeting->running += crew->local - 1;
  else
    meeting_fail(meeting, &error);
  pthread_mutex_unlock(&meeting->mutex);
  return fits;
}

static void run_parts(Crew *crew, Part *parts) {
  if (!crew->local || !enlist(crew)) return;
  Part *own = NULL;
  for (Part *part = parts; part < parts + crew->size; part++) {
    part->has_thread =
        part->is_local && own && !pthread_create(&part->thread, NULL, run_part, part);
    if (part->is_local && own && !part->has_thread)
      end_part(crew, &(Error){"a thread cannot be started"});
    if (part->is_local && !own) own = part;
  }
  if (own) run_part(own);
  for (Part *part = parts; part < parts + crew->size; part++)
    if (part->has_thread) sigint_join(part->thread);
}

// Returns whether all has gone well, here and in the rest of the meeting.
static bool disband(Crew *crew, Error *error) {
  bool succeeded = !crew->messages || fail(error, "nothing receives the transfer '%s'",
                                           crew->messages->key->text.data);
  while (crew->messages) crew->messages = message_free(crew->messages);
  for (int i = 0; i < 2 * crew->size; i++) slot_clear(&crew->offers[i]);
  pthread_mutex_lock(&crew->meeting->mutex);
  if (crew->meeting->failure.is_set) {
    *error = crew->meeting->error;
    succeeded = false;
  }
  pthread_mutex_unlock(&crew->meeting->mutex);
  return succeeded;
}

// Gives every rank the outputs and the variables of the replicas that the others have run.
static void share_outputs(Call *call, const Crew *crew, const Parts *all, const Error *failure) {
  Tensor *first = NULL, *end = NULL;
  for (const Part *part = all->parts; part < all->parts + crew->size; part++) {
    if (!part->is_local) continue;
    first = first ? first : part->outputs;
    end = part->outputs + function_output_count(part->function);
  }
  call_check(call, ranks_finish(call->arena, failure, crew->local > 0, first, (int)(end - first),
                                all->outputs, call->out_count, call_error(call)) &&
                       ranks_share_variables(call->arena, call->runner->program, call_error(call)));
}

static void parallel(Call *call) {
  call_runs_alone(call);
  const Branch *outer = call->runner->branch;
  Parts *all = parts_of(call);
  for (int i = 0; i < call->in_count; i++) {
    bool is_local = call->in[i]->dtype == DT_RESOURCE && call_resource(call, i)->is_local;
    require(call, call->in[i]->dtype != DT_VARIANT && !is_local,
            "a list cannot be handed to a device");
    all->inputs[i] = *call->in[i];
  }
  bool are_replicas = op_bool(call->op, "replicas");
  Meeting own = {.mutex = PTHREAD_MUTEX_INITIALIZER,
                 .tables = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER,
                 .running = 1};
  Crew crew = {.meeting = outer ? outer->crew->meeting : &own,
               .size = call->instruction->branches.count,
               .offers = all->offers,
               .is_spread = are_replicas && !outer && call->runner->program->uses_mpi};
  for (int i = 0; i < crew.size; i++) {
    Part *part = &all->parts[i];
    part->branch = outer ? *outer : (Branch){0};
    part->branch.crew = &crew;
    if (are_replicas) part->branch = (Branch){&crew, &crew, i};
    part->is_local = !crew.is_spread || rank_runs_replica(i, crew.size);
    crew.local += part->is_local;
  }
  for (Part *part = all->parts; part < all->parts + crew.size; part++) {
    part->limits = limits_current();
    part->runner->depth = call->runner->depth + DEPTH_OF_A_LEVEL;
    part->runner->cancellation = &crew.meeting->failure;
    // Where replicas take all the threads, the pool's would only get in their way.
    bool are_enough = are_replicas && crew.local >= thread_pool_size(call->cpu->pool);
    part->runner->cpu.pool = are_enough ? NULL : call->cpu->pool;
  }
  crew.unfinished = crew.local;
  run_parts(&crew, all->parts);
  Error error;
  bool succeeded = disband(&crew, &error);
  if (crew.is_spread && !crew.has_lost_ranks)
    share_outputs(call, &crew, all, succeeded ? NULL : &error);
  require(call, succeeded, "%s", error.message);
  for (int i = 0; i < call->out_count; i++) copy_to_result(call, i, &all->outputs[i]);
}

const Kernel parallel_kernels[] = {
    {OP_EXEC_parallel, .run = parallel},
    {0},
};
