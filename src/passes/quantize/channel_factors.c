// Folds a factor for each channel of a layer's input or result into its weights and bias.
#include "passes/quantize/distribution.h"

Attr scalable_weights(const Op *op) {
  const Layer *layer = layer_of(op);
  if (!layer || layer->bias < 0 || !is_quantizable(op) || op->results.count != 1) return NULL;
  Attr weights = value_dense(op_operand(op, layer->weights));
  const Value *bias = op_operand(op, layer->bias);
  bool is_scalable =
      weights && !weights->is_splat &&
      weights->type->rank == (op->id == OP_TFL_fully_connected ? 2 : 4) &&
      (is_none(bias) || (value_dense(bias) &&
                         dense_count(value_dense(bias)) == type_dim(weights->type, layer->axis)));
  return is_scalable ? weights : NULL;
}

// Divides along the last axis, and multiplies along `axis`, which is the first or the last.
static void rescale(Op *op, int index, const double *divisors, const double *factors, int axis) {
  Attr constant = value_dense(op_operand(op, index));
  if (!constant || !dense_count(constant) || (!divisors && !factors)) return;
  int64_t count = dense_count(constant), last = type_dim(constant->type, -1);
  int64_t per_output = count / type_dim(constant->type, 0), step = !constant->is_splat;
  Arena *scratch = arena_create(op->context->arena);
  float *along = NEW_ARRAY(scratch, float, last), *values = NEW_ARRAY(scratch, float, count);
  for (int64_t i = 0; i < last; i++)
    along[i] = (float)((factors && axis ? factors[i] : 1) / (divisors ? divisors[i] : 1));
  const float *old = dense_data(constant);
  for (int64_t row = 0; row < count; row += last) {
    float factor = factors && !axis ? (float)factors[row / per_output] : 1;
    for (int64_t i = 0; i < last; i++) values[row + i] = old[(row + i) * step] * along[i] * factor;
  }
  Builder builder = builder_before(op);
  op_set_operand(op, index, arith_constant(&builder, attr_dense(constant->type, values)));
  arena_destroy(scratch);
}

void scale_channels(Op *op, const double *input_factors, const double *result_factors) {
  const Layer *layer = layer_of(op);
  rescale(op, layer->weights, input_factors, result_factors, layer->axis);
  rescale(op, layer->bias, NULL, result_factors, -1);
}
