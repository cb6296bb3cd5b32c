// Keeps the catalog in step with the configuration and with the folders of versions.
#pragma once

#include "base/vec.h"

// The numbers of the folders in `base_path`, the highest first.
Ints versions_on_disk(Arena *arena, const char *base_path);

// Loads what is to be served, and starts a thread that goes on looking. False if the configuration
// is not valid, or a lone model does not load; it has then said why.
bool versions_start(void);
// Once no exchange is left: ends the thread, and frees the versions.
void versions_stop(void);
