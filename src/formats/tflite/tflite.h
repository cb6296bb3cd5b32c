// LiteRT's .tflite files.
#pragma once

#include "base/error.h"
#include "base/sink.h"
#include "ir/handles.h"

// Gives a saved-model module in the tfl dialect, which borrows `content` and is not verified. A
// file without signatures gets serving_default, under the names of its tensors. External buffers
// are looked for beside `path`.
Op *read_tflite(Arena *scratch, Context *context, const char *path, Str content, Error *error);
// The files that hold the external buffers of a model. None unless it is a .tflite file.
Strs tflite_external_files(Arena *arena, const char *path);

// Writes the module's signatures and initializers, which hold only tfl ops and constants. Returns
// false after it has reported an error; that names all the ops that LiteRT has no kernel for.
bool write_tflite(Op *module, ByteSink *out);
