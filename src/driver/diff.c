#include "driver/diff.h"

#include "driver/job.h"
#include "driver/source.h"
#include "driver/verify/blame.h"
#include "formats/signature.h"

static bool has_port(Ports ports, const char *name) {
  FOR_EACH(port, ports)
    if (name && !strcmp(port.name, name)) return true;
  return false;
}

// Other tools rename a model's tensors. Where no name is shared, they go by their positions.
static void adapt_names(Arena *arena, RecordedCall *call, const Signature *signature) {
  bool shares_input = false, shares_output = false;
  FOR_EACH(input, call->inputs)
    shares_input = shares_input || has_port(signature->inputs, input.name);
  FOR_EACH(output, call->outputs)
    shares_output = shares_output || has_port(signature->outputs, output.name);
  for (int i = 0; !shares_input && i < call->inputs.count; i++) call->inputs.items[i].name = NULL;
  if (shares_output || call->outputs.count != signature->outputs.count) return;
  for (int i = 0; i < call->outputs.count; i++)
    call->outputs.items[i].name = str_copy(arena, str(signature->outputs.items[i].name));
}

// Keeps the calls that the second model has a signature for.
static void adapt_recording(Arena *arena, Recording *recording, Signatures signatures) {
  int kept = 0;
  FOR_EACH(call, recording->calls) {
    Str name = str(recording->calls.count == 1 && signatures.count == 1 ? "" : call.signature);
    const Signature *signature = signature_find(arena, signatures, name, &(Error){0});
    if (!signature) continue;
    adapt_names(arena, &call, signature);
    recording->calls.items[kept++] = call;
  }
  recording->calls.count = kept;
}

// Only a GraphDef takes fetches, and the other model may be of any kind.
static const trestle_options *options_of(Arena *arena, const char *path,
                                         const trestle_options *options) {
  trestle_options *own = arena_copy(arena, options, sizeof *options);
  if (!str_ends_with(str(path), ".pb") && !str_ends_with(str(path), ".pbtxt"))
    own->fetches.count = 0;
  return own;
}

static trestle_status load(Arena *arena, const char *path, const trestle_options *options,
                           Op **module) {
  return load_source(job_context(arena, path), path, options_of(arena, path, options), module);
}

static Str take_snapshot(Arena *arena, const char *path, const trestle_options *options) {
  Arena *step = arena_create(arena);
  Op *module;
  Str snapshot =
      load(step, path, options, &module) == TRESTLE_OK ? snapshot_of(arena, module) : str("");
  arena_destroy(step);
  return snapshot;
}

trestle_status diff_models(Arena *arena, const char *first, const char *second,
                           const trestle_options *options, Arrays inputs, Difference *difference) {
  Arena *step = arena_create(arena);
  Op *module;
  Recording recording;
  Error error;
  trestle_status status = load(step, first, options, &module);
  if (status != TRESTLE_OK) return status;
  if (!record_calls(arena, module, first, options_of(arena, first, options), inputs, &recording,
                    &error))
    return job_error(&error);
  arena_reset(step);
  status = load(step, second, options, &module);
  if (status != TRESTLE_OK) return status;
  adapt_recording(arena, &recording, module_signatures(step, module));
  if (!recording.calls.count)
    return job_fail(TRESTLE_FAILED, "%s and %s have no signature in common", first, second);
  *difference = (Difference){0};
  if (!replay_calls(arena, module, second, options, AS_USERS_RUN_IT, &recording,
                    &difference->outcomes, &error))
    return job_error(&error);
  arena_destroy(step);
  if (first_fault(difference->outcomes))
    difference->diverging_node =
        find_diverging_node(arena, take_snapshot(arena, first, options),
                            take_snapshot(arena, second, options), options, &recording);
  return TRESTLE_OK;
}
