// What all the runners of a program share.
#pragma once

#include <pthread.h>

#include "runtime/code.h"

typedef struct Resource Resource;

struct Program {
  Arena *arena;
  Cpu cpu;
  bool is_plain; // It uses no tuned kernels.
  PtrMap functions, constants, prepared;
  Vec(Function *) declared;
  int compiled_count;
  StrMap resources;
  Vec(Resource *) shared; // All but the local ones, in an order that every rank of MPI agrees on.
  StrMap assets;          // From file names to contents, as string attributes.
  // Held for a whole call: by one call that writes variables or tables, or by any that read them.
  pthread_rwlock_t lock;
  bool is_being_written;
  // In a forked child: the parent was writing its state, or it runs on threads that are not ours.
  bool is_torn, has_lost_device;
  struct Weights *weights; // NULL unless it has taken them over.
  PtrMap prepared_ops;     // With those: to the instruction that has what `prepare` returned.
  bool uses_mpi;
  uint64_t random_seed;        // For the random ops that have none. All ranks of MPI have the same.
  const struct Device *device; // Of a PJRT plugin. May be NULL.
};

// A program with no state and no threads.
Program *program_create_plain(Arena *arena);
// The function for a `func.func`, which is compiled later if it is new.
Function *program_declare(Program *program, Op *func);
// NULL for a constant that no tensor can hold.
const Slot *program_constant(Program *program, Attr dense);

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

// The handle that an `exec.resource` op stands for. NULL if it describes an impossible table.
const Slot *program_resource(Program *program, const Op *op);
// For a kernel: the resource that an operand refers to.
Resource *call_resource(Call *call, int operand);
void resource_release(void *object);
