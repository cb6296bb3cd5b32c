// What the files behind the plugins' API share.
#pragma once

#include <tensorflow/c/kernels.h>
#include <tensorflow/c/ops.h>

#include "convert/exec_to_program/compile.h"
#include "dialects/exec/exec.h"
#include "plugin/plugin.h"

struct TF_Status {
  TF_Code code;
  Error error;
};

// These accept a NULL status. The first returns true, and the second false.
bool status_ok(TF_Status *status);
bool status_fail(TF_Status *status, TF_Code code, const char *pattern, ...) PRINTF_LIKE(3);
// Sets the status. `noun` is "input" or "output".
bool check_index(TF_Status *status, const char *noun, int index, int count);

// Ops.

typedef enum {
  SPEC_STRING,
  SPEC_INT,
  SPEC_FLOAT,
  SPEC_BOOL,
  SPEC_TYPE,
  SPEC_SHAPE,
  SPEC_TENSOR,
  SPEC_FUNC
} SpecKind;

// What an attribute's spec says, beyond its AttrDecl.
typedef struct {
  SpecKind kind;
  bool is_list, has_minimum;
  int64_t minimum; // Of an integer, or of a list's length.
  uint64_t dtypes; // A bit for each that is allowed, or 0 for all.
  Strs choices;    // Of a string. With none, any is allowed.
} AttrSpec;

typedef void (*ShapeFunction)(TF_ShapeInferenceContext *context, TF_Status *status);

typedef struct PluginOp {
  ForeignOp base;
  Arena *arena;          // It lives in this, for good.
  const AttrSpec *specs; // One for each declared attribute.
  ShapeFunction infer;   // May be NULL.
  const char *deprecation;
  int deprecated_since;
  const struct PluginOp *next;
} PluginOp;

static inline const PluginOp *plugin_op_of(const Op *op) { return (const PluginOp *)op->info; }

// Fills in the attributes, operands and results of `op`. Default values are read in `context`.
bool read_specs(Arena *arena, Context *context, Strs attrs, Strs inputs, Strs outputs, PluginOp *op,
                Error *error);
bool attr_is_of_kind(Attr attr, SpecKind kind);
bool verify_plugin_op(Op *op);
bool infer_plugin_op(Inference *inference);
extern const Kernel plugin_kernel;
const void *bind_plugin_op(Arena *arena, const Op *op);

// Kernels.

enum { MAX_TYPE_CONSTRAINTS = 16 };

// It is also the kernel's entry in the registry.
struct TF_KernelBuilder {
  char *op_name, *label;
  void *(*create)(TF_OpKernelConstruction *);
  void (*compute)(void *, TF_OpKernelContext *);
  void (*compute_async)(void *, TF_OpKernelContext *, TF_AsyncOpKernelDoneCallback *);
  void (*destroy)(void *);
  struct {
    char *attr;
    DType dtype;
  } constraints[MAX_TYPE_CONSTRAINTS];
  int constraint_count;
  int32_t priority;
  bool is_for_cpu, lacks_memory;
  const TF_KernelBuilder *next;
};

struct TF_OpKernelConstruction {
  const Op *op;
  const Attr *attrs; // From `declared_attrs`.
  TF_Status status;
};

TF_StringView node_name(const Op *op);
// The value of each, worked out beforehand, as that allocates.
const Attr *declared_attrs(Arena *arena, const Op *op);
// It sets the status, and gives NULL if there is no such attribute.
Attr find_attr(const Op *op, const Attr *declared, const char *name, TF_Status *status);
// False for NULL too.
bool check_kind(Attr attr, const char *name, SpecKind kind, TF_Status *status);

// The registry.

// Each takes the entry for good, or fails and sets the status.
bool register_op(PluginOp *op, TF_Status *status);
bool register_kernel(TF_KernelBuilder *kernel, TF_Status *status);
// Makes the loading of the current plugin fail, even if it ignores the status.
void note_failed_registration(const TF_Status *status);
// The latest first.
const TF_KernelBuilder *registered_kernels(void);

// Tensors. These give NULL if memory runs out, or for a type that plugins cannot hold.

// It borrows the numbers of `tensor` if they are aligned, until `tensor_return`.
TF_Tensor *tensor_lend(const Tensor *tensor);
// It has a copy.
TF_Tensor *tensor_duplicate(const Tensor *tensor);
// Deletes a lent tensor. Any that still share its memory get a copy.
void tensor_return(TF_Tensor *tensor);
TF_Tensor *tensor_share(const TF_Tensor *tensor);
// A view in the runtime's form.
Tensor tensor_view(Arena *arena, const TF_Tensor *tensor);
