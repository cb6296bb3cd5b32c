// What the passes share that lower the ops of tf_device to islands.
#pragma once

#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

#define LEGACY_EXPORT "legacy-graph-export"
#define LEGACY_EXPORT_OPTIONS                                                                      \
  PASS_OPTIONS({LEGACY_EXPORT, OPTION_FLAG, "true",                                                \
                "Leave islands whole and fetch the idle ones, for tf-executor-break-up-islands",   \
                NULL})

// Notes on the ops of the island that they are in one branch of a group, within the groups that
// `parent` is in. `kind` is 'r' for replicas, and 'p' for the regions of a parallel_execute.
void mark_branch(Op *island, const Op *parent, char kind, int group, int branch);
// Replaces an island by the `parts` that stand before it, and its outputs by `outputs`.
void replace_by_parts(PassRun *run, Op *island, Ops parts, Values outputs);
// Gives each op an island of its own, unless the export is the legacy one.
void finish_islands(PassRun *run);
