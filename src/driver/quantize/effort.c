#include "driver/quantize/effort.h"

#include <math.h>

static const double PER_LAYER = 1e5, PER_WEIGHT = 2, PER_MULTIPLY_ADD = 0.03, PER_ELEMENT = 0.5;
// Who names a limit is willing to wait for the smallest file that meets it.
static const double DEFAULT_WORK = 1e9, EXPLICIT_WORK = 1e10;
// An error that is measured on fewer values is mostly chance.
enum { MIN_PROBED_VALUES = 16 };

// An open dimension counts as 1.
static double known_elements(Type type) {
  double count = 1;
  FOR_EACH(dim, type->dims) count *= (double)max_int(dim, 1);
  return count;
}

// How much larger the first sample's inputs are than their types say.
static double open_size(const Quantizer *quantizer) {
  const Calibration *calibration = quantizer->calibration;
  Sample sample = calibration->samples.items[0];
  double given = 1, known = 1;
  FOR_EACH(input, sample.inputs) {
    Tensor tensor;
    if (tensor_of_array(&input, &tensor, &(Error){0})) given += (double)tensor_count(&tensor);
  }
  FOR_EACH(signature, module_signatures(calibration->arena, quantizer->module))
    if (!strcmp(signature.name, sample.signature))
      FOR_EACH(port, signature.inputs) known += known_elements(port.type);
  return fmax(given / known, 1);
}

Effort estimate_effort(const Quantizer *quantizer) {
  Effort effort = {.allowed = quantizer->calibration->options->max_error > 0 ? EXPLICIT_WORK
                                                                             : DEFAULT_WORK};
  FOR_EACH(layer, quantizer->layers) {
    double weights = (double)weight_count(layer);
    effort.per_variant += PER_LAYER + PER_WEIGHT * weights;
    if (!layer->results.count) continue;
    Type result = result_type(layer, 0);
    double depth = layer_of(layer) && type_is_ranked(result) && result->rank
                       ? weights / (double)max_int(type_dim(result, -1), 1)
                       : 0;
    effort.per_sample += known_elements(result) * (PER_ELEMENT + PER_MULTIPLY_ADD * depth);
  }
  effort.per_sample = effort.per_sample * open_size(quantizer) + PER_LAYER / 100;
  return effort;
}

static bool has_state(const Op *module) {
  FOR_NESTED_OPS(op, module) {
    if (op_has_attr(op, TFL_KEEPS_STATE) || attr_decl(op->info, "seed2")) return true;
    for (int i = 0; i < op->info->effect_count; i++)
      if (op->info->effects[i].kind == EFFECT_WRITE) return true;
  }
  return false;
}

Ints choose_probes(const Quantizer *quantizer, const Baseline *baseline, Effort effort, int worst) {
  const Calibration *calibration = quantizer->calibration;
  if (has_state(quantizer->module)) return all_samples(calibration->arena, calibration);
  int64_t values = INT64_MAX;
  FOR_EACH(output, calibration->expected[worst])
    values = min_int(values, max_int(tensor_count(&output.tensor), 1));
  // Running them then costs about as much as making the variant.
  double wanted =
      fmax(effort.per_variant / effort.per_sample, (double)MIN_PROBED_VALUES / (double)values);
  int stride = (int)fmax(calibration->samples.count / fmax(wanted, 2), 1);
  Ints probes = {0};
  int *seen = NEW_ARRAY(calibration->arena, int, baseline->outputs.count + 1);
  for (int i = 0; i < calibration->samples.count; i++)
    if (seen[baseline->first_outputs[i]]++ % stride == 0 || i == worst)
      vec_push(calibration->arena, &probes, i);
  return probes;
}
