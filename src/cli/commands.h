// The commands of the executable. Each takes its own name as `argv[0]`, and returns the exit
// status.
#pragma once

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_CALL = 2 };

int command_opt(int argc, char **argv);
