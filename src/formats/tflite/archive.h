// The zip archive of label files that may follow a model. Its offsets count from the file's start.
#pragma once

#include "base/str.h"

// A copy of the archive at the end of `file` that stands by itself. Empty if there is none.
Str archive_extract(Arena *arena, Str file);
// A copy of such an archive that is to lie `position` bytes into a file.
Str archive_embed(Arena *arena, Str archive, size_t position);
