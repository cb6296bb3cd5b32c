#include "api/trials.h"

#include <math.h>

#include "api/compare.h"
#include "api/runner.h"
#include "api/status.h"
#include "ir/ir.h"

typedef struct {
  trestle_model *model;
  trestle_runner *runner;
} Subject;

static bool open_subject(Op *module, const char *path, const trestle_options *options,
                         Subject *subject, Error *error) {
  if (model_from_module(module, path, REFERENCE_PIPELINE, options, &subject->model) != TRESTLE_OK ||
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
  if (!open_subject(module, path, options, &subject, error)) return false;
  bool takes_given = false;
  for (int i = 0; i < trestle_model_signature_count(subject.model); i++) {
    const trestle_signature *signature = trestle_model_signature(subject.model, i);
    Arrays taken = arrays_for(arena, signature, given);
    takes_given |= taken.count > 0;
    Trial trial;
    if (!record_call(arena, subject, signature, taken, &trial, error)) return false;
    vec_push(arena, &trials->calls, trial);
  }
  if (given.count && trials->calls.count && !takes_given)
    return fail(error, "%s: no signature has an input '%s'", path, given.items[0].name);
  return trials->calls.count || fail(error, "%s: it has no signature", path);
}

Trial trial_with_prefix(Arena *arena, Trial trial) {
  Trial renamed = {.signature = trial.signature};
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

bool repeat_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  const Trials *trials, Trials *repeated, Error *error) {
  Subject subject;
  if (!open_subject(module, path, options, &subject, error)) return false;
  *repeated = (Trials){.tolerance = trials->tolerance};
  FOR_EACH(trial, trials->calls) {
    if (!make_call(arena, subject, &trial, error)) return false;
    vec_push(arena, &repeated->calls, trial);
  }
  return true;
}

const char *describe_fault(Arena *arena, const Tensor *got, const Tensor *expected,
                           double tolerance, double *difference) {
  Error error;
  *difference = INFINITY;
  if (!compare_tensors(got, expected, difference, &error))
    return str_copy(arena, str(error.message));
  double allowed = rounding_tolerance(expected->dtype) ? tolerance : 0;
  if (*difference <= allowed) return NULL;
  return format(arena, "it is off by %.2g of its range, where %.2g is allowed", *difference,
                allowed);
}

StrMap outputs_by_name(Arena *arena, const Trial *trial) {
  StrMap tensors = {{.arena = arena}};
  for (int i = 0; i < trial->outputs.count; i++)
    strmap_put(&tensors, str(trial->outputs.items[i].name), &trial->outputs.items[i].tensor);
  return tensors;
}

bool replay_trials(Arena *arena, Op *module, const char *path, const trestle_options *options,
                   const Trials *trials, Outcomes *outcomes, Error *error) {
  Trials repeated;
  if (!repeat_calls(arena, module, path, options, trials, &repeated, error)) return false;
  *outcomes = (Outcomes){0};
  for (int i = 0; i < trials->calls.count; i++) {
    StrMap results = outputs_by_name(arena, &repeated.calls.items[i]);
    FOR_EACH(expected, trials->calls.items[i].outputs) {
      const Tensor *got = strmap_get(&results, str(expected.name));
      Outcome outcome = {trials->calls.items[i].signature, expected.name, INFINITY,
                         "it is missing"};
      if (got)
        outcome.fault =
            describe_fault(arena, got, &expected.tensor, trials->tolerance, &outcome.difference);
      vec_push(arena, outcomes, outcome);
    }
  }
  return true;
}

const Outcome *first_fault(Outcomes outcomes) {
  for (int i = 0; i < outcomes.count; i++)
    if (outcomes.items[i].fault) return &outcomes.items[i];
  return NULL;
}
