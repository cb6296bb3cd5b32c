// The inside of a runner, for the kernels that deal in slots: control flow, lists and state.
#pragma once

#include <setjmp.h>

#include "base/clock.h"
#include "runtime/profile.h"
#include "runtime/state.h"

// Calls, loops and branches may nest this deep at run time.
enum { MAX_CALL_DEPTH = 2000 };

// What a runner has learnt about running from one instruction on.
typedef struct {
  struct Plan *plans; // The latest first.
  bool runs_alone;    // It cannot be planned.
} Site;

// The values of one run of a function.
typedef struct Frame {
  const Function *function;
  Slot *slots;
  Tensor **ports;
  Site *sites;        // Shared by the function's frames.
  struct Frame *next; // The caller's while it is in use, and else the next idle one.
} Frame;

typedef struct {
  Site *sites;
  Frame *idle;
} FunctionCache;

// Set when some of the work that runs at once has failed, to stop the rest.
typedef struct Cancellation {
  atomic_bool is_set;
  const struct Cancellation *outer;
} Cancellation;

struct Runner {
  Program *program;
  Cpu cpu;
  Arena *arena;
  Arena *scratch;       // Lasts for one kernel.
  Arena *text, *locals; // Last for one call: the bytes of strings, and local resources.
  Pool pool;
  Storage *buffers;   // From `call_buffer`.
  Storage *workspace; // Holds the inner values of whichever plan is running.
  Vec(FunctionCache) caches;
  Frame *frame;
  int depth;
  SlotVec results, previous_results;

  const struct Branch *branch; // Set if it runs one function of another runner's `exec.parallel`.
  struct Helper *helpers;      // One for each thread of the pool, once it needs any.
  const Cancellation *cancellation; // May be NULL.
  PtrMap kept;                      // What instructions keep from call to call.

  struct Planner *planner; // While planning.
  bool never_plans;
  size_t max_result_size;

  Profile *profile; // May be NULL.

  jmp_buf *unwind;
  const Op *op; // The one at work, for messages.
  Error error;
};

// Why a kernel unwinds.
enum { UNWIND_FAILED = 1, UNWIND_NEEDS_DATA };

// Runs `body` in the current frame, and puts what it yields in `results`.
void run_body(Runner *runner, const Body *body, Slot *results);
// Runs one op at once, outside any plan. Its operands and results are the tensors of slots.
void run_alone(Runner *runner, const Instruction *instruction, Tensor **ports);
Frame *frame_enter(Runner *runner, const Function *function);
void frame_leave(Runner *runner);

// Fails if the work that the runner is a part of has been cancelled.
void check_cancellation(Runner *runner);
// Frees what lasts for one call, and what a failed one has left.
void runner_end_call(Runner *runner);

static inline void release_slots(Frame *frame, SlotList slots) {
  for (int i = 0; i < slots.count; i++) slot_clear(&frame->slots[slots.items[i]]);
}

// Frees what the last kernel was lent.
void runner_end_kernel(Runner *runner);
Call call_of(Runner *runner, const Instruction *instruction, Tensor **ports);
// Plans the call: runs the plain kernel for the shapes, and offers the case to the tuned one.
void call_plan(Call *call);
// Gives memory to a result that has its shape.
void call_allocate(Call *call, int result);

// A kernel may use these only after `call_runs_alone`.
static inline Slot *operand_slot(Call *call, int operand) { return (Slot *)call->in[operand]; }
static inline Slot *result_slot(Call *call, int result) { return (Slot *)call->out[result]; }
static inline Slot *result_slots(const Call *call) {
  return &call->runner->frame->slots[call->instruction->first_result];
}
// Puts the operand in `to`, and lets go of it if this is its last use.
void call_take(Call *call, int operand, Slot *to);
