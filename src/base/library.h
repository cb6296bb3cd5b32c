// Loading a plugin that the user names.
#pragma once

#include "base/error.h"

// Opens a shared library for good, and gives the handle for `dlsym`. `kind` says what the file
// should be, for the message.
void *library_open(const char *path, const char *kind, Error *error);
