// The options of the API, which are the long flags of the commands.
#pragma once

#include <trestle/trestle.h>

#include "formats/model.h"

// What an option is for.
enum { FOR_LOADING = 1, FOR_CONVERTING = 2, FOR_COMPARING = 4 };

typedef struct {
  const char *name;
  const char *placeholder; // For its value in the help, or NULL if it takes none.
  int uses;
  enum { SETS_FLAG, SETS_COUNT, SETS_BYTES, SETS_NUMBER, SETS_LIMIT, SETS_TEXT, ADDS_TEXT } kind;
  size_t offset;       // Of its field, whose type goes with the kind.
  const char *choices; // "a|b", or NULL for any value.
  const char *summary;
} OptionSpec;

// It ends in an entry without a name.
extern const OptionSpec option_specs[];

struct trestle_options {
  Arena *arena;
  uint64_t given; // A bit for each entry of `option_specs`.

  int64_t threads;
  Strs plugins, signatures, fetches, shapes, carries, inputs;
  const char *tags, *precision;
  int64_t batch;
  int64_t max_memory;
  double timeout;
  const char *files, *variables;
  // These two have no flags. They are for the programs of a session, and for a server's batches.
  struct SharedResources *shared;
  bool finds_independent_rows;

  bool mpi;
  const char *pjrt;
  Strs pjrt_options;

  const char *to, *target;
  int64_t devices;
  bool no_verify, allow_flex, allow_custom_ops;

  const char *quantize, *calibration, *ranges, *io_type, *block_size;
  double max_error; // 0 for the default, and infinite for none.
  Strs keep_float;
  // Told how far a long step has come. May be NULL.
  void (*show_progress)(const char *step, int64_t done, int64_t total);
};

static inline bool maps_files(const trestle_options *options) {
  return options && options->files && !strcmp(options->files, "map");
}

static inline bool keeps_variables(const trestle_options *options) {
  return options->variables && !strcmp(options->variables, "keep");
}

static inline bool keeps_trained_ranges(const trestle_options *options) {
  return options && options->quantize && !strcmp(options->quantize, "int8");
}

// The defaults in place of NULL. Fails if an option was given that is not for that use.
trestle_status options_for(int use, const trestle_options **options);
LoadOptions load_options(Arena *arena, const trestle_options *options);
const char *pipeline_for_running(Arena *arena, const trestle_options *options);
