// Runs functions at once, each on a thread and a runner of its own.
//
// The functions of one op form a replica group. The op's own thread runs the first, and waits for
// the others. Under MPI each rank runs a share of the replicas, and the ranks then exchange their
// outputs and the variables that they have written.
#include "runtime/devices/crew.h"
#include "runtime/devices/ranks.h"
#include "runtime/pjrt/arrays.h"

// For one call, however its ops nest. A level of those takes as much stack as several calls.
enum { MAX_RUNNING = 2048, DEPTH_OF_A_LEVEL = 16 };

typedef struct {
  Branch branch;
  Runner *runner;
  const Function *function;
  Tensor *inputs, *outputs;
  CrewThread *thread; // NULL for the op's own.
  bool is_local;
} Replica;

// The replicas of one op. They stay with its runner, so that their plans last from call to call.
typedef struct {
  Replica *replicas;
  Tensor *inputs, *outputs;
  Slot *offers;
} Replicas;

static void destroy_arena(void *arena) { arena_destroy(arena); }

static Replicas *replicas_of(Call *call) {
  Runner *runner = call->runner;
  Replicas *all = map_get(&runner->kept, call->instruction);
  if (all) return all;
  int count = call->instruction->callees.count;
  all = NEW(runner->arena, Replicas);
  *all = (Replicas){NEW_ARRAY(runner->arena, Replica, count),
                    NEW_ARRAY(runner->arena, Tensor, call->in_count + 1),
                    NEW_ARRAY(runner->arena, Tensor, call->out_count + 1),
                    NEW_ARRAY(runner->arena, Slot, 2 * count)};
  Tensor *inputs = all->inputs, *outputs = all->outputs;
  for (int i = 0; i < count; i++) {
    Arena *arena = arena_create(NULL);
    arena_defer(runner->arena, destroy_arena, arena);
    Replica *replica = &all->replicas[i];
    *replica = (Replica){.runner = runner_create(arena, runner->program),
                         .function = call->instruction->callees.items[i],
                         .inputs = inputs,
                         .outputs = outputs};
    replica->runner->branch = &replica->branch;
    inputs += replica->function->input_count;
    outputs += replica->function->output_count;
  }
  map_put(&runner->kept, call->instruction, all);
  return all;
}

// One serves all the runner's ops, and those nested in them.
static Crew *crew_of(Runner *runner) {
  static const char key = 0;
  if (!map_get(&runner->kept, &key)) map_put(&runner->kept, &key, crew_create(runner->arena));
  return map_get(&runner->kept, &key);
}

// `error` is NULL after success. The last replica to end hands its turn back to the op's own
// thread.
static void end_replica(ReplicaGroup *group, const Error *error) {
  Rendezvous *rendezvous = group->rendezvous;
  pthread_mutex_lock(&rendezvous->mutex);
  if (--group->unfinished) rendezvous->running--;
  if (error) rendezvous_fail(rendezvous, error);
  rendezvous_changed(rendezvous);
  pthread_mutex_unlock(&rendezvous->mutex);
}

static void run_replica(void *argument) {
  Replica *replica = argument;
  Error error;
  bool succeeded =
      runner_call(replica->runner, replica->function, replica->inputs, replica->outputs, &error);
  if (!succeeded && replica->branch.group == replica->branch.replicas)
    fail_within(&error, "replica %d", replica->branch.replica);
  end_replica(replica->branch.group, succeeded ? NULL : &error);
}

// Counts the group's threads in, unless they are too many.
static bool start_group(const ReplicaGroup *group) {
  Rendezvous *rendezvous = group->rendezvous;
  Error error;
  pthread_mutex_lock(&rendezvous->mutex);
  bool fits = rendezvous->running + group->local - 1 <= MAX_RUNNING ||
              fail(&error, "its devices need more than %d threads", MAX_RUNNING);
  if (fits)
    rendezvous->running += group->local - 1;
  else
    rendezvous_fail(rendezvous, &error);
  pthread_mutex_unlock(&rendezvous->mutex);
  return fits;
}

static void run_replicas(ReplicaGroup *group, Replica *replicas) {
  if (!group->local || !start_group(group)) return;
  Crew *crew = group->rendezvous->crew;
  Replica *own = NULL;
  for (Replica *replica = replicas; replica < replicas + group->size; replica++) {
    replica->thread = replica->is_local && own ? crew_start(crew, run_replica, replica) : NULL;
    if (replica->is_local && own && !replica->thread)
      end_replica(group, &(Error){"a thread cannot be started"});
    if (replica->is_local && !own) own = replica;
  }
  if (own) run_replica(own);
  for (Replica *replica = replicas; replica < replicas + group->size; replica++)
    if (replica->thread) crew_finish(crew, replica->thread);
}

// Returns whether all has gone well, here and in the rest of the rendezvous.
static bool end_group(ReplicaGroup *group, Error *error) {
  bool succeeded =
      !group->messages || fail(error, "nothing receives the transfer '%s'", group->messages->key);
  while (group->messages) group->messages = message_free(group->messages);
  for (int i = 0; i < 2 * group->size; i++) slot_clear(&group->offers[i]);
  pthread_mutex_lock(&group->rendezvous->mutex);
  if (group->rendezvous->failure.is_set) {
    *error = group->rendezvous->error;
    succeeded = false;
  }
  pthread_mutex_unlock(&group->rendezvous->mutex);
  return succeeded;
}

// Gives every rank the outputs and the variables of the replicas that the others have run.
static void share_outputs(Call *call, const ReplicaGroup *group, const Replicas *all,
                          const Error *failure) {
  Tensor *first = NULL, *end = NULL;
  for (const Replica *replica = all->replicas; replica < all->replicas + group->size; replica++) {
    if (!replica->is_local) continue;
    first = first ? first : replica->outputs;
    end = replica->outputs + replica->function->output_count;
  }
  call_check(call, ranks_finish(call->arena, failure, group->local > 0, first, (int)(end - first),
                                all->outputs, call->out_count, call_error(call)) &&
                       ranks_share_variables(call->arena, call->runner->state, call_error(call)));
}

static void parallel(Call *call) {
  const Branch *outer = call->runner->branch;
  Replicas *all = replicas_of(call);
  for (int i = 0; i < call->in_count; i++) {
    bool is_local = call->in[i]->dtype == DT_RESOURCE && call_resource(call, i)->is_local;
    bool is_list = call->in[i]->dtype == DT_VARIANT && !is_device_array(operand_slot(call, i));
    require(call, !is_list && !is_local, "a list cannot be handed to a device");
    all->inputs[i] = *call->in[i];
  }
  bool are_replicas = param_bool(call->params, "replicas");
  Rendezvous own = {.mutex = PTHREAD_MUTEX_INITIALIZER,
                    .tables = PTHREAD_MUTEX_INITIALIZER,
                    .changed = PTHREAD_COND_INITIALIZER,
                    .crew = outer ? NULL : crew_of(call->runner),
                    .running = 1};
  ReplicaGroup group = {.rendezvous = outer ? outer->group->rendezvous : &own,
                        .size = call->instruction->callees.count,
                        .offers = all->offers,
                        .is_spread = are_replicas && !outer && call->runner->program->uses_mpi};
  for (int i = 0; i < group.size; i++) {
    Replica *replica = &all->replicas[i];
    replica->branch = outer ? *outer : (Branch){0};
    replica->branch.group = &group;
    if (are_replicas) replica->branch = (Branch){&group, &group, i};
    replica->is_local = !group.is_spread || rank_runs_replica(i, group.size);
    group.local += replica->is_local;
  }
  for (Replica *replica = all->replicas; replica < all->replicas + group.size; replica++) {
    replica->runner->state = call->runner->state;
    replica->runner->depth = call->runner->depth + DEPTH_OF_A_LEVEL;
    replica->runner->cancellation = &group.rendezvous->failure;
    // Where replicas take all the threads, the pool's would only get in their way.
    bool are_enough = are_replicas && group.local >= thread_pool_size(call->cpu->pool);
    replica->runner->cpu.pool = are_enough ? NULL : call->cpu->pool;
  }
  group.unfinished = group.local;
  run_replicas(&group, all->replicas);
  Error error;
  bool succeeded = end_group(&group, &error);
  if (group.is_spread && !group.has_lost_ranks)
    share_outputs(call, &group, all, succeeded ? NULL : &error);
  require(call, succeeded, "%s", error.message);
  for (int i = 0; i < call->out_count; i++) copy_to_result(call, i, &all->outputs[i]);
}

const Kernel parallel_kernels[] = {
    {"exec.parallel", .run = parallel, .runs_alone = true},
    {0},
};
