// Quantizes the study's model, but for some of its layers.
#include <math.h>

#include "api/quantize/study.h"
#include "formats/tflite/tflite.h"
#include "rewrite/pipeline.h"

#define QUANTIZE_WEIGHTS                                                                           \
  "tfl-prepare-quantize-dynamic-range{exact}, tfl-quantize{enable-dynamic-range-quantization},"
#define TIDY "cse, tfl-split-merged-operands"

// What a layer took and gave before it had marks: positions among the activations, or -1.
typedef struct {
  Ints operands, results;
} Tensors;

static Ints positions_of(Arena *arena, const PtrMap *positions, Values values) {
  Ints list = {0};
  FOR_EACH(value, values) vec_push(arena, &list, map_get_index(positions, value));
  return list;
}

// What the activations hold in this variant.
typedef struct {
  double **factors;
  Histogram *histograms;
} Contents;

static void attach_statistics(const Study *study, Arena *arena, Values activations,
                              Contents contents) {
  Range *ranges = NEW_ARRAY(arena, Range, activations.count);
  for (int i = 0; i < activations.count; i++) {
    const Distribution *distribution = &study->distributions[i];
    contents.histograms[i] = histogram_of(arena, distribution, contents.factors[i]);
    ranges[i] = choose_range(study, activations.items[i], distribution, &contents.histograms[i]);
  }
  for (int i = 0; i < activations.count; i++) {
    Value *value = activations.items[i];
    if (!study->distributions[i].count || !isfinite((float)ranges[i].max - (float)ranges[i].min))
      continue;
    Builder builder = builder_after_value(value);
    Value *measured = build_statistics(&builder, value, ranges[i]);
    value_replace_uses_except(value, measured, measured->op);
    if (value->op && is_lstm(value->op) && is_quantizable(value->op) &&
        !has_wide_activations(study->options))
      bound_lstm_states(value->op, ranges[i]);
  }
}

static double activation_error(Contents contents, int64_t position, const Value *stored) {
  return stored && position >= 0 && !is_quantized_per_axis(stored->type)
             ? storage_error(&contents.histograms[position], stored->type)
             : 0;
}

static double weights_error(const Op *layer) {
  Value *stored = layer_of(layer) ? stored_source(op_operand(layer, layer_of(layer)->weights)) : 0;
  Attr weights =
      stored && defined_by(stored, OP_TFL_quantize) ? value_dense(op_operand(stored->op, 0)) : NULL;
  if (!weights || weights->is_splat) return 0;
  Quantization form = quantization_of(stored->type);
  double noise = 0, power = 0;
  for (int i = 0; i < form.count; i++) noise += form.scales[i] * form.scales[i] / 12 / form.count;
  const float *values = weights->data;
  int64_t count = dense_count(weights);
  for (int64_t i = 0; i < count; i++) power += (double)values[i] * values[i];
  return power > 0 ? sqrt(noise * (double)count / power) : 0;
}

static double layer_error(Contents contents, const Op *layer, Tensors tensors) {
  double error = weights_error(layer);
  for (int i = 0; i < min_int(layer->operands.count, tensors.operands.count); i++)
    error = fmax(error, activation_error(contents, tensors.operands.items[i],
                                         stored_source(op_operand(layer, i))));
  for (int i = 0; i < layer->results.count; i++) {
    Op *quantizer = sole_quantizer(op_result(layer, i));
    error = fmax(error, activation_error(contents, tensors.results.items[i],
                                         quantizer ? op_result(quantizer, 0) : NULL));
  }
  return error;
}

// They are to be integers even beside a layer that stays in float.
static void keep_marks_of_ports(Arena *arena, Op *module) {
  FOR_EACH(signature, distinct_signatures(arena, module)) {
    FOR_EACH(arg, func_body(signature.func)->args)
      if (sole_quantizer(arg)) op_set_attr(sole_quantizer(arg), VOLATILE, NULL);
    FOR_EACH(result, func_return(signature.func)->operands)
      if (stored_source(result) && stored_source(result)->op)
        op_set_attr(stored_source(result)->op, VOLATILE, NULL);
  }
}

static bool quantize_activations(const Study *study, Arena *arena, Op *module, Ops layers,
                                 double *errors) {
  Values activations = activations_of(arena, module);
  PtrMap positions = {.arena = arena};
  for (int i = 0; i < activations.count; i++) map_put_index(&positions, activations.items[i], i);
  Vec(Tensors) tensors = {0};
  FOR_EACH(layer, layers)
    vec_push(arena, &tensors,
             (Tensors){positions_of(arena, &positions, layer->operands),
                       positions_of(arena, &positions, layer->results)});
  bool equalizes = minimizes_error(study->options) && !has_wide_activations(study->options);
  Contents contents = {equalizes
                           ? equalize_channels(arena, module, activations, study->distributions)
                           : NEW_ARRAY(arena, double *, activations.count),
                       NEW_ARRAY(arena, Histogram, activations.count)};
  attach_statistics(study, arena, activations, contents);
  if (!run_passes(module, format(arena,
                                 "tfl-prepare-quantize{exact post-training-quantize "
                                 "quantize-signed activation-number-of-bits=%d}",
                                 has_wide_activations(study->options) ? 16 : 8)))
    return false;
  for (int i = 0; i < layers.count; i++) {
    Op *layer = layers.items[i];
    if (layer->erased || !is_quantizable(layer)) continue;
    errors[i] = layer_error(contents, layer, tensors.items[i]);
    int64_t input = tensors.items[i].operands.items[0];
    if (input >= 0 && minimizes_error(study->options))
      round_weights(layer, &study->distributions[input], contents.factors[input]);
  }
  if (integer_io_type(study->options)) keep_marks_of_ports(arena, module);
  // Layers that have no ranges, as in loops, still get small weights.
  return run_passes(
      module,
      "tfl-quantize{exact}, tfl-post-quantize{exact emit-quant-adaptor-ops}," QUANTIZE_WEIGHTS
          TIDY);
}

static bool quantize_weights(Op *module, Ops layers, double *errors) {
  if (!run_passes(module, "tfl-prepare-quantize-dynamic-range{exact}")) return false;
  for (int i = 0; i < layers.count; i++)
    if (!layers.items[i]->erased) errors[i] = weights_error(layers.items[i]);
  return run_passes(module, "tfl-quantize{enable-dynamic-range-quantization}," TIDY);
}

static bool has_float_port(Arena *arena, Op *module, const char *io_type) {
  FOR_EACH(signature, module_signatures(arena, module)) {
    Ports ports = signature.inputs;
    vec_extend(arena, &ports, signature.outputs);
    FOR_EACH(port, ports)
      if (type_dtype(port.type) == DT_F32)
        return !op_report(signature.func, SEVERITY_ERROR,
                          "'%s' cannot be %s, since it has no range: it is unused, or the samples "
                          "give it no finite one",
                          port.name, io_type);
  }
  return false;
}

bool make_variant(const Study *study, Arena *arena, const bool *stays_float, Variant *variant) {
  Arena *own = arena_create(arena);
  Op *module = load_original(study, own);
  if (!module) return false;
  Ops layers = layers_of(own, module);
  for (int i = 0; i < layers.count; i++)
    if (stays_float[i]) op_set_attr(layers.items[i], KEEP_FLOAT, attr_unit(module->context));
  double *errors = NEW_ARRAY(arena, double, layers.count);
  bool is_done =
      study->distributions ? quantize_activations(study, own, module, layers, errors)
      : !strcmp(study->options->quantize, "dynamic")
          ? quantize_weights(module, layers, errors)
          : run_passes(module,
                       "tfl-prepare-quantize-dynamic-range{exact enable-float16-quantization}");
  *variant = (Variant){.is_float = NEW_ARRAY(arena, bool, layers.count), .layer_errors = errors};
  for (int i = 0; i < layers.count; i++) {
    const Op *layer = layers.items[i];
    variant->is_float[i] = stays_float[i] || (study->distributions && !layer->erased &&
                                              layer->results.count && is_real(op_result(layer, 0)));
  }
  is_done =
      is_done &&
      run_passes(module,
                 "tfl-copy-shared-operands, tfl-copy-dynamic-outputs, tfl-copy-moved-state") &&
      write_tflite(arena, module, &variant->with_float_ports);
  variant->content = variant->with_float_ports;
  const char *io_type = integer_io_type(study->options);
  if (is_done && io_type)
    is_done =
        run_passes(module,
                   format(own, "tfl-modify-io-nodes{test-io-types=%s,%s}", io_type, io_type)) &&
        !has_float_port(own, module, io_type) && write_tflite(arena, module, &variant->content);
  FOR_NESTED_OPS(op, module)
    variant->op_count += op->info->dialect == &tfl_dialect && op->operands.count &&
                         !op_has_trait(op, TRAIT_TERMINATOR);
  arena_destroy(own);
  return is_done;
}
