// Reading the command line, and the help that describes it.
#pragma once

#include "cli/commands.h"

typedef struct {
  const char *name;
  const char *synopsis, *summary, *examples;
  int model_count;
  int option_use;    // Which of the library's options it takes, such as FOR_LOADING.
  const char *flags; // The keys of its own flags.
  int (*run)(const Request *request);
} Command;

// Sets `*command` if there is one to run; otherwise help or an error has been printed. Returns the
// exit status. `commands` ends in an entry without a name.
int read_command_line(int argc, char **argv, const Command *commands, Request *request,
                      const Command **result);
