#include "driver/overwrite.h"

#include "base/output.h"
#include "driver/arrays.h"
#include "driver/job.h"

static trestle_status refuse_any(Arena *arena, const char *output, Strs sources, const char *role) {
  FOR_EACH(source, sources) {
    if (output_lies_on(arena, output, source.data))
      return job_fail(TRESTLE_BAD_CALL, "cannot write %s: that would overwrite %s, %s", output,
                      role, source.data);
  }
  return TRESTLE_OK;
}

trestle_status refuse_overwrite(Arena *arena, const char *output, const char *model, Strs inputs,
                                const trestle_options *options) {
  Strs others = {0};
  FOR_EACH(input, inputs) vec_push(arena, &others, str(arrays_path(input.data)));
  FOR_EACH(input, options->inputs) vec_push(arena, &others, str(arrays_path(input.data)));
  if (options->calibration) vec_extend(arena, &others, sample_files(arena, options->calibration));
  vec_extend(arena, &others, options->plugins);
  if (options->pjrt) vec_push(arena, &others, str(options->pjrt));
  trestle_status status =
      refuse_any(arena, output, model ? model_parts(arena, model) : (Strs){0}, "the source");
  return status != TRESTLE_OK ? status : refuse_any(arena, output, others, "an input");
}
