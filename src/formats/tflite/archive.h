// The zip archive of label files that may follow a model. Its offsets count from the file's start.
#pragma once

#include "base/str.h"

// A copy of the archive at the end of `file` that stands by itself. Empty if there is none.
Str archive_extract(Arena *arena, Str file);
// Copies such an archive to `place`, which lies `position` bytes into a file.
void archive_embed(Str archive, char *place, size_t position);
