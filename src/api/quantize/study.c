// Runs the float model on the samples, and records what its tensors hold.
#include "api/quantize/study.h"

#include <math.h>

#include "api/model.h"
#include "api/status.h"

#define TAP_PREFIX "activation "

Op *load_variant(const Study *study, Arena *arena, Str content) {
  return load_model_content(api_context(arena, study->path), ".tflite", content, &(LoadOptions){0});
}

static bool has_real(Values values) {
  FOR_EACH(value, values)
    if (is_real(value)) return true;
  return false;
}

Ops layers_of(Arena *arena, const Op *module) {
  Ops layers = {0};
  FOR_NESTED_OPS(op, module)
    if (op->info->dialect == &tfl_dialect && !op->regions.count && has_real(op->operands) &&
        !op_has_trait(op, TRAIT_TERMINATOR) && op->id != OP_TFL_quantize)
      vec_push(arena, &layers, op);
  return layers;
}

const char *layer_name(const Op *layer) {
  Loc named = loc_find(layer->loc, LOC_NAME);
  return named ? named->name : op_name(layer);
}

static void add_reals(Arena *arena, Values *list, Values values) {
  FOR_EACH(value, values)
    if (is_real(value) && value->uses && !value_constant(value) && !stored_source(value))
      vec_push(arena, list, value);
}

Values activations_of(Arena *arena, const Op *module) {
  Values activations = {0};
  FOR_EACH(signature, module_signatures(arena, module)) {
    add_reals(arena, &activations, func_body(signature.func)->args);
    FOR_OPS(op, func_body(signature.func)) add_reals(arena, &activations, op->results);
  }
  return activations;
}

static void free_runner(void *runner) { trestle_runner_free(runner); }

static bool run_sample(const Study *study, trestle_model *model, trestle_runner *runner, int index,
                       Observer observe, void *state) {
  const Sample *sample = &study->samples.items[index];
  const char *name = trestle_model_signature_count(model) == 1 ? NULL : sample->signature;
  const trestle_signature *signature;
  const trestle_tensor *outputs;
  Error error;
  if (trestle_model_find_signature(model, name, &signature) != TRESTLE_OK ||
      trestle_run(runner, signature, sample->inputs.items, sample->inputs.count, &outputs) !=
          TRESTLE_OK) {
    api_take_error(&error);
    api_fail(TRESTLE_FAILED, "sample %d: %s", index, error.message);
    return false;
  }
  for (int i = 0; i < signature->output_count; i++) {
    Tensor tensor;
    if (tensor_of_array(&outputs[i], &tensor, &error) && dtype_class(tensor.dtype) != CLASS_OTHER)
      observe(state, index, outputs[i].name, &tensor);
  }
  return true;
}

bool run_samples(const Study *study, Op *module, int stride, const char *step, Observer observe,
                 void *state) {
  trestle_model *model;
  trestle_runner *runner;
  if (model_from_module(module, study->path, "trestle-run", study->options, &model) != TRESTLE_OK ||
      trestle_runner_create(model, &runner) != TRESTLE_OK)
    return false;
  arena_defer(model->arena, free_runner, runner);
  for (int i = 0; i < study->samples.count; i += stride) {
    if (!run_sample(study, model, runner, i, observe, state)) return false;
    if (step) show_progress(study, step, i + 1, study->samples.count);
  }
  return true;
}

// Makes each activation an output of its function.
static void tap(Arena *arena, Op *func, Values activations) {
  Context *context = func->context;
  Op *terminator = func_return(func);
  Attrs dicts = {0};
  for (int i = 0; i < terminator->operands.count; i++)
    vec_push(arena, &dicts, func_result_attrs(func, i));
  for (int i = 0; i < activations.count; i++) {
    if (value_block(activations.items[i]) != func_body(func)) continue;
    Attr path =
        attr_array(context, ATTR_LIST(attr_string(context, format(arena, TAP_PREFIX "%d", i))));
    vec_push(arena, &dicts, attr_dict(context, ATTRS({"tf_saved_model.index_path", path})));
    op_add_operand(terminator, activations.items[i]);
  }
  func_update_type(func);
  func_set_all_result_attrs(func, dicts);
}

typedef struct {
  Study *study;
  int tap_count;
} Recorder;

static void record(void *state, int sample, const char *output, const Tensor *tensor) {
  const Recorder *recorder = state;
  Study *study = recorder->study;
  Str name = str(output);
  int64_t index;
  if (str_consume(&name, TAP_PREFIX) && str_to_int(name, &index) && index >= 0 &&
      index < recorder->tap_count && tensor->dtype == DT_F32) {
    distribution_add(study->arena, &study->distributions[index], tensor);
    return;
  }
  NamedTensor kept = {str_copy(study->arena, str(output)), *tensor};
  kept.tensor.data = arena_copy(study->arena, tensor->data, tensor_size(tensor));
  vec_push(study->arena, &study->expected[sample], kept);
}

// With 16 bits there are steps to spare, so they leave room for what the samples have not shown.
static Range choose_range(const Study *study, const Distribution *distribution, Arena *scratch) {
  Range seen = distribution->range;
  const char *method = study->options->ranges;
  if (!isfinite(seen.max - seen.min) || (method && !strcmp(method, "min-max"))) return seen;
  if (!strcmp(study->options->quantize, "int16x8")) return (Range){2 * seen.min, 2 * seen.max};
  return least_error_range(distribution, 8, scratch);
}

bool calibrate(Study *study, bool with_activations) {
  Arena *arena = arena_create(study->arena);
  Op *module = load_variant(study, arena, study->content);
  if (!module) return false;
  Values activations = with_activations ? activations_of(arena, module) : NO_VALUES;
  study->expected = NEW_ARRAY(study->arena, NamedTensors, study->samples.count);
  if (with_activations) {
    study->distributions = NEW_ARRAY(study->arena, Distribution, activations.count + 1);
    study->ranges = NEW_ARRAY(study->arena, Range, activations.count + 1);
    FOR_EACH(signature, module_signatures(arena, module)) tap(arena, signature.func, activations);
  }
  if (!run_samples(study, module, 1, "calibrating", record, &(Recorder){study, activations.count}))
    return false;
  for (int i = 0; i < activations.count; i++)
    study->ranges[i] = choose_range(study, &study->distributions[i], arena);
  arena_destroy(arena);
  return true;
}
