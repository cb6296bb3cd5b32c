#include "driver/quantize/calibration.h"

#include "dialects/exec/ids.h"
#include "driver/extra_outputs.h"
#include "driver/job.h"
#include "driver/model.h"
#include "driver/quantize/matrices/moments.h"
#include "driver/runner.h"

#define SUMMARY_PREFIX "trestle.summary."
#define INPUT_PREFIX SUMMARY_PREFIX "input."

enum { MOST_DRAWN = 1 << 17 }; // Of each activation, over all samples.

static bool run_sample(const Calibration *calibration, trestle_runner *runner, int index,
                       Observer observe, void *state) {
  const Sample *sample = &calibration->samples.items[index];
  const trestle_signature *signature;
  const trestle_tensor *outputs;
  Error error;
  if (run_named(runner, sample->signature, sample->inputs, &signature, &outputs) != TRESTLE_OK) {
    job_take_error(&error);
    job_fail(TRESTLE_FAILED, "sample %d: %s", index, error.message);
    return false;
  }
  for (int i = 0; i < signature->output_count; i++) {
    Tensor tensor;
    if (tensor_of_array(&outputs[i], &tensor, &error) && dtype_class(tensor.dtype) != CLASS_OTHER)
      observe(state, index, outputs[i].name, &tensor);
  }
  return true;
}

// So that a model that draws random numbers can be compared with its quantized form.
static void seed_random_ops(Op *module) {
  FOR_NESTED_OPS(op, module)
    if (attr_decl(op->info, "seed2") && !op_int(op, "seed") && !op_int(op, "seed2"))
      op_set_attr(op, "seed", attr_i64(op->context, 1));
}

Ints all_samples(Arena *arena, const Calibration *calibration) {
  Ints positions = {0};
  for (int i = 0; i < calibration->samples.count; i++) vec_push(arena, &positions, i);
  return positions;
}

bool run_samples(const Calibration *calibration, Op *module, Ints samples, const char *step,
                 Observer observe, void *state) {
  trestle_model *model;
  trestle_runner *runner;
  seed_random_ops(module);
  if (model_from_module(module, calibration->path, "trestle-run", calibration->options, &model) !=
          TRESTLE_OK ||
      runner_in_arena(model->arena, model, &runner) != TRESTLE_OK)
    return false;
  for (int i = 0; i < samples.count; i++) {
    if (!run_sample(calibration, runner, (int)samples.items[i], observe, state)) return false;
    if (step) show_progress(calibration->options, step, i + 1, samples.count);
  }
  return true;
}

// Makes a summary of each activation two more outputs of its function.
static void add_summaries(Arena *arena, Op *func, Values activations, int sample_count) {
  Context *context = func->context;
  ExtraOutputs extras = {0};
  Type matrix = type_of_rank(type_of_dtype(context, DT_F32), 2);
  Attr draws = attr_i64(context, max_int(MOST_DRAWN / sample_count, 1));
  for (int i = 0; i < activations.count; i++) {
    Value *value = activations.items[i];
    if (value_block(value) != func_body(func)) continue;
    Builder builder = builder_after_value(value);
    Op *summary = build_op(&builder, OP_EXEC_summarize, VALUES(value), TYPES(matrix, matrix),
                           ATTRS({"draws", draws}));
    FOR_EACH(result, summary->results)
      vec_push(arena, &extras,
               (ExtraOutput){format(arena, SUMMARY_PREFIX "%d", 2 * i + result->index), result});
  }
  add_extra_outputs(arena, func, extras);
}

// Makes the input of each layer that has moments another output of its function.
static void add_inputs(Arena *arena, Op *func, Ops layers, Moments *const *moments) {
  ExtraOutputs extras = {0};
  for (int i = 0; i < layers.count; i++)
    if (moments[i] && op_parent(layers.items[i]) == func)
      vec_push(arena, &extras,
               (ExtraOutput){format(arena, INPUT_PREFIX "%d", i), op_operand(layers.items[i], 0)});
  add_extra_outputs(arena, func, extras);
}

typedef struct {
  Calibration *calibration;
  int activation_count;
} Recorder;

static void record(void *state, int sample, const char *output, const Tensor *tensor) {
  const Recorder *recorder = state;
  Calibration *calibration = recorder->calibration;
  bool is_fitted = sample >= calibration->samples.count;
  Str name = str(output);
  int64_t index;
  if (str_consume(&name, INPUT_PREFIX) && str_to_int(name, &index)) {
    if (!calibration->fitted.count || is_fitted) moments_add(calibration->moments[index], tensor);
    return;
  }
  if (is_fitted) return;
  if (str_consume(&name, SUMMARY_PREFIX) && str_to_int(name, &index) && index >= 0 &&
      index / 2 < recorder->activation_count) {
    Distribution *distribution = &calibration->distributions[index / 2];
    if (index % 2)
      distribution_add_drawn(calibration->arena, distribution, tensor, calibration->samples.count);
    else
      distribution_add_columns(calibration->arena, distribution, tensor);
    return;
  }
  NamedTensor kept = {str_copy(calibration->arena, str(output)), *tensor};
  kept.tensor.data = arena_copy(calibration->arena, tensor->data, tensor_size(tensor));
  vec_push(calibration->arena, &calibration->expected[sample], kept);
}

static bool record_samples(Calibration *calibration) {
  bool with_activations = calibration->distributions && calibration->options->calibration;
  Arena *arena = arena_create(calibration->arena);
  Op *module = load_float_model(arena, calibration->path, calibration->content);
  if (!module) return false;
  FOR_EACH(signature, distinct_signatures(arena, module))
    FOR_EACH(port, signature.outputs)
      if (str_starts_with(str(port.name), SUMMARY_PREFIX))
        return op_report(signature.func, SEVERITY_ERROR, "the output name '%s' is reserved",
                         port.name);
  Values activations = with_activations ? activations_of(arena, module) : NO_VALUES;
  calibration->expected = NEW_ARRAY(calibration->arena, NamedTensors, calibration->samples.count);
  FOR_EACH(signature, with_activations ? distinct_signatures(arena, module) : (Signatures){0})
    add_summaries(arena, signature.func, activations, calibration->samples.count);
  Ops layers = layers_of(arena, module);
  FOR_EACH(signature, calibration->moments ? distinct_signatures(arena, module) : (Signatures){0})
    add_inputs(arena, signature.func, layers, calibration->moments);
  Calibration calls = *calibration;
  calls.samples = SUBLIST(calibration->samples, 0, calibration->samples.count);
  if (calibration->moments) vec_extend(arena, &calls.samples, calibration->fitted);
  if (!run_samples(&calls, module, all_samples(arena, &calls), "calibrating", record,
                   &(Recorder){calibration, activations.count}))
    return false;
  arena_destroy(arena);
  return true;
}

bool calibrate(Calibration *calibration) {
  if (record_samples(calibration)) return true;
  if (!calibration->fallback.count) return false;
  job_take_error(&(Error){0});
  calibration->samples = calibration->fallback;
  calibration->moments = NULL;
  return record_samples(calibration);
}
