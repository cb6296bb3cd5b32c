// Folds constant arithmetic before and after a layer into its filter and bias.
#include <math.h>

#include "ir/lazy.h"
#include "passes/common/safe_folding.h"
#include "passes/tfl/optimize/optimize.h"

// A larger filter is not worth copying.
enum { MAX_FOLDED_FILTER = 1 << 27 };
enum { FILTER = 1 };
// The inexact patterns fold a shift of this size whatever the weights.
enum { SMALL_SHIFT = 16 };

// A convolution or a fully connected layer, whose last operand is its bias.
typedef struct {
  Op *op;
  int bias_index;
  int output_axis; // Of the filter.
} Layer;

static bool as_layer(Op *op, Layer *layer) {
  OpId id = op ? op->id : 0;
  if (id != OP_TFL_conv_2d && id != OP_TFL_depthwise_conv_2d && id != OP_TFL_conv_3d &&
      id != OP_TFL_transpose_conv &&
      (id != OP_TFL_fully_connected || op->results.count != 1 ||
       !attr_is_string(op_attr(op, "weights_format"), "DEFAULT")))
    return false;
  *layer = (Layer){op, op->operands.count - 1,
                   id == OP_TFL_depthwise_conv_2d ? 3
                   : id == OP_TFL_conv_3d         ? 4
                                                  : 0};
  return has_floats(op_result(op, 0));
}

static Value *bias_of(const Layer *layer) { return op_operand(layer->op, layer->bias_index); }

static int64_t channel_count(const Layer *layer) {
  int64_t count = type_dim(result_type(layer->op, 0), -1);
  return count != DYNAMIC ? count : type_dim(operand_type(layer->op, FILTER), layer->output_axis);
}

static bool is_single(Attr constant) { return constant->is_splat || dense_count(constant) == 1; }

// Whether it has one value, or one for each index along a last axis of that size.
static bool varies_along_last_axis(Attr constant, int64_t size) {
  return constant && dense_count(constant) > 0 && size > 0 &&
         (is_single(constant) ||
          (dense_count(constant) == size && type_dim(constant->type, -1) == size));
}

// The arithmetic of weights.

static double combine_numbers(OpId id, double a, double b) {
  return id == OP_TFL_add ? a + b : id == OP_TFL_sub ? a - b : id == OP_TFL_mul ? a * b : a / b;
}

// How many elements in a row have the same index along `axis`.
static int64_t run_length(Type type, int axis) {
  return dims_product(SUBLIST(type->dims, axis + 1, type->rank - axis - 1));
}

// The inputs are the weights, the vector, the op, and how many weights in a row share an element
// of the vector.
static void combine_elements(Attrs inputs, int64_t first, int64_t count, void *elements) {
  Attr weights = inputs.items[0], vector = inputs.items[1];
  OpId id = (OpId)inputs.items[2]->integer;
  DType dtype = dense_dtype(weights);
  int64_t run = inputs.items[3]->integer, channels = dense_count(vector);
  dense_read(weights, first, count, elements);
  for (int64_t start = 0, index = first / run; start < count; index++) {
    int64_t end = min_int(count, (index + 1) * run - first);
    double operand = dense_float(vector, index % channels);
    if (dtype == DT_F32 && id == OP_TFL_mul) {
#pragma omp simd
      for (int64_t i = start; i < end; i++) ((float *)elements)[i] *= (float)operand;
    } else {
      for (int64_t i = start; i < end; i++)
        store_float(dtype, elements, i,
                    combine_numbers(id, load_float(dtype, elements, i), operand));
    }
    start = end;
  }
}

// Combines each weight with the element of `vector` for its index along `axis`.
static Attr combine(OpId id, Attr weights, int axis, Attr vector) {
  if (is_single(weights) && is_single(vector))
    return attr_splat_float(weights->type,
                            combine_numbers(id, dense_float(weights, 0), dense_float(vector, 0)));
  Context *context = weights->context;
  int64_t run = is_single(vector) ? dense_count(weights) : run_length(weights->type, axis);
  return attr_dense_lazy(weights->type, combine_elements,
                         ATTR_LIST(weights, vector, attr_i64(context, id), attr_i64(context, run)));
}

// What the layer gives, without its bias, where the input is `vector` along its last axis. NULL if
// that, or its terms, are larger than `limit`.
static Attr response(Arena *scratch, const Layer *layer, Attr filter, Attr vector, double limit) {
  int64_t channels = type_dim(filter->type, layer->output_axis),
          run = run_length(filter->type, layer->output_axis);
  double *sums = NEW_ARRAY(scratch, double, channels);
  double *squares = NEW_ARRAY(scratch, double, channels);
  for (int64_t i = 0; i < dense_count(filter); i++) {
    double term = dense_float(filter, i) * dense_float(vector, i % dense_count(vector));
    sums[i / run % channels] += term;
    squares[i / run % channels] += term * term;
  }
  for (int64_t i = 0; i < channels; i++)
    if (!(fabs(sums[i]) <= limit && sqrt(squares[i]) <= limit)) return NULL;
  return attr_dense_floats(type_with_dims(filter->type, INTS(channels)), sums);
}

static bool is_foldable_filter(Attr filter, const Layer *layer) {
  return filter && filter->type->rank > layer->output_axis && dense_count(filter) > 0 &&
         dense_count(filter) <= MAX_FOLDED_FILTER &&
         type_element(filter->type) == type_element(result_type(layer->op, 0));
}

// Whether rows of the filter are also looked up, as those of a tied embedding are. To scale it
// would store it twice.
static bool is_tied_filter(const Op *layer) {
  FOR_USES(use, op_operand(layer, FILTER))
    if (use->op->id == OP_TFL_gather || use->op->id == OP_TFL_embedding_lookup) return true;
  return false;
}

// A vector of that many channels, with zeros for a bias that is left out. NULL if it is unknown.
static Attr bias_vector(const Layer *layer, int64_t channels) {
  Attr bias = value_dense(bias_of(layer));
  if (channels <= 0 || channels > MAX_FOLDED_FILTER) return NULL;
  Type type = type_with_dims(result_type(layer->op, 0), INTS(channels));
  if (is_none(bias_of(layer))) return attr_splat_float(type, 0);
  if (!varies_along_last_axis(bias, channels) || type_element(bias->type) != type_element(type))
    return NULL;
  return is_single(bias) ? attr_splat_float(type, dense_float(bias, 0)) : dense_reshape(bias, type);
}

// The tfl.quantize of a constant that is dequantized to give `value`, or NULL.
static Op *quantizer_of(const Value *value) {
  Op *quantize = defined_by(value, OP_TFL_dequantize)
                     ? defined_by(op_operand(value->op, 0), OP_TFL_quantize)
                     : NULL;
  return quantize && value_dense(op_operand(quantize, 0)) ? quantize : NULL;
}

static Attr unquantized(const Value *value) {
  return quantizer_of(value) ? value_dense(op_operand(quantizer_of(value), 0)) : NULL;
}

// Arithmetic after a layer.

// The layer that only `op` uses, where `constant` is one value for each of its channels.
static bool layer_before(const Op *op, Attr constant, Layer *layer) {
  Value *input = op_operand(op, 0);
  return constant && as_layer(input->op, layer) && unfused(input) && one_use(input) &&
         input->type == result_type(op, 0) &&
         varies_along_last_axis(constant, channel_count(layer));
}

// The layer takes the place of the arithmetic, and its activation.
static bool replace_with_layer(Builder *builder, Op *op, const Layer *layer, Value *filter,
                               Value *bias) {
  Op *fused = rule_copy(builder, layer->op, layer->op->operands, NO_TYPES,
                        ATTRS({ACTIVATION, op_attr(op, ACTIVATION)}));
  op_set_operand(fused, FILTER, filter);
  op_set_operand(fused, layer->bias_index, bias);
  return op_replace(op, fused->results);
}

static bool shift_bias_by(Builder *builder, Op *op, Attr shift) {
  Layer layer;
  if (!layer_before(op, shift, &layer)) return false;
  // Only these two may really do without a bias.
  if (is_none(bias_of(&layer)) && layer.op->id != OP_TFL_fully_connected &&
      layer.op->id != OP_TFL_transpose_conv)
    return false;
  Attr bias = bias_vector(&layer, channel_count(&layer));
  return bias && replace_with_layer(builder, op, &layer, op_operand(layer.op, FILTER),
                                    arith_constant(builder, combine(op->id, bias, 0, shift)));
}

PATTERN(shift_bias) { return shift_bias_by(builder, op, value_dense(op_operand(op, 1))); }
PATTERN(shift_bias_by_unquantized) {
  return shift_bias_by(builder, op, unquantized(op_operand(op, 1)));
}

// The type with each scale multiplied by its channel's factor. NULL unless those are all positive.
static Type rescaled_type(Arena *scratch, Type type, int axis, Attr factors) {
  if (!is_uniform_quantized(type)) return NULL;
  Quantization old = quantization_of(type), scaled = old;
  if (!is_single(factors)) {
    if (old.axis != PER_TENSOR && old.axis != axis) return NULL;
    scaled.axis = axis;
    scaled.count = (int)dense_count(factors);
  }
  double *scales = NEW_ARRAY(scratch, double, scaled.count);
  int64_t *zero_points = NEW_ARRAY(scratch, int64_t, scaled.count);
  for (int i = 0; i < scaled.count; i++) {
    scales[i] = old.scales[i % old.count] * dense_float(factors, i % dense_count(factors));
    zero_points[i] = old.zero_points[i % old.count];
    if (!(scales[i] > 0)) return NULL;
  }
  scaled.scales = scales;
  scaled.zero_points = zero_points;
  return type_with_element(type, quantized_type(type->context, &scaled));
}

// A filter that is quantized, dequantized and perhaps transposed keeps its integers. NULL, with
// nothing built, for any other.
static Value *scale_quantized_filter(Builder *builder, Arena *scratch, const Layer *layer,
                                     Attr factors) {
  Value *filter = op_operand(layer->op, FILTER);
  Ints order;
  bool is_transposed =
      transposition_of(scratch, filter, &order) && order.count > layer->output_axis;
  Value *dequantized = is_transposed ? op_operand(filter->op, 0) : filter;
  int axis = is_transposed ? (int)order.items[layer->output_axis] : layer->output_axis;
  Attr weights = unquantized(dequantized);
  if (!is_foldable_filter(weights, layer) ||
      !varies_along_last_axis(factors, type_dim(weights->type, axis)))
    return NULL;
  const Op *quantize = quantizer_of(dequantized);
  Type type = rescaled_type(scratch, result_type(quantize, 0), axis, factors);
  if (!type) return NULL;
  Value *scaled = arith_constant(builder, combine(OP_TFL_mul, weights, axis, factors));
  scaled = op_result(
      rule_copy(builder, quantize, VALUES(scaled), TYPES(type), ATTRS({"qtype", attr_type(type)})),
      0);
  scaled = copy_with(builder, dequantized->op, VALUES(scaled), dequantized->type);
  return is_transposed ? copy_with(builder, filter->op, VALUES(scaled, op_operand(filter->op, 1)),
                                   filter->type)
                       : scaled;
}

PATTERN(scale_filter) {
  Attr factors = value_dense(op_operand(op, 1));
  Layer layer;
  if (!layer_before(op, factors, &layer) || is_tied_filter(layer.op)) return false;
  Value *bias = bias_of(&layer), *filter = NULL;
  Attr biases = is_single(factors) ? value_dense(bias) : bias_vector(&layer, channel_count(&layer));
  Attr weights = value_dense(op_operand(layer.op, FILTER));
  if ((!biases && !is_none(bias)) || !may_fold_scale(biases, factors, op->id == OP_TFL_div))
    return false;
  Value *(*constant)(Builder *, Attr) =
      layer.op->id == OP_TFL_fully_connected ? pseudo_const : arith_constant;
  if (is_foldable_filter(weights, &layer) &&
      varies_along_last_axis(factors, type_dim(weights->type, layer.output_axis)))
    filter = constant(builder, combine(op->id, weights, layer.output_axis, factors));
  else if (op->id == OP_TFL_mul && layer.op->id != OP_TFL_fully_connected)
    filter = scale_quantized_filter(builder, scratch, &layer, factors);
  if (!filter) return false;
  return replace_with_layer(builder, op, &layer, filter,
                            is_none(bias) ? bias
                                          : constant(builder, combine(op->id, biases, 0, factors)));
}

// Arithmetic before a layer.

// The constant that the layer's input is combined with: one number, or for a fully connected layer
// one for each input feature. NULL if there is none.
static Attr input_constant(Op *op, Attr filter, Layer *layer) {
  Value *input = op_operand(op, 0);
  OpId id = input->op ? input->op->id : 0;
  if ((id != OP_TFL_add && id != OP_TFL_sub && id != OP_TFL_mul && id != OP_TFL_div) ||
      !as_layer(op, layer) || !is_foldable_filter(filter, layer) || !unfused(input) ||
      !one_use(input) || operand_type(input->op, 0) != input->type)
    return NULL;
  Attr constant = value_dense(op_operand(input->op, 1));
  bool is_for_features = constant && op->id == OP_TFL_fully_connected &&
                         constant->type->rank == 1 && filter->type->rank == 2 &&
                         dense_count(constant) == type_dim(filter->type, 1);
  return is_for_features || (constant && dense_count(constant) == 1) ? constant : NULL;
}

static Value *folded_constant(Builder *builder, Attr value, Attr operand) {
  return operand->type->rank == 1 ? arith_constant(builder, value) : pseudo_const(builder, value);
}

// Whether the product scales up a sum with a constant. It then stays, and with it the sum.
static bool standardises_large_mean(const Op *product, Attr factors) {
  const Op *sum = op_operand(product, 0)->op;
  Attr shift =
      op_is(sum, OP_TFL_add) || op_is(sum, OP_TFL_sub) ? value_dense(op_operand(sum, 1)) : NULL;
  return shift &&
         !(largest_product(shift, factors, product->id == OP_TFL_div) <= MAX_WEIGHTED_SHIFT);
}

static bool absorb_scale(Builder *builder, Op *op, bool takes_vectors) {
  Attr filter = value_dense(op_operand(op, FILTER));
  Layer layer;
  Attr factors = input_constant(op, filter, &layer);
  const Op *product = op_operand(op, 0)->op;
  if (!factors || (product->id != OP_TFL_mul && product->id != OP_TFL_div) ||
      (dense_count(factors) > 1) != takes_vectors || is_tied_filter(op) ||
      !may_fold_scale(NULL, factors, product->id == OP_TFL_div) ||
      standardises_large_mean(product, factors))
    return false;
  op_set_operand(op, FILTER,
                 folded_constant(builder, combine(product->id, filter, 1, factors), factors));
  op_set_operand(op, 0, op_operand(product, 0));
  return true;
}

// Padding would have to be shifted as well.
static bool absorb_shift(Builder *builder, Op *op, Arena *scratch, Attr filter, bool is_exact) {
  Layer layer;
  Attr shift = input_constant(op, filter, &layer);
  const Op *sum = op_operand(op, 0)->op;
  if (!shift || (sum->id != OP_TFL_add && sum->id != OP_TFL_sub) ||
      attr_is_string(op_attr(op, "padding"), "SAME") || is_none(bias_of(&layer)))
    return false;
  Attr bias = bias_vector(&layer, type_dim(filter->type, layer.output_axis));
  double size = largest_product(shift, NULL, false);
  if (!bias || !(size <= MAX_FOLDED_SHIFT)) return false;
  double limit = !is_exact && size <= SMALL_SHIFT ? INFINITY : MAX_WEIGHTED_SHIFT;
  Attr change = response(scratch, &layer, filter, shift, limit);
  if (!change) return false;
  op_set_operand(op, layer.bias_index,
                 folded_constant(builder, combine(sum->id, bias, 0, change), shift));
  op_set_operand(op, 0, op_operand(sum, 0));
  return true;
}

PATTERN(absorb_input_scales) { return absorb_scale(builder, op, true); }

PATTERN(absorb_input_arithmetic) {
  return absorb_scale(builder, op, false) ||
         absorb_shift(builder, op, scratch, value_dense(op_operand(op, FILTER)), true);
}

PATTERN(absorb_small_shift) {
  return absorb_shift(builder, op, scratch, value_dense(op_operand(op, FILTER)), false);
}

PATTERN(absorb_shift_by_unquantized) {
  return absorb_shift(builder, op, scratch, unquantized(op_operand(op, FILTER)), false);
}

#include "passes/tfl/optimize/weights.rules.inc"
