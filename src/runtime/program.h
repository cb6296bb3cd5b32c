// Running a module that has been through `exec-pipeline`.
//
// A Program holds what all calls share: packed weights, variables and threads. A Runner holds what
// one call at a time needs: cached plans and working memory. Any number of runners may call one
// program at once, each from its own thread.
#pragma once

#include "base/tensor.h"
#include "ir/handles.h"

typedef struct Program Program;
typedef struct Function Function;
typedef struct Runner Runner;

typedef struct {
  int threads;    // 0 for one on each processor.
  bool uses_bf16; // Layers with constant weights may round their operands to it.
  // Spreads replicas over the ranks of an MPI job. Each must make the same calls, one at a time.
  bool uses_mpi;
  const char *pjrt_plugin; // The path of the one that runs `exec.offload`, or NULL.
} ProgramOptions;

// These two use the module's context, so one thread at a time may call them, though runners may be
// at work meanwhile. The module must not change afterwards.

// Makes the module's global tensors into variables, and runs its initializers. The program lives as
// long as the context's arena.
Program *program_create(Op *module, ProgramOptions options, Error *error);
// Prepares a `func.func` of the module and all that it calls, once. If they hold ops that cannot
// run, the message names them all.
const Function *program_function(Program *program, Op *func, Error *error);

// Lets the program free the weights that it has packed, and all of `file`, the content that the
// module was read from, that no constant lies in. The module's constants must be in its context's
// arena or in mapped files, and nothing else may read them from now on.
void program_take_weights(Program *program, Op *module, Str file);
// False in a forked child, for a program whose state the fork has left unsound.
bool program_can_be_freed(const Program *program);

// The runner lives in `arena`, which must go before the program's. Calls use the arena too, so it
// is best a root of its own.
Runner *runner_create(Arena *arena, Program *program);
// `inputs` has a tensor for each argument without a `tf_saved_model.bound_input`, in order, and is
// checked against the argument's type. `outputs` gets one for each result, whose data stays valid
// until the end of the runner's next call. A failure names the node and leaves the runner usable;
// running out of memory is one.
bool runner_call(Runner *runner, const Function *function, const Tensor *inputs, Tensor *outputs,
                 Error *error);
