#include "driver/quantize/report.h"

#include <math.h>

#include "driver/quantize/quantize.h"

enum { WORST_LAYER_COUNT = 5 };

static double as_json_number(double error) { return fmin(error, INFINITE_ERROR); }

static json_t *describe_outputs(const Baseline *baseline, const Measurement *measurement) {
  json_t *list = json_array();
  for (int i = 0; i < baseline->outputs.count; i++) {
    Output output = baseline->outputs.items[i];
    Fidelity fidelity = measurement->outputs[i];
    json_array_append_new(
        list, json_pack("{s:o, s:o, s:f, s:I, s:I, s:f, s:I}", "signature",
                        json_text(output.signature), "output", json_text(output.name), "error",
                        as_json_number(fidelity.error), "channels", (json_int_t)output.channels,
                        "worst_channel", (json_int_t)fidelity.worst_channel, "worst_channel_error",
                        as_json_number(fidelity.worst_error), "collapsed_channels",
                        (json_int_t)fidelity.collapsed_channels));
  }
  return list;
}

static double layer_error(const LayerPlan *plan, Precision precision) {
  if (precision == UNQUANTIZED) return 0;
  return fmax(plan->weights_error, precision == AS_MODE ? plan->activations_error : 0);
}

static json_t *describe_worst_layers(const Quantizer *quantizer, const Precision *precisions) {
  Ops layers = quantizer->layers;
  double *errors = NEW_ARRAY(quantizer->calibration->arena, double, layers.count);
  for (int i = 0; i < layers.count; i++)
    errors[i] = quantizer->leaders[i] == i ? layer_error(&quantizer->plans[i], precisions[i]) : 0;
  json_t *list = json_array();
  while (layers.count && json_array_size(list) < WORST_LAYER_COUNT) {
    int worst = 0;
    for (int i = 1; i < layers.count; i++)
      if (errors[i] > errors[worst]) worst = i;
    if (!(errors[worst] > 0)) break;
    const Op *layer = layers.items[worst];
    json_array_append_new(list, json_pack("{s:o, s:s, s:f}", "name", json_text(layer_name(layer)),
                                          "op", op_name(layer), "error", errors[worst]));
    errors[worst] = 0;
  }
  return list;
}

// Where the mode leaves activations in float, only the layers that were made to stay so.
static json_t *describe_float_layers(const Quantizer *quantizer, const Width *widths,
                                     const Solution *solution) {
  bool has_integers = has_integer_activations(quantizer->calibration->options);
  json_t *names = json_array();
  for (int i = 0; i < quantizer->layers.count; i++) {
    Precision precision = solution->variant.precisions[i];
    if (has_integers
            ? precision != AS_MODE && precision != INT16_ACTIVATIONS
            : widths[i] != NARROW || (solution->is_widened[i] && precision != INT8_WEIGHTS))
      json_array_append_new(names, json_text(layer_name(quantizer->layers.items[i])));
  }
  return names;
}

static json_t *describe_widened_layers(Ops layers, const Solution *solution) {
  static const char *const NAMES[] = {[INT8_WEIGHTS] = "int8",
                                      [INT16_ACTIVATIONS] = "int16x8",
                                      [HYBRID] = "hybrid",
                                      [WEIGHTS_ONLY] = "weights-only",
                                      [UNQUANTIZED] = "float"};
  json_t *list = json_array();
  for (int i = 0; i < layers.count; i++) {
    const char *precision = NAMES[solution->variant.precisions[i]];
    if (!solution->is_widened[i] || !precision) continue;
    json_array_append_new(list, json_pack("{s:o, s:s, s:s}", "name",
                                          json_text(layer_name(layers.items[i])), "op",
                                          op_name(layers.items[i]), "precision", precision));
  }
  return list;
}

json_t *describe_quantization(const Quantizer *quantizer, const Baseline *baseline,
                              const Width *widths, const Solution *solution) {
  const Calibration *calibration = quantizer->calibration;
  return json_pack("{s:s, s:i, s:o, s:o, s:o, s:o}", "mode", calibration->options->quantize,
                   "samples", calibration->samples.count, "outputs",
                   describe_outputs(baseline, &solution->measurement), "worst_layers",
                   describe_worst_layers(quantizer, solution->variant.precisions), "float_layers",
                   describe_float_layers(quantizer, widths, solution), "widened_layers",
                   describe_widened_layers(quantizer->layers, solution));
}
