// Signature runners.
#include "dropin/litert/handles.h"

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter *interpreter) {
  return interpreter->core->signatures.count;
}

const char *TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter *interpreter, int32_t index) {
  const LiteSignature *signature = trestle_lite_signature(interpreter->core, index);
  return signature ? signature->key : NULL;
}

// For a file without signatures: the first subgraph, under the names of its tensors.
static TfLiteSignatureRunner *unnamed_runner(const TfLiteInterpreter *interpreter) {
  LiteSubgraph *subgraph = interpreter->core->subgraphs.items;
  int inputs = subgraph->inputs.count, outputs = subgraph->outputs.count;
  TfLiteSignatureRunner *runner =
      malloc(sizeof *runner + (size_t)(inputs + outputs) * sizeof(char *));
  if (!runner) return NULL;
  const char **names = (const char **)(runner + 1);
  *runner = (TfLiteSignatureRunner){interpreter,
                                    {"",
                                     subgraph,
                                     {names, inputs, 0},
                                     {names + inputs, outputs, 0},
                                     subgraph->inputs,
                                     subgraph->outputs}};
  FOR_EACH(index, subgraph->inputs) *names++ = subgraph->tensors.items[index].name;
  FOR_EACH(index, subgraph->outputs) *names++ = subgraph->tensors.items[index].name;
  return runner;
}

TfLiteSignatureRunner *TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter *interpreter,
                                                           const char *key) {
  FOR_EACH(signature, interpreter->core->signatures) {
    if (key && strcmp(key, signature.key) != 0) continue;
    TfLiteSignatureRunner *runner = malloc(sizeof *runner);
    if (runner) *runner = (TfLiteSignatureRunner){interpreter, signature};
    return runner;
  }
  return key ? NULL : unnamed_runner(interpreter);
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner *runner) { free(runner); }

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner *runner) {
  return (size_t)runner->signature.inputs.count;
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner *runner) {
  return (size_t)runner->signature.outputs.count;
}

static const char *name_at(LiteNames names, int position) {
  return position >= 0 && position < names.count ? names.items[position] : NULL;
}

const char *TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner *runner,
                                              int32_t position) {
  return name_at(runner->signature.input_names, position);
}

const char *TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner *runner,
                                               int32_t position) {
  return name_at(runner->signature.output_names, position);
}

// -1 if it has no such input or output.
static int index_named(const TfLiteSignatureRunner *runner, bool is_input, const char *name) {
  const LiteSignature *signature = &runner->signature;
  LiteNames names = is_input ? signature->input_names : signature->output_names;
  for (int i = 0; i < names.count; i++)
    if (!strcmp(names.items[i], name))
      return (is_input ? signature->inputs : signature->outputs).items[i];
  report(runner->interpreter->reporter, "signature '%s' has no %s '%s'", signature->key,
         is_input ? "input" : "output", name);
  return -1;
}

TfLiteTensor *TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner *runner, const char *name) {
  return tensor_or_null(runner->signature.subgraph, index_named(runner, true, name));
}

const TfLiteTensor *TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner *runner,
                                                         const char *name) {
  return tensor_or_null(runner->signature.subgraph, index_named(runner, false, name));
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner *runner, const char *name,
                                                    const int *dims, int32_t rank) {
  int index = index_named(runner, true, name);
  if (index < 0) return kTfLiteError;
  return reported(runner->interpreter->reporter,
                  trestle_lite_resize(runner->signature.subgraph, index, dims, rank));
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner *runner) {
  return allocate_subgraph(runner->interpreter, runner->signature.subgraph);
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner *runner) {
  return reported(runner->interpreter->reporter, trestle_lite_invoke(runner->signature.subgraph));
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner *runner) {
  return TfLiteInterpreterCancel(runner->interpreter);
}
