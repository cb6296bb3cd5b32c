// The states of a program, and taking turns at one, also across a fork.
#include "runtime/state.h"

#include "base/clock.h"
#include "base/fork.h"
#include "base/limits.h"
#include "base/system.h"
#include "runtime/devices/messages.h"
#include "runtime/pjrt/arrays.h"

static const double SECONDS_BETWEEN_CHECKS = 0.02;

// That whose lock the thread holds. A handler of Ctrl-C may make a call within a call.
static _Thread_local const State *locked_state;

static void reset_in_child(void *object) {
  State *state = object;
  init_fair_rwlock(&state->lock);
  state->is_torn |= state->is_being_written;
}

void resource_drop_messages(Resource *queue) {
  while (queue->messages) queue->messages = message_free(queue->messages);
}

void resource_release(void *object) {
  Resource *resource = object;
  resource_drop_messages(resource);
  variable_replace(resource, (Slot){0});
  arena_destroy(resource->table_arena);
  resource->has_value = false;
  resource->table = NULL;
  resource->table_arena = NULL;
}

static void release_resources(void *state) {
  FOR_EACH(resource, ((State *)state)->resources) resource_release(resource);
}

static State *empty_state(Arena *arena) {
  State *state = NEW(arena, State);
  init_fair_rwlock(&state->lock);
  fork_on_child(arena, reset_in_child, state);
  return state;
}

State *state_create(Arena *arena, const Program *program) {
  State *state = empty_state(arena);
  FOR_EACH(initial, program->initial_state.resources) {
    // Not the whole of it, since another thread may be preparing its value.
    Resource resource = {
        .name = initial->name, .initial = initial, .table_type = initial->table_type};
    vec_push(arena, &state->resources, arena_copy(arena, &resource, sizeof resource));
  }
  arena_defer(arena, release_resources, state);
  return state;
}

Resource *shared_resource(SharedResources *shared, Str name) {
  Resource *resource = strmap_get(&shared->by_name, name);
  if (resource) return resource;
  resource = NEW(shared->arena, Resource);
  resource->name = str_copy(shared->arena, name);
  arena_defer(shared->arena, resource_release, resource);
  strmap_put(&shared->by_name, (Str){resource->name, name.size}, resource);
  return resource;
}

State *state_link(Arena *arena, const Program *program, SharedResources *shared) {
  State *state = empty_state(arena);
  FOR_EACH(own, program->initial_state.resources) {
    Resource *resource = shared_resource(shared, str(own->name));
    if (!resource->table_type.key_dtype) resource->table_type = own->table_type;
    vec_push(arena, &state->resources, resource);
  }
  return state;
}

const Slot *variable_on_host(const Resource *variable, Error *error) {
  if (!variable->has_value) variable = variable->initial;
  if (!variable || !variable->has_value) return NULL;
  if (variable->value.tensor.dtype) return &variable->value;
  return device_array_host((Slot[]){device_array_in(variable->device_array)}, error);
}

void variable_replace(Resource *variable, Slot value) {
  storage_release(variable->device_array);
  bool is_on_device = is_device_array(&value);
  atomic_store_explicit(&variable->device_array, is_on_device ? value.storage : NULL,
                        memory_order_relaxed);
  slot_replace(&variable->value, is_on_device ? (Slot){0} : value);
  variable->has_value = true;
}

const Tensor *variable_tensor(const Resource *variable) {
  const Slot *value = variable_on_host(variable, &(Error){0});
  return value ? &value->tensor : NULL;
}

void variable_store(Resource *variable, const Tensor *value) {
  variable_replace(variable, slot_copy(NULL, value));
}

static void wait_for_turn(pthread_rwlock_t *lock, bool writes) {
  int busy = (writes ? pthread_rwlock_trywrlock : pthread_rwlock_tryrdlock)(lock);
  while (busy) {
    limits_check();
    struct timespec deadline = clock_deadline(SECONDS_BETWEEN_CHECKS);
    busy = (writes ? pthread_rwlock_timedwrlock : pthread_rwlock_timedrdlock)(lock, &deadline);
  }
}

bool state_lock(State *state, bool writes, Error *error) {
  if (state->is_torn)
    return fail(error,
                "a call was still writing the model's variables when the process forked, after a "
                "wait of %d s; load the model again",
                FORK_PATIENCE_SECONDS);
  if (locked_state == state)
    return fail(error, "the model's variables are in use by the call that the signal interrupted");
  wait_for_turn(&state->lock, writes);
  if (!locked_state) locked_state = state;
  if (writes) {
    fork_hold(HOLD_FOR_A_WHILE);
    state->is_being_written = true;
  }
  return true;
}

void state_unlock(State *state, bool writes) {
  if (writes) {
    state->is_being_written = false;
    fork_release(HOLD_FOR_A_WHILE);
  }
  if (locked_state == state) locked_state = NULL;
  pthread_rwlock_unlock(&state->lock);
}

bool state_reset(State *state, Error *error) {
  if (!state_lock(state, true, error)) return false;
  release_resources(state);
  state_unlock(state, true);
  return true;
}
