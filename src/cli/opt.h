// What the files of `trestle opt` share.
#pragma once

#include "driver/verify/blame.h"
#include "rewrite/pipeline.h"
#include "text/text.h"

// opt_flags.c

// A pass given as a flag; or, with no name, the text of -pass-pipeline.
typedef struct {
  Str name, text;
} OptStep;

typedef struct {
  const char *input, *output;
  Vec(OptStep) steps;
  bool help, list_dialects, print_reference, dump_pipeline;
  bool split_input, verify_diagnostics, verify_each, verify_numerics, allow_unregistered;
  PrintOptions print;
  Strs plugins;
  Strs print_before, print_after; // Names of passes.
  bool print_before_all, print_after_all, print_only_changes, print_module_scope;
  bool timing, emit_bytecode;
  bool without_effect; // Where the flags go that ask for what is always so.
} OptFlags;

bool opt_parse_flags(Arena *arena, int argc, char **argv, OptFlags *flags, Error *error);
void opt_print_help(void);

// opt_reference.c

void opt_print_reference(void);

// opt_source.c

typedef struct {
  Arena *arena;
  const char *name;
  Str text;
  Strs lines; // Split on first need.
} OptSource;

// Without their line breaks.
Strs opt_source_lines(OptSource *source);
// Writes to standard error, with the line and a caret if the place is in the source.
void opt_show(OptSource *source, Context *context, Severity severity, Loc loc, const char *message);

// opt_expected.c: -verify-diagnostics

typedef struct OptExpected OptExpected;

// Reads the `expected-error {{...}}` comments and their like.
OptExpected *opt_expected_read(OptSource *source);
DiagnosticSink opt_expected_sink(OptExpected *expected);
// Shows those that never came. Returns whether all went as expected.
bool opt_expected_finish(OptExpected *expected);

// opt_trace.c: IR dumps and timing

typedef struct {
  const char *name;
  double seconds;
} OptTime;

typedef struct {
  PipelineHooks hooks;
  Arena *arena;
  const OptFlags *flags;
  uint64_t hash_before;
  double step_start;
  Vec(OptTime) times;
  NumericsWatch *numerics; // NULL unless results are checked after each pass.
} OptTrace;

OptTrace opt_trace_start(Arena *arena, const OptFlags *flags);
// Adds the time since the last step ended to that of `name`.
void opt_trace_time(OptTrace *trace, const char *name);
void opt_trace_report(const OptTrace *trace);
