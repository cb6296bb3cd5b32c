// Runs a plugin's op: chooses and creates its kernel as the model is compiled, and then serves each
// of its calls.
#include <semaphore.h>

#include "plugin/internal.h"
#include "runtime/devices/rendezvous.h"

// All that its calls need of an op.
typedef struct {
  const OpInfo *info;
  Ints group_sizes; // Of its operands.
  Tensor *results;  // Their types.
  const TF_KernelBuilder *kernel;
  void *state;
  TF_Status status; // Why there is no working kernel.
} Node;

struct TF_OpKernelContext {
  const Call *call;
  TF_Tensor **inputs, **outputs;
  TF_Status status;
};

struct TF_AsyncOpKernelDoneCallback {
  sem_t has_run;
};

TF_StringView node_name(const Op *op) {
  const char *name = loc_node_name(op->loc, op_name(op));
  return (TF_StringView){name, strlen(name)};
}

static bool suits(const TF_KernelBuilder *kernel, const Op *op) {
  if (!kernel->is_for_cpu || strcmp(kernel->op_name, op_name(op) + strlen("tf.")) != 0 ||
      !str_is(op_string(op, "_kernel"), kernel->label ? kernel->label : ""))
    return false;
  for (int i = 0; i < kernel->constraint_count; i++) {
    Attr attr = op_attr(op, kernel->constraints[i].attr);
    if (!attr) return false;
    FOR_EACH(item, attr->kind == ATTR_ARRAY ? attr->items : ATTR_LIST(attr))
      if (item->kind != ATTR_TYPE || item->type->dtype != kernel->constraints[i].dtype)
        return false;
  }
  return true;
}

static void explain_absence(Arena *arena, const Op *op, TF_Status *status) {
  Buffer types = {.arena = arena};
  for (int i = 0; i < op->info->attr_count; i++) {
    const char *name = op->info->attrs[i].name;
    if (plugin_op_of(op)->specs[i].kind == SPEC_TYPE && op_attr(op, name))
      buffer_printf(&types, "%s %s = %s", types.size ? "," : " with", name,
                    attr_text(op_attr(op, name)));
  }
  status_fail(status, TF_NOT_FOUND, "no plugin has a CPU kernel for it%s", buffer_str(&types).data);
}

static void destroy_state(void *argument) {
  const Node *node = argument;
  node->kernel->destroy(node->state);
}

const void *bind_plugin_op(Arena *arena, const Op *op) {
  Node *node = NEW(arena, Node);
  *node = (Node){op->info, .results = NEW_ARRAY(arena, Tensor, op->results.count)};
  for (int i = 0; i < op->info->operand_count; i++)
    vec_push(arena, &node->group_sizes, op_operand_group(op, i).count);
  FOR_EACH(result, op->results) node->results[result->index] = tensor_of_type(result->type);
  for (const TF_KernelBuilder *kernel = registered_kernels(); kernel; kernel = kernel->next)
    if (suits(kernel, op) && (!node->kernel || kernel->priority >= node->kernel->priority))
      node->kernel = kernel;
  if (!node->kernel) {
    explain_absence(arena, op, &node->status);
    return node;
  }
  TF_OpKernelConstruction construction = {op, .attrs = declared_attrs(arena, op)};
  if (node->kernel->create) node->state = node->kernel->create(&construction);
  node->status = construction.status;
  if (node->kernel->destroy) arena_defer(arena, destroy_state, node);
  return node;
}

// The outputs go first, so that only what the plugin keeps of an input has to be copied.
static void release_tensors(void *argument) {
  const TF_OpKernelContext *context = argument;
  for (int i = 0; i < context->call->out_count; i++) TF_DeleteTensor(context->outputs[i]);
  for (int i = 0; i < context->call->in_count; i++) tensor_return(context->inputs[i]);
}

static void compute(const Node *node, TF_OpKernelContext *context) {
  if (node->kernel->compute) {
    node->kernel->compute(node->state, context);
    return;
  }
  TF_AsyncOpKernelDoneCallback done;
  sem_init(&done.has_run, 0, 0);
  node->kernel->compute_async(node->state, context, &done);
  while (sem_wait(&done.has_run)) {
  } // A signal may interrupt it.
  sem_destroy(&done.has_run);
}

void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback *done) {
  sem_post(&done->has_run);
}

// Other ops have been rewritten on the strength of the result's type.
static void take_output(Call *call, int index, const TF_Tensor *output) {
  const char *name = call->name;
  require(call, output, "%s has not set its output %d", name, index);
  Tensor tensor = tensor_view(call->arena, output);
  Ints inferred = dims_of(&((const Node *)call->prepared)->results[index]);
  bool fits = inferred.count == UNRANKED || inferred.count == tensor.shape.rank;
  for (int i = 0; fits && i < inferred.count; i++)
    fits = dims_compatible(inferred.items[i], tensor.shape.dims[i]);
  require(call, fits, "%s gives its output %d the shape %s, where %s was inferred", name, index,
          shape_text(&tensor.shape).text, dims_text(inferred).text);
  copy_to_result(call, index, &tensor);
}

static void run(Call *call) {
  const Node *node = call->prepared;
  require(call, node->status.code == TF_OK, "%s: %s", call->name, TF_Message(&node->status));
  // After a failure, the tensors are released when this frame is gone.
  TF_OpKernelContext *context = NEW(call->arena, TF_OpKernelContext);
  context->call = arena_copy(call->arena, call, sizeof *call);
  context->inputs = NEW_ARRAY(call->arena, TF_Tensor *, call->in_count);
  context->outputs = NEW_ARRAY(call->arena, TF_Tensor *, call->out_count);
  arena_defer(call->arena, release_tensors, context);
  for (int i = 0; i < call->in_count; i++) {
    if (!is_plain_data(call->in[i]->dtype)) call_refuse_dtype(call, call->in[i]->dtype);
    if (!(context->inputs[i] = tensor_lend(call->in[i]))) out_of_memory();
  }
  compute(node, context);
  require(call, context->status.code == TF_OK, "%s: %s", call->name, TF_Message(&context->status));
  for (int i = 0; i < call->out_count; i++) take_output(call, i, context->outputs[i]);
}

const Kernel plugin_kernel = {"exec.foreign", .run = run, .runs_alone = true};

// What the plugin calls while it computes.

void TF_OpKernelContext_Failure(TF_OpKernelContext *context, TF_Status *status) {
  if (context->status.code == TF_OK) context->status = *status;
}

TF_StringView TF_GetOpKernelName(TF_OpKernelContext *context) {
  const Instruction *instruction = context->call->instruction;
  const char *name = *instruction->node ? instruction->node : instruction->name;
  return (TF_StringView){name, strlen(name)};
}
int TF_NumInputs(TF_OpKernelContext *context) { return context->call->in_count; }
int TF_NumOutputs(TF_OpKernelContext *context) { return context->call->out_count; }

TF_DataType TF_InputDatatype(TF_OpKernelContext *context, int index) {
  bool exists = check_index(NULL, "input", index, context->call->in_count);
  return (TF_DataType)(exists ? context->call->in[index]->dtype : DT_INVALID);
}

TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext *context, int index) {
  bool exists = check_index(NULL, "output", index, context->call->out_count);
  return (TF_DataType)(exists ? context->call->result_dtypes[index] : DT_INVALID);
}

static TF_Tensor *made(TF_Tensor *tensor, TF_Status *status) {
  if (tensor)
    status_ok(status);
  else
    status_fail(status, TF_RESOURCE_EXHAUSTED, "a tensor of that type and shape cannot be made");
  return tensor;
}

void TF_GetInput(TF_OpKernelContext *context, int index, TF_Tensor **tensor, TF_Status *status) {
  if (check_index(status, "input", index, context->call->in_count))
    *tensor = made(tensor_share(context->inputs[index]), status);
}

void TF_InputRange(TF_OpKernelContext *context, const char *name, TF_InputRange_Args *range) {
  const Node *node = context->call->prepared;
  range->stop = 0;
  for (int i = 0; i < node->group_sizes.count; i++) {
    range->start = range->stop;
    range->stop += (int)node->group_sizes.items[i];
    if (!strcmp(node->info->operands[i].name, name) && status_ok(range->status)) return;
  }
  range->start = range->stop = -1;
  status_fail(range->status, TF_INVALID_ARGUMENT, "there is no input '%s'", name);
}

void TF_SetOutput(TF_OpKernelContext *context, int index, const TF_Tensor *tensor,
                  TF_Status *status) {
  if (!check_index(status, "output", index, context->call->out_count)) return;
  DType wanted = context->call->result_dtypes[index], given = (DType)TF_TensorType(tensor);
  if (given != wanted) {
    status_fail(status, TF_INVALID_ARGUMENT, "the output %d must be of %s, not %s", index,
                dtype_name(wanted), dtype_name(given));
    return;
  }
  TF_DeleteTensor(context->outputs[index]);
  context->outputs[index] = made(tensor_share(tensor), status);
}

TF_Tensor *TF_GetMutableOutput(TF_OpKernelContext *context, int index, TF_Status *status) {
  if (!check_index(status, "output", index, context->call->out_count)) return NULL;
  if (context->outputs[index]) return made(tensor_share(context->outputs[index]), status);
  return status_fail(status, TF_FAILED_PRECONDITION, "the output %d is not set", index), NULL;
}

TF_Tensor *TF_AllocateTemp(TF_OpKernelContext *context UNUSED, TF_DataType type,
                           const int64_t *dims, int rank, TF_AllocatorAttributes *attributes UNUSED,
                           TF_Status *status) {
  return made(TF_AllocateTensor(type, dims, rank, 0), status);
}

// As in TensorFlow, the op's definition gives the type, and the shape the size.
TF_Tensor *TF_AllocateOutput(TF_OpKernelContext *context, int index, TF_DataType type UNUSED,
                             const int64_t *dims, int rank, size_t size UNUSED, TF_Status *status) {
  if (!check_index(status, "output", index, context->call->out_count)) return NULL;
  TF_DeleteTensor(context->outputs[index]);
  context->outputs[index] =
      made(TF_AllocateTensor(TF_ExpectedOutputDataType(context, index), dims, rank, 0), status);
  return context->outputs[index] ? TF_GetMutableOutput(context, index, status) : NULL;
}

TF_Tensor *TF_ForwardInputOrAllocateOutput(TF_OpKernelContext *context,
                                           const int *candidates UNUSED, int candidate_count UNUSED,
                                           int index, const int64_t *dims, int rank, int *forwarded,
                                           TF_Status *status) {
  if (forwarded) *forwarded = -1;
  return TF_AllocateOutput(context, index, TF_ExpectedOutputDataType(context, index), dims, rank, 0,
                           status);
}
