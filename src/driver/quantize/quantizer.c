#include "driver/quantize/quantizer.h"

#include <math.h>

#include "base/file.h"
#include "driver/quantize/matrices/matrices.h"
#include "driver/quantize/ranges.h"
#include "rewrite/pipeline.h"

#define MARK_WEIGHTS "tfl-prepare-quantize-dynamic-range{exact}"

// As bytes, about the flash memory of the largest microcontrollers.
enum { MICROCONTROLLER_WEIGHTS = 2 << 20 };
enum { LARGE_LAYER_WEIGHTS = 1 << 16 };

// Among the real ones, or NULL.
static Attr largest_constant(const Op *layer) {
  Attr largest = NULL;
  FOR_EACH(operand, layer->operands) {
    Attr constant = is_real(operand) ? value_dense(operand) : NULL;
    if (constant && (!largest || dense_count(constant) > dense_count(largest))) largest = constant;
  }
  return largest;
}

int64_t weight_count(const Op *layer) {
  Attr weights = largest_constant(layer);
  return weights ? dense_count(weights) : 0;
}

bool has_width(const Quantizer *quantizer, int layer, Width width) {
  const trestle_options *options = quantizer->calibration->options;
  const Op *op = quantizer->layers.items[layer];
  if (width == WIDE_INTEGERS)
    return is_mode(options, "int8") && layer_of(op) && is_calibrated_layer(op) &&
           (quantizer->plans[layer].stored || (op->id == OP_TFL_batch_matmul && !weight_count(op)));
  if (width == DYNAMIC_RANGE &&
      (!has_integer_activations(options) || quantizer->is_for_microcontrollers))
    return false;
  return !is_mode(options, "float16") && weight_count(op) >= MIN_QUANTIZED_WEIGHTS &&
         (layer_of(op) || op_has_trait(op, TRAIT_TFL_HYBRID));
}

Width middle_width(const Quantizer *quantizer, int layer, Width preferred) {
  return has_width(quantizer, layer, preferred)          ? preferred
         : has_width(quantizer, layer, WIDE_ACTIVATIONS) ? WIDE_ACTIVATIONS
                                                         : ALL_FLOAT;
}

Width *all_float(const Quantizer *quantizer, Arena *arena) {
  Width *widths = NEW_ARRAY(arena, Width, quantizer->layers.count);
  for (int i = 0; i < quantizer->layers.count; i++) widths[i] = ALL_FLOAT;
  return widths;
}

static void flag_float_layers(const Quantizer *quantizer, Ops layers, const Width *widths) {
  for (int i = 0; i < layers.count; i++) {
    bool lacks_ranges =
        quantizer->calibration->distributions && !is_calibrated_layer(layers.items[i]);
    set_keeps_float(layers.items[i],
                    widths[i] != NARROW || lacks_ranges || quantizer->plans[i].is_float_table);
  }
}

ModelCopy copy_model(const Quantizer *quantizer, Arena *arena, const Width *widths) {
  Op *module = op_clone(quantizer->module, NULL);
  ModelCopy copy = {arena, module, layers_of(arena, module), activations_of(arena, module)};
  flag_float_layers(quantizer, copy.layers, widths);
  if (quantizer->int4) use_blocks(quantizer->int4, copy.layers);
  return copy;
}

bool mark_activations(const Quantizer *quantizer, const ModelCopy *copy) {
  const Calibration *calibration = quantizer->calibration;
  bool has_16_bits = is_mode(calibration->options, "int16x8");
  for (int i = 0; i < copy->activations.count; i++) {
    Value *value = copy->activations.items[i];
    Range range = quantizer->ranges[i];
    if (!calibration->distributions[i].count || !isfinite((float)range.max - (float)range.min))
      continue;
    Builder builder = builder_after_value(value);
    Value *measured = build_statistics(&builder, value, range);
    value_replace_uses_except(value, measured, measured->op);
    if (value->op && is_lstm(value->op) && is_quantizable(value->op) && !has_16_bits)
      bound_lstm_states(value->op, range);
  }
  return run_passes(copy->module, format(copy->arena,
                                         "tfl-prepare-quantize{exact post-training-quantize "
                                         "quantize-signed activation-number-of-bits=%d}",
                                         has_16_bits ? 16 : 8));
}

// What the activations hold, once their channels are equalized.
typedef struct {
  PtrMap positions;
  double **factors;
  Histogram *histograms;
} Contents;

static Contents choose_ranges(Quantizer *quantizer, Arena *arena) {
  const Calibration *calibration = quantizer->calibration;
  Values activations = activations_of(arena, quantizer->module);
  bool takes_care = minimizes_error(calibration->options),
       has_8_bits = is_mode(calibration->options, "int8");
  Contents contents = {
      positions_of(arena, activations),
      takes_care && has_8_bits
          ? equalize_channels(arena, quantizer->module, activations, calibration->distributions)
          : NEW_ARRAY(arena, double *, activations.count),
      NEW_ARRAY(arena, Histogram, activations.count)};
  quantizer->ranges = NEW_ARRAY(calibration->arena, Range, activations.count);
  quantizer->seen_ranges = NEW_ARRAY(calibration->arena, Range, activations.count);
  for (int i = 0; i < activations.count; i++) {
    Histogram *histogram = &contents.histograms[i];
    *histogram = histogram_of(arena, &calibration->distributions[i], contents.factors[i]);
    Range seen = quantizer->seen_ranges[i] = histogram->range;
    quantizer->ranges[i] = !takes_care || !isfinite(seen.max - seen.min) ? seen
                           : has_8_bits ? least_error_range_of(activations.items[i], histogram)
                                        : with_headroom(seen);
  }
  widen_dead_ranges(activations, &contents.positions, quantizer->ranges);
  widen_dead_ranges(activations, &contents.positions, quantizer->seen_ranges);
  return contents;
}

static double activation_error(const Contents *contents, const Value *original,
                               const Value *stored) {
  int64_t position = map_get_index(&contents->positions, original);
  return stored && position >= 0 && !is_quantized_per_axis(stored->type)
             ? storage_error(&contents->histograms[position], stored->type)
             : 0;
}

// `marked` is the copy of `layer` that has marks around it.
static double activations_error(const Contents *contents, const Op *layer, const Op *marked) {
  double error = 0;
  for (int i = 0; i < min_int(layer->operands.count, marked->operands.count); i++)
    error = fmax(error, activation_error(contents, op_operand(layer, i),
                                         stored_source(op_operand(marked, i))));
  for (int i = 0; i < layer->results.count; i++) {
    Op *mark = sole_quantizer(op_result(marked, i));
    error = fmax(error,
                 activation_error(contents, op_result(layer, i), mark ? op_result(mark, 0) : NULL));
  }
  return error;
}

// The power is that of the stored integers, so that the floats need not be read again. With
// more than 8 bits, the error is negligible.
static double weights_error(Attr stored, Type stored_type) {
  if (stored->is_splat || dense_dtype(stored) != DT_I8) return 0;
  Quantization form = quantization_of(stored_type);
  Ints dims = stored->type->dims;
  int64_t run = dims_product(SUBLIST(dims, form.axis + 1, dims.count - form.axis - 1));
  const int8_t *integers = dense_data(stored);
  double noise = 0, power = 0;
  for (int64_t start = 0, count = dense_count(stored); start < count; start += run) {
    int64_t channel = start / run % form.count, zero = form.zero_points[channel];
    double squares = 0, step = form.scales[channel];
#pragma omp simd reduction(+ : squares)
    for (int64_t i = start; i < start + run; i++)
      squares += (integers[i] - (int)zero) * (integers[i] - (int)zero);
    noise += step * step / 12 * (double)run;
    power += step * step * squares;
  }
  return power > 0 ? sqrt(noise / power) : 0;
}

// The constant behind a mark, or NULL.
static Attr marked_constant(const Value *value) {
  const Value *stored = stored_source(value);
  return stored && defined_by(stored, OP_TFL_quantize) ? value_dense(op_operand(stored->op, 0))
                                                       : NULL;
}

// A table may have become a lookup in `marked`, which takes its operands in another order.
static void store_weights(const Op *original, const Op *marked, LayerPlan *plan) {
  const Layer *layer = layer_of(marked);
  if (!layer && original->id != OP_TFL_gather) return;
  plan->weights_index = layer ? layer->weights : 0;
  const Value *operand =
      op_operand(marked, marked->id == OP_TFL_embedding_lookup ? 1 : plan->weights_index);
  Attr weights = marked_constant(operand);
  if (!weights) return;
  plan->stored_type = stored_source(operand)->type;
  plan->stored = quantize_constant(weights, type_element(plan->stored_type), false);
  plan->weights_error = plan->stored ? weights_error(plan->stored, plan->stored_type) : 0;
  if (layer && layer->bias >= 0) plan->bias = marked_constant(op_operand(marked, layer->bias));
}

// Where rows go on to ops in float, their table can be stored as `dynamic` stores it: in 8 bits
// whatever the activations have, with a scale for each row, and once for a tied dense layer too.
static void find_float_tables(Quantizer *quantizer, const Width *widths) {
  for (int i = 0; i < quantizer->layers.count; i++) {
    Op *layer = quantizer->layers.items[i];
    if (widths[i] != NARROW || !is_table(layer) || !is_used_in_float(op_result(layer, 0))) continue;
    quantizer->plans[i].is_float_table = true;
    set_keeps_float(layer, true);
  }
}

static bool plan_float_tables(Quantizer *quantizer, Arena *arena) {
  Ints tables = {0};
  for (int i = 0; i < quantizer->layers.count; i++)
    if (quantizer->plans[i].is_float_table) vec_push(arena, &tables, i);
  if (!tables.count) return true;
  ModelCopy copy = copy_model(quantizer, arena, all_float(quantizer, arena));
  FOR_EACH(i, tables) set_keeps_float(copy.layers.items[i], false);
  if (!run_passes(copy.module, MARK_WEIGHTS)) return false;
  FOR_EACH(i, tables)
    store_weights(quantizer->layers.items[i], copy.layers.items[i], &quantizer->plans[i]);
  return true;
}

// Marks a copy of the model as its narrowest variant, and takes down what each layer gets there.
static bool plan_layers(Quantizer *quantizer, Arena *arena, const Width *widths) {
  const Calibration *calibration = quantizer->calibration;
  bool has_integers = calibration->distributions;
  Contents contents = has_integers ? choose_ranges(quantizer, arena) : (Contents){0};
  ModelCopy copy = copy_model(quantizer, arena, widths);
  if (has_integers ? !mark_activations(quantizer, &copy) : !run_passes(copy.module, MARK_WEIGHTS))
    return false;
  for (int i = 0; i < copy.layers.count; i++) {
    Op *layer = quantizer->layers.items[i], *marked = copy.layers.items[i];
    if (marked->erased || op_has_attr(marked, KEEP_FLOAT)) continue;
    if (has_integers && is_quantizable(marked)) {
      quantizer->plans[i].activations_error = activations_error(&contents, layer, marked);
      int64_t input = map_get_index(&contents.positions, op_operand(layer, 0));
      if (input >= 0 && minimizes_error(calibration->options))
        round_weights(marked, &calibration->distributions[input], contents.factors[input]);
    }
    store_weights(layer, marked, &quantizer->plans[i]);
    // A read maps the pages around it too, so the whole file would come to count as memory.
    if (weight_count(layer) >= LARGE_LAYER_WEIGHTS) file_forget(calibration->content);
  }
  return plan_float_tables(quantizer, arena);
}

// Where activations are integers, each layer has ranges of its own, and so its own width. A table
// does not lead a dense layer, which has more widths to choose from.
static int *find_leaders(const Quantizer *quantizer, const Width *widths) {
  Arena *arena = quantizer->calibration->arena;
  Ops layers = quantizer->layers;
  int *leaders = NEW_ARRAY(arena, int, layers.count);
  PtrMap by_weights = {.arena = arena};
  Ints sharing = {0};
  for (int i = 0; i < layers.count; i++) {
    Attr weights = largest_constant(layers.items[i]);
    leaders[i] = i;
    if (quantizer->calibration->distributions || widths[i] != NARROW || !weights ||
        weights->is_splat || dense_count(weights) < MIN_QUANTIZED_WEIGHTS)
      continue;
    vec_push(arena, &sharing, i);
    int64_t leader = map_get_index(&by_weights, weights);
    if (leader < 0 || (is_table(layers.items[leader]) && layer_of(layers.items[i])))
      map_put_index(&by_weights, weights, i);
  }
  FOR_EACH(i, sharing)
    leaders[i] = (int)map_get_index(&by_weights, largest_constant(layers.items[i]));
  return leaders;
}

bool prepare_quantizer(Quantizer *quantizer, const Calibration *calibration, Op *module,
                       const Width *widths, const struct MatrixSet *int4) {
  Ops layers = layers_of(calibration->arena, module);
  int64_t weights = 0;
  FOR_EACH(layer, layers) weights += weight_count(layer);
  *quantizer = (Quantizer){.calibration = calibration,
                           .module = module,
                           .layers = layers,
                           .int4 = int4,
                           .plans = NEW_ARRAY(calibration->arena, LayerPlan, layers.count),
                           .is_for_microcontrollers =
                               calibration->distributions && weights <= MICROCONTROLLER_WEIGHTS};
  quantizer->leaders = find_leaders(quantizer, widths);
  if (is_mode(calibration->options, "float16")) return true;
  flag_float_layers(quantizer, layers, widths);
  if (calibration->distributions && !quantizer->is_for_microcontrollers)
    find_float_tables(quantizer, widths);
  Arena *arena = arena_create(calibration->arena);
  bool is_planned = plan_layers(quantizer, arena, widths);
  arena_destroy(arena);
  return is_planned;
}
