#include "api/trials.h"

#include <math.h>

#include "api/runner.h"
#include "api/snapshot.h"
#include "api/source.h"
#include "api/status.h"
#include "dialects/quant/types.h"
#include "ir/ir.h"

typedef struct {
  trestle_model *model;
  trestle_runner *runner;
} Subject;

// A chain of one op is that op's tuned kernel.
#define TUNE_ELEMENTWISE_OPS "func.func(exec-fuse-chains{single-ops})"
#define UNFUSED_PIPELINE REFERENCE_PIPELINE "," TUNE_ELEMENTWISE_OPS

static bool open_subject(Op *module, const char *path, const char *pipeline,
                         const trestle_options *options, Subject *subject, Error *error) {
  if (model_from_module(module, path, pipeline, options, &subject->model) != TRESTLE_OK ||
      runner_in_arena(subject->model->arena, subject->model, &subject->runner) != TRESTLE_OK)
    return api_take_error(error);
  return true;
}

static bool keep_output(Arena *arena, const trestle_tensor *array, NamedTensor *kept,
                        Error *error) {
  Tensor *tensor = &kept->tensor;
  kept->name = str_copy(arena, str(array->name));
  if (!tensor_of_array(array, tensor, error)) return fail_within(error, "output '%s'", array->name);
  tensor->data = arena_copy(arena, tensor->data, tensor_size(tensor));
  Str *strings = tensor->data;
  for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor_count(tensor); i++)
    strings[i].data = str_copy(arena, strings[i]);
  return true;
}

static bool make_call(Arena *arena, Subject subject, Trial *trial, Error *error) {
  const trestle_signature *signature;
  const trestle_tensor *outputs;
  if (run_named(subject.runner, trial->signature, trial->inputs, &signature, &outputs) !=
      TRESTLE_OK)
    return api_take_error(error);
  trial->outputs = (NamedTensors){0};
  for (int i = 0; i < signature->output_count; i++) {
    vec_push(arena, &trial->outputs, (NamedTensor){0});
    if (!keep_output(arena, &outputs[i], &vec_last(trial->outputs), error)) return false;
  }
  return true;
}

// The position of the input that each array is for, or -1. One without a name goes by its own.
static Ints ports_for(Arena *arena, const trestle_signature *signature, Arrays arrays) {
  StrMap inputs = {{.arena = arena}};
  for (int i = 0; i < signature->input_count; i++)
    strmap_put(&inputs, str(signature->inputs[i].name), &signature->inputs[i]);
  Ints ports = {0};
  FOR_EACH(array, arrays) {
    const trestle_tensor *input = array.name ? strmap_get(&inputs, str(array.name)) : NULL;
    vec_push(arena, &ports, !array.name ? ports.count : input ? input - signature->inputs : -1);
  }
  return ports;
}

// Calls a signature on the trial's inputs, and then puts those in the signature's order, for a
// model that takes them by position.
static bool call_on_given(Arena *arena, Subject subject, const trestle_signature *signature,
                          Trial *trial, Error *error) {
  if (!make_call(arena, subject, trial, error)) return false;
  Ints ports = ports_for(arena, signature, trial->inputs);
  trestle_tensor *ordered = NEW_ARRAY(arena, trestle_tensor, ports.count);
  for (int i = 0; i < ports.count; i++) ordered[ports.items[i]] = trial->inputs.items[i];
  trial->inputs = (Arrays){ordered, ports.count, 0};
  return true;
}

static Arrays arrays_for(Arena *arena, const trestle_signature *signature, Arrays given) {
  Ints ports = ports_for(arena, signature, given);
  Arrays taken = {0};
  for (int i = 0; i < given.count; i++)
    if (ports.items[i] >= 0) vec_push(arena, &taken, given.items[i]);
  return taken;
}

static bool has_finite_outputs(const Trial *trial) {
  FOR_EACH(output, trial->outputs)
    if (!tensor_is_finite(&output.tensor)) return false;
  return true;
}

// A NaN, from the root or the logarithm of a negative number, hides whatever else an output depends
// on. So the call is made again on the magnitudes of its inputs.
static void prefer_finite_outputs(Arena *arena, Subject subject, Trial *trial) {
  if (has_finite_outputs(trial)) return;
  Trial positive = {.signature = trial->signature};
  FOR_EACH(input, trial->inputs) {
    Tensor tensor;
    if (tensor_of_array(&input, &tensor, &(Error){0}) && dtype_is_float(tensor.dtype)) {
      input.data = tensor.data = arena_copy(arena, tensor.data, tensor_size(&tensor));
      for (int64_t i = 0, count = tensor_count(&tensor); i < count; i++)
        store_float(tensor.dtype, tensor.data, i, fabs(load_float(tensor.dtype, tensor.data, i)));
    }
    vec_push(arena, &positive.inputs, input);
  }
  if (make_call(arena, subject, &positive, &(Error){0}) && has_finite_outputs(&positive))
    *trial = positive;
}

static bool record_call(Arena *arena, Subject subject, const trestle_signature *signature,
                        Arrays given, Trial *trial, Error *error) {
  // Nothing tells which sizes and indices a model accepts, so the more telling ones come first.
  static const InputMaker guesses[] = {{{1}, 2, 16, 2}, {{1}, 2, 2, 1}, {{1}, 1, 2, 4},
                                       {{1}, 32, 2, 3}, {{1}, 1, 1, 0}, {{1}, 128, 1, 2}};
  *trial = (Trial){.signature = str_copy(arena, str(signature->name)), .inputs = given};
  if (given.count) return call_on_given(arena, subject, signature, trial, error);
  for (int i = 0; i < COUNT_OF(guesses); i++) {
    InputMaker maker = guesses[i];
    Error later;
    trial->inputs = (Arrays){0};
    if (!make_inputs(arena, signature, &maker, &trial->inputs, error)) return false;
    if (make_call(arena, subject, trial, i ? &later : error)) return true;
  }
  return false;
}

// Marks round some values the other way than fake quantization does, by a whole step.
static const double TRAINED_RANGE_TOLERANCE = 0.05;

static void survey(const Op *module, const trestle_options *options, Trials *trials) {
  trials->tolerance = rounding_tolerance(DT_F32);
  FOR_NESTED_OPS(op, module) {
    FOR_EACH(result, op->results) {
      trials->tolerance = fmax(trials->tolerance, rounding_tolerance(type_dtype(result->type)));
      trials->is_quantized |= is_quantized(result->type);
    }
    if (keeps_trained_ranges(options) && str_starts_with(str(op_name(op)), "tf.FakeQuantWith"))
      trials->tolerance = fmax(trials->tolerance, TRAINED_RANGE_TOLERANCE);
    for (int i = 0; i < op->info->effect_count; i++) {
      trials->draws_randomly |= !strcmp(op->info->effects[i].resource, "RandomGenerator");
      trials->has_state |= op->info->effects[i].kind == EFFECT_WRITE;
    }
  }
}

bool record_trials(Arena *arena, Op *module, const char *path, const trestle_options *options,
                   Arrays given, Trials *trials, Error *error) {
  *trials = (Trials){0};
  survey(module, options, trials);
  Subject subject;
  if (!open_subject(module, path, UNFUSED_PIPELINE, options, &subject, error)) return false;
  bool takes_given = false;
  for (int i = 0; i < trestle_model_signature_count(subject.model); i++) {
    const trestle_signature *signature = trestle_model_signature(subject.model, i);
    Arrays taken = arrays_for(arena, signature, given);
    takes_given |= taken.count > 0;
    Trial trial;
    if (!record_call(arena, subject, signature, taken, &trial, error)) return false;
    if (!taken.count && !trials->has_state) prefer_finite_outputs(arena, subject, &trial);
    trial.sensitivities = NEW_ARRAY(arena, Sensitivity, trial.outputs.count);
    vec_push(arena, &trials->calls, trial);
  }
  trials->reference = NEW(arena, Reference);
  *trials->reference = (Reference){.arena = arena, .path = path, .options = options};
  vec_extend(arena, &trials->reference->calls, trials->calls);
  if (given.count && trials->calls.count && !takes_given)
    return fail(error, "%s: no signature has an input '%s'", path, given.items[0].name);
  return trials->calls.count || fail(error, "%s: it has no signature", path);
}

Trial trial_with_prefix(Arena *arena, Trial trial) {
  Trial renamed = {.signature = trial.signature, .sensitivities = trial.sensitivities};
  FOR_EACH(input, trial.inputs) {
    if (input.name) input.name = format(arena, "%s/%s", trial.signature, input.name);
    vec_push(arena, &renamed.inputs, input);
  }
  FOR_EACH(output, trial.outputs) {
    output.name = format(arena, "%s/%s", trial.signature, output.name);
    vec_push(arena, &renamed.outputs, output);
  }
  return renamed;
}

static bool make_calls(Arena *arena, Op *module, const char *path, const char *pipeline,
                       const trestle_options *options, Calls calls, Calls *repeated, Error *error) {
  Subject subject;
  if (!open_subject(module, path, pipeline, options, &subject, error)) return false;
  *repeated = (Calls){0};
  FOR_EACH(trial, calls) {
    if (!make_call(arena, subject, &trial, error)) return false;
    vec_push(arena, repeated, trial);
  }
  return true;
}

bool repeat_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  const Trials *trials, Trials *repeated, Error *error) {
  *repeated = (Trials){.tolerance = trials->tolerance};
  return make_calls(arena, module, path, UNFUSED_PIPELINE, options, trials->calls, &repeated->calls,
                    error);
}

// A run that fails, as when the noise takes an index out of range, explains nothing.
static void run_perturbed(Reference *reference) {
  Arena *arena = arena_create(reference->arena);
  const char *path = reference->path;
  const char *pipeline =
      format(arena, REFERENCE_PIPELINE ", exec-perturb{seed=%d}," TUNE_ELEMENTWISE_OPS,
             reference->perturbed_runs++);
  Op *module = NULL;
  if (reference->snapshot.data)
    module = snapshot_restore(arena, path, reference->snapshot);
  else if (load_source(api_context(arena, path), path, reference->options, &module) != TRESTLE_OK)
    module = NULL;
  Calls perturbed;
  Error error;
  bool has_run = module ? make_calls(arena, module, path, pipeline, reference->options,
                                     reference->calls, &perturbed, &error)
                        : api_take_error(&error);
  for (int i = 0; has_run && i < perturbed.count; i++) {
    Trial trial = reference->calls.items[i];
    for (int j = 0; j < trial.outputs.count; j++)
      observe_perturbed(reference->arena, &perturbed.items[i].outputs.items[j].tensor,
                        &trial.outputs.items[j].tensor, &trial.sensitivities[j]);
  }
  arena_destroy(arena);
}

StrMap outputs_by_name(Arena *arena, const Trial *trial) {
  StrMap tensors = {{.arena = arena}};
  for (int i = 0; i < trial->outputs.count; i++)
    strmap_put(&tensors, str(trial->outputs.items[i].name), &trial->outputs.items[i].tensor);
  return tensors;
}

// Returns how many elements stray. `got` may be NULL.
static int64_t judge_output(Arena *arena, const Tensor *got, const Tensor *expected,
                            Allowance allowance, Outcome *outcome) {
  Comparison comparison = {.error = INFINITY, .faults = 1};
  Error error;
  if (!got)
    outcome->fault = "it is missing";
  else if (!compare_tensors(got, expected, allowance, &comparison, &error))
    outcome->fault = str_copy(arena, str(error.message));
  else if (comparison.faults)
    outcome->fault =
        format(arena, "it is off by %.2g of its range, where %.2g is allowed", comparison.error,
               rounding_tolerance(expected->dtype) ? allowance.tolerance : 0);
  outcome->difference = comparison.error;
  outcome->loses_nonfinite =
      allowance.saturates && comparison.faults && comparison.faults == comparison.nonfinite_faults;
  return comparison.faults;
}

static int64_t judge_calls(Arena *arena, Calls got, const Trials *trials, bool saturates,
                           Outcomes *outcomes) {
  int64_t faults = 0;
  *outcomes = (Outcomes){0};
  for (int i = 0; i < trials->calls.count; i++) {
    StrMap results = outputs_by_name(arena, &got.items[i]);
    Trial trial = trials->calls.items[i];
    for (int j = 0; j < trial.outputs.count; j++) {
      const NamedTensor *expected = &trial.outputs.items[j];
      vec_push(arena, outcomes, (Outcome){.signature = trial.signature, .output = expected->name});
      faults += judge_output(arena, strmap_get(&results, str(expected->name)), &expected->tensor,
                             (Allowance){trials->tolerance, &trial.sensitivities[j], saturates},
                             &vec_last(*outcomes));
    }
  }
  return faults;
}

static bool has_tfl_ops(const Op *module) {
  FOR_NESTED_OPS(op, module) {
    if (op_in_dialect(op, "tfl")) return true;
  }
  return false;
}

// Perturbed runs come in pairs with opposite noise, so that one of them nearly always crosses a
// boundary that lies close by. They go on for as long as they explain more.
enum { MAX_PERTURBED_RUNS = 32, MAX_FRUITLESS_RUNS = 8 };

bool replay_trials(Arena *arena, Op *module, const char *path, const trestle_options *options,
                   Execution execution, const Trials *trials, Outcomes *outcomes, Error *error) {
  bool saturates = has_tfl_ops(module);
  const char *pipeline = execution == UNFUSED || trials->is_quantized
                             ? UNFUSED_PIPELINE
                             : pipeline_for_running(options);
  Calls got;
  if (!make_calls(arena, module, path, pipeline, options, trials->calls, &got, error)) return false;
  Reference *reference = trials->reference;
  int64_t faults = judge_calls(arena, got, trials, saturates, outcomes);
  for (int enough = MAX_FRUITLESS_RUNS;
       faults && reference->perturbed_runs < min_int(enough, MAX_PERTURBED_RUNS);) {
    run_perturbed(reference);
    int64_t left = judge_calls(arena, got, trials, saturates, outcomes);
    if (left < faults) enough = reference->perturbed_runs + MAX_FRUITLESS_RUNS;
    faults = left;
  }
  return true;
}

const Outcome *first_fault(Outcomes outcomes) {
  for (int i = 0; i < outcomes.count; i++)
    if (outcomes.items[i].fault) return &outcomes.items[i];
  return NULL;
}

const Outcome *first_wrong_result(Outcomes outcomes) {
  for (int i = 0; i < outcomes.count; i++)
    if (outcomes.items[i].fault && !outcomes.items[i].loses_nonfinite) return &outcomes.items[i];
  return NULL;
}
