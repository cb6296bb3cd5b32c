// Transfers between a host and its device, and collectives among replicas.
#include <stdlib.h>

#include "runtime/devices/ranks.h"

Message *message_free(Message *message) {
  Message *next = message->next;
  for (int i = 0; i < message->count; i++) slot_clear(&message->values[i]);
  free(message);
  return next;
}

static void release_message(void *holder) {
  if (*(Message **)holder) message_free(*(Message **)holder);
}

// A place for a message, which is freed when the kernel ends, however it does.
static Message **hold_message(Call *call) {
  Message **holder = NEW(call->arena, Message *);
  arena_defer(call->arena, release_message, (void *)holder);
  return holder;
}

static ReplicaGroup *partners(Call *call) {
  require(call, call->runner->branch, "the transfer '%s' has no partner",
          param_string(call->params, "key").data);
  return call->runner->branch->group;
}

// The link to the oldest message with that key, or else the end of the queue.
static Message **find_message(ReplicaGroup *group, const char *key) {
  Message **link = &group->messages;
  while (*link && (!key || strcmp((*link)->key, key) != 0)) link = &(*link)->next;
  return link;
}

static void send(Call *call) {
  ReplicaGroup *group = partners(call);
  Message **holder = hold_message(call);
  Message *message = *holder = calloc(1, sizeof(Message) + ((size_t)call->in_count * sizeof(Slot)));
  if (!message) out_of_memory();
  message->key = param_string(call->params, "key").data;
  for (; message->count < call->in_count; message->count++) {
    const Tensor *value = call->in[message->count];
    if (value->dtype == DT_RESOURCE || value->dtype == DT_VARIANT)
      call_refuse_dtype(call, value->dtype);
    message->values[message->count] = slot_copy(NULL, value);
  }
  *holder = NULL;
  pthread_mutex_lock(&group->rendezvous->mutex);
  *find_message(group, NULL) = message;
  rendezvous_changed(group->rendezvous);
  pthread_mutex_unlock(&group->rendezvous->mutex);
}

static void receive(Call *call) {
  ReplicaGroup *group = partners(call);
  const char *key = param_string(call->params, "key").data;
  Message **holder = hold_message(call), **link;
  const char *what = format(call->arena, "the transfer '%s'", key);
  pthread_mutex_lock(&group->rendezvous->mutex);
  while (!*(link = find_message(group, key))) rendezvous_wait(group->rendezvous, call, what);
  Message *message = *holder = *link;
  *link = message->next;
  pthread_mutex_unlock(&group->rendezvous->mutex);
  require(call, message->count == call->out_count, "%s has %d values, not %d", what, message->count,
          call->out_count);
  for (int i = 0; i < call->out_count; i++) {
    const Tensor *value = &message->values[i].tensor;
    require(call, value->dtype == call->result_dtypes[i], "%s has a value of %s", what,
            dtype_name(value->dtype));
    copy_to_result(call, i, value);
  }
}

static ReplicaGroup *replicas_of(Call *call) {
  return call->runner->branch ? call->runner->branch->replicas : NULL;
}

// The replicas in this one's group. Sets its position among them.
static Ints own_group(Call *call, int operand, int64_t *position) {
  const ReplicaGroup *group = replicas_of(call);
  int count = group ? group->size : 1, replica = group ? call->runner->branch->replica : 0;
  Ints all = call_ints(call, operand);
  int width = all.count ? (int)call_ranked(call, operand, 2).items[1] : count;
  if (!all.count)
    while (all.count < count) vec_push(call->arena, &all, all.count);
  int at = -1;
  for (int i = 0; i < all.count; i++) {
    require(call, all.items[i] >= 0 && all.items[i] < count,
            "a group has replica %lld, but there are %d", (long long)all.items[i], count);
    if (all.items[i] == replica) at = i;
  }
  require(call, at >= 0, "no group has replica %d", replica);
  *position = at % width;
  return SUBLIST(all, at - *position, width);
}

static void position_shape(Call *call) { call_result(call, 0, DT_I64, NO_INTS); }

static void position_in_group(Call *call) {
  int64_t position;
  own_group(call, 0, &position);
  call_give(call, 0, DT_I64, NO_INTS, &position);
}

// Only one thread of each rank comes here, while the others wait.
static void fetch_remote_offers(Call *call, ReplicaGroup *group, Slot *offers) {
  Tensor *local = NEW_ARRAY(call->arena, Tensor, group->local),
         *all = NEW_ARRAY(call->arena, Tensor, group->size);
  for (int i = 0, count = 0; i < group->size; i++)
    if (rank_runs_replica(i, group->size)) local[count++] = offers[i].tensor;
  group->has_lost_ranks =
      !ranks_gather(call->arena, local, group->local, all, group->size, call_error(call));
  call_check(call, !group->has_lost_ranks);
  for (int i = 0; i < group->size; i++) {
    if (rank_runs_replica(i, group->size)) continue;
    slot_clear(&offers[i]);
    offers[i] = slot_copy(NULL, &all[i]);
  }
}

// Offers the operand, and returns the offers of all replicas once they are there.
static const Slot *exchange(Call *call, ReplicaGroup *group) {
  Rendezvous *rendezvous = group->rendezvous;
  Slot offer = slot_copy(NULL, call->in[0]);
  pthread_mutex_lock(&rendezvous->mutex);
  int64_t round = group->round;
  Slot *offers = group->offers + (round % 2 * group->size),
       *own = &offers[call->runner->branch->replica];
  slot_clear(own);
  *own = offer;
  if (++group->arrived == group->local) {
    pthread_mutex_unlock(&rendezvous->mutex);
    if (group->is_spread) fetch_remote_offers(call, group, offers);
    pthread_mutex_lock(&rendezvous->mutex);
    group->arrived = 0;
    group->round++;
    rendezvous_changed(rendezvous);
  }
  while (group->round == round) rendezvous_wait(rendezvous, call, "the other replicas");
  pthread_mutex_unlock(&rendezvous->mutex);
  return offers;
}

static void all_gather_shape(Call *call) {
  const Tensor *x = call->in[0];
  Ints groups = dims_of(call->in[1]);
  if (dtype_class(x->dtype) == CLASS_OTHER) call_refuse_dtype(call, x->dtype);
  int64_t width = groups.count == 2 && dims_product(groups) > 0 ? groups.items[1] : DYNAMIC;
  call_result(call, 0, x->dtype, dims_concat(call->arena, INTS(width), dims_of(x)));
}

static void all_gather(Call *call) {
  int64_t position;
  Ints members = own_group(call, 1, &position), dims = {0};
  ReplicaGroup *group = replicas_of(call);
  const Tensor *x = call->in[0];
  const Slot *offers = group ? exchange(call, group) : operand_slot(call, 0);
  FOR_EACH(replica, members) {
    const Tensor *other = &offers[replica].tensor;
    require(call, other->dtype == x->dtype && shape_equal(&other->shape, &x->shape),
            "replica %lld gives a value of another type or shape", (long long)replica);
  }
  vec_push(call->arena, &dims, members.count);
  vec_extend(call->arena, &dims, dims_of(x));
  if (!call_allocate(call, 0, x->dtype, dims)) return;
  for (int i = 0; i < members.count; i++)
    memcpy(element_at(call->out[0], i * tensor_count(x)), offers[members.items[i]].tensor.data,
           tensor_size(x));
}

const Kernel collective_kernels[] = {
    {"exec.send", .run = send, .runs_alone = true},
    {"exec.receive", .run = receive, .runs_alone = true},
    {"exec.all_gather", all_gather_shape, all_gather, .runs_alone = true},
    {"exec.position_in_group", position_shape, position_in_group, .runs_alone = true},
    {0},
};
