// Running the bodies of functions, and calling a function from outside.
//
// A body runs as a series of plans (plan.h), with the instructions that no plan can hold between
// them. Values pass from one to the next in the slots of the function's frame.
#include "runtime/runner.h"

#include "runtime/devices/rendezvous.h"
#include "runtime/pjrt/arrays.h"
#include "runtime/plan.h"

bool fail_at(Error *error, const Instruction *instruction) {
  if (*instruction->node) return fail_within(error, "node '%.180s'", instruction->node);
  return instruction->line ? fail_within(error, "line %d", instruction->line)
                           : fail_within(error, "%s", instruction->name);
}

void runner_free_buffers(Runner *runner, const Storage *kept) {
  while (runner->buffers != kept) {
    Storage *buffer = runner->buffers;
    runner->buffers = buffer->next;
    storage_release(buffer);
  }
}

void runner_end_kernel(Runner *runner) {
  runner_free_buffers(runner, NULL);
  arena_reset(runner->scratch);
}

Call runner_call_of(Runner *runner, const Instruction *instruction, Tensor **ports) {
  Call call = call_of(instruction, ports, runner->scratch, &runner->failure);
  call.cpu = &runner->cpu;
  call.runner = runner;
  return call;
}

void run_alone(Runner *runner, const Instruction *instruction, Tensor **ports) {
  limits_check();
  Call call = runner_call_of(runner, instruction, ports);
  runner->instruction = instruction;
  double start = runner->profile ? clock_seconds() : 0;
  call_run(&call);
  if (runner->profile) profile_call(runner->profile, &call, start);
  runner_end_kernel(runner);
}

void check_cancellation(Runner *runner) {
  for (const Cancellation *at = runner->cancellation; at; at = at->outer) {
    if (!atomic_load_explicit(&at->is_set, memory_order_relaxed)) continue;
    fail(&runner->failure.error, "it was cancelled");
    raise_failure(&runner->failure);
  }
}

void run_body(Runner *runner, const Body *body, Slot *results) {
  Frame *frame = runner->frame;
  if (++runner->depth > MAX_CALL_DEPTH) {
    fail(&runner->failure.error, "calls and branches nest more than %d deep", MAX_CALL_DEPTH);
    raise_failure(&runner->failure);
  }
  limits_check();
  check_cancellation(runner);
  release_slots(frame, body->unused);
  for (int position = 0, end; position < body->count; position = end) {
    end = run_planned(runner, body, position);
    if (end > position) continue;
    const Instruction *instruction = &body->instructions[end++];
    run_alone(runner, instruction, frame->ports + instruction->first_port);
    release_slots(frame, instruction->dying);
  }
  const Instruction *yield = &body->instructions[body->count];
  for (int i = 0; i < yield->operand_count; i++) {
    Slot *value = (Slot *)frame->ports[yield->first_port + i];
    if (yield->operands[i].is_last)
      slot_move(&results[i], value);
    else
      slot_share(&results[i], value);
  }
  release_slots(frame, yield->dying);
  runner->depth--;
}

static Frame *frame_create(Arena *arena, const Function *function, Site *sites) {
  Frame *frame = NEW(arena, Frame);
  *frame = (Frame){function, NEW_ARRAY(arena, Slot, function->slot_count),
                   NEW_ARRAY(arena, Tensor *, function->port_count), sites, NULL};
  FOR_EACH(instruction, function->sites) {
    Tensor **port = frame->ports + instruction->first_port;
    for (int i = 0; i < instruction->operand_count; i++) {
      const Operand *operand = &instruction->operands[i];
      *port++ =
          &(operand->constant ? &operand->constant->value : &frame->slots[operand->slot])->tensor;
    }
    for (int i = 0; i < instruction->result_count; i++)
      *port++ = &frame->slots[instruction->first_result + i].tensor;
  }
  return frame;
}

Frame *frame_enter(Runner *runner, const Function *function) {
  while (runner->caches.count <= function->index)
    vec_push(runner->arena, &runner->caches, (FunctionCache){0});
  FunctionCache *cache = &runner->caches.items[function->index];
  if (!cache->sites) cache->sites = NEW_ARRAY(runner->arena, Site, function->sites.count);
  Frame *frame = cache->idle ? cache->idle : frame_create(runner->arena, function, cache->sites);
  cache->idle = frame->next;
  frame->next = runner->frame;
  return runner->frame = frame;
}

void frame_leave(Runner *runner) {
  Frame *frame = runner->frame;
  FunctionCache *cache = &runner->caches.items[frame->function->index];
  runner->frame = frame->next;
  frame->next = cache->idle;
  cache->idle = frame;
}

// Calls from outside.

static void clear_results(SlotVec *results) {
  for (int i = 0; i < results->count; i++) slot_clear(&results->items[i]);
  results->count = 0;
}

static void runner_release(void *argument) {
  Runner *runner = argument;
  clear_results(&runner->results);
  clear_results(&runner->previous_results);
  runner_free_buffers(runner, NULL);
  // Plans hold storage of the pool.
  arena_destroy(runner->arena);
  storage_release(runner->workspace);
  pool_drain(&runner->pool);
}

Runner *runner_create(Arena *arena, Program *program) {
  Runner *runner = NEW(arena, Runner);
  Arena *own = arena_create(arena);
  *runner = (Runner){.program = program,
                     .state = program->default_state,
                     .cpu = program->cpu,
                     .arena = own,
                     .scratch = arena_create(own),
                     .call_text = arena_create(own),
                     .locals = arena_create(own),
                     .kept = {.arena = own},
                     .max_result_size = SIZE_MAX};
  runner->text = runner->call_text;
  arena_defer(arena, runner_release, runner);
  return runner;
}

// An output of the last call is at the end of its life. So if this call has it as one input, and
// reads its memory through no other, it may change it in place.
static void take_back_outputs(Runner *runner, Slot *inputs, int count) {
  for (int i = 0; i < runner->previous_results.count; i++) {
    Slot *output = &runner->previous_results.items[i], *taker = NULL;
    if (!slot_is_worth_sharing(output) || !output->storage->pool ||
        !storage_is_unique(output->storage))
      continue;
    uintptr_t start = (uintptr_t)storage_data(output->storage);
    size_t capacity = storage_capacity(output->storage);
    int readers = 0;
    for (int k = 0; k < count; k++)
      if ((uintptr_t)inputs[k].tensor.data - start < capacity) readers++, taker = &inputs[k];
    if (readers != 1 || taker->tensor.dtype != output->tensor.dtype) continue;
    taker->storage = output->storage;
    output->storage = NULL;
  }
}

static void bind_inputs(Runner *runner, const Function *function, const Tensor *inputs) {
  Slot *slots = frame_enter(runner, function)->slots;
  for (int i = 0; i < function->input_count; i++) {
    const Constant *bound = runner->branch ? NULL : function->bound_inputs[i];
    slots[i] = bound ? bound->value : (Slot){*inputs++, NULL};
    if (!slots[i].tensor.data) slots[i].tensor.data = runner;
    if (runner->branch && slots[i].tensor.dtype == DT_VARIANT)
      slots[i] = device_array_share(&slots[i].tensor);
  }
  take_back_outputs(runner, slots, function->input_count);
}

// A result must not depend on the caller's inputs, or on memory that lasts for one call.
static bool detach_result(Runner *runner, Slot *result) {
  DType dtype = result->tensor.dtype;
  if (is_device_array(result) && runner->branch && !runs_on_one_rank(runner)) return true;
  if (!is_plain_data(dtype))
    return fail(&runner->failure.error, "an output is a %s", dtype_name(dtype));
  bool is_pooled = result->storage && result->storage->pool;
  if ((is_pooled && dtype != DT_STRING) || slot_is_worth_sharing(result)) return true;
  Slot copy = slot_copy(&runner->pool, &result->tensor);
  slot_clear(result);
  *result = copy;
  return true;
}

typedef struct {
  Runner *runner;
  const Function *function;
  const Tensor *inputs;
  Tensor *outputs;
  bool is_locked, succeeded;
} OuterCall;

static bool lock_state(OuterCall *call, Error *error) {
  const Runner *runner = call->runner;
  const Function *function = call->function;
  if (runner->program->has_lost_device)
    return fail(error, "a model on PJRT or MPI cannot be called in a forked child");
  // A branch is covered by the lock of the call that it is a part of.
  if (runner->branch || !(function->reads_state || function->writes_state)) return true;
  return call->is_locked = state_lock(runner->state, function->writes_state, error);
}

static void run_outer_call(void *argument) {
  OuterCall *call = argument;
  Runner *runner = call->runner;
  if (!lock_state(call, &runner->failure.error)) return;
  bind_inputs(runner, call->function, call->inputs);
  for (int i = 0; i < call->function->output_count; i++)
    vec_push(runner->arena, &runner->results, (Slot){0});
  run_body(runner, &call->function->body, runner->results.items);
  frame_leave(runner);
  runner->instruction = NULL;
  for (int i = 0; i < runner->results.count; i++) {
    if (!detach_result(runner, &runner->results.items[i])) return;
    call->outputs[i] = runner->results.items[i].tensor;
  }
  call->succeeded = true;
}

void runner_end_call(Runner *runner) {
  for (; runner->frame; frame_leave(runner))
    for (int i = 0; i < runner->frame->function->slot_count; i++)
      slot_clear(&runner->frame->slots[i]);
  runner_end_kernel(runner);
  runner->planner = NULL;
  runner->depth = 0;
  runner->is_elected = false;
  runner->text = runner->call_text;
  arena_reset(runner->text);
  runner->local_resources = NULL;
  arena_reset(runner->locals);
}

bool runner_call(Runner *runner, const Function *function, const Tensor *inputs, Tensor *outputs,
                 Error *error) {
  // The last call's outputs may be this one's inputs.
  SlotVec spare = runner->previous_results;
  runner->previous_results = runner->results;
  runner->results = spare;
  runner->instruction = NULL;

  OuterCall call = {runner, function, inputs, outputs, false, false};
  runner->failure.is_set = false;
  if (!call_guarded(run_outer_call, &call) && !runner->failure.is_set)
    fail(&runner->failure.error, "out of memory");
  runner_end_call(runner);
  // What is left of the call's batches would be taken for those of the next.
  if (call.is_locked && function->writes_state && !call.succeeded)
    FOR_EACH(resource, runner->state->resources) resource_drop_messages(resource);
  if (call.is_locked) state_unlock(runner->state, function->writes_state);

  clear_results(&runner->previous_results);
  if (call.succeeded) return true;
  *error = runner->failure.error;
  return runner->instruction ? fail_at(error, runner->instruction) : false;
}
