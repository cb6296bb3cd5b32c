// Loading a plugin that the user names.
#pragma once

#include "base/error.h"

typedef void (*LibraryEntry)(void);

// Loads the shared library at `path` for good, and finds its function `name`. `kind` says what the
// file should be, for the message.
LibraryEntry library_entry(const char *path, const char *name, const char *kind, Error *error);
