// Converting models, and running passes on MLIR text.
#include <stdlib.h>

#include "base/file.h"
#include "driver/convert.h"
#include "driver/job.h"
#include "rewrite/pipeline.h"
#include "text/text.h"

trestle_status trestle_convert(const char *path, const char *output_path,
                               const trestle_options *options, char **report) {
  return convert_model(path, output_path, options, report);
}

typedef struct {
  Str text;
  const char *pipeline;
  char **result;
  Arena *arena;
} Job;

static trestle_status run_job(void *argument) {
  Job *job = argument;
  job->arena = arena_create(NULL);
  Context *context = job_context(job->arena, "<text>");
  Pipeline *pipeline = pipeline_create(context);
  Error error;
  if (!pipeline_parse(pipeline, str(job->pipeline), &error))
    return job_fail(TRESTLE_BAD_CALL, "%s", error.message);
  Op *module =
      text_parse_module(context, without_bom(job->text), intern(context, str("<text>")), 1);
  if (!module || !verify(module) ||
      !pipeline_run(pipeline, module, &(PipelineHooks){.verify_each = true}))
    return TRESTLE_FAILED;
  Buffer printed = {.arena = job->arena};
  text_print(&printed, module, (PrintOptions){0});
  *job->result = strdup(buffer_str(&printed).data);
  if (!*job->result) out_of_memory();
  return TRESTLE_OK;
}

trestle_status trestle_opt(const char *text, size_t size, const char *pipeline, char **result) {
  Job job = {{text, size}, pipeline ? pipeline : "", result, NULL};
  *result = NULL;
  trestle_status status = job_run(NULL, run_job, &job);
  arena_destroy(job.arena);
  if (status == TRESTLE_OK) return status;
  free(*result);
  *result = NULL;
  return status;
}
