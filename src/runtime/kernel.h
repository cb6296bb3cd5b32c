// What a kernel of an `exec` op is given, and what it may do.
//
// A kernel is one function. It checks its operands and gives each result a shape, which makes it
// the op's shape function, and then computes, unless the call is only being planned:
//
//   static void softmax(Call *call) {
//     const Tensor *x = call->in[0];
//     require(call, x->shape.rank > 0, "the operand is a scalar");
//     if (!call_result(call, 0, x->dtype, dims_of(x))) return;
//     ...
//
// While planning, an operand has data only if it is a constant or follows from shapes alone. To ask
// for other values (`call_ints`, `call_needs_data`) ends the plan before this op, which then runs
// by itself on each call. Failing unwinds, and frees whatever the functions here handed out.
//
// Several threads run one op at once, so a kernel may read its op but never use the context.
#pragma once

#include "dialects/exec/ids.h"
#include "ir/ir.h"
#include "kernels/cpu.h"
#include "runtime/program.h"

typedef struct Call Call;
typedef void (*Step)(Call *call);

struct Call {
  const Op *op;
  Tensor **in, **out;
  int in_count, out_count;
  bool is_planning;
  const Cpu *cpu;
  Arena *arena;         // While planning it lasts as long as the plan, and else for this call.
  const void *prepared; // What the kernel's `prepare` returned.

  PtrMap *shared;          // While preparing: what the program's kernels keep for one another.
  struct Weights *weights; // While preparing, for `call_packed`.

  // Set by `call_step`.
  Step step;
  void *state;
  size_t scratch_size;
  void *scratch; // Aligned to 64 bytes, and there only while the step runs.
  // A bit for each operand whose memory the first result may take, if they are of one size.
  uint32_t may_overwrite;
  double operations; // For profiles (profile.h).

  bool is_view; // A result is.
  Runner *runner;
  const struct Instruction *instruction;
};

typedef struct {
  OpId op;
  void (*run)(Call *call);
  // Optional. Runs once for the program, in the program's arena, and may use the context. An
  // operand that is no constant has neither data nor a shape.
  const void *(*prepare)(Call *call);
  bool ignores_data; // It reads only the shapes of its operands.
} Kernel;

// What the `info` of a plugin's op points to. It has a name of its own, and the id OP_EXEC_foreign.
typedef struct {
  OpInfo info;
  const Kernel *kernel;
} ForeignOp;

// Lists of kernels end in a zeroed one, and are named in runtime/registry.c.
//
// One of these is a faster way to run some cases of an op that has a plain kernel. Its `run` comes
// while planning, after the plain kernel has checked the operands and shaped the results, which are
// not empty. It takes the case by calling `call_step`, or leaves it by just returning.
extern const Kernel tuned_kernels[];
// Those of the ops that fusion makes.
extern const Kernel fused_kernels[];

// For `prepare`: says that the op's kernels will never read this attribute's elements again, as
// they have a packed copy. The elements may then be freed (weights.h).
void call_packed(Call *call, Attr dense);

// Failing. The runner adds the node's name to the message.

_Noreturn void call_fail(Call *call, const char *pattern, ...) PRINTF_LIKE(2);
#define require(call, condition, ...) ((condition) ? (void)0 : call_fail(call, __VA_ARGS__))
// For the functions of src/base: `call_check(call, dims_broadcast(..., call_error(call)))`.
Error *call_error(Call *call);
void call_check(Call *call, bool succeeded);
_Noreturn void call_refuse_dtype(Call *call, DType dtype);

// Operands.

static inline Ints dims_of(const Tensor *tensor) { return shape_dims(&tensor->shape); }
static inline void *element_at(const Tensor *tensor, int64_t index) {
  return (char *)tensor->data + index * (int64_t)dtype_size(tensor->dtype);
}
// The operand, which must be of that rank; or of that rank at least.
const Tensor *call_ranked(Call *call, int operand, int rank);
const Tensor *call_min_rank(Call *call, int operand, int rank);
// The element type that the operands from `first` up to `end` must share.
DType call_common_dtype(Call *call, int first, int end);
void call_same_dims(Call *call, Ints a, Ints b);
Ints call_broadcast_dims(Call *call, Ints a, Ints b);
// Counts a negative axis from the end.
int call_axis(Call *call, int64_t axis, int rank);

// Ends any plan before this op, so that all its operands have data.
void call_runs_alone(Call *call);
// For a kernel whose result's shape depends on the values of the operand.
const Tensor *call_needs_data(Call *call, int operand);
// All the elements of an integer operand; and the one element of an operand.
Ints call_ints(Call *call, int operand);
int64_t call_int(Call *call, int operand);
double call_float(Call *call, int operand);

// Results.

// Shapes a result and, unless planning, gives it uninitialised memory. Returns whether there is
// anything to compute now: not while planning, nor for an empty result.
bool call_result(Call *call, int result, DType dtype, Ints dims);
// The same, and copies `data` into it.
void call_give(Call *call, int result, DType dtype, Ints dims, const void *data);
// Makes a result share an operand's memory, from `offset` bytes on.
void call_view(Call *call, int result, int operand, int64_t offset, DType dtype, Ints dims);
// The element type that the op's result has in the IR.
static inline DType call_result_dtype(const Call *call, int result) {
  return type_dtype(result_type(call->op, result));
}
// For speed: `step` computes the results, which are shaped already, from a `state` in
// `call->arena`. A plan then runs the step alone. The data of operands and results may move between
// its runs.
void call_step(Call *call, Step step, void *state, size_t scratch_size);

// Uninitialised memory, aligned to 64 bytes, until the kernel or step returns.
void *call_buffer(Call *call, int64_t count, size_t item_size);
#define BUFFER(call, T, count) ((T *)call_buffer(call, count, sizeof(T)))
// Where the bytes of string results go.
Arena *call_text_arena(Call *call);
