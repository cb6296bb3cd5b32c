// Running one instruction: its shape function, then its `plan`, then the step that this has chosen.
// A plan (plan.h) does the first two once, and the last on each call.
#include "runtime/plan.h"

void call_take(Call *call, int operand, Slot *to) {
  if (call->instruction->operands[operand].is_last)
    slot_move(to, operand_slot(call, operand));
  else
    slot_share(to, operand_slot(call, operand));
}

void call_check_result(Call *call, int result) {
  const Tensor *tensor = call->out[result];
  require(call, is_static_tensor(tensor), "a result of shape %s is too large",
          shape_text(&tensor->shape).text);
}

static void allocate_result(Call *call, int result) {
  Slot *slot = result_slot(call, result);
  size_t size = tensor_size(&slot->tensor);
  require(call, size <= call->runner->max_result_size, "a result is too large");
  slot->storage = storage_create(&call->runner->pool, size);
  slot->tensor.data = storage_data(slot->storage);
}

// A list's storage is part of it, so it cannot be copied as an element.
static void refuse_lists(Call *call, DType dtype) {
  if (dtype == DT_VARIANT) call_refuse_dtype(call, dtype);
}

bool call_allocate(Call *call, int result, DType dtype, Ints dims) {
  refuse_lists(call, dtype);
  call_result(call, result, dtype, dims);
  call_check_result(call, result);
  allocate_result(call, result);
  return tensor_count(call->out[result]) > 0;
}

void call_give(Call *call, int result, DType dtype, Ints dims, const void *data) {
  if (call_allocate(call, result, dtype, dims))
    memcpy(call->out[result]->data, data, tensor_size(call->out[result]));
}

void call_view(Call *call, int result, int operand, int64_t offset) {
  Slot *view = result_slot(call, result);
  const Slot *viewed = operand_slot(call, operand);
  call->is_view = true;
  if (!tensor_count(&view->tensor)) offset = 0;
  char *start = viewed->tensor.data ? (char *)viewed->tensor.data + offset : NULL;
  if (view->tensor.data && start) { // A plan has placed the result, not knowing the offset.
    memcpy(view->tensor.data, start, tensor_size(&view->tensor));
    return;
  }
  view->tensor.data = start;
  if (call->runner->planner)
    plan_view(&view->tensor, &viewed->tensor, offset);
  else
    view->storage = storage_retain(viewed->storage);
}

void *call_buffer(Call *call, int64_t count, size_t item_size) {
  Runner *runner = call->runner;
  size_t size;
  if (__builtin_mul_overflow(count, item_size, &size)) out_of_memory();
  Storage *buffer = storage_create(&runner->pool, size);
  buffer->next = runner->buffers;
  runner->buffers = buffer;
  return storage_data(buffer);
}

void *call_buffer_mark(Call *call) { return call->runner->buffers; }
void call_free_buffers(Call *call, void *mark) { runner_free_buffers(call->runner, mark); }

Arena *call_text_arena(Call *call) { return call->runner->text; }

Call call_of(const Instruction *instruction, Tensor **ports, Arena *arena, Failure *failure) {
  return (Call){.name = instruction->name,
                .kernel = instruction->kernel,
                .params = &instruction->params,
                .in = ports,
                .out = ports + instruction->operand_count,
                .in_count = instruction->operand_count,
                .out_count = instruction->result_count,
                .result_dtypes = instruction->result_dtypes,
                .arena = arena,
                .failure = failure,
                .prepared = instruction->prepared,
                .instruction = instruction};
}

bool call_has_work(const Call *call) {
  if (call->is_view) return false;
  for (int i = 0; i < call->out_count; i++)
    if (tensor_count(call->out[i])) return true;
  return !call->instruction->is_pure;
}

static bool gives_lists(const Call *call) {
  for (int i = 0; i < call->out_count; i++)
    if (call->out[i]->dtype == DT_VARIANT) return true;
  return false;
}

static bool plan_tuned(Call *call) {
  const Instruction *instruction = call->instruction;
  if (!instruction->tuned || !is_tuned(call->cpu) || gives_lists(call)) return false;
  call->prepared = instruction->tuned_prepared;
  instruction->tuned->plan(call);
  if (call->step != call->kernel->run) return true;
  call->prepared = instruction->prepared;
  call->falls_back = true;
  return false;
}

void call_plan(Call *call) {
  call_step(call, call->kernel->run, NULL, 0);
  if (!call_has_work(call) || plan_tuned(call)) return;
  if (call->kernel->plan) call->kernel->plan(call);
  call->falls_back &= !call->is_view;
  if (!call->is_view && gives_lists(call)) call_refuse_dtype(call, DT_VARIANT);
}

void call_run_step(Call *call) {
  if (call->scratch_size) call->scratch = call_buffer(call, 1, call->scratch_size);
  if (call_has_work(call)) call->step(call);
}

void call_plan_late(Call *planned) {
  Call call = *planned;
  call.kernel->shape(&call);
  call_plan(&call);
  call_run_step(&call);
  planned->falls_back = call.falls_back;
}

void call_run(Call *call) {
  for (int i = 0; i < call->out_count; i++) call->out[i]->data = NULL;
  if (call->kernel->shape) call->kernel->shape(call);
  if (call->kernel->runs_alone) {
    call->step = call->kernel->run;
    plan_tuned(call);
    call->step(call);
    return;
  }
  for (int i = 0; i < call->out_count; i++) call_check_result(call, i);
  call_plan(call);
  for (int i = 0; i < call->out_count && !call->is_view; i++) allocate_result(call, i);
  call_run_step(call);
}
