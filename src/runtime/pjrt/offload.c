// The kernel of exec.offload, which runs a program on the devices of a PJRT plugin.
//
// A program with replicas or partitions is one executable, and each of its devices has a thread
// that comes here with that device's operands. Each puts them on its device and sends them to the
// first thread, which launches the executable and sends each its results.
#include "runtime/devices/rendezvous.h"
#include "runtime/pjrt/arrays.h"
#include "runtime/pjrt/executables.h"

static const char OPERANDS[] = "operands of a device", RESULTS[] = "results of a device";

typedef struct {
  ExecutableCache *executables;
  int count;
  _Atomic(Storage *) *constants; // For each constant operand, its device array once it has one.
} Offload;

static void release_constants(void *argument) {
  Offload *offload = argument;
  for (int i = 0; i < offload->count; i++) storage_release(offload->constants[i]);
}

static const void *prepare(Call *call) {
  Offload *offload = NEW(call->arena, Offload);
  *offload = (Offload){executable_cache_create(call->arena), call->in_count,
                       NEW_ARRAY(call->arena, _Atomic(Storage *), call->in_count)};
  arena_defer(call->arena, release_constants, offload);
  return offload;
}

static void clear_slots(void *argument) {
  const SlotVec *slots = argument;
  for (int i = 0; i < slots->count; i++) slot_clear(&slots->items[i]);
}

// They are cleared when the kernel ends.
static Slot *new_slots(Call *call, int count) {
  SlotVec *slots = NEW(call->arena, SlotVec);
  *slots = (SlotVec){NEW_ARRAY(call->arena, Slot, count + 1), count, 0};
  arena_defer(call->arena, clear_slots, slots);
  return slots->items;
}

// Sets `array` to the operand as a device array, which has a copy on the device.
static void place_operand(Call *call, int operand, int device, Slot *array) {
  const Client *client = call->runner->program->client;
  const Offload *offload = call->prepared;
  const Slot *slot = operand_slot(call, operand);
  if (is_device_array(slot)) {
    slot_share(array, slot);
  } else if (call->instruction->operands[operand].constant) {
    *array = device_array_cached(client, &offload->constants[operand], slot);
  } else {
    *array = device_array_create(client, slot->tensor.dtype, slot->tensor.shape);
    DeviceBuffer *buffer = buffer_upload(client, &slot->tensor, device, call_error(call));
    call_check(call, buffer);
    device_array_set_buffer(array, device, buffer);
  }
  call_check(call, device_array_buffer(array, device, call_error(call)));
}

static void check_operand(Call *call, const Tensor *expected, const Slot *array, int device) {
  Tensor given = device_array_form(array);
  require(call,
          given.dtype == expected->dtype && shape_equal(&given.shape, &expected->shape) &&
              (!expected->data ||
               !memcmp(expected->data, on_host(call, array)->data, tensor_size(expected))),
          "device %d has an operand of other sizes than the first device has", device);
}

// `inputs` and `outputs` have a list of device arrays for each device.
static void launch(Call *call, Placement placement, const Slot *const *inputs, Slot **outputs) {
  const Client *client = call->runner->program->client;
  const Offload *offload = call->prepared;
  const Variant *variant = hold_variant(call, offload->executables, placement);
  int count = placement.replicas * placement.partitions;
  DeviceBuffer ***arguments = NEW_ARRAY(call->arena, DeviceBuffer **, count);
  DeviceBuffer ***results = NEW_ARRAY(call->arena, DeviceBuffer **, count);
  for (int d = 0; d < count; d++) {
    arguments[d] = NEW_ARRAY(call->arena, DeviceBuffer *, call->in_count + 1);
    results[d] = NEW_ARRAY(call->arena, DeviceBuffer *, call->out_count + 1);
    for (int i = 0; i < call->in_count; i++) {
      if (d) check_operand(call, &variant->inputs[i], &inputs[d][i], d);
      arguments[d][i] = device_array_buffer(&inputs[d][i], placement.first + d, call_error(call));
    }
    outputs[d] = new_slots(call, call->out_count);
    for (int i = 0; i < call->out_count; i++)
      outputs[d][i] =
          device_array_create(client, variant->outputs[i].dtype, variant->outputs[i].shape);
  }
  bool succeeded = client_execute(client, call->arena, variant->executable, count, arguments,
                                  call->in_count, results, call_error(call));
  for (int d = 0; d < count; d++)
    for (int i = 0; i < call->out_count; i++)
      device_array_set_buffer(&outputs[d][i], placement.first + d, results[d][i]);
  call_check(call, succeeded);
}

// Returns the results of the thread that is at `position` among the placement's devices.
static const Slot *launch_together(Call *call, Placement placement, int position,
                                   const Slot *operands) {
  int count = placement.replicas * placement.partitions;
  const Branch *branch = call->runner->branch;
  ReplicaGroup *group = !branch ? NULL : branch->replicas ? branch->replicas : branch->group;
  if (position) {
    send_message(group, message_create(call, OPERANDS, position, operands, call->in_count));
    return receive_values(call, group, RESULTS, position, call->out_count);
  }
  const Slot **inputs = NEW_ARRAY(call->arena, const Slot *, count);
  Slot **outputs = NEW_ARRAY(call->arena, Slot *, count);
  inputs[0] = operands;
  for (int i = 1; i < count; i++)
    inputs[i] = receive_values(call, group, OPERANDS, i, call->in_count);
  launch(call, placement, inputs, outputs);
  for (int i = 1; i < count; i++)
    send_message(group, message_create(call, RESULTS, i, outputs[i], call->out_count));
  return outputs[0];
}

// Sets this thread's position among the devices. A program of one replica runs on that replica's.
static Placement place(Call *call, int *position) {
  const Branch *branch = call->runner->branch;
  int64_t devices = client_device_count(call->runner->program->client);
  int64_t replicas = max_int(param_int(call->params, "replicas"), 1);
  int64_t cores = max_int(param_int(call->params, "cores"), 1);
  int64_t core = param_int(call->params, "core"), replica = branch ? branch->replica : 0;
  *position = 0;
  if (replicas == 1 && cores == 1) return (Placement){(int)(replica % devices), 1, 1};
  require(call, replicas <= devices && cores <= devices / replicas,
          "the program needs %lld replicas of %lld devices, and the plugin has %lld devices",
          (long long)replicas, (long long)cores, (long long)devices);
  require(call,
          branch && core >= 0 && core < cores &&
              replicas == (branch->replicas ? branch->replicas->size : 1),
          "the program does not run on the replicas and cores that it was made for");
  *position = (int)((replica * cores) + core);
  return (Placement){0, (int)replicas, (int)cores};
}

static void offload(Call *call) {
  const Client *client = call->runner->program->client;
  require(call, client, "a program for a PJRT device needs --pjrt");
  int position;
  Placement placement = place(call, &position);
  int device = placement.first + position;
  Slot *operands = new_slots(call, call->in_count);
  for (int i = 0; i < call->in_count; i++) place_operand(call, i, device, &operands[i]);
  const Slot *results = launch_together(call, placement, position, operands);
  Ints kept = param_ints(call->params, "kept");
  for (int i = 0; i < call->out_count; i++) {
    Tensor form = device_array_form(&results[i]);
    if (i < kept.count && kept.items[i]) {
      slot_share(result_slot(call, i), &results[i]);
    } else if (call_allocate(call, i, form.dtype, dims_of(&form))) {
      DeviceBuffer *buffer = device_array_buffer(&results[i], device, call_error(call));
      call_check(call, buffer && buffer_download(client, buffer, call->out[i], call_error(call)));
    }
  }
}

const Kernel offload_kernels[] = {
    {"exec.offload", .run = offload, .prepare = prepare, .runs_alone = true},
    {0},
};
