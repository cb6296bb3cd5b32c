// An operation's names and edges.
#include "dropin/tensorflow/handles.h"

const char *TF_OperationName(TF_Operation *operation) { return operation->name; }
const char *TF_OperationOpType(TF_Operation *operation) { return operation->type; }
const char *TF_OperationDevice(TF_Operation *operation) { return operation->device; }
int TF_OperationNumOutputs(TF_Operation *operation) { return operation->outputs.count; }
int TF_OperationNumInputs(TF_Operation *operation) { return operation->inputs.count; }
int TF_OperationNumControlInputs(TF_Operation *operation) {
  return operation->control_inputs.count;
}
int TF_OperationNumControlOutputs(TF_Operation *operation) {
  return operation->control_outputs.count;
}

static const OperationOutput *output_of(TF_Output output) {
  static const OperationOutput none;
  bool exists = output.oper && output.index >= 0 && output.index < output.oper->outputs.count;
  return exists ? &output.oper->outputs.items[output.index] : &none;
}

TF_DataType TF_OperationOutputType(TF_Output output) { return output_of(output)->type; }
int TF_OperationOutputNumConsumers(TF_Output output) { return output_of(output)->consumers.count; }

TF_Output TF_OperationInput(TF_Input input) {
  Outputs inputs = input.oper->inputs;
  return input.index >= 0 && input.index < inputs.count ? inputs.items[input.index]
                                                        : (TF_Output){NULL, -1};
}

TF_DataType TF_OperationInputType(TF_Input input) {
  return TF_OperationOutputType(TF_OperationInput(input));
}

static int copy_items(void *to, int capacity, const void *from, int count, size_t size) {
  count = (int)max_int(min_int(count, capacity), 0);
  if (count) memcpy(to, from, (size_t)count * size);
  return count;
}

#define COPY_LIST(to, capacity, list)                                                              \
  copy_items((void *)(to), capacity, (const void *)(list).items, (list).count,                     \
             sizeof(__typeof__(*(to))))

void TF_OperationAllInputs(TF_Operation *operation, TF_Output *inputs, int capacity) {
  COPY_LIST(inputs, capacity, operation->inputs);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int capacity) {
  return COPY_LIST(consumers, capacity, output_of(output)->consumers);
}

int TF_OperationGetControlInputs(TF_Operation *operation, TF_Operation **inputs, int capacity) {
  return COPY_LIST(inputs, capacity, operation->control_inputs);
}

int TF_OperationGetControlOutputs(TF_Operation *operation, TF_Operation **outputs, int capacity) {
  return COPY_LIST(outputs, capacity, operation->control_outputs);
}

void TF_OperationToNodeDef(TF_Operation *operation, TF_Buffer *node_def, TF_Status *status) {
  fill_buffer(node_def, operation->node_def, status);
}
