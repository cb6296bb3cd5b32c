// LiteRT's .tflite files.
#pragma once

#include "base/error.h"
#include "base/sink.h"
#include "base/tensor.h"
#include "ir/handles.h"

// Gives a saved-model module in the tfl dialect, which borrows `content` and is not verified. A
// file without signatures gets serving_default, under the names of its tensors. External buffers
// are looked for beside `path`.
Op *read_tflite(Arena *scratch, Context *context, const char *path, Str content, Error *error);
// A subgraph as LiteRT's interpreter runs it: on the subgraph's inputs, in their order.
typedef struct {
  int subgraph;
  Ints outputs;  // The tensors that it gives.
  Shape *inputs; // In place of the file's shapes. They may have open dimensions.
} TfliteEntry;

// A variable tensor, and the runtime's variable that holds it.
typedef struct {
  int64_t subgraph, tensor;
  const char *variable;
} TfliteState;

typedef struct {
  Vec(TfliteEntry) entries;
  // Unless the shapes are the file's, those that it gives the other tensors don't hold either.
  enum { FILE_SHAPES, OTHER_DIMENSIONS, OTHER_RANKS } shapes;
  Arena *arena;
  Vec(TfliteState) states; // Reading adds them, in `arena`.
} TfliteView;

// Like `read_tflite`, but the module's signatures are the view's entries, in their order.
Op *read_tflite_view(Arena *scratch, Context *context, const char *path, Str content,
                     TfliteView *view, Error *error);
// The files that hold the external buffers of a model. None unless it is a .tflite file.
Strs tflite_external_files(Arena *arena, const char *path);

// Writes the module's signatures and initializers, which hold only tfl ops and constants. Returns
// false after it has reported an error; that names all the ops that LiteRT has no kernel for.
bool write_tflite(Op *module, ByteSink *out);
