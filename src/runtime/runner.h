// The inside of a runner, for the kernels that deal in slots: control flow, lists and state.
#pragma once

#include "base/clock.h"
#include "runtime/profile.h"
#include "runtime/state.h"

// Calls, loops and branches may nest this deep at run time.
enum { MAX_CALL_DEPTH = 2000 };

typedef struct {
  struct Plan *plan;
  int input_count;
  uint32_t hash; // Of the inputs' shapes.
} KeptPlan;

// What a runner has learnt about running from one instruction on.
typedef struct {
  Vec(KeptPlan) plans; // The latest last.
  bool runs_alone;     // It cannot be planned.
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
  State *state; // It may change between calls.
  Cpu cpu;
  Arena *arena;
  Arena *scratch;            // Lasts for one kernel.
  Arena *call_text, *locals; // Last for one call: the bytes of strings, and local resources.
  Arena *text;               // For new strings: `call_text`, or a loop's arena (loop_strings.h).
  size_t assigned_text_size; // A running total of the strings that it has copied into variables.
  Resource *local_resources; // The latest first.
  Pool pool;
  Storage *buffers;   // From `call_buffer`.
  Storage *workspace; // Holds the inner values of whichever plan is running.
  Vec(FunctionCache) caches;
  Frame *frame;
  int depth;
  SlotVec results, previous_results;

  const struct Branch *branch; // Set if it runs one function of another runner's `exec.parallel`.
  bool is_elected;             // By `exec.elect`, so the other replicas leave variables alone.
  struct Worker *workers;      // One for each thread of the pool, once it needs any.
  const Cancellation *cancellation; // May be NULL.
  PtrMap kept;                      // What instructions keep from call to call.

  struct Planner *planner; // While planning.
  size_t plan_bytes;       // Of all the plans that it keeps.
  bool never_plans;
  size_t max_result_size;

  Profile *profile; // May be NULL.

  const Instruction *instruction; // The one at work, for messages.
  Failure failure;
};

// Puts the instruction's node before the message, and returns false.
bool fail_at(Error *error, const Instruction *instruction);

// Runs `body` in the current frame, and puts what it yields in `results`.
void run_body(Runner *runner, const Body *body, Slot *results);
// Runs one instruction at once, outside any plan. Its operands and results are the tensors of
// slots.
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

// Frees the buffers that came after `kept`; and all that the last kernel was lent.
void runner_free_buffers(Runner *runner, const Storage *kept);
void runner_end_kernel(Runner *runner);
Call runner_call_of(Runner *runner, const Instruction *instruction, Tensor **ports);

// call.c. `ports` are the operands, and then the results.
Call call_of(const Instruction *instruction, Tensor **ports, Arena *arena, Failure *failure);
// Chooses the step for a call whose results have their shapes, or makes them views.
void call_plan(Call *call);
bool call_has_work(const Call *call);
// With all values known, a dimension is open only if it has overflowed. This fails then.
void call_check_result(Call *call, int result);
// Gives a planned call its scratch, and runs it.
void call_run_step(Call *call);
// The step of a call that a plan knows the result's shape of, but not the values that `plan` needs.
void call_plan_late(Call *planned);
// Does it all, for operands and results that are the tensors of slots.
void call_run(Call *call);

// Only a kernel that runs alone may use these.
static inline Slot *operand_slot(Call *call, int operand) { return (Slot *)call->in[operand]; }
static inline Slot *result_slot(Call *call, int result) { return (Slot *)call->out[result]; }
static inline Slot *result_slots(const Call *call) {
  return &call->runner->frame->slots[call->instruction->first_result];
}
// Puts the operand in `to`, and lets go of it if this is its last use.
void call_take(Call *call, int operand, Slot *to);
