// What the integer kernels ask of the scales of their operands and results.
#include <math.h>

#include "passes/quantize/quantize.h"

bool is_quantizable(const Op *op) {
  return !op_has_attr(op, KEEP_FLOAT) && !op_is(op_parent(op), OP_TFL_custom_tf) &&
         (op_has_trait(op, TRAIT_TFL_QUANTIZABLE) ||
          str_is(op_string(op, "_tfl_quant_trait"), "fully_quantizable"));
}

bool has_kernel(const Op *op, Values operands, Types results) {
  Op *trial = op_create(op->context, &(OpState){.info = op->info,
                                                .operands = operands,
                                                .results = results,
                                                .attrs = op->attrs->entries});
  bool is_supported = op->regions.count || tfl_is_supported(trial);
  op_erase(trial);
  return is_supported;
}

const Layer *layer_of(const Op *op) {
  static const Layer dense = {0, 1, 2, 0}, depthwise = {0, 1, 2, 3}, transposed = {2, 1, 3, 0},
                     product = {0, 1, -1, PER_TENSOR};
  switch (op->id) {
  case OP_TFL_conv_2d:
  case OP_TFL_fully_connected: return &dense;
  case OP_TFL_depthwise_conv_2d: return &depthwise;
  case OP_TFL_transpose_conv: return &transposed;
  case OP_TFL_batch_matmul: return &product;
  default: return NULL;
  }
}

static bool lstm_bias_scale(const Op *op, int index, BiasScale *scale) {
  int gate = index - LSTM_BIASES;
  if (gate >= 0 && gate < LSTM_GATES) {
    *scale = is_none(op_operand(op, LSTM_NORMS + gate))
                 ? (BiasScale){0, LSTM_INPUT_WEIGHTS + gate, 1}
                 : (BiasScale){LSTM_NORMS + gate, -1, 1.0 / 1024};
    return true;
  }
  if (index != LSTM_PROJECTION_BIAS) return false;
  Attr hidden = op_attr(op, LSTM_HIDDEN);
  bool is_known = hidden && is_uniform_quantized(hidden->type);
  *scale = (BiasScale){LSTM_PROJECTION, -1, is_known ? quantization_of(hidden->type).scales[0] : 0};
  return true;
}

bool bias_scale_of(const Op *op, int index, BiasScale *scale) {
  if (is_lstm(op)) return lstm_bias_scale(op, index, scale);
  if (op->id == OP_TFL_svdf) {
    *scale = (BiasScale){SVDF_TIME_WEIGHTS, SVDF_STATE, 1};
    return index == SVDF_BIAS;
  }
  const Layer *layer = layer_of(op);
  if (layer) *scale = (BiasScale){layer->input, layer->weights, 1};
  return layer && index == layer->bias;
}

Type fixed_result_type(const Op *op, const Scheme *scheme) {
  Quantization storage = quantization_storage(scheme->is_signed, scheme->bits);
  double steps = ldexp(1, scheme->bits);
  bool is_wide = scheme->bits == 16;
  switch (op->id) {
  case OP_TFL_softmax:
  case OP_TFL_logistic:
    if (is_wide && (op->id == OP_TFL_softmax || scheme->exact))
      return type_for_scale(op->context, storage, 2 / steps, 0);
    return type_for_scale(op->context, storage, 1 / steps, storage.min);
  case OP_TFL_tanh:
  case OP_TFL_l2_normalization:
    return type_for_scale(op->context, storage, 2 / steps, storage.min + (int64_t)(steps / 2));
  case OP_TFL_log_softmax:
    return is_wide ? NULL : type_for_scale(op->context, storage, 16 / steps, storage.max);
  default: return NULL;
  }
}
