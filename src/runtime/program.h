// Running a compiled program (convert/exec_to_program makes one).
//
// A Program holds what all calls share: code, weights and threads. A State holds the values of its
// variables and tables. A Runner holds what one call at a time needs: cached plans and working
// memory. Any number of runners may call one program at once, each from its own thread.
#pragma once

#include "base/tensor.h"

typedef struct Program Program;
typedef struct Function Function;
typedef struct Runner Runner;
typedef struct State State;
typedef struct SharedResources SharedResources;

typedef struct {
  int threads;    // 0 for one on each processor.
  bool uses_bf16; // Layers with constant weights may round their operands to it.
  // Spreads replicas over the ranks of an MPI job. Each must make the same calls, one at a time.
  bool uses_mpi;
  const struct Client *client; // Of the PJRT plugin that runs `exec.offload`, or NULL.
  void (*print)(Str text);     // Takes what the model prints, on any thread. NULL drops it.
  SharedResources *shared;     // Its variables and tables, or NULL if it has its own.
} ProgramOptions;

// A new program borrows the elements of its constants. This makes it the owner of those that lie in
// `lender` or in the files that it has mapped, and destroys `lender`. It must come before the
// start.
void program_take_constants(Program *program, Arena *lender);
// Starts the threads and the devices, and runs the initializers.
bool program_start(Program *program, ProgramOptions options, Error *error);
// Prepares an entry point and all that it calls, as it must be before its first call. One thread at
// a time may do so, though runners may be at work meanwhile. If they hold ops that cannot run, the
// message names them all.
bool program_prepare(Program *program, Function *entry, Error *error);
// False in a forked child, for a program whose state the fork has left unsound.
bool program_can_be_freed(const Program *program);

// For a program that has started: a state as the initializers left it. It lives in `arena`, which
// must go before the program's.
State *state_create(Arena *arena, const Program *program);
// Makes it so again, once the calls that use it have ended. It unwinds if a limit stops the wait.
bool state_reset(State *state, Error *error);

// The runner lives in `arena`, which must go before the program's. Calls use the arena too, so it
// is best a root of its own.
Runner *runner_create(Arena *arena, Program *program);
// `inputs` has a tensor for each input that is not bound, in order. `outputs` gets one for each
// result, whose data stays valid until the end of the runner's next call. A failure names the node
// and leaves the runner usable; running out of memory is one.
bool runner_call(Runner *runner, const Function *function, const Tensor *inputs, Tensor *outputs,
                 Error *error);
