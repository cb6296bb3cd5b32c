// Finds the pass, and the node, at which a model's results change.
#pragma once

#include "driver/verify/recording.h"
#include "driver/verify/snapshot.h"

// The first node of `after` whose value differs from that of the node of the same name in `before`,
// or NULL.
const char *find_diverging_node(Arena *arena, Str before, Str after, const trestle_options *options,
                                const Recording *recording);

typedef struct {
  Arena *arena;
  const char *path;
  const trestle_options *options;
  const Recording *recording;
  Str last_good;          // A snapshot of the module as it last agreed with the recording.
  Arena *last_good_arena; // What holds it, once this has taken one. Start it as NULL.
} NumericsWatch;

// Records what a module gives on seeded inputs. NULL if it cannot run.
NumericsWatch *watch_numerics(Arena *arena, const char *path, Op *module, Error *error);
// To be called after each pass. Fails with a message that names the pass and the node if the module
// no longer agrees with the recording. A module that cannot run at this stage gets a warning.
bool numerics_hold(NumericsWatch *watch, const Pass *pass, Op *module, Error *error);
