// Starting a program, and preparing its functions.
#include <unistd.h>

#include "base/fork.h"
#include "runtime/devices/mpi.h"
#include "runtime/runner.h"

Program *program_create(Arena *arena) {
  Program *program = NEW(arena, Program);
  *program = (Program){.arena = arena,
                       .packed_filters = {{.arena = arena}},
                       .assets = {{.arena = arena}},
                       .initial_state.lock = PTHREAD_RWLOCK_INITIALIZER,
                       .default_state = &program->initial_state};
  return program;
}

// Preparing.

typedef struct {
  Program *program;
  Instruction *instruction;
  Arena *scratch;
  Failure failure;
} Preparation;

static void prepare_kernels(void *argument) {
  Preparation *preparation = argument;
  Program *program = preparation->program;
  Instruction *instruction = preparation->instruction;
  int in_count = instruction->operand_count, count = in_count + instruction->result_count;
  Tensor **ports = NEW_ARRAY(preparation->scratch, Tensor *, count);
  for (int i = 0; i < count; i++) {
    Constant *constant = i < in_count ? instruction->operands[i].constant : NULL;
    if (constant) constant_prepare(program, constant);
    ports[i] = constant       ? &constant->value.tensor
               : i < in_count ? &instruction->operand_types[i]
                              : NEW(preparation->scratch, Tensor);
  }
  Call call = call_of(instruction, ports, preparation->scratch, &preparation->failure);
  call_infer(&call);
  call.arena = program->arena, call.cpu = &program->cpu, call.program = program;
  if (instruction->kernel->prepare) instruction->prepared = instruction->kernel->prepare(&call);
  if (instruction->tuned && instruction->tuned->prepare && is_tuned(call.cpu))
    instruction->tuned_prepared = instruction->tuned->prepare(&call);
  instruction->operand_types = NULL;
}

static bool prepare_instruction(Program *program, Instruction *instruction, Error *error) {
  if (!instruction->operand_types) return true;
  Preparation preparation = {program, instruction, arena_create(program->arena), {0}};
  bool succeeded = catch_failure(&preparation.failure, prepare_kernels, &preparation);
  arena_destroy(preparation.scratch);
  *error = preparation.failure.error;
  return succeeded || fail_at(error, instruction);
}

static bool prepare_function(Program *program, Function *function, Error *error) {
  if (function->is_prepared) return true;
  FOR_EACH(instruction, function->sites) {
    for (int i = 0; i < instruction->operand_count; i++)
      constant_prepare(program, instruction->operands[i].constant);
    if (!prepare_instruction(program, instruction, error)) return false;
    // If one of these fails, it does so again when its own function is prepared.
    while (program->readers_of_packed.count)
      prepare_instruction(program, vec_pop(&program->readers_of_packed), &(Error){0});
  }
  return function->is_prepared = true;
}

FunctionList reachable_functions(Arena *arena, Function *entry) {
  PtrMap seen = {.arena = arena};
  FunctionList reached = {0};
  vec_push(arena, &reached, entry);
  map_add(&seen, entry);
  for (int i = 0; i < reached.count; i++) {
    FOR_EACH(instruction, reached.items[i]->sites) {
      FOR_EACH(callee, instruction->callees)
        if (map_add(&seen, callee)) vec_push(arena, &reached, callee);
    }
  }
  return reached;
}

bool program_prepare(Program *program, Function *entry, Error *error) {
  if (entry->refusal) return fail(error, "%s", entry->refusal);
  for (int i = 0; i < entry->input_count; i++) constant_prepare(program, entry->bound_inputs[i]);
  Arena *scratch = arena_create(program->arena);
  bool succeeded = true;
  FOR_EACH(function, reachable_functions(scratch, entry)) {
    succeeded = succeeded && prepare_function(program, function, error);
  }
  arena_destroy(scratch);
  return succeeded;
}

// Starting.

static bool run_initializer(Program *program, Function *function, Error *error) {
  if (!program_prepare(program, function, error)) return false;
  for (int i = 0; i < function->input_count; i++)
    if (!function->bound_inputs[i]) return fail(error, "it needs an input");
  Arena *arena = arena_create(program->arena);
  Tensor *outputs = NEW_ARRAY(arena, Tensor, function->output_count);
  bool succeeded = runner_call(runner_create(arena, program), function, NULL, outputs, error);
  arena_destroy(arena);
  return succeeded;
}

// Every rank runs the host's program, so all take the first one's seed.
static bool choose_random_seed(Program *program, Error *error) {
  uint64_t *seed = &program->random_seed;
  if (getentropy(seed, sizeof *seed)) return fail(error, "the system gave no random seed");
  if (!program->uses_mpi) return true;
  Str *seeds = NEW_ARRAY(program->arena, Str, mpi_size());
  if (!mpi_all_gather(program->arena, (Str){(char *)seed, sizeof *seed}, seeds, error))
    return false;
  memcpy(seed, seeds[0].data, sizeof *seed);
  return true;
}

static void lose_device(void *object) {
  Program *program = object;
  program->has_lost_device = program->client || program->uses_mpi;
}

bool program_can_be_freed(const Program *program) {
  return !program->default_state->is_torn && !program->has_lost_device;
}

bool program_start(Program *program, ProgramOptions options, Error *error) {
  program->uses_mpi = options.uses_mpi;
  program->client = options.client;
  program->print = options.print;
  fork_on_child(program->arena, lose_device, program);
  if (!cpu_choose_level(&program->cpu, error) || (options.uses_mpi && !mpi_start(error)) ||
      !choose_random_seed(program, error))
    return false;
  program->cpu.uses_bf16 = options.uses_bf16;
  if (options.uses_bf16 && !isa_has_bf16(program->cpu.isa))
    return fail(error, "--precision bf16 needs a processor with AVX512-BF16");
  int threads = options.threads ? options.threads : processor_count();
  program->cpu.pool = thread_pool_create(program->arena, threads, error);
  if (!program->cpu.pool) return false;
  if (options.shared) program->default_state = state_link(program->arena, program, options.shared);
  FOR_EACH(function, program->initializers) {
    if (!run_initializer(program, function, error))
      return fail_within(error, "the model's initializer");
  }
  if (!options.shared) program->default_state = state_create(program->arena, program);
  return true;
}
