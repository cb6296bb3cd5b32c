#include "api/quantize/quantize.h"

#include "api/quantize/study.h"
#include "api/status.h"

enum { WORST_LAYER_COUNT = 5 };

trestle_status check_quantization_options(const trestle_options *options, const char *format) {
  const char *given = options->calibration        ? "calibration"
                      : options->ranges           ? "ranges"
                      : options->io_type          ? "io-type"
                      : options->max_error > 0    ? "max-error"
                      : options->keep_float.count ? "keep-float"
                                                  : NULL;
  const char *mode = options->quantize, *io_type = integer_io_type(options);
  if (!mode) return given ? api_fail(TRESTLE_BAD_CALL, "--%s needs --quantize", given) : TRESTLE_OK;
  if (strcmp(format, "tflite") != 0)
    return api_fail(TRESTLE_BAD_CALL, "--quantize is for tflite, not for %s", format);
  bool has_integers = has_integer_activations(options);
  if (!options->calibration && options->max_error > 0)
    return api_fail(TRESTLE_BAD_CALL, "--max-error needs typical inputs: give --calibration");
  if (options->ranges && !has_integers)
    return api_fail(TRESTLE_BAD_CALL, "--ranges does not go with --quantize %s", mode);
  if (io_type && strcmp(mode, strcmp(io_type, "int16") ? "int8" : "int16x8") != 0)
    return api_fail(TRESTLE_BAD_CALL, "--io-type %s does not go with --quantize %s", io_type, mode);
  return TRESTLE_OK;
}

static bool is_returned(const Value *value) {
  return one_use(value) && value->uses->op->id == OP_FUNC_return;
}

// On 16 bits LiteRT interpolates these from tables, which are far off near 0.
static bool has_coarse_table(const Op *layer) {
  return layer->id == OP_TFL_log || layer->id == OP_TFL_rsqrt;
}

// A last softmax or the like has coarse, fixed steps. For float outputs there is no need for them.
static bool is_better_in_float(const Op *layer, const trestle_options *options) {
  if (has_wide_activations(options) && has_coarse_table(layer)) return true;
  return has_integer_activations(options) && !integer_io_type(options) &&
         fixed_result_type(layer, &(Scheme){.bits = 8}) && is_returned(op_result(layer, 0));
}

static trestle_status choose_float_layers(const Study *study, Ops layers, bool *stays_float) {
  for (int i = 0; i < layers.count; i++)
    stays_float[i] = is_better_in_float(layers.items[i], study->options);
  FOR_EACH(name, study->options->keep_float) {
    bool is_found = false;
    for (int i = 0; i < layers.count; i++)
      if (str_is(name, layer_name(layers.items[i])) || str_is(name, op_name(layers.items[i])))
        is_found = stays_float[i] = true;
    if (!is_found)
      return api_fail(TRESTLE_BAD_CALL, "%s: --keep-float: no layer is named '%s'", study->path,
                      name.data);
  }
  return TRESTLE_OK;
}

static json_t *describe_outputs(Fidelities fidelities) {
  json_t *outputs = json_array();
  FOR_EACH(it, fidelities) {
    json_array_append_new(
        outputs, json_pack("{s:o, s:o, s:f, s:I, s:I, s:f, s:I}", "signature",
                           json_text(it.signature), "output", json_text(it.output), "error",
                           it.error, "channels", (json_int_t)it.channels, "worst_channel",
                           (json_int_t)it.worst_channel, "worst_channel_error", it.worst_error,
                           "collapsed_channels", (json_int_t)it.collapsed_channels));
  }
  return outputs;
}

// Uses up the errors.
static json_t *describe_worst_layers(Ops layers, double *errors) {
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

static json_t *describe_float_layers(Ops layers, const bool *is_float) {
  json_t *names = json_array();
  for (int i = 0; i < layers.count; i++)
    if (is_float[i]) json_array_append_new(names, json_text(layer_name(layers.items[i])));
  return names;
}

trestle_status quantize_model(Arena *arena, const char *path, Str content,
                              const trestle_options *options, const Trials *trials,
                              Quantized *result) {
  Study study = {.arena = arena, .path = path, .options = options, .content = content};
  Op *module = load_original(&study, arena);
  if (!module) return TRESTLE_FAILED;
  Ops layers = layers_of(arena, module);
  bool *stays_float = NEW_ARRAY(arena, bool, layers.count);
  trestle_status status = choose_float_layers(&study, layers, stays_float);
  if (status != TRESTLE_OK) return status;

  if (has_integer_activations(options) && !options->calibration &&
      (has_wide_activations(options) || !ops_of_kind(arena, module, OP_TFL_quantize).count))
    return api_fail(TRESTLE_BAD_CALL, "--quantize %s needs typical inputs: give --calibration",
                    options->quantize);
  if (has_integer_activations(options))
    study.distributions = NEW_ARRAY(arena, Distribution, activations_of(arena, module).count + 1);

  Error error;
  if (!options->calibration) {
    FOR_EACH(call, trials->calls)
      vec_push(arena, &study.samples, (Sample){call.signature, call.inputs});
  } else if (!read_samples(arena, options->calibration, distinct_signatures(arena, module),
                           &study.samples, &error)) {
    return api_error(&error);
  }
  bool can_judge = study.samples.count;
  Variant variant;
  Fidelities fidelities = {0};
  if (can_judge && !calibrate(&study)) return TRESTLE_FAILED;
  if (study.distributions) keep_masks_float(&study, arena, module, stays_float);
  if ((options->max_error > 0 &&
       !keep_float_for_limit(&study, options->max_error, layers, stays_float)) ||
      !make_variant(&study, arena, stays_float, &variant) ||
      (can_judge && !measure_fidelity(&study, arena, variant.with_float_ports, 1, &fidelities)))
    return TRESTLE_FAILED;

  json_t *report = json_pack("{s:s, s:i, s:o, s:o, s:o}", "mode", options->quantize, "samples",
                             study.samples.count, "outputs", describe_outputs(fidelities),
                             "worst_layers", describe_worst_layers(layers, variant.layer_errors),
                             "float_layers", describe_float_layers(layers, variant.is_float));
  *result = (Quantized){variant.content, variant.op_count, json_keep(arena, report)};
  return TRESTLE_OK;
}
