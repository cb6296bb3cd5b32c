#include <inttypes.h>
#include <stdio.h>

#include "runtime/plan.h"

void call_fail(Call *call, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(call_error(call)->message, sizeof(Error), pattern, arguments);
  va_end(arguments);
  longjmp(*call->runner->unwind, UNWIND_FAILED);
}

Error *call_error(Call *call) { return &call->runner->error; }

void call_check(Call *call, bool succeeded) {
  if (!succeeded) longjmp(*call->runner->unwind, UNWIND_FAILED);
}

void call_refuse_dtype(Call *call, DType dtype) {
  call_fail(call, "%s does not support %s", op_name(call->op), dtype_name(dtype));
}

const Tensor *call_ranked(Call *call, int operand, int rank) {
  const Tensor *tensor = call->in[operand];
  require(call, tensor->shape.rank == rank, "expected an operand of rank %d, not of shape %s", rank,
          shape_text(&tensor->shape).text);
  return tensor;
}

const Tensor *call_min_rank(Call *call, int operand, int rank) {
  const Tensor *tensor = call->in[operand];
  require(call, tensor->shape.rank >= rank,
          "expected an operand of rank %d or more, not of shape %s", rank,
          shape_text(&tensor->shape).text);
  return tensor;
}

DType call_common_dtype(Call *call, int first, int end) {
  DType dtype = call->in[first]->dtype;
  for (int i = first + 1; i < end; i++)
    require(call, call->in[i]->dtype == dtype, "operands of %s and of %s don't go together",
            dtype_name(dtype), dtype_name(call->in[i]->dtype));
  return dtype;
}

void call_same_dims(Call *call, Ints a, Ints b) {
  require(call, ints_equal(a, b), "shapes %s and %s differ", dims_text(a).text, dims_text(b).text);
}

Ints call_broadcast_dims(Call *call, Ints a, Ints b) {
  Ints dims;
  call_check(call, dims_broadcast(call->arena, a, b, &dims, call_error(call)));
  return dims;
}

int call_axis(Call *call, int64_t axis, int rank) {
  int resolved;
  require(call, axis_resolve(axis, rank, &resolved), "axis %" PRId64 " is out of range for rank %d",
          axis, rank);
  return resolved;
}

void call_runs_alone(Call *call) {
  if (call->is_planning) longjmp(*call->runner->unwind, UNWIND_NEEDS_DATA);
}

const Tensor *call_needs_data(Call *call, int operand) {
  if (!call->in[operand]->data) call_runs_alone(call);
  return call->in[operand];
}

Ints call_ints(Call *call, int operand) {
  const Tensor *tensor = call_needs_data(call, operand);
  if (!dtype_is_integer(tensor->dtype)) call_refuse_dtype(call, tensor->dtype);
  int64_t count = tensor_count(tensor);
  require(call, count <= MAX_LISTED_ELEMENTS, "a list of %" PRId64 " sizes is too long", count);
  Ints values = ints_filled(call->arena, (int)count, 0);
  for (int i = 0; i < count; i++) values.items[i] = load_int(tensor->dtype, tensor->data, i);
  return values;
}

static const Tensor *single_number(Call *call, int operand) {
  const Tensor *tensor = call_needs_data(call, operand);
  if (dtype_class(tensor->dtype) == CLASS_OTHER) call_refuse_dtype(call, tensor->dtype);
  require(call, tensor_count(tensor) == 1, "expected a scalar, not shape %s",
          shape_text(&tensor->shape).text);
  return tensor;
}

int64_t call_int(Call *call, int operand) {
  const Tensor *tensor = single_number(call, operand);
  return load_int(tensor->dtype, tensor->data, 0);
}

double call_float(Call *call, int operand) {
  const Tensor *tensor = single_number(call, operand);
  return load_float(tensor->dtype, tensor->data, 0);
}

void call_take(Call *call, int operand, Slot *to) {
  if (call->instruction->operands[operand].is_last)
    slot_move(to, operand_slot(call, operand));
  else
    slot_share(to, operand_slot(call, operand));
}

static void shape_result(Call *call, Tensor *result, DType dtype, Ints dims) {
  if (dtype == DT_INVALID) call_refuse_dtype(call, dtype);
  result->dtype = dtype;
  call_check(call, shape_from_dims(dims, &result->shape, call_error(call)));
}

void call_allocate(Call *call, int result) {
  Slot *slot = result_slot(call, result);
  size_t size = tensor_size(&slot->tensor);
  require(call, size <= call->runner->max_result_size, "a result is too large");
  slot->storage = storage_create(&call->runner->pool, size);
  slot->tensor.data = storage_data(slot->storage);
}

bool call_result(Call *call, int result, DType dtype, Ints dims) {
  Tensor *tensor = call->out[result];
  if (!tensor->data) {
    // A list's storage is part of it, so it cannot be copied as an element.
    if (dtype == DT_VARIANT) call_refuse_dtype(call, dtype);
    shape_result(call, tensor, dtype, dims);
    if (call->is_planning) return false;
    call_allocate(call, result);
  }
  return tensor_count(tensor) > 0;
}

void call_give(Call *call, int result, DType dtype, Ints dims, const void *data) {
  if (call_result(call, result, dtype, dims))
    memcpy(call->out[result]->data, data, tensor_size(call->out[result]));
}

void call_view(Call *call, int result, int operand, int64_t offset, DType dtype, Ints dims) {
  Slot *view = result_slot(call, result);
  const Slot *viewed = operand_slot(call, operand);
  if (view->tensor.data) return;
  call->is_view = true;
  shape_result(call, &view->tensor, dtype, dims);
  if (!tensor_count(&view->tensor)) offset = 0;
  if (viewed->tensor.data) view->tensor.data = (char *)viewed->tensor.data + offset;
  if (call->runner->planner)
    plan_view(&view->tensor, &viewed->tensor, offset);
  else
    view->storage = storage_retain(viewed->storage);
}

void call_step(Call *call, Step step, void *state, size_t scratch_size) {
  call->step = step;
  call->state = state;
  call->scratch_size = scratch_size;
  if (call->is_planning) return;
  if (scratch_size) call->scratch = call_buffer(call, 1, scratch_size);
  step(call);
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

Arena *call_text_arena(Call *call) { return call->runner->text; }

Call call_of(Runner *runner, const Instruction *instruction, Tensor **ports) {
  return (Call){.op = instruction->op,
                .in = ports,
                .out = ports + instruction->operand_count,
                .in_count = instruction->operand_count,
                .out_count = instruction->result_count,
                .cpu = &runner->cpu,
                .arena = runner->scratch,
                .prepared = instruction->prepared,
                .runner = runner,
                .instruction = instruction};
}

void call_plan(Call *call) {
  const Instruction *instruction = call->instruction;
  call->is_planning = true;
  instruction->kernel->run(call);
  if (!instruction->tuned || call->is_view || !tensor_count(call->out[0])) return;
  Call offer = *call;
  offer.step = NULL;
  offer.may_overwrite = 0;
  offer.prepared = instruction->tuned_prepared;
  instruction->tuned->run(&offer);
  if (offer.step) *call = offer;
}
