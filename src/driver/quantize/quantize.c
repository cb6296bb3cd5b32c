#include "driver/quantize/quantize.h"

#include <math.h>

#include "driver/job.h"
#include "driver/quantize/batches.h"
#include "driver/quantize/matrices/int4.h"
#include "driver/quantize/matrices/matrices.h"
#include "driver/quantize/report.h"
#include "driver/quantize/sensitive.h"
#include "driver/quantize/stand_ins.h"

trestle_status check_quantization_options(const trestle_options *options, const char *format) {
  const char *given = options->calibration        ? "calibration"
                      : options->block_size       ? "block-size"
                      : options->ranges           ? "ranges"
                      : options->io_type          ? "io-type"
                      : options->max_error > 0    ? "max-error"
                      : options->keep_float.count ? "keep-float"
                                                  : NULL;
  const char *mode = options->quantize;
  if (!mode) return given ? job_fail(TRESTLE_BAD_CALL, "--%s needs --quantize", given) : TRESTLE_OK;
  if (strcmp(format, "tflite") != 0)
    return job_fail(TRESTLE_BAD_CALL, "--quantize is for tflite, not for %s", format);
  bool has_integers = has_integer_activations(options);
  if (!options->calibration && options->max_error > 0 && isfinite(options->max_error))
    return job_fail(TRESTLE_BAD_CALL, "--max-error needs typical inputs: give --calibration");
  if (options->ranges && !has_integers)
    return job_fail(TRESTLE_BAD_CALL, "--ranges does not go with --quantize %s", mode);
  if (options->block_size && !is_mode(options, "int4"))
    return job_fail(TRESTLE_BAD_CALL, "--block-size does not go with --quantize %s", mode);
  for (int side = 0; side < 2; side++) {
    const char *type = port_type(options, side);
    if (!type)
      return job_fail(TRESTLE_BAD_CALL,
                      "--io-type is one of float32|int8|uint8|int16, or two with a comma, not '%s'",
                      options->io_type);
    if (has_integer_ports(options, side) &&
        strcmp(mode, strcmp(type, "int16") ? "int8" : "int16x8") != 0)
      return job_fail(TRESTLE_BAD_CALL, "--io-type %s does not go with --quantize %s", type, mode);
  }
  return TRESTLE_OK;
}

static bool is_returned(const Value *value) {
  return one_use(value) && value->uses->op->id == OP_FUNC_return;
}

// A last softmax or the like has coarse, fixed steps. For float outputs there is no need for them.
static bool is_last_activation(const Op *layer) {
  return fixed_result_type(layer, &(Scheme){.bits = 8}) && is_returned(op_result(layer, 0));
}

static void keep_sensitive_layers(const Calibration *calibration, Op *module, Ops layers,
                                  Width *widths) {
  PtrMap sensitive = find_sensitive_layers(calibration->arena, module, calibration->distributions);
  for (int i = 0; i < layers.count; i++) {
    const Op *layer = layers.items[i];
    if (widths[i] == NARROW &&
        (map_has(&sensitive, layer) ||
         (!has_integer_ports(calibration->options, true) && is_last_activation(layer))))
      widths[i] = layer_of(layer) ? WIDE_ACTIVATIONS : ALL_FLOAT;
  }
}

// Adds activations to the module, and may keep more layers in float.
static void smooth_model(Calibration *calibration, Op *module, Ops layers, Width *widths) {
  Arena *arena = calibration->arena;
  PtrMap distributions = {.arena = arena};
  Values activations = activations_of(arena, module);
  for (int i = 0; i < activations.count; i++)
    map_put(&distributions, activations.items[i], &calibration->distributions[i]);
  for (int i = 0; i < layers.count; i++) set_keeps_float(layers.items[i], widths[i] != NARROW);
  smooth_outliers(arena, layers, &distributions);
  for (int i = 0; i < layers.count; i++)
    if (widths[i] == NARROW && op_has_attr(layers.items[i], KEEP_FLOAT)) widths[i] = ALL_FLOAT;
  activations = activations_of(arena, module);
  calibration->distributions = NEW_ARRAY(arena, Distribution, activations.count + 1);
  for (int i = 0; i < activations.count; i++)
    calibration->distributions[i] = *(Distribution *)map_get(&distributions, activations.items[i]);
}

static trestle_status keep_named_layers(const Calibration *calibration, Ops layers, Width *widths) {
  FOR_EACH(name, calibration->options->keep_float) {
    bool is_found = false;
    for (int i = 0; i < layers.count; i++) {
      if (!str_is(name, layer_name(layers.items[i])) && !str_is(name, op_name(layers.items[i])))
        continue;
      is_found = true;
      widths[i] = ALL_FLOAT;
    }
    if (!is_found)
      return job_fail(TRESTLE_BAD_CALL, "%s: --keep-float: no layer is named '%s'",
                      calibration->path, name.data);
  }
  return TRESTLE_OK;
}

static trestle_status gather_samples(Calibration *calibration, const Op *module,
                                     const Recording *recording) {
  const trestle_options *options = calibration->options;
  Arena *arena = calibration->arena;
  if (options->calibration)
    return load_samples(calibration, distinct_signatures(arena, module)) ? TRESTLE_OK
                                                                         : TRESTLE_FAILED;
  bool has_trained_ranges =
      is_mode(options, "int8") && ops_of_kind(arena, module, OP_TFL_quantize).count;
  if (has_integer_activations(options) && !has_trained_ranges)
    return job_fail(TRESTLE_BAD_CALL, "--quantize %s needs typical inputs: give --calibration",
                    options->quantize);
  FOR_EACH(call, recording->calls)
    vec_push(arena, &calibration->samples, (Sample){call.signature, call.inputs});
  if (options->inputs.count) return TRESTLE_OK;
  StandIns stand_ins = make_stand_ins(arena, module, calibration->samples);
  if (stand_ins.measured.count) {
    calibration->fallback = calibration->samples;
    calibration->samples = stand_ins.measured;
    calibration->fitted = stand_ins.fitted;
  }
  return TRESTLE_OK;
}

static bool quantize_to_8_or_16_bits(Calibration *calibration, Op *module, Width *widths,
                                     Quantizer *quantizer, Baseline *baseline, Solution *solution) {
  Arena *arena = calibration->arena;
  const trestle_options *options = calibration->options;
  Ops layers = layers_of(arena, module);
  if (has_integer_activations(options))
    calibration->distributions =
        NEW_ARRAY(arena, Distribution, activations_of(arena, module).count + 1);
  if (is_mode(options, "dynamic") ? !calibrate_and_balance(calibration, &(Cpu){0}, layers, widths)
                                  : calibration->samples.count && !calibrate(calibration))
    return false;
  if (calibration->distributions) keep_sensitive_layers(calibration, module, layers, widths);
  if (is_mode(options, "int8") && minimizes_error(options))
    smooth_model(calibration, module, layers, widths);
  *baseline = make_baseline(calibration);
  return prepare_quantizer(quantizer, calibration, module, widths, NULL) &&
         quantize_within_limit(quantizer, baseline, widths, solution);
}

trestle_status quantize_model(Arena *arena, const char *path, Str content,
                              const trestle_options *options, const Recording *recording,
                              Quantized *result) {
  Calibration calibration = {.arena = arena, .path = path, .options = options, .content = content};
  Op *module = load_float_model(arena, path, content);
  if (!module) return TRESTLE_FAILED;
  Ops layers = layers_of(arena, module);
  Width *widths = NEW_ARRAY(arena, Width, layers.count);
  trestle_status status = keep_named_layers(&calibration, layers, widths);
  if (status == TRESTLE_OK) status = gather_samples(&calibration, module, recording);
  if (status != TRESTLE_OK) return status;

  Quantizer quantizer;
  Baseline baseline;
  Solution solution;
  if (!(is_mode(options, "int4") ? quantize_to_int4 : quantize_to_8_or_16_bits)(
          &calibration, module, widths, &quantizer, &baseline, &solution))
    return TRESTLE_FAILED;
  json_t *report = describe_quantization(&quantizer, &baseline, widths, &solution);
  *result =
      (Quantized){solution.variant.content, solution.variant.op_count, json_keep(arena, report)};
  return TRESTLE_OK;
}
