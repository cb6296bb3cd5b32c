#include "driver/verify/recording.h"

#include <math.h>

#include "dialects/quant/types.h"
#include "driver/job.h"
#include "driver/runner.h"
#include "driver/source.h"
#include "driver/verify/snapshot.h"
#include "ir/ir.h"

typedef struct {
  trestle_model *model;
  trestle_runner *runner;
} Subject;

static bool open_subject(Op *module, const char *path, const char *pipeline,
                         const trestle_options *options, Subject *subject, Error *error) {
  if (model_from_module(module, path, pipeline, options, &subject->model) != TRESTLE_OK ||
      runner_in_arena(subject->model->arena, subject->model, &subject->runner) != TRESTLE_OK)
    return job_take_error(error);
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

static bool make_call(Arena *arena, Subject subject, RecordedCall *call, Error *error) {
  const trestle_signature *signature;
  const trestle_tensor *outputs;
  if (run_named(subject.runner, call->signature, call->inputs, &signature, &outputs) != TRESTLE_OK)
    return job_take_error(error);
  call->outputs = (NamedTensors){0};
  for (int i = 0; i < signature->output_count; i++) {
    vec_push(arena, &call->outputs, (NamedTensor){0});
    if (!keep_output(arena, &outputs[i], &vec_last(call->outputs), error)) return false;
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

// Calls a signature on the call's inputs, and then puts those in the signature's order, for a
// model that takes them by position.
static bool call_on_given(Arena *arena, Subject subject, const trestle_signature *signature,
                          RecordedCall *call, Error *error) {
  if (!make_call(arena, subject, call, error)) return false;
  Ints ports = ports_for(arena, signature, call->inputs);
  trestle_tensor *ordered = NEW_ARRAY(arena, trestle_tensor, ports.count);
  for (int i = 0; i < ports.count; i++) ordered[ports.items[i]] = call->inputs.items[i];
  call->inputs = (Arrays){ordered, ports.count, 0};
  return true;
}

static Arrays arrays_for(Arena *arena, const trestle_signature *signature, Arrays given) {
  Ints ports = ports_for(arena, signature, given);
  Arrays taken = {0};
  for (int i = 0; i < given.count; i++)
    if (ports.items[i] >= 0) vec_push(arena, &taken, given.items[i]);
  return taken;
}

static bool has_finite_outputs(const RecordedCall *call) {
  FOR_EACH(output, call->outputs)
    if (!tensor_is_finite(&output.tensor)) return false;
  return true;
}

// A NaN, from the root or the logarithm of a negative number, hides whatever else an output depends
// on. So the call is made again on the magnitudes of its inputs.
static void prefer_finite_outputs(Arena *arena, Subject subject, RecordedCall *call) {
  if (has_finite_outputs(call)) return;
  RecordedCall positive = {.signature = call->signature};
  FOR_EACH(input, call->inputs) {
    Tensor tensor;
    if (tensor_of_array(&input, &tensor, &(Error){0}) && dtype_is_float(tensor.dtype)) {
      input.data = tensor.data = arena_copy(arena, tensor.data, tensor_size(&tensor));
      for (int64_t i = 0, count = tensor_count(&tensor); i < count; i++)
        store_float(tensor.dtype, tensor.data, i, fabs(load_float(tensor.dtype, tensor.data, i)));
    }
    vec_push(arena, &positive.inputs, input);
  }
  if (make_call(arena, subject, &positive, &(Error){0}) && has_finite_outputs(&positive))
    *call = positive;
}

static bool record_call(Arena *arena, Subject subject, const trestle_signature *signature,
                        Arrays given, RecordedCall *call, Error *error) {
  // Nothing tells which sizes and indices a model accepts, so the more telling ones come first.
  static const InputMaker guesses[] = {{{1}, 2, 16, 2}, {{1}, 2, 2, 1}, {{1}, 1, 2, 4},
                                       {{1}, 32, 2, 3}, {{1}, 1, 1, 0}, {{1}, 128, 1, 2}};
  *call = (RecordedCall){.signature = str_copy(arena, str(signature->name)), .inputs = given};
  if (given.count) return call_on_given(arena, subject, signature, call, error);
  for (int i = 0; i < COUNT_OF(guesses); i++) {
    InputMaker maker = guesses[i];
    Error later;
    call->inputs = (Arrays){0};
    if (!make_inputs(arena, signature, &maker, &call->inputs, error)) return false;
    if (make_call(arena, subject, call, i ? &later : error)) return true;
  }
  return false;
}

// Marks round some values the other way than fake quantization does, by a whole step.
static const double TRAINED_RANGE_TOLERANCE = 0.05;

static void survey(const Op *module, const trestle_options *options, Recording *recording) {
  recording->tolerance = rounding_tolerance(DT_F32);
  FOR_NESTED_OPS(op, module) {
    FOR_EACH(result, op->results) {
      recording->tolerance =
          fmax(recording->tolerance, rounding_tolerance(type_dtype(result->type)));
      recording->is_quantized |= is_quantized(result->type);
    }
    if (keeps_trained_ranges(options) && str_starts_with(str(op_name(op)), "tf.FakeQuantWith"))
      recording->tolerance = fmax(recording->tolerance, TRAINED_RANGE_TOLERANCE);
    for (int i = 0; i < op->info->effect_count; i++) {
      recording->draws_randomly |= !strcmp(op->info->effects[i].resource, "RandomGenerator");
      recording->has_state |= op->info->effects[i].kind == EFFECT_WRITE;
    }
  }
}

bool record_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  Arrays given, Recording *recording, Error *error) {
  *recording = (Recording){0};
  survey(module, options, recording);
  Subject subject;
  if (!open_subject(module, path, REFERENCE_PIPELINE, options, &subject, error)) return false;
  bool takes_given = false;
  for (int i = 0; i < subject.model->names.count; i++) {
    const trestle_signature *signature = &subject.model->signatures[i].view;
    Arrays taken = arrays_for(arena, signature, given);
    takes_given |= taken.count > 0;
    RecordedCall call;
    if (!record_call(arena, subject, signature, taken, &call, error)) return false;
    if (!taken.count && !recording->has_state) prefer_finite_outputs(arena, subject, &call);
    call.sensitivities = NEW_ARRAY(arena, Sensitivity, call.outputs.count);
    vec_push(arena, &recording->calls, call);
  }
  recording->reference = NEW(arena, Reference);
  *recording->reference = (Reference){.arena = arena, .path = path, .options = options};
  vec_extend(arena, &recording->reference->calls, recording->calls);
  if (given.count && recording->calls.count && !takes_given)
    return fail(error, "%s: no signature has an input '%s'", path, given.items[0].name);
  return recording->calls.count || fail(error, "%s: it has no signature", path);
}

RecordedCall call_with_prefix(Arena *arena, RecordedCall call) {
  RecordedCall renamed = {.signature = call.signature, .sensitivities = call.sensitivities};
  FOR_EACH(input, call.inputs) {
    if (input.name) input.name = format(arena, "%s/%s", call.signature, input.name);
    vec_push(arena, &renamed.inputs, input);
  }
  FOR_EACH(output, call.outputs) {
    output.name = format(arena, "%s/%s", call.signature, output.name);
    vec_push(arena, &renamed.outputs, output);
  }
  return renamed;
}

static bool make_calls(Arena *arena, Op *module, const char *path, const char *pipeline,
                       const trestle_options *options, RecordedCalls calls, RecordedCalls *repeated,
                       Error *error) {
  Subject subject;
  if (!open_subject(module, path, pipeline, options, &subject, error)) return false;
  *repeated = (RecordedCalls){0};
  FOR_EACH(call, calls) {
    if (!make_call(arena, subject, &call, error)) return false;
    vec_push(arena, repeated, call);
  }
  return true;
}

bool repeat_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  const Recording *recording, Recording *repeated, Error *error) {
  *repeated = (Recording){.tolerance = recording->tolerance};
  return make_calls(arena, module, path, REFERENCE_PIPELINE, options, recording->calls,
                    &repeated->calls, error);
}

// A run that fails, as when the noise takes an index out of range, explains nothing.
static void run_perturbed(Reference *reference) {
  Arena *arena = arena_create(reference->arena);
  const char *path = reference->path;
  const char *pipeline =
      format(arena, REFERENCE_PIPELINE ", exec-perturb{seed=%d}", reference->perturbed_runs++);
  Op *module = NULL;
  if (reference->snapshot.data)
    module = snapshot_restore(arena, path, reference->snapshot);
  else if (load_source(job_context(arena, path), path, reference->options, &module) != TRESTLE_OK)
    module = NULL;
  RecordedCalls perturbed;
  Error error;
  bool has_run = module ? make_calls(arena, module, path, pipeline, reference->options,
                                     reference->calls, &perturbed, &error)
                        : job_take_error(&error);
  for (int i = 0; has_run && i < perturbed.count; i++) {
    RecordedCall call = reference->calls.items[i];
    for (int j = 0; j < call.outputs.count; j++)
      observe_perturbed(reference->arena, &perturbed.items[i].outputs.items[j].tensor,
                        &call.outputs.items[j].tensor, &call.sensitivities[j]);
  }
  arena_destroy(arena);
}

StrMap outputs_by_name(Arena *arena, const RecordedCall *call) {
  StrMap tensors = {{.arena = arena}};
  for (int i = 0; i < call->outputs.count; i++)
    strmap_put(&tensors, str(call->outputs.items[i].name), &call->outputs.items[i].tensor);
  return tensors;
}

// Returns how many elements stray. `got` may be NULL.
static int64_t compare_output(Arena *arena, const Tensor *got, const Tensor *expected,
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

static int64_t compare_calls(Arena *arena, RecordedCalls got, const Recording *recording,
                             bool saturates, Outcomes *outcomes) {
  int64_t faults = 0;
  *outcomes = (Outcomes){0};
  for (int i = 0; i < recording->calls.count; i++) {
    StrMap results = outputs_by_name(arena, &got.items[i]);
    RecordedCall call = recording->calls.items[i];
    for (int j = 0; j < call.outputs.count; j++) {
      const NamedTensor *expected = &call.outputs.items[j];
      vec_push(arena, outcomes, (Outcome){.signature = call.signature, .output = expected->name});
      faults += compare_output(arena, strmap_get(&results, str(expected->name)), &expected->tensor,
                               (Allowance){recording->tolerance, &call.sensitivities[j], saturates},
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

bool replay_calls(Arena *arena, Op *module, const char *path, const trestle_options *options,
                  Execution execution, const Recording *recording, Outcomes *outcomes,
                  Error *error) {
  bool saturates = has_tfl_ops(module);
  const char *pipeline = execution == UNFUSED || recording->is_quantized
                             ? REFERENCE_PIPELINE
                             : pipeline_for_running(arena, options);
  RecordedCalls got;
  if (!make_calls(arena, module, path, pipeline, options, recording->calls, &got, error))
    return false;
  Reference *reference = recording->reference;
  int64_t faults = compare_calls(arena, got, recording, saturates, outcomes);
  for (int enough = MAX_FRUITLESS_RUNS;
       faults && reference->perturbed_runs < min_int(enough, MAX_PERTURBED_RUNS);) {
    run_perturbed(reference);
    int64_t left = compare_calls(arena, got, recording, saturates, outcomes);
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
