#include "cli/calls.h"

#include <stdio.h>

#include "driver/job.h"
#include "driver/runner.h"
#include "rewrite/pipeline.h"

static void free_model(void *model) { trestle_model_free(model); }

int open_model(const Request *request, const char *path, OpenModel *open) {
  trestle_status status = TRESTLE_OK;
  FOR_EACH(call, request->calls) {
    if (status == TRESTLE_OK)
      status = trestle_options_set(request->options, "signature", call.signature);
  }
  if (status == TRESTLE_OK) status = trestle_model_load(path, request->options, &open->model);
  if (status != TRESTLE_OK) return exit_status(status);
  arena_defer(request->arena, free_model, open->model);
  return exit_status(runner_in_arena(request->arena, open->model, &open->runner));
}

int prepare_call(Arena *arena, const OpenModel *open, const CallRequest *call,
                 const trestle_signature **signature, Arrays *inputs) {
  trestle_status status = trestle_model_find_signature(open->model, call->signature, signature);
  if (status != TRESTLE_OK) return exit_status(status);
  Error error;
  InputMaker maker = {.open_dim = 1, .int_limit = 2, .open_rank = -1};
  bool has_inputs = call->inputs.count ? read_all_arrays(arena, call->inputs, inputs, &error)
                                       : make_inputs(arena, *signature, &maker, inputs, &error);
  return has_inputs ? 0 : exit_with(EXIT_BAD_INPUT, "%s", error.message);
}

int print_pipeline(Arena *arena, const char *text) {
  Pipeline *pipeline = pipeline_create(job_context(arena, ""));
  Error error;
  if (!pipeline_parse(pipeline, str(text), &error))
    return exit_with(EXIT_BAD_INPUT, "%s", error.message);
  Buffer expanded = {.arena = arena};
  pipeline_print(pipeline, &expanded);
  puts(buffer_str(&expanded).data);
  return 0;
}
