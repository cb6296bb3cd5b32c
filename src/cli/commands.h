// The commands of the executable. Each returns the exit status.
#pragma once

#include "driver/arrays.h"

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_CALL = 2 };

// One call of a model. `--then` starts the next.
typedef struct {
  const char *signature; // NULL for the default one.
  Strs inputs;
  const char *output;
} CallRequest;
typedef Vec(CallRequest) CallRequests;

// A command line, once its flags are read.
typedef struct {
  Arena *arena;
  Strs models;
  trestle_options *options;
  CallRequests calls;                    // At least one.
  int64_t runs;                          // 0 if it is not given.
  const char *trace, *save, *checkpoint; // Each may be NULL.
  bool profile, json, dot, print_pipeline;
  // All that `opt` has, as it reads LLVM's style of flags itself. `argv[0]` is its name.
  int argc;
  char **argv;
} Request;

int command_run(const Request *request);
int command_bench(const Request *request);
int command_convert(const Request *request);
int command_inspect(const Request *request);
int command_diff(const Request *request);
int command_opt(const Request *request);

// "14.2 M", for a unit to follow.
typedef struct {
  char text[32];
} Amount;
Amount scaled_amount(double value);
// Prints text from a model so that it cannot steer the terminal.
void print_escaped(Str text);
// The same on standard error, and with its line breaks and tabs.
void print_message(Str text);
// These print a message on standard error, and return the exit status.
int exit_with(int status, const char *pattern, ...) PRINTF_LIKE(2);
// For a call of the API, which may have succeeded.
int exit_status(trestle_status status);
// Says that a file has changed under the command, unless that has been said.
int exit_as_changed(const char *path);
// Comes before a result is printed. It fails if a mapped file has changed under the command.
int check_mapped_files(void);
