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

static Crew *partners(Call *call) {
  call_runs_alone(call);
  require(call, call->runner->branch, "the transfer '%s' has no partner",
          op_string(call->op, "key").data);
  return call->runner->branch->crew;
}

// The link to the oldest message with that key, or else the end of the queue.
static Message **find_message(Crew *crew, Attr key) {
  Message **link = &crew->messages;
  while (*link && (*link)->key != key) link = &(*link)->next;
  return link;
}

static void send(Call *call) {
  Crew *crew = partners(call);
  Message **holder = hold_message(call);
  Message *message = *holder = calloc(1, sizeof(Message) + ((size_t)call->in_count * sizeof(Slot)));
  if (!message) out_of_memory();
  message->key = dict_get(call->op->attrs, "key");
  for (; message->count < call->in_count; message->count++) {
    const Tensor *value = call->in[message->count];
    if (value->dtype == DT_RESOURCE || value->dtype == DT_VARIANT)
      call_refuse_dtype(call, value->dtype);
    message->values[message->count] = slot_copy(NULL, value);
  }
  *holder = NULL;
  pthread_mutex_lock(&crew->meeting->mutex);
  *find_message(crew, NULL) = message;
  meeting_changed(crew->meeting);
  pthread_mutex_unlock(&crew->meeting->mutex);
}

static void receive(Call *call) {
  Crew *crew = partners(call);
  Attr key = dict_get(call->op->attrs, "key");
  Message **holder = hold_message(call), **link;
  const char *what = format(call->arena, "the transfer '%s'", key->text.data);
  pthread_mutex_lock(&crew->meeting->mutex);
  while (!*(link = find_message(crew, key))) meeting_wait(crew->meeting, call, what);
  Message *message = *holder = *link;
  *link = message->next;
  pthread_mutex_unlock(&crew->meeting->mutex);
  require(call, message->count == call->out_count, "%s has %d values, not %d", what, message->count,
          call->out_count);
  for (int i = 0; i < call->out_count; i++) {
    const Tensor *value = &message->values[i].tensor;
    require(call, value->dtype == call_result_dtype(call, i), "%s has a value of %s", what,
            dtype_name(value->dtype));
    copy_to_result(call, i, value);
  }
}

static Crew *replicas_of(Call *call) {
  call_runs_alone(call);
  return call->runner->branch ? call->runner->branch->replicas : NULL;
}

// The replicas in this one's group. Sets its position among them.
static Ints own_group(Call *call, int operand, int64_t *position) {
  const Crew *crew = replicas_of(call);
  int count = crew ? crew->size : 1, replica = crew ? call->runner->branch->replica : 0;
  Ints all = call_ints(call, operand);
  int width = all.count ? (int)call_ranked(call, operand, 2)->shape.dims[1] : count;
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

static void position_in_group(Call *call) {
  int64_t position;
  own_group(call, 0, &position);
  if (call_result(call, 0, DT_I64, NO_INTS)) *(int64_t *)call->out[0]->data = position;
}

// Only one thread of each rank comes here, while the others wait.
static void fetch_remote_offers(Call *call, Crew *crew, Slot *offers) {
  Tensor *local = NEW_ARRAY(call->arena, Tensor, crew->local),
         *all = NEW_ARRAY(call->arena, Tensor, crew->size);
  for (int i = 0, count = 0; i < crew->size; i++)
    if (rank_runs_replica(i, crew->size)) local[count++] = offers[i].tensor;
  crew->has_lost_ranks =
      !ranks_gather(call->arena, local, crew->local, all, crew->size, call_error(call));
  call_check(call, !crew->has_lost_ranks);
  for (int i = 0; i < crew->size; i++) {
    if (rank_runs_replica(i, crew->size)) continue;
    slot_clear(&offers[i]);
    offers[i] = slot_copy(NULL, &all[i]);
  }
}

// Offers the operand, and returns the offers of all replicas once they are there.
static const Slot *exchange(Call *call, Crew *crew) {
  Meeting *meeting = crew->meeting;
  Slot offer = slot_copy(NULL, call->in[0]);
  pthread_mutex_lock(&meeting->mutex);
  int64_t round = crew->round;
  Slot *offers = crew->offers + (round % 2 * crew->size),
       *own = &offers[call->runner->branch->replica];
  slot_clear(own);
  *own = offer;
  if (++crew->arrived == crew->local) {
    pthread_mutex_unlock(&meeting->mutex);
    if (crew->is_spread) fetch_remote_offers(call, crew, offers);
    pthread_mutex_lock(&meeting->mutex);
    crew->arrived = 0;
    crew->round++;
    meeting_changed(meeting);
  }
  while (crew->round == round) meeting_wait(meeting, call, "the other replicas");
  pthread_mutex_unlock(&meeting->mutex);
  return offers;
}

static void all_gather(Call *call) {
  int64_t position;
  Ints group = own_group(call, 1, &position), dims = {0};
  Crew *crew = replicas_of(call);
  const Tensor *x = call->in[0];
  if (x->dtype == DT_STRING || x->dtype == DT_RESOURCE || x->dtype == DT_VARIANT)
    call_refuse_dtype(call, x->dtype);
  const Slot *offers = crew ? exchange(call, crew) : operand_slot(call, 0);
  FOR_EACH(replica, group) {
    const Tensor *other = &offers[replica].tensor;
    require(call, other->dtype == x->dtype && shape_equal(&other->shape, &x->shape),
            "replica %lld gives a value of another type or shape", (long long)replica);
  }
  vec_push(call->arena, &dims, group.count);
  vec_extend(call->arena, &dims, dims_of(x));
  if (!call_result(call, 0, x->dtype, dims)) return;
  for (int i = 0; i < group.count; i++)
    memcpy(element_at(call->out[0], i * tensor_count(x)), offers[group.items[i]].tensor.data,
           tensor_size(x));
}

const Kernel traffic_kernels[] = {
    {OP_EXEC_send, .run = send},
    {OP_EXEC_receive, .run = receive},
    {OP_EXEC_all_gather, .run = all_gather},
    {OP_EXEC_position_in_group, .run = position_in_group},
    {0},
};
