// Reads a SavedModel: its signatures, its init op, and the variables and assets that they use.
#pragma once

#include "base/error.h"
#include "formats/model.h"

// `content` is the SavedModel message, in binary. The module is not verified.
Op *import_saved_model(Arena *scratch, Context *context, const char *folder, Str content,
                       const LoadOptions *options, Error *error);
