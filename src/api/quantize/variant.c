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

static void attach_statistics(const Study *study, Values activations) {
  for (int i = 0; i < activations.count; i++) {
    Value *value = activations.items[i];
    Range range = study->ranges[i];
    if (!study->distributions[i].count || !isfinite((float)range.max - (float)range.min)) continue;
    Builder builder =
        value->op ? builder_after(value->op) : builder_at_start(value->block, value_loc(value));
    Value *measured = build(&builder, OP_QUANTFORK_stats, VALUES(value), value->type,
                            ATTRS({"layerStats", range_attr(builder.context, range)}));
    value_replace_uses_except(value, measured, measured->op);
  }
}

static double activation_error(const Study *study, Arena *arena, int64_t position,
                               const Value *stored) {
  return stored && position >= 0 && !is_quantized_per_axis(stored->type)
             ? storage_error(&study->distributions[position], stored->type, arena)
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

static double layer_error(const Study *study, Arena *arena, const Op *layer, Tensors tensors) {
  double error = weights_error(layer);
  for (int i = 0; i < min_int(layer->operands.count, tensors.operands.count); i++)
    error = fmax(error, activation_error(study, arena, tensors.operands.items[i],
                                         stored_source(op_operand(layer, i))));
  for (int i = 0; i < layer->results.count; i++) {
    Op *quantizer = sole_quantizer(op_result(layer, i));
    error = fmax(error, activation_error(study, arena, tensors.results.items[i],
                                         quantizer ? op_result(quantizer, 0) : NULL));
  }
  return error;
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
  attach_statistics(study, activations);
  if (!run_passes(module, format(arena,
                                 "tfl-prepare-quantize{exact post-training-quantize "
                                 "quantize-signed activation-number-of-bits=%d}",
                                 strcmp(study->options->quantize, "int8") ? 16 : 8)))
    return false;
  for (int i = 0; i < layers.count; i++) {
    Op *layer = layers.items[i];
    if (layer->erased || !is_quantizable(layer)) continue;
    errors[i] = layer_error(study, arena, layer, tensors.items[i]);
    int64_t input = tensors.items[i].operands.items[0];
    if (input >= 0)
      correct_bias(layer, study->distributions[input].means, study->distributions[input].channels,
                   arena);
  }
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
                          "'%s' cannot be %s, since a layer next to it stays in float", port.name,
                          io_type);
  }
  return false;
}

bool make_variant(const Study *study, Arena *arena, const bool *stays_float, const char *io_type,
                  Variant *variant) {
  Arena *own = arena_create(arena);
  Op *module = load_variant(study, own, study->content);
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
  if (is_done && io_type)
    is_done = run_passes(module, format(own, "tfl-modify-io-nodes{test-io-types=%s,%s}", io_type,
                                        io_type)) &&
              !has_float_port(own, module, io_type);
  *variant = (Variant){.layer_errors = errors};
  FOR_NESTED_OPS(op, module)
    variant->op_count += op->info->dialect == &tfl_dialect && op->operands.count &&
                         !op_has_trait(op, TRAIT_TERMINATOR);
  is_done = is_done && run_passes(module, "tfl-copy-moved-state") &&
            write_tflite(arena, module, &variant->content);
  arena_destroy(own);
  return is_done;
}
