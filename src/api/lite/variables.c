// Keeps variable tensors, such as an LSTM's state, equal to the variables that the model works on.
// Where a quantized layer is computed in floats, so is its state.
#include <math.h>

#include "api/lite/interpreter.h"
#include "runtime/state.h"

void trestle_lite_reset_variables(LiteSubgraph *subgraph) {
  FOR_EACH(state, subgraph->variables) {
    TfLiteTensor *tensor = state.tensor;
    memset(tensor->data.raw, tensor->type == kTfLiteInt8 ? tensor->params.zero_point : 0,
           tensor->bytes);
    memcpy(state.mirrored, tensor->data.raw, tensor->bytes);
    resource_release(state.variable);
  }
}

void lite_push_variables(LiteSubgraph *subgraph) {
  FOR_EACH(state, subgraph->variables) {
    const TfLiteTensor *tensor = state.tensor;
    if (!memcmp(state.mirrored, tensor->data.raw, tensor->bytes)) continue;
    DType stored = lite_dtype(tensor->type);
    Tensor value = {state.variable->initial->dtype, lite_shape(tensor), tensor->data.raw};
    if (value.dtype != stored) {
      value.data = arena_alloc_data(subgraph->interpreter->scratch, tensor_size(&value));
      for (int64_t i = 0; i < tensor_count(&value); i++)
        store_float(value.dtype, value.data, i,
                    (load_float(stored, tensor->data.raw, i) - tensor->params.zero_point) *
                        tensor->params.scale);
    }
    variable_store(state.variable, &value);
  }
}

void lite_pull_variables(LiteSubgraph *subgraph) {
  FOR_EACH(state, subgraph->variables) {
    TfLiteTensor *tensor = state.tensor;
    const Tensor *value = variable_tensor(state.variable);
    DType stored = lite_dtype(tensor->type);
    if (!value || (size_t)tensor_count(value) * dtype_size(stored) != tensor->bytes) continue;
    if (value->dtype == stored) memcpy(tensor->data.raw, value->data, tensor->bytes);
    for (int64_t i = 0; value->dtype != stored && i < tensor_count(value); i++)
      store_float(stored, tensor->data.raw, i,
                  round(load_float(value->dtype, value->data, i) / tensor->params.scale) +
                      tensor->params.zero_point);
    memcpy(state.mirrored, tensor->data.raw, tensor->bytes);
  }
}
