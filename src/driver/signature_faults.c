#include "driver/signature_faults.h"

#include "driver/job.h"
#include "driver/source.h"
#include "ir/verify.h"
#include "rewrite/pipeline.h"

// Each attempt reads the whole graph, so this keeps the time linear in its size.
enum { MAX_ATTEMPTS = 64 };

static Strs signature_names(Arena *arena, const char *path, const trestle_options *options) {
  Context *context = job_context(arena, path);
  Strs names = {0};
  Str content;
  LoadOptions load = load_options(arena, options);
  load.names_only = &names;
  if (read_model_file(context, &path, &content)) load_model_content(context, path, content, &load);
  job_take_error(&(Error){0});
  return names;
}

// NULL if it loads.
static const char *fault_of(Arena *arena, const char *path, const trestle_options *options,
                            Str name) {
  trestle_options alone = *options;
  alone.signatures = (Strs){&name, 1, 0};
  alone.shapes = (Strs){0}; // They may name the inputs of another.
  Arena *ir = arena_create(arena);
  Op *module;
  bool loads = load_source(job_context(ir, path), path, &alone, &module) == TRESTLE_OK &&
               run_passes(module, pipeline_for_running(arena, options)) && verify(module);
  arena_destroy(ir);
  Error error;
  job_take_error(&error);
  Str reason = str(error.message);
  str_consume(&reason, format(arena, "%s: ", path));
  return loads ? NULL : str_copy(arena, reason);
}

SignatureFaults sort_signatures(Arena *arena, const char *path, const trestle_options *options,
                                Strs *sound) {
  Arena *scratch = arena_create(arena);
  Strs names = signature_names(scratch, path, options);
  SignatureFaults faults = {0};
  for (int i = 0; names.count > 1 && names.count <= MAX_ATTEMPTS && i < names.count; i++) {
    Str name = str(str_copy(arena, names.items[i]));
    const char *reason = fault_of(arena, path, options, name);
    if (reason)
      vec_push(arena, &faults, (SignatureFault){name, reason});
    else
      vec_push(arena, sound, name);
  }
  arena_destroy(scratch);
  return faults;
}
