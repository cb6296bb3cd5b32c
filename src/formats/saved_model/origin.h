// What it takes to go back to a SavedModel once it is loaded: where its files are, and where in the
// checkpoint each variable and table has its value.
#pragma once

#include "base/str.h"
#include "formats/model.h"

typedef enum { SAVED_VARIABLE, SAVED_TABLE_KEYS, SAVED_TABLE_VALUES } SavedPart;

typedef struct {
  Str resource; // The name of its variable or table.
  SavedPart part;
  Str key, slice; // As `bundle_read` takes them.
} SavedTensor;
typedef Vec(SavedTensor) SavedTensors;

// Start one as `{.arena = arena}`. All that it holds is copied into that.
struct SavedModelOrigin {
  Arena *arena;
  const char *folder;      // A real path. NULL if the model is no SavedModel.
  const char *graph_file;  // Its name in the folder.
  _Atomic uint64_t digest; // Of the checkpoint, or 0 if none of it was needed.
  SavedTensors tensors;
  Strs signatures;                // Each entry of the map of SignatureDefs, serialised.
  Str meta_graph, graph, op_list; // Only if all variables were asked for.
};

// The names of the files and folders that a SavedModel may have. The list ends in NULL.
extern const char *const saved_model_parts[];

void origin_set_files(SavedModelOrigin *origin, const char *graph_path, const char *folder);
// The last two lie within the first.
void origin_set_graph(SavedModelOrigin *origin, Str meta_graph, Str graph, Str op_list);
void origin_add_tensor(SavedModelOrigin *origin, SavedTensor tensor);
