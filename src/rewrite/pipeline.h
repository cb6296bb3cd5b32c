// The pass manager. A pipeline is text such as
// "inline,func.func(canonicalize{top-down=false},cse)".
//
// A pass whose anchor is not the op at hand runs on that op's children of its kind.
#pragma once

#include "base/error.h"
#include "rewrite/pass.h"

typedef struct Pipeline Pipeline;

// An empty pipeline for modules, which lives in the context.
Pipeline *pipeline_create(Context *context);
// Appends the passes of `text`, which may be wrapped in "builtin.module(...)". The message for an
// unknown pass suggests the nearest name.
bool pipeline_parse(Pipeline *pipeline, Str text, Error *error);
// Appends one pass. `options` is like `a=1 b="x y" c`.
bool pipeline_add(Pipeline *pipeline, Str name, Str options, Error *error);
// Text that parses back to the same pipeline, with the named pipelines expanded.
void pipeline_print(const Pipeline *pipeline, Buffer *out);

// The hooks may be NULL. `after` may fail the pipeline, once it has reported why.
typedef struct PipelineHooks {
  bool verify_each;
  void (*before)(struct PipelineHooks *, const Pass *pass, Op *op);
  bool (*after)(struct PipelineHooks *, const Pass *pass, Op *op);
} PipelineHooks;

// `hooks` may be NULL. Returns false after an error has been reported.
bool pipeline_run(const Pipeline *pipeline, Op *op, PipelineHooks *hooks);
// Parses and runs a pipeline on `op`, which need not be a module: for passes made of other passes.
bool run_passes(Op *op, const char *text);
