// What the kernel of an `exec` op is given, and what it may do.
//
// A kernel is one row of a table. Its shape function checks the operands and gives each result a
// type. Its `run` computes, and checks nothing that the shape function has:
//
//   static void softmax_shape(Call *call) {
//     call_result(call, 0, call_real_dtype(call, 0), call_min_rank(call, 0, 1));
//   }
//   static void softmax(Call *call) { ... call->in[0]->data ... call->out[0]->data ... }
//
//   {"exec.softmax", softmax_shape, .run = softmax},
//
// The one shape function serves the IR's builders and verifier, type inference, the planner and
// each call. So it sees what is known of an operand: a Tensor whose dimensions may be DYNAMIC, and
// whose data is NULL unless the values are known. What it cannot tell of a result, it leaves open.
//
// Failing unwinds, and frees whatever the functions here handed out. Several threads may run one
// instruction at once.
#pragma once

#include "base/dims.h"
#include "base/tensor.h"
#include "kernels/cpu.h"
#include "runtime/params.h"

typedef struct Call Call;
typedef void (*Step)(Call *call);

typedef struct {
  const char *name;
  Step shape; // NULL if only the IR knows the types, as for control flow.
  // Computes the results, which have their shapes and their memory, and are not all empty.
  Step run;
  // Optional. Does once for a set of shapes what need not be done on each call, and ends in
  // `call_step` or `call_view`, or leaves the work to `run`. It may read the values that the shape
  // function has asked for.
  Step plan;
  // Optional. Runs once for the program, in its arena, after the shape function has accepted the
  // operands as the IR knew them.
  const void *(*prepare)(Call *call);
  const void *variant; // Tells apart the ops that share their functions.
  // It is never part of a plan, so it may use the slots of runner.h, and allocates its own results.
  bool runs_alone;
  bool takes_unranked; // Any other shape function is called only if all the ranks are known.
  bool ignores_data;   // It reads only the shapes of its operands.
  // Its result is the first operand with a part changed, and may lie in that operand's memory. So
  // it must not fail once it has begun to write.
  bool updates_in_place;
  int elementwise_arity; // Its operands, if it is element-wise. It then has a tuned kernel.
} Kernel;

// Tables of kernels end in a zeroed row, and the build collects them. NULL for an op with none.
const Kernel *find_kernel(const char *name);
// A faster way to run some cases of an op. It has a `plan`, which takes a case by `call_step`, and
// perhaps a `prepare`. It is asked before the reference kernel's own `plan`.
const Kernel *find_tuned_kernel(const char *name);

typedef struct {
  bool is_set;
  Error error;
} Failure;

struct Call {
  const char *name; // Of the op.
  const Kernel *kernel;
  const Param *params;
  Tensor **in, **out;
  int in_count, out_count;
  const DType *result_dtypes; // As the IR has them. They count where the operands don't tell.
  Arena *arena;               // While planning it lasts as long as the plan, and else for the call.
  Failure *failure;
  bool lacks_values; // The shape function has asked for some that are unknown.

  // A shape function has none of the rest.
  const Cpu *cpu;
  const void *prepared;    // What the kernel's `prepare` returned.
  struct Program *program; // While preparing.
  struct Runner *runner;   // Afterwards.
  const struct Instruction *instruction;

  // Set by `plan`.
  Step step;
  void *state;
  size_t scratch_size;
  void *scratch; // Aligned to 64 bytes, and there only while the step runs.
  // A bit for each operand whose memory the first result may take, if they are of one size.
  uint32_t may_overwrite;
  bool is_view;      // The results are.
  bool falls_back;   // The op has a tuned kernel, which has left this case to the reference.
  double operations; // For profiles (profile.h).
};

// Runs the shape function, if the kernel has one. Results that it does not give are unranked.
void call_infer(Call *call);

// Failing. The runner adds the node's name to the message.

_Noreturn void call_fail(Call *call, const char *pattern, ...) PRINTF_LIKE(2);
#define require(call, condition, ...) ((condition) ? (void)0 : call_fail(call, __VA_ARGS__))
// For the functions of src/base: `call_check(call, dims_broadcast(..., call_error(call)))`.
static inline Error *call_error(Call *call) { return &call->failure->error; }
void call_check(Call *call, bool succeeded);
_Noreturn void call_refuse_dtype(Call *call, DType dtype);
// Unwinds with the error that `failure` holds.
_Noreturn void raise_failure(Failure *failure);
// Calls `body(argument)`, and returns false if it fails. Running out of memory or time unwinds on.
bool catch_failure(Failure *failure, void (*body)(void *), void *argument);

// Operands.

// For an unranked tensor, the count is UNRANKED.
static inline Ints dims_of(const Tensor *tensor) { return shape_dims(&tensor->shape); }
static inline bool is_ranked_tensor(const Tensor *tensor) { return tensor->shape.rank != UNRANKED; }
static inline bool is_static_tensor(const Tensor *tensor) {
  for (int i = 0; i < tensor->shape.rank; i++)
    if (tensor->shape.dims[i] == DYNAMIC) return false;
  return is_ranked_tensor(tensor);
}
static inline void *element_at(const Tensor *tensor, int64_t index) {
  return (char *)tensor->data + index * (int64_t)dtype_size(tensor->dtype);
}

// The dimensions of the operand, which must be of that rank; or of that rank at least.
Ints call_ranked(Call *call, int operand, int rank);
Ints call_min_rank(Call *call, int operand, int rank);
// The operand must have one element.
void call_single(Call *call, int operand);
// The element type that the operands from `first` up to `end` must share.
DType call_common_dtype(Call *call, int first, int end);
void call_expect_dtype(Call *call, int operand, DType dtype);
void call_expect_integers(Call *call, int operand);
// All that is known of two shapes that must be the same.
Ints call_same_dims(Call *call, Ints a, Ints b);
Ints call_broadcast_dims(Call *call, Ints a, Ints b);
// The shape that all the operands are broadcast to. They may be unranked.
Ints call_broadcast_operands(Call *call);
// Counts a negative axis from the end.
int call_axis(Call *call, int64_t axis, int rank);

// A shape function must ask this before it reads the values of an operand.
bool call_knows(Call *call, int operand);
// All the elements of an integer operand; and the one element of an operand.
Ints call_ints(Call *call, int operand);
int64_t call_int(Call *call, int operand);
double call_float(Call *call, int operand);
// The shape that an operand lists. If its values are unknown the dimensions are open, and perhaps
// the rank too.
Ints call_listed_dims(Call *call, int operand);
// For a reduction of the first operand along the axes that the second lists: a flag for each axis;
// and the result's shape, under `keep_dims`.
const bool *call_reduced_axes(Call *call);
Ints call_reduced_dims(Call *call);

// Results.

// For a shape function. `dims` may be open or unranked.
void call_result(Call *call, int result, DType dtype, Ints dims);
// That many open dimensions. `rank` may be UNRANKED.
Ints open_dims(Call *call, int rank);

// For `plan`: makes a result share an operand's memory, from `offset` bytes on.
void call_view(Call *call, int result, int operand, int64_t offset);
// For `plan`: `step` computes the results, from a `state` in `call->arena`. The data of operands
// and results may move between its runs.
static inline void call_step(Call *call, Step step, void *state, size_t scratch_size) {
  call->step = step;
  call->state = state;
  call->scratch_size = scratch_size;
}
// A copy of a step's state that lasts as long as the plan.
#define KEEP(call, state) arena_copy((call)->arena, &(state), sizeof(state))

// For a kernel that runs alone: gives a result its type and uninitialised memory. Returns whether
// it has any element.
bool call_allocate(Call *call, int result, DType dtype, Ints dims);
// The same, and copies `data` into it.
void call_give(Call *call, int result, DType dtype, Ints dims, const void *data);

// Uninitialised memory, aligned to 64 bytes, until the kernel or step returns.
void *call_buffer(Call *call, int64_t count, size_t item_size);
#define BUFFER(call, T, count) ((T *)call_buffer(call, count, sizeof(T)))
// For a kernel with many rounds: frees the buffers that it has been given since the mark.
void *call_buffer_mark(Call *call);
void call_free_buffers(Call *call, void *mark);
// Where the bytes of string results go.
Arena *call_text_arena(Call *call);

// For `prepare`: says that the op's kernels will never read this constant operand again, as they
// have a packed copy. It may then be freed (constants.h).
void call_packed(Call *call, int operand);
