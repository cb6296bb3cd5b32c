// Loads a model of any kind into a module.
#pragma once

#include "ir/handles.h"

typedef struct SavedModelOrigin SavedModelOrigin; // saved_model/origin.h

// Each list may be empty.
typedef struct {
  Strs signatures; // Those to keep; by default all. The name "" stands for the default signature.
  Strs tags;       // Of a SavedModel's graph; by default the only graph, or the one tagged "serve".
  Strs fetches;    // A GraphDef's outputs; by default the nodes that nothing uses.
  // If this is set, a SavedModel is not imported. The names of its signatures are added to it, in
  // the context's arena, and loading gives NULL without an error.
  Strs *names_only;
  // If this is set, it is filled in for a SavedModel.
  SavedModelOrigin *origin;
  // A SavedModel then needs no signature, and each variable of its graph is a global tensor. The
  // origin, which must be set, gets a copy of the graph.
  bool wants_all_variables;
} LoadOptions;

// Finds and reads the model's main file, and sets `path` to it. Returns false after it has reported
// an error.
bool read_model_file(Context *context, const char **path, Str *content);
// Tells the kind of model from the content, which must last as long as the context, and gives a
// verified module, whose entry points formats/signature.h lists. A SavedModel or a GraphDef comes
// in the tf_executor and tf_saved_model dialects. Returns NULL after it has reported an error.
Op *load_model_content(Context *context, const char *path, Str content, const LoadOptions *options);

// The files and folders that belong to the model at `path`, or would if they were there.
Strs model_parts(Arena *arena, const char *path);
