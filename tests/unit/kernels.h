// Runs an op in a trial, through its bindings.
#pragma once

#include "operands.h"
#include "runtime/runner.h"

#define NO_PARAMS ((Param){0})
enum { MOST_PORTS = 32 }; // Operands and results.

static inline const char *describe_op(Arena *arena, const char *name, Param params,
                                      Tensors operands) {
  const char *text = name;
  for (const Param *entry = params.items; entry && entry < params.items + params.count; entry++)
    text = format(arena, "%s %s=%s", text, entry->name,
                  entry->text.size    ? entry->text.data
                  : entry->ints.count ? dims_text(entry->ints).text
                                      : format(arena, "%g", entry->real + (double)entry->integer));
  FOR_EACH(operand, operands)
    text =
        format(arena, "%s %s%s", text, dtype_name(operand.dtype), shape_text(&operand.shape).text);
  return text;
}

typedef struct {
  Trial *trial;
  Instruction instruction;
  Tensor *ports[MOST_PORTS];
  Runner *runner;
  uint32_t offered; // A bit for each operand whose place the result takes, if the kernel allows it.
} OpRun;

static inline void prepare_op(OpRun *run, Call call) {
  Instruction *instruction = &run->instruction;
  call.arena = run->trial->arena, call.program = run->runner->program;
  if (instruction->kernel->prepare) instruction->prepared = instruction->kernel->prepare(&call);
  if (instruction->tuned && instruction->tuned->prepare && is_tuned(call.cpu))
    instruction->tuned_prepared = instruction->tuned->prepare(&call);
}

static inline void place_results(OpRun *run, Call *call) {
  for (int i = 0; i < call->out_count; i++)
    call->out[i]->data = guarded_bytes(run->trial, tensor_size(call->out[i]));
  uint32_t allowed = run->offered & (call->may_overwrite | call->kernel->updates_in_place);
  Tensor *operand = allowed ? call->in[__builtin_ctz(allowed)] : NULL;
  if (operand && tensor_size(operand) == tensor_size(call->out[0]))
    operand->data = memcpy(call->out[0]->data, operand->data, tensor_size(operand));
}

static inline void call_op_of_trial(void *argument) {
  OpRun *run = argument;
  Call call = runner_call_of(run->runner, &run->instruction, run->ports);
  arena_alloc(call.arena, 1, run->trial->seed % 2 * 8); // A plan's state may lie at any word.
  call_infer(&call);
  prepare_op(run, call);
  call.prepared = run->instruction.prepared;
  if (call.kernel->runs_alone) {
    call_run(&call);
  } else {
    call_plan(&call);
    if (!call.is_view) place_results(run, &call);
    call.scratch = guarded_bytes(run->trial, call.scratch_size);
    if (call_has_work(&call)) call.step(&call);
  }
  run->trial->falls_back = call.falls_back;
  for (int i = 0; i < call.out_count; i++) {
    Tensor result = *call.out[i];
    if (call.kernel->runs_alone)
      result.data = arena_copy(run->trial->arena, result.data, tensor_size(&result));
    vec_push(run->trial->arena, &run->trial->outputs, result);
  }
}

// The op's results become the trial's outputs. It has none if it fails.
static inline void run_op(Trial *trial, const char *name, Param params, Tensors operands,
                          int result_count) {
  Slot slots[MOST_PORTS] = {0};
  Operand sources[MOST_PORTS] = {0};
  Constant unowned = {0}; // Lets a kernel say that it has packed an operand.
  DType dtypes[MOST_PORTS] = {trial->result_dtype};
  OpRun run = {trial,
               {name, .kernel = find_kernel(name), find_tuned_kernel(name), params, sources,
                operands.count, .result_count = result_count, dtypes, .is_pure = true},
               .runner = runner_create(trial->arena, program_create(trial->arena)),
               (uint32_t)random_bits(&trial->random)};
  assert_true(run.instruction.kernel && operands.count + result_count <= MOST_PORTS);
  for (int i = 0; i < MOST_PORTS; i++) run.ports[i] = &slots[i].tensor;
  for (int i = 0; i < operands.count; i++) {
    slots[i].tensor = operands.items[i];
    sources[i].constant = &unowned;
  }
  run.runner->cpu = trial->cpu;
  trial->description = describe_op(trial->arena, name, params, operands);
  trial->outputs = (Tensors){0};
  bool succeeded = catch_failure(&run.runner->failure, call_op_of_trial, &run);
  trial->error = succeeded ? (Error){0} : run.runner->failure.error;
  runner_end_kernel(run.runner);
  for (int i = 0; i < MOST_PORTS; i++) slot_clear(&slots[i]);
}
