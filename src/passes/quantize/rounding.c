// Rounds a layer's weights so that their errors cancel, and has the bias cancel what remains.
//
// Neighbouring pixels are alike, so what matters most in a window is the sum of its taps' errors.
// And most inputs have a mean far from 0, which turns the errors into a steady one in each output.
#include <math.h>

#include "passes/quantize/distribution.h"

enum { MOST_TAPS = 64 };

// The tfl.quantize of a constant that the value is the inferred mark of, or NULL.
static Op *constant_mark(const Value *value) {
  Value *stored = stored_source(value);
  return stored && defined_by(stored, OP_TFL_quantize) && is_volatile(stored) &&
                 value_dense(op_operand(stored->op, 0))
             ? stored->op
             : NULL;
}

// Rounds some taps the other way, those nearest to a half first. Returns the sum of the errors.
static double round_window(float *taps, int64_t count, int64_t stride, double scale) {
  double errors[MOST_TAPS], total = 0, inverse = 1 / scale;
  for (int64_t i = 0; i < count; i++) {
    double exact = taps[i * stride] * inverse, whole = (double)round_half_away(exact);
    total += errors[i % MOST_TAPS] = whole - exact;
    taps[i * stride] = (float)(whole * scale);
  }
  while (count <= MOST_TAPS && fabs(total) > 0.5) {
    double sign = total > 0 ? 1 : -1;
    int64_t worst = 0;
    for (int64_t i = 1; i < count; i++)
      if (sign * errors[i] > sign * errors[worst]) worst = i;
    taps[worst * stride] -= (float)(sign * scale);
    errors[worst] -= sign, total -= sign;
  }
  return total * scale;
}

static void set_constant(Op *mark, Attr constant) {
  Builder builder = builder_before(mark);
  op_set_operand(mark, 0, arith_constant(&builder, constant));
}

void round_weights(Op *layer, const Distribution *input, const double *factors) {
  bool is_depthwise = layer->id == OP_TFL_depthwise_conv_2d;
  if (!is_depthwise && layer->id != OP_TFL_conv_2d && layer->id != OP_TFL_fully_connected) return;
  Op *weights_mark = constant_mark(op_operand(layer, 1)),
     *bias_mark = constant_mark(op_operand(layer, 2));
  Attr weights = weights_mark ? value_dense(op_operand(weights_mark, 0)) : NULL;
  if (!weights || weights->is_splat || !dense_count(weights)) return;
  Quantization form = quantization_of(result_type(weights_mark, 0));
  int64_t last = type_dim(weights->type, -1), windows = type_dim(weights->type, 0);
  int64_t taps = dense_count(weights) / windows / last, outputs = is_depthwise ? last : windows;
  int64_t channels = input->channel_count;
  bool knows_means = channels && (is_depthwise ? last % channels == 0 : last == channels);

  Arena *scratch = arena_create(layer->context->arena);
  double *means = NEW_ARRAY(scratch, double, last), *excess = NEW_ARRAY(scratch, double, outputs);
  for (int64_t i = 0; knows_means && i < last; i++) {
    int64_t channel = i / (last / channels);
    means[i] = channel_mean(input, channel) * (factors ? factors[channel] : 1);
  }
  float *values = arena_copy(scratch, dense_data(weights), weights->size);
  for (int64_t window = 0; window < windows; window++)
    for (int64_t i = 0; i < last; i++) {
      int64_t output = is_depthwise ? i : window;
      excess[output] += means[i] * round_window(values + window * taps * last + i, taps, last,
                                                form.scales[form.count > 1 ? output : 0]);
    }
  if (taps > 1) set_constant(weights_mark, attr_dense(weights->type, values));
  Attr bias = bias_mark ? value_dense(op_operand(bias_mark, 0)) : NULL;
  if (bias && dense_count(bias) == outputs) {
    for (int64_t i = 0; i < outputs; i++) excess[i] = dense_float(bias, i) - excess[i];
    set_constant(bias_mark, attr_dense_floats(bias->type, excess));
  }
  arena_destroy(scratch);
}
