#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "opt")) return command_opt(argc - 1, argv + 1);
  fputs("usage: trestle opt [FILE] [flags]\n", stderr);
  return EXIT_BAD_CALL;
}
