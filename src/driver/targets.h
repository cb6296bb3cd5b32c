// The formats that a model converts to.
#pragma once

#include "base/sink.h"
#include "driver/options.h"

typedef struct {
  const char *name;
  const char *suffix; // That chooses it when `--to` is absent, or NULL.
  // Appends the passes that prepare a module for `write`.
  void (*add_passes)(Buffer *pipeline, const trestle_options *options);
  // Returns false, with nothing written, after it has reported an error.
  bool (*write)(Op *module, ByteSink *out);
  bool needs_fetches; // The file does not say which tensors are its outputs.
} Target;

trestle_status choose_target(const char *output_path, const trestle_options *options,
                             const Target **chosen);
