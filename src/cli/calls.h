// What the commands that call a model share.
#pragma once

#include "cli/commands.h"

// It lives as long as the request's arena.
typedef struct {
  trestle_model *model;
  trestle_runner *runner;
} OpenModel;

// These return the exit status.

// Loads the signatures that the request's calls name.
int open_model(const Request *request, const char *path, OpenModel *open);
// Finds the call's signature, and reads its inputs or makes them up.
int prepare_call(Arena *arena, const OpenModel *open, const CallRequest *call,
                 const trestle_signature **signature, Arrays *inputs);
// Prints a pipeline with the named ones in it expanded.
int print_pipeline(Arena *arena, const char *text);
