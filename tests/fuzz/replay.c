// Runs a fuzz target on each file of the command line.
#include <stdio.h>

#include "base/file.h"
#include "targets.h"

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    Arena *arena = arena_create(NULL);
    Str content;
    Error error;
    bool is_read = file_read(arena, argv[i], &content, &error);
    fprintf(stderr, "%s\n", is_read ? argv[i] : error.message);
    // A copy, so that AddressSanitizer sees where it ends.
    if (is_read)
      LLVMFuzzerTestOneInput(arena_copy(arena, content.data, content.size), content.size);
    arena_destroy(arena);
    if (!is_read) return 1;
  }
  return 0;
}
