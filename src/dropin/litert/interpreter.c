// An interpreter, whose own functions are about its first subgraph.
#include "dropin/litert/handles.h"

TfLiteInterpreter *TfLiteInterpreterCreate(const TfLiteModel *model,
                                           const TfLiteInterpreterOptions *given) {
  TfLiteInterpreterOptions options = given ? *given : (TfLiteInterpreterOptions){0};
  const char *refusal = !model                ? "there is no model"
                        : options.wants_nnapi ? OTHER_DELEGATE
                                              : options.refusal;
  if (refusal) return report(options.reporter, "%s", refusal), NULL;
  TfLiteInterpreter *interpreter = malloc(sizeof *interpreter);
  if (!interpreter) return NULL;
  *interpreter = (TfLiteInterpreter){NULL, options.reporter, options.can_cancel};
  int threads = (int)max_int(options.threads, options.delegate_threads);
  if (!reported(options.reporter,
                trestle_lite_create(model->file, threads, false, &interpreter->core)))
    return interpreter;
  free(interpreter);
  return NULL;
}

void TfLiteInterpreterDelete(TfLiteInterpreter *interpreter) {
  if (interpreter) trestle_lite_free(interpreter->core);
  free(interpreter);
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter *interpreter,
                                                      TfLiteDelegate *delegate) {
  LiteInterpreter *core = interpreter->core;
  int threads = xnnpack_threads(delegate);
  if (threads < 0) return report(interpreter->reporter, OTHER_DELEGATE), kTfLiteDelegateError;
  core->threads = (int)max_int(core->threads, threads);
  return kTfLiteOk;
}

static LiteSubgraph *first_subgraph(const TfLiteInterpreter *interpreter) {
  return interpreter->core->subgraphs.items;
}

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter *interpreter) {
  return first_subgraph(interpreter)->inputs.count;
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter *interpreter) {
  return first_subgraph(interpreter)->outputs.count;
}

const int *TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter *interpreter) {
  return first_subgraph(interpreter)->inputs.items;
}

const int *TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter *interpreter) {
  return first_subgraph(interpreter)->outputs.items;
}

static int index_at(TensorIndices indices, int position) {
  return position >= 0 && position < indices.count ? indices.items[position] : -1;
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter *interpreter,
                                             int32_t position) {
  return index_at(first_subgraph(interpreter)->inputs, position);
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter *interpreter,
                                              int32_t position) {
  return index_at(first_subgraph(interpreter)->outputs, position);
}

TfLiteTensor *TfLiteInterpreterGetTensor(const TfLiteInterpreter *interpreter, int index) {
  return tensor_or_null(first_subgraph(interpreter), index);
}

TfLiteTensor *TfLiteInterpreterGetInputTensor(const TfLiteInterpreter *interpreter,
                                              int32_t position) {
  return TfLiteInterpreterGetTensor(interpreter,
                                    TfLiteInterpreterGetInputTensorIndex(interpreter, position));
}

const TfLiteTensor *TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter *interpreter,
                                                     int32_t position) {
  return TfLiteInterpreterGetTensor(interpreter,
                                    TfLiteInterpreterGetOutputTensorIndex(interpreter, position));
}

int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter *interpreter) {
  int32_t count = 0;
  FOR_EACH(tensor, first_subgraph(interpreter)->tensors) count += tensor.is_variable;
  return count;
}

TfLiteTensor *TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter *interpreter,
                                                 int32_t position) {
  LiteSubgraph *subgraph = first_subgraph(interpreter);
  for (int i = 0; i < subgraph->tensors.count; i++)
    if (subgraph->tensors.items[i].is_variable && !position--) return &subgraph->tensors.items[i];
  return NULL;
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter *interpreter) {
  trestle_lite_reset_variables(first_subgraph(interpreter));
  return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter *interpreter, int32_t position,
                                                const int *dims, int32_t rank) {
  int index = TfLiteInterpreterGetInputTensorIndex(interpreter, position);
  return reported(interpreter->reporter,
                  trestle_lite_resize(first_subgraph(interpreter), index, dims, rank));
}

TfLiteStatus allocate_subgraph(const TfLiteInterpreter *interpreter, LiteSubgraph *subgraph) {
  trestle_status status = trestle_lite_allocate(subgraph);
  return reported(interpreter->reporter, status ? status : trestle_lite_size_outputs(subgraph));
}

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter *interpreter) {
  return allocate_subgraph(interpreter, first_subgraph(interpreter));
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter *interpreter) {
  return reported(interpreter->reporter, trestle_lite_invoke(first_subgraph(interpreter)));
}

TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter *interpreter) {
  if (!interpreter->can_cancel) return kTfLiteError;
  interpreter->core->is_cancelled = true;
  return kTfLiteOk;
}
