// What all the runners of a program share, and the states that they work on.
//
// The initializers write the program's initial state, which never changes afterwards. Every other
// state overlays it: a variable or a table is read from there until it is first written. So a state
// costs only what its calls have written, and resetting it is forgetting that.
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "runtime/code.h"

typedef struct Resource Resource;
typedef Vec(Constant *) Constants;

// All the resources but the local ones.
struct State {
  Vec(Resource *) resources; // In an order that every rank of MPI agrees on.
  // Held for a whole call: by one call that writes variables or tables, or by any that read them.
  pthread_rwlock_t lock;
  bool is_being_written;
  bool is_torn; // The process was forked while it was being written.
};

// A program for a PJRT device, as `exec.offload` holds it, to be fitted to its arguments.
typedef struct {
  Str text;
  // Those that have data become constants. NULL for a partitioned program, whose shapes are fixed.
  const Tensor *inputs;
  Tensor *outputs; // Get their types, as they are on one device.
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

  State initial_state;
  State *default_state; // That of a new runner. Until the initializers have run, the initial one.
  bool has_lost_device; // In a forked child: it runs on threads that are not ours.

  void (*print)(Str text); // May be NULL.

  bool uses_mpi;
  uint64_t random_seed; // For the random ops that have none. All ranks of MPI have the same.
  uint64_t random_stream_count;

  const struct Client *client; // Of a PJRT plugin. May be NULL.
  // The way back to the compiler, which a device needs for each new set of shapes.
  bool (*specialize)(const void *compiler, Arena *arena, Specialization *task, Error *error);
  const void *compiler;
};

// An empty one, which lives in `arena`. Until it is started it has no threads.
Program *program_create(Arena *arena);
// The entry point, and all that it may call.
FunctionList reachable_functions(Arena *arena, Function *entry);

// The first waits for its turn. It unwinds if a limit stops the wait, and only on success is the
// second to be called.
bool state_lock(State *state, bool writes, Error *error);
void state_unlock(State *state, bool writes);

typedef struct {
  DType key_dtype, value_dtype;
  Shape key_shape, value_shape;
  bool is_mutable;
  // A dense table marks its empty and its deleted buckets with two keys, which are this list's
  // texts. NULL for any other table.
  const Param *reserved_keys;
} TableType;

// A variable, a table or a queue. An element of a resource tensor points to one of the initial
// state, or to a local one.
struct Resource {
  const char *name;
  int index;         // Among those of the initial state.
  Resource *initial; // What it overlays. May be NULL.
  Constant *handle;  // Of one of the initial state, which has no value until that is prepared.
  DType dtype;       // Of a named variable of the initial state, if the compiler knew it.
  bool is_local;     // It belongs to one call, and so may hold what only that call's runner may.
  Resource *next_local;
  bool has_value;
  bool is_unshared; // A replica has written it, and the other ranks have yet to learn of it.
  Slot value;
  _Atomic(Storage *) device_array; // If set, it has the value (pjrt/arrays.h), and `value` may not.
  TableType table_type;            // Zeroed for a variable.
  struct Table *table;
  Arena *table_arena;
  struct Message *messages; // Of a queue.
};

// For a kernel: the resource that an operand refers to, in the state of this call alone.
Resource *call_resource(Call *call, int operand);
// Where the variable's value is on the host, whence it may first have to be fetched; or NULL.
const Slot *variable_on_host(const Resource *variable, Error *error);
// Takes over the value, which may be a device array.
void variable_replace(Resource *variable, Slot value);
void resource_drop_messages(Resource *queue);
// Frees what has been written to it.
void resource_release(void *object);

// Variables and tables that several programs have in common, by their names. The caller keeps the
// calls of those programs apart, and the programs alive for as long as any of them is called.
struct SharedResources {
  Arena *arena;
  StrMap by_name;
};

// It is made, with no value, if it is new.
Resource *shared_resource(SharedResources *shared, Str name);
// A state whose resources are the shared ones.
State *state_link(Arena *arena, const Program *program, SharedResources *shared);

// These are for use from outside a call, with the state's lock.

// NULL if it has none.
const Tensor *variable_tensor(const Resource *variable);
// Assigns a copy.
void variable_store(Resource *variable, const Tensor *value);
