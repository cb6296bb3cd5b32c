// Queues from the host to its replicas, which last from call to call.
#include "runtime/devices/ranks.h"

static const char WAITING[] = "waiting", TAKEN[] = "taken";

static void enqueue(Call *call) {
  Resource *queue = call_resource(call, 0);
  call_expect_integers(call, 1);
  int64_t replica = call_int(call, 1), count = param_int(call->params, "replicas");
  require(call, replica >= 0 && replica < count && count <= INT32_MAX,
          "there is no device %lld among %lld", (long long)replica, (long long)count);
  if (call->runner->program->uses_mpi && !rank_runs_replica((int)replica, (int)count)) return;
  Message *message = message_of_operands(call, WAITING, (int)replica, 2);
  lock_variables(call->runner);
  *find_message(&queue->messages, NULL, 0) = message;
  if (call->runner->branch) rendezvous_changed(call->runner->branch->group->rendezvous);
  unlock_variables(call->runner);
}

static Message *unlink_message(Message **link) {
  Message *message = *link;
  if (message) *link = message->next;
  return message;
}

static void dequeue(Call *call) {
  Resource *queue = call_resource(call, 0);
  const Branch *branch = call->runner->branch;
  int replica = branch ? branch->replica : 0,
      count = branch && branch->replicas ? branch->replicas->size : 1;
  require(call, count == param_int(call->params, "replicas"),
          "the batches are for %lld replicas, but %d run",
          (long long)param_int(call->params, "replicas"), count);
  bool again = param_bool(call->params, "again");
  Message **holder = hold_message(call), **stale = hold_message(call);
  lock_variables(call->runner);
  while (!(*holder =
               unlink_message(find_message(&queue->messages, again ? TAKEN : WAITING, replica))) &&
         branch)
    rendezvous_wait(branch->group->rendezvous, call, "a batch to be enqueued");
  *stale = unlink_message(find_message(&queue->messages, TAKEN, replica));
  unlock_variables(call->runner);
  Message *message = *holder;
  require(call, message && message->count == call->out_count, "no such batch has been enqueued");
  for (int i = 0; i < call->out_count; i++) copy_to_result(call, i, &message->values[i].tensor);
  if (again) return;
  *holder = NULL;
  message->key = TAKEN;
  lock_variables(call->runner);
  message->next = queue->messages;
  queue->messages = message;
  unlock_variables(call->runner);
}

const Kernel queue_kernels[] = {
    {"exec.enqueue", .run = enqueue, .runs_alone = true},
    {"exec.dequeue", .run = dequeue, .runs_alone = true},
    {0},
};
