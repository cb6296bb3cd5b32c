// Rounded weights are off by a fixed amount, and most inputs have a mean far from 0. Their product
// is a steady error in each output channel, which the bias can cancel.
#include <math.h>

#include "passes/quantize/quantize.h"

// The tfl.quantize of a constant that the value is the inferred mark of, or NULL.
static Op *constant_mark(const Value *value) {
  Value *stored = stored_source(value);
  return stored && defined_by(stored, OP_TFL_quantize) && is_volatile(stored) &&
                 value_dense(op_operand(stored->op, 0))
             ? stored->op
             : NULL;
}

void correct_bias(Op *layer, const double *means, int64_t channels, Arena *scratch) {
  bool is_depthwise = layer->id == OP_TFL_depthwise_conv_2d;
  if (!is_depthwise && layer->id != OP_TFL_conv_2d && layer->id != OP_TFL_fully_connected) return;
  Op *weights_mark = constant_mark(op_operand(layer, 1)),
     *bias_mark = constant_mark(op_operand(layer, 2));
  if (!weights_mark || !bias_mark || !channels) return;
  Attr weights = value_dense(op_operand(weights_mark, 0)),
       bias = value_dense(op_operand(bias_mark, 0));
  int64_t last = type_dim(weights->type, -1), count = dense_count(weights),
          outputs = type_dim(weights->type, is_depthwise ? -1 : 0);
  if (weights->is_splat || dense_count(bias) != outputs ||
      (is_depthwise ? last % channels : last != channels))
    return;

  Quantization form = quantization_of(result_type(weights_mark, 0));
  double *corrected = NEW_ARRAY(scratch, double, outputs);
  for (int64_t i = 0; i < outputs; i++) corrected[i] = dense_float(bias, i);
  const float *values = weights->data;
  int64_t multiplier = last / channels;
  for (int64_t row = 0; row < count; row += last) {
    int64_t row_output = row / (count / outputs);
    for (int64_t i = 0; i < last; i++) {
      int64_t output = is_depthwise ? i : row_output, at = form.count > 1 ? output : 0;
      double rounded = form.scales[at] * round(values[row + i] / form.scales[at]);
      corrected[output] -= (rounded - values[row + i]) * means[is_depthwise ? i / multiplier : i];
    }
  }
  Builder builder = builder_before(bias_mark);
  op_set_operand(bias_mark, 0, arith_constant(&builder, attr_dense_floats(bias->type, corrected)));
}
