// Converts a model, runs the result beside its source, and only then gives it the output's name.
//
// The result is streamed into the output's temporary file, and verified from there. It is held in
// memory instead where there is no such file, as for a pipe. A float file that is yet to be
// quantized goes into a temporary file of its own, which is mapped and then removed.
#include "driver/convert.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/output.h"
#include "dialects/func/func.h"
#include "driver/job.h"
#include "driver/json.h"
#include "driver/overwrite.h"
#include "driver/quantize/quantize.h"
#include "driver/source.h"
#include "driver/verify/blame.h"
#include "formats/signature.h"
#include "rewrite/pipeline.h"

// Each step has a context of its own, so that only one copy of the weights is in memory at a time.
typedef struct {
  const char *path, *output_path;
  const trestle_options *options;
  char **report;
  Arena *arena;
  const Target *target;
  Arrays inputs;
  OutputFile *output;
  Str held; // The result, unless it is in the temporary file.
  int64_t op_count, size;
  Recording recording;
  Outcomes outcomes;
  const char *why_unverified; // NULL if it is verified.
  json_t *quantization;       // Its part of the report, or NULL.
} Conversion;

const char *conversion_pipeline(Arena *arena, const Target *target,
                                const trestle_options *options) {
  Buffer text = {.arena = arena};
  target->add_passes(&text, options);
  return buffer_str(&text).data;
}

static trestle_status load(const Conversion *conversion, Arena *arena, Op **module) {
  return load_source(job_context(arena, conversion->path), conversion->path, conversion->options,
                     module);
}

bool is_computation(const Op *op) {
  return op_enclosing(op, OP_FUNC_func) && !op_has_trait(op, TRAIT_CONSTANT | TRAIT_TERMINATOR) &&
         !op_in_dialect(op, "tf_executor");
}

trestle_status translate(Arena *arena, const char *path, const Target *target,
                         const trestle_options *options, Op **module) {
  trestle_status status = load_source(job_context(arena, path), path, options, module);
  if (status != TRESTLE_OK) return status;
  return run_passes(*module, conversion_pipeline(arena, target, options)) && verify(*module)
             ? TRESTLE_OK
             : TRESTLE_FAILED;
}

static bool open_output(Conversion *conversion, Error *error) {
  if (!conversion->output)
    conversion->output = output_open(conversion->arena, conversion->output_path, error);
  return conversion->output != NULL;
}

// Leaves `held` empty if the file cannot be written, as on a disk with room only for the result.
static bool spill_float_file(Conversion *conversion, Op *module, Arena *arena) {
  Error error;
  if (output_is_direct(arena, conversion->output_path)) return true;
  OutputFile *file = output_open(arena, conversion->output_path, &error);
  if (!file) return true;
  if (!conversion->target->write(module, &(ByteSink){.stream = file->stream})) return false;
  if (output_flush(file, &error) && file->temporary)
    own_file_map(conversion->arena, file->temporary, &conversion->held, &error);
  return true;
}

static trestle_status write_result(Conversion *conversion, Arena *arena) {
  Op *module;
  Error error;
  trestle_status status =
      translate(arena, conversion->path, conversion->target, conversion->options, &module);
  if (status != TRESTLE_OK) return status;
  FOR_NESTED_OPS(op, module) conversion->op_count += is_computation(op);
  if (!conversion->options->quantize && !open_output(conversion, &error)) return job_error(&error);
  if (conversion->options->quantize && !spill_float_file(conversion, module, arena))
    return TRESTLE_FAILED;
  if (conversion->held.data) return TRESTLE_OK;
  OutputFile *output = conversion->output;
  if (!output || !output->temporary || access(output->temporary, R_OK) != 0) {
    ByteSink memory = {.buffer = {.arena = conversion->arena}};
    if (!conversion->target->write(module, &memory)) return TRESTLE_FAILED;
    conversion->held = buffer_str(&memory.buffer);
    return TRESTLE_OK;
  }
  if (!conversion->target->write(module, &(ByteSink){.stream = output->stream}))
    return TRESTLE_FAILED;
  conversion->size = ftello(output->stream);
  return output_flush(output, &error) ? TRESTLE_OK : job_error(&error);
}

static trestle_status run_source(Conversion *conversion, Arena *arena) {
  Op *module;
  Error error;
  trestle_status status = load(conversion, arena, &module);
  if (status != TRESTLE_OK ||
      record_calls(conversion->arena, module, conversion->path, conversion->options,
                   conversion->inputs, &conversion->recording, &error))
    return status;
  if (conversion->inputs.count) return job_error(&error);
  conversion->why_unverified = str_copy(conversion->arena, str(error.message));
  return TRESTLE_OK;
}

typedef struct {
  PipelineHooks hooks;
  NumericsWatch watch;
  Op *module;
  bool has_failed;
  Error error;
} Search;

static bool check_after_pass(PipelineHooks *hooks, const Pass *pass, Op *op UNUSED) {
  Search *search = (Search *)hooks;
  // The other functions still go through a pass that has failed on one.
  search->has_failed =
      search->has_failed || !numerics_hold(&search->watch, pass, search->module, &search->error);
  return !search->has_failed;
}

// Converts again, and runs the module after each pass.
static trestle_status blame(Conversion *conversion, Arena *arena, const Outcome *outcome) {
  Search search = {.hooks = {.after = check_after_pass}};
  trestle_status status = load(conversion, arena, &search.module);
  if (status != TRESTLE_OK) return status;
  search.watch = (NumericsWatch){arena,
                                 conversion->path,
                                 conversion->options,
                                 &conversion->recording,
                                 snapshot_of(arena, search.module),
                                 NULL};
  Pipeline *pipeline = pipeline_create(search.module->context);
  const char *text = conversion_pipeline(arena, conversion->target, conversion->options);
  if (pipeline_parse(pipeline, str(text), &search.error) &&
      pipeline_run(pipeline, search.module, &search.hooks))
    fail(&search.error, "every pass keeps the output '%s' of '%s', but in the file %s",
         outcome->output, outcome->signature, outcome->fault);
  return job_fail(TRESTLE_FAILED, "%s: the conversion is wrong, and nothing is written: %s",
                  conversion->path, search.error.message);
}

static trestle_status replay(Conversion *conversion, Arena *arena, const Recording *recording,
                             Strs fetches) {
  const char *path = conversion->output_path;
  Str content = conversion->held;
  Error error;
  if (!content.data && !file_read(arena, conversion->output->temporary, &content, &error))
    return job_error(&error);
  Op *module = load_model_content(job_context(arena, path), path, content,
                                  &(LoadOptions){.fetches = fetches});
  Outcomes outcomes;
  if (module && replay_calls(conversion->arena, module, path, conversion->options, AS_USERS_RUN_IT,
                             recording, &outcomes, &error)) {
    vec_extend(conversion->arena, &conversion->outcomes, outcomes);
    return TRESTLE_OK;
  }
  if (!module) job_take_error(&error);
  return job_fail(TRESTLE_FAILED, "%s: the result does not run, and nothing is written: %s",
                  conversion->path, error.message);
}

// Each signature of a GraphDef is loaded by its fetches, and so starts from the initial state.
static trestle_status replay_by_fetches(Conversion *conversion, Arena *arena) {
  Recording recording = conversion->recording, one = recording;
  trestle_status status = TRESTLE_OK;
  for (int i = 0; status == TRESTLE_OK && i < (recording.has_state ? 1 : recording.calls.count);
       i++) {
    RecordedCall call = recording.calls.items[i];
    if (recording.calls.count > 1 && strcmp(call.signature, DEFAULT_SIGNATURE) != 0)
      call = call_with_prefix(conversion->arena, call);
    Strs fetches = {0};
    FOR_EACH(output, call.outputs) vec_push(arena, &fetches, str(output.name));
    one.calls.items = &call;
    one.calls.count = 1;
    status = replay(conversion, arena, &one, fetches);
    arena_reset(arena);
  }
  return status;
}

static trestle_status check_result(Conversion *conversion, Arena *arena) {
  trestle_status status = run_source(conversion, arena);
  arena_reset(arena);
  if (status != TRESTLE_OK || conversion->why_unverified) return status;
  status = conversion->target->needs_fetches
               ? replay_by_fetches(conversion, arena)
               : replay(conversion, arena, &conversion->recording, (Strs){0});
  arena_reset(arena);
  const Outcome *outcome = first_wrong_result(conversion->outcomes);
  if (status != TRESTLE_OK) return status;
  if (outcome && !conversion->recording.draws_randomly) return blame(conversion, arena, outcome);
  FOR_EACH(each, conversion->outcomes) {
    if (each.loses_nonfinite)
      conversion->why_unverified = "the model gives NaNs or infinities that LiteRT does not keep";
  }
  if (outcome) conversion->why_unverified = "the model draws random numbers";
  if (conversion->why_unverified) conversion->outcomes.count = 0;
  return TRESTLE_OK;
}

static trestle_status quantize(Conversion *conversion) {
  Quantized result;
  trestle_status status = quantize_model(conversion->arena, conversion->path, conversion->held,
                                         conversion->options, &conversion->recording, &result);
  if (status != TRESTLE_OK) return status;
  conversion->held = result.content;
  conversion->op_count = result.op_count;
  conversion->quantization = result.report;
  return TRESTLE_OK;
}

static trestle_status commit(Conversion *conversion) {
  Error error;
  Str held = conversion->held;
  limits_check();
  // The flush checks that the source has not changed, before any byte goes into a pipe.
  if (!open_output(conversion, &error) || !output_flush(conversion->output, &error))
    return job_error(&error);
  if (held.size) fwrite(held.data, 1, held.size, conversion->output->stream);
  conversion->size += (int64_t)held.size;
  return output_commit(conversion->output, &error) ? TRESTLE_OK : job_error(&error);
}

static char *make_report(const Conversion *conversion, double seconds) {
  json_t *errors = json_array();
  FOR_EACH(outcome, conversion->outcomes) {
    json_array_append_new(
        errors, json_pack("{s:o, s:o, s:f}", "signature", json_text(outcome.signature), "output",
                          json_text(outcome.output), "error", outcome.difference));
  }
  const char *why = conversion->why_unverified;
  return json_finish(json_pack("{s:s, s:I, s:I, s:f, s:b, s:o*, s:o, s:O*}", "format",
                               conversion->target->name, "ops", (json_int_t)conversion->op_count,
                               "bytes", (json_int_t)conversion->size, "seconds", seconds,
                               "verified", !why, "why_unverified", why ? json_text(why) : NULL,
                               "errors", errors, "quantization", conversion->quantization));
}

static trestle_status convert(void *argument) {
  Conversion *conversion = argument;
  double start = clock_seconds();
  trestle_status status = options_for(FOR_CONVERTING, &conversion->options);
  if (status == TRESTLE_OK)
    status = choose_target(conversion->output_path, conversion->options, &conversion->target);
  if (status == TRESTLE_OK)
    status = check_quantization_options(conversion->options, conversion->target->name);
  if (status != TRESTLE_OK) return status;
  conversion->arena = arena_create(NULL);
  status = refuse_overwrite(conversion->arena, conversion->output_path, conversion->path, (Strs){0},
                            conversion->options);
  if (status != TRESTLE_OK) return status;
  Error error;
  if (!read_all_arrays(conversion->arena, conversion->options->inputs, &conversion->inputs, &error))
    return job_error(&error);
  Arena *step = arena_create(conversion->arena);
  status = write_result(conversion, step);
  arena_reset(step);
  if (conversion->options->no_verify)
    conversion->why_unverified = "--no-verify is given";
  else if (status == TRESTLE_OK)
    status = check_result(conversion, step);
  if (status == TRESTLE_OK && conversion->options->quantize) status = quantize(conversion);
  if (status == TRESTLE_OK) status = commit(conversion);
  if (status != TRESTLE_OK) return status;
  if (conversion->report) *conversion->report = make_report(conversion, clock_seconds() - start);
  return TRESTLE_OK;
}

trestle_status convert_model(const char *path, const char *output_path,
                             const trestle_options *options, char **report) {
  Conversion conversion = {
      .path = path, .output_path = output_path, .options = options, .report = report};
  if (report) *report = NULL;
  trestle_status status = job_run(options, convert, &conversion);
  arena_destroy(conversion.arena);
  if (status != TRESTLE_OK && report) {
    free(*report);
    *report = NULL;
  }
  return status;
}
