// Variables, which are copy-on-write. Reading one shares its storage, and no kernel writes storage
// that another value refers to, so a value that has been read never changes. Assigning a large
// value shares its storage too. After an update in place (plan.h), that is the storage it already
// has.
#include "runtime/bounds.h"
#include "runtime/devices/rendezvous.h"
#include "runtime/pjrt/arrays.h"
#include "runtime/plan.h"
#include "runtime/reference/tables.h"

Resource *call_resource(Call *call, int operand) {
  const Tensor *handle = call->in[operand];
  require(call, handle->dtype == DT_RESOURCE && tensor_count(handle) && *(Resource **)handle->data,
          "the operand is not a resource");
  Resource *resource = *(Resource **)handle->data;
  // A shape function may have no runner. What describes a table is the same in every state.
  if (resource->is_local || !call->runner) return resource;
  return call->runner->state->resources.items[resource->index];
}

static bool has_initial_value(const Resource *variable) {
  return variable->initial && variable->initial->has_value;
}

static void handle_shape(Call *call) { call_result(call, 0, DT_RESOURCE, NO_INTS); }

static void local_resource(Call *call) {
  Resource *resource = NEW(call->runner->locals, Resource);
  *resource =
      (Resource){.name = "(local)", .is_local = true, .next_local = call->runner->local_resources};
  require(call, describe_table(call->params, &resource->table_type), "the table is invalid");
  call->runner->local_resources = resource;
  arena_defer(call->runner->locals, resource_release, resource);
  *(Resource **)call->out[0]->data = resource;
}

static void clear_slot(void *slot) { slot_clear(slot); }

// Under the lock. Returns false if the value is on the host.
static bool share_device_array(const Resource *variable, Slot *array) {
  if (!variable->has_value || variable->value.tensor.dtype) return false;
  *array = device_array_in(storage_retain(variable->device_array));
  return true;
}

// Replaces a device array by its copy on the host.
static void fetch(Call *call, Slot *slot) {
  const Slot *host = device_array_host(slot, call_error(call));
  call_check(call, host);
  slot_replace(slot, (Slot){host->tensor, storage_retain(host->storage)});
}

static void read_variable(Call *call) {
  Resource *variable = call_resource(call, 0);
  Slot *result = result_slot(call, 0);
  lock_variables(call->runner);
  // A list's storage is counted by the runner that made it, and by no other.
  const Pool *pool = variable->value.storage ? variable->value.storage->pool : NULL;
  bool has_value = variable->has_value && (!pool || pool == &call->runner->pool);
  bool is_on_device = share_device_array(variable, result);
  if (has_value && !is_on_device) slot_share(result, &variable->value);
  unlock_variables(call->runner);
  if (is_on_device) fetch(call, result);
  if (!has_value && has_initial_value(variable)) {
    const Slot *initial = variable_on_host(variable->initial, call_error(call));
    call_check(call, initial);
    *result = (Slot){initial->tensor, NULL}; // Borrowed, so it is never written.
    return;
  }
  require(call, has_value, "variable '%s' has no value", variable->name);
  if (param_bool(call->params, "takes") && variable->is_local) {
    variable_replace(variable, (Slot){0});
    variable->has_value = false;
    return;
  }
  if (result->tensor.dtype != DT_STRING || !result->storage) return;
  // Other strings will point to these bytes without holding them.
  Slot *keeper = NEW(call_text_arena(call), Slot);
  arena_defer(call_text_arena(call), clear_slot, keeper);
  slot_share(keeper, result);
}

static bool fits_in_place(const Slot *old, const Tensor *value) {
  return storage_is_unique(old->storage) && value->dtype != DT_STRING &&
         old->tensor.dtype == value->dtype && shape_equal(&old->tensor.shape, &value->shape);
}

static bool is_handle(const Tensor *value) {
  return value->dtype == DT_VARIANT || value->dtype == DT_RESOURCE;
}

// A handle is taken from its slot, so that case must run alone.
static void assign_shape(Call *call) { call->lacks_values = is_handle(call->in[1]); }

static void plan_assign(Call *call) {
  if (call->runner->planner && tensor_size(call->in[1]) >= MIN_DONATED_SIZE)
    plan_retain(call->in[1]);
}

static void assign_variable(Call *call) {
  Runner *runner = call->runner;
  const Tensor *value = call->in[1];
  Resource *variable = call_resource(call, 0);
  Slot new_value;
  Pool *lender = NULL;
  if (is_handle(value)) {
    if (!variable->is_local || is_device_array(operand_slot(call, 1)))
      call_refuse_dtype(call, value->dtype);
    call_take(call, 1, &new_value);
  } else if (!variable->has_value && call->instruction->operands[1].constant) {
    new_value = (Slot){*value, NULL};
  } else if (slot_is_worth_sharing(operand_slot(call, 1))) {
    slot_share(&new_value, operand_slot(call, 1));
    lender = new_value.storage->pool;
    if (lender) new_value.storage->pool = NULL;
  } else if (!runner->branch && !variable->device_array && fits_in_place(&variable->value, value)) {
    memcpy(variable->value.tensor.data, value->data, tensor_size(value));
    forget_bound(variable->value.storage);
    return;
  } else {
    new_value = slot_copy(NULL, value);
    if (value->dtype == DT_STRING)
      runner->assigned_text_size += storage_capacity(new_value.storage);
  }
  lock_variables(call->runner);
  // The pool gets the old storage in return, so that the next call need not allocate.
  if (lender && storage_is_unique(variable->value.storage)) variable->value.storage->pool = lender;
  variable_replace(variable, new_value);
  variable->is_unshared = runs_on_one_rank(call->runner);
  unlock_variables(call->runner);
}

// The copies on the devices last until the variable is next written.
static void read_for_device(Call *call) {
  const Client *client = call->runner->program->client;
  Resource *variable = call_resource(call, 0);
  Slot *result = result_slot(call, 0);
  require(call, client, "a variable on a PJRT device needs --pjrt");
  lock_variables(call->runner);
  Storage *known = variable->device_array;
  if (known) *result = device_array_in(storage_retain(known));
  unlock_variables(call->runner);
  if (known) return;
  read_variable(call);
  if (dtype_class(result->tensor.dtype) == CLASS_OTHER) return;
  // Making the array may unwind, so it is done without the lock. A replica may write meanwhile.
  _Atomic(Storage *) fresh = NULL;
  const void *data = result->tensor.data;
  slot_replace(result, device_array_cached(client, &fresh, result));
  lock_variables(call->runner);
  bool is_current = !variable->has_value || variable->value.tensor.data == data;
  if (!is_current || !atomic_compare_exchange_strong(&variable->device_array, &known, fresh))
    storage_release(fresh);
  unlock_variables(call->runner);
}

static void assign_from_device(Call *call) {
  Resource *variable = call_resource(call, 0);
  require(call, is_device_array(operand_slot(call, 1)) && !runs_on_one_rank(call->runner),
          "the value is not on a device");
  Slot value;
  call_take(call, 1, &value);
  lock_variables(call->runner);
  variable_replace(variable, value);
  unlock_variables(call->runner);
}

static void has_value_shape(Call *call) { call_result(call, 0, DT_BOOL, NO_INTS); }

static void has_value(Call *call) {
  const Resource *variable = call_resource(call, 0);
  lock_variables(call->runner);
  *(bool *)call->out[0]->data = variable->has_value || has_initial_value(variable);
  unlock_variables(call->runner);
}

const Kernel variable_kernels[] = {
    {"exec.local_resource", handle_shape, .run = local_resource},
    {"exec.read", .run = read_variable, .runs_alone = true},
    {"exec.assign", assign_shape, assign_variable, .plan = plan_assign},
    {"exec.read_for_device", .run = read_for_device, .runs_alone = true},
    {"exec.assign_from_device", .run = assign_from_device, .runs_alone = true},
    {"exec.has_value", has_value_shape, has_value, .takes_unranked = true},
    {0},
};
