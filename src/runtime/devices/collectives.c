// Transfers between a host and its device, and collectives among replicas.
#include "runtime/devices/mpi.h"
#include "runtime/devices/ranks.h"

static ReplicaGroup *partners(Call *call) {
  require(call, call->runner->branch, "the transfer '%s' has no partner",
          param_string(call->params, "key").data);
  return call->runner->branch->group;
}

static void send(Call *call) {
  ReplicaGroup *group = partners(call);
  send_message(group, message_of_operands(call, param_string(call->params, "key").data, 0, 0));
}

static void receive(Call *call) {
  const char *key = param_string(call->params, "key").data;
  const Slot *values = receive_values(call, partners(call), key, 0, call->out_count);
  for (int i = 0; i < call->out_count; i++) {
    const Tensor *value = &values[i].tensor;
    require(call, value->dtype == call->result_dtypes[i], "the transfer '%s' has a value of %s",
            key, dtype_name(value->dtype));
    copy_to_result(call, i, value);
  }
}

static ReplicaGroup *replicas_of(Call *call) {
  return call->runner->branch ? call->runner->branch->replicas : NULL;
}

static int own_replica(Call *call) { return replicas_of(call) ? call->runner->branch->replica : 0; }

// The members of a replica's group, by the last operand. Sets its position among them.
static Ints group_of(Call *call, int replica, int64_t *position) {
  const ReplicaGroup *group = replicas_of(call);
  int count = group ? group->size : 1, operand = call->in_count - 1;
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
  group_of(call, own_replica(call), &position);
  call_give(call, 0, DT_I64, NO_INTS, &position);
}

// Of an offer with a row for each member of the replica's group, the rows for those on the rank.
static Tensor rows_for_rank(Call *call, const Tensor *offer, int replica, int rank) {
  int64_t position;
  Ints members = group_of(call, replica, &position);
  require(call, offer->shape.rank == 2 && offer->shape.dims[0] == members.count,
          "replica %d is at another collective", replica);
  size_t row_size = tensor_size(offer) / (size_t)members.count;
  Tensor rows = {offer->dtype, offer->shape, arena_alloc_data(call->arena, tensor_size(offer))};
  rows.shape.dims[0] = 0;
  for (int i = 0; i < members.count; i++)
    if (rank_of_replica(members.items[i], replicas_of(call)->size) == rank)
      memcpy((char *)rows.data + (rows.shape.dims[0]++ * row_size),
             (char *)offer->data + (i * row_size), row_size);
  return rows;
}

// Only one thread of each rank comes here, while the others wait. With `scatters`, each offer is
// left with only the rows for this rank's replicas.
static void trade_with_ranks(Call *call, ReplicaGroup *group, Slot *offers, bool scatters) {
  const Tensor **lists = NEW_ARRAY(call->arena, const Tensor *, mpi_size());
  for (int rank = 0; rank < mpi_size(); rank++) {
    Tensor *list = NEW_ARRAY(call->arena, Tensor, group->local);
    lists[rank] = rank && !scatters ? lists[0] : list;
    for (int i = 0; i < group->size; i++)
      if (rank_runs_replica(i, group->size))
        *list++ = scatters ? rows_for_rank(call, &offers[i].tensor, i, rank) : offers[i].tensor;
  }
  Tensor *all = NEW_ARRAY(call->arena, Tensor, group->size);
  group->has_lost_ranks =
      !ranks_exchange(call->arena, lists, group->local, all, group->size, call_error(call));
  call_check(call, !group->has_lost_ranks);
  for (int i = 0; i < group->size; i++)
    if (scatters || !rank_runs_replica(i, group->size))
      slot_replace(&offers[i], slot_copy(NULL, &all[i]));
}

// Takes over the offer, and returns those of all replicas once they are there.
static const Slot *exchange(Call *call, ReplicaGroup *group, Slot offer, bool scatters) {
  Rendezvous *rendezvous = group->rendezvous;
  call->runner->is_elected = false;
  pthread_mutex_lock(&rendezvous->mutex);
  int64_t round = group->round;
  Slot *offers = group->offers + (round % 2 * group->size),
       *own = &offers[call->runner->branch->replica];
  slot_clear(own);
  *own = offer;
  if (++group->arrived == group->local) {
    pthread_mutex_unlock(&rendezvous->mutex);
    if (group->is_spread) trade_with_ranks(call, group, offers, scatters);
    pthread_mutex_lock(&rendezvous->mutex);
    group->arrived = 0;
    group->round++;
    rendezvous_changed(rendezvous);
  }
  while (group->round == round) rendezvous_wait(rendezvous, call, "the other replicas");
  pthread_mutex_unlock(&rendezvous->mutex);
  return offers;
}

static int64_t group_width(Call *call) {
  Ints groups = dims_of(call->in[1]);
  if (dtype_class(call->in[0]->dtype) == CLASS_OTHER) call_refuse_dtype(call, call->in[0]->dtype);
  return groups.count == 2 && dims_product(groups) > 0 ? groups.items[1] : DYNAMIC;
}

static void all_gather_shape(Call *call) {
  const Tensor *x = call->in[0];
  call_result(call, 0, x->dtype, dims_concat(call->arena, INTS(group_width(call)), dims_of(x)));
}

static void all_gather(Call *call) {
  int64_t position;
  Ints members = group_of(call, own_replica(call), &position), dims = {0};
  ReplicaGroup *group = replicas_of(call);
  const Tensor *x = call->in[0];
  const Slot *offers =
      group ? exchange(call, group, slot_copy(NULL, x), false) : operand_slot(call, 0);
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

static void all_to_all_shape(Call *call) {
  int64_t width = group_width(call);
  bool is_known = width != DYNAMIC && is_static_tensor(call->in[0]);
  call_result(call, 0, call->in[0]->dtype,
              INTS(width, is_known ? divide_up(tensor_count(call->in[0]), width) : DYNAMIC));
}

static void all_to_all(Call *call) {
  int64_t position;
  Ints members = group_of(call, own_replica(call), &position);
  ReplicaGroup *group = replicas_of(call);
  const Tensor *x = call->in[0], *result = call->out[0];
  call_allocate(call, 0, x->dtype, INTS(members.count, divide_up(tensor_count(x), members.count)));
  Slot offer =
      group ? (Slot){*result, storage_create(NULL, tensor_size(result))} : (Slot){*result, NULL};
  if (group) offer.tensor.data = storage_data(offer.storage);
  if (tensor_count(x)) memcpy(offer.tensor.data, x->data, tensor_size(x));
  memset((char *)offer.tensor.data + tensor_size(x), 0, tensor_size(result) - tensor_size(x));
  if (!group) return;
  const Slot *offers = exchange(call, group, offer, true);
  int64_t row = position, length = result->shape.dims[1];
  for (int i = 0; group->is_spread && i < position; i++)
    row -= !rank_runs_replica((int)members.items[i], group->size);
  for (int i = 0; i < members.count; i++) {
    const Tensor *rows = &offers[members.items[i]].tensor;
    require(call,
            rows->dtype == x->dtype && rows->shape.rank == 2 && row < rows->shape.dims[0] &&
                rows->shape.dims[1] == length,
            "replica %lld gives a value of another type or shape", (long long)members.items[i]);
    memcpy(element_at(result, i * length), element_at(rows, row * length),
           (size_t)length * dtype_size(x->dtype));
  }
}

static void elect(Call *call) {
  ReplicaGroup *group = replicas_of(call);
  int replica = own_replica(call);
  bool is_first = !replica || (group->is_spread && !rank_runs_replica(replica - 1, group->size));
  if (group) exchange(call, group, slot_copy(NULL, &(Tensor){DT_BOOL, {0}, &is_first}), false);
  call->runner->is_elected = is_first;
  call_give(call, 0, DT_BOOL, NO_INTS, &is_first);
}

const Kernel collective_kernels[] = {
    {"exec.send", .run = send, .runs_alone = true},
    {"exec.receive", .run = receive, .runs_alone = true},
    {"exec.all_gather", all_gather_shape, all_gather, .runs_alone = true},
    {"exec.all_to_all", all_to_all_shape, all_to_all, .runs_alone = true},
    {"exec.elect", .run = elect, .runs_alone = true},
    {"exec.position_in_group", position_shape, position_in_group, .runs_alone = true},
    {0},
};
