// What all the runners of a program share.
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "runtime/code.h"

typedef struct Resource Resource;
typedef Vec(Constant *) Constants;

// A program for a PJRT device, as `exec.offload` holds it, to be fitted to its arguments.
typedef struct {
  Str text;
  const Tensor *inputs; // Those that have data become constants.
  Tensor *outputs;      // Get their types.
  int input_count, output_count;
  Str stablehlo; // The result.
} Specialization;

struct Program {
  Arena *arena;
  Cpu cpu;
  FunctionList initializers;
  StrMap assets; // From file names to contents, each a Str.

  Constants constants;
  Arena *weights; // The memory of large constants, once it has taken that over.
  Instructions readers_of_packed;
  StrMap packed_filters;

  Vec(Resource *) shared; // All but the local ones, in an order that every rank of MPI agrees on.
  // Held for a whole call: by one call that writes variables or tables, or by any that read them.
  pthread_rwlock_t lock;
  bool is_being_written;
  // In a forked child: the parent was writing its state, or it runs on threads that are not ours.
  bool is_torn, has_lost_device;

  bool uses_mpi;
  uint64_t random_seed; // For the random ops that have none. All ranks of MPI have the same.
  uint64_t random_stream_count;

  const struct Device *device; // Of a PJRT plugin. May be NULL.
  // The way back to the compiler, which a device needs for each new set of shapes.
  bool (*specialize)(const void *compiler, Arena *arena, Specialization *task, Error *error);
  const void *compiler;
};

// An empty one, which lives in `arena`. Until it is started it has no threads.
Program *program_create(Arena *arena);
// The entry point, and all that it may call.
FunctionList reachable_functions(Arena *arena, Function *entry);

// state_lock.c. The first waits for its turn at the variables and tables, if the function uses
// any. It unwinds if a limit stops the wait, and only on success is the second to be called.
bool state_lock(Program *program, const Function *function, Error *error);
void state_unlock(Program *program, const Function *function);
// Makes the lock prefer writers, and keeps it sound in forked children.
void state_lock_create(Program *program);

// What an element of a resource tensor points to. It is a variable or a table.
struct Resource {
  const char *name;
  bool is_local; // It belongs to one call, and so may hold what only that call's runner may.
  Resource *next_local;
  bool has_value;
  bool is_unshared; // A replica has written it, and the other ranks have yet to learn of it.
  Slot value;
  // Of a table.
  DType key_dtype, value_dtype;
  Shape value_shape;
  bool is_mutable;
  struct Table *table;
  Arena *table_arena;
};

// For a kernel: the resource that an operand refers to.
Resource *call_resource(Call *call, int operand);
void resource_release(void *object);
