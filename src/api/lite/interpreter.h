// A .tflite file as LiteRT's interpreter presents it: subgraphs of numbered tensors, which the
// caller resizes, fills and reads. Both libtensorflowlite_c and `trestle.lite` stand on this. It is
// exported for the latter alone, which mirrors the structures here, and is no part of the API.
//
// The file is compiled on the first allocation, with one signature for each subgraph that can be
// called. It is compiled again only for an input whose shape the compiled code does not take.
#pragma once

#include <stdatomic.h>
#include <tensorflow/lite/c/common.h>
#include <trestle/trestle.h>

#include "base/limits.h"
#include "base/map.h"
#include "formats/tflite/tflite.h"

typedef Vec(int) TensorIndices;
typedef Vec(const char *) LiteNames;

// A file or a caller's bytes, which several interpreters may share.
typedef struct {
  Arena *arena;
  atomic_int references;
  const char *path;
  Str content;
} LiteFile;

typedef struct LiteInterpreter LiteInterpreter;

// A variable tensor, which mirrors a variable of the compiled model.
typedef struct {
  TfLiteTensor *tensor;
  struct Resource *variable;
  void *mirrored; // The tensor's bytes when they last agreed.
} LiteVariable;

typedef struct {
  Vec(TfLiteTensor) tensors;
  TensorIndices inputs, outputs;
  TensorIndices results; // The outputs, and then any other tensors that are kept.
  unsigned version;      // It changes whenever a tensor's shape or address does.
  bool is_allocated, has_output_shapes;

  LiteInterpreter *interpreter;
  int entry;              // Its position in the view, or -1 if it cannot be called.
  trestle_tensor *arrays; // The inputs, as a call takes them.
  Vec(LiteVariable) variables;
  StrMap output_shapes; // For the shapes of the inputs.
} LiteSubgraph;

typedef struct {
  const char *key;
  LiteSubgraph *subgraph;
  LiteNames input_names, output_names;
  TensorIndices inputs, outputs;
} LiteSignature;

struct LiteInterpreter {
  Vec(LiteSubgraph) subgraphs;
  Vec(LiteSignature) signatures;

  Arena *root;            // Holds the file, which must outlast what the others hold.
  Arena *arena, *scratch; // The second lasts for one request.
  Budget *budget;
  LiteFile *file;
  int threads;
  atomic_bool is_cancelled;
  TfliteView view;
  bool is_compiled;     // The model takes the shapes of the view.
  trestle_model *model; // NULL until the first allocation.
  trestle_runner *runner;
};

// `content` stands for the file if it is not NULL, and is then borrowed.
TRESTLE_API trestle_status trestle_lite_file_open(const char *path, const void *content,
                                                  size_t size, LiteFile **file);
TRESTLE_API void trestle_lite_file_release(LiteFile *file);

// If `keeps_all`, every tensor of the first subgraph has its value after an invocation.
TRESTLE_API trestle_status trestle_lite_create(LiteFile *file, int threads, bool keeps_all,
                                               LiteInterpreter **interpreter);
TRESTLE_API void trestle_lite_free(LiteInterpreter *interpreter);
// NULL if `index` is out of range.
TRESTLE_API LiteSubgraph *trestle_lite_subgraph(const LiteInterpreter *interpreter, int index);
TRESTLE_API LiteSignature *trestle_lite_signature(const LiteInterpreter *interpreter, int index);

// `index` is that of an input's tensor.
TRESTLE_API trestle_status trestle_lite_resize(LiteSubgraph *subgraph, int index, const int *dims,
                                               int rank);
// Does nothing unless it is the first, or follows a change of shape. It resets the variable
// tensors.
TRESTLE_API trestle_status trestle_lite_allocate(LiteSubgraph *subgraph);
// After an allocation: gives the outputs the shapes that they will have. Where the compiler does
// not know them, that takes a run on zeros, with a state of its own.
TRESTLE_API trestle_status trestle_lite_size_outputs(LiteSubgraph *subgraph);
trestle_status trestle_lite_invoke(LiteSubgraph *subgraph);
TRESTLE_API void trestle_lite_reset_variables(LiteSubgraph *subgraph);
// Gives a tensor of strings that many bytes. False if memory has run out.
TRESTLE_API bool trestle_lite_resize_strings(TfLiteTensor *tensor, size_t size);

// The rest is for the files of this folder, within a job.

// tensors.c
DType lite_dtype(TfLiteType type);
TfLiteType lite_type(DType dtype);
// Unwinds if the rank is beyond MAX_RANK.
Shape lite_shape(const TfLiteTensor *tensor);
// Returns whether that is a change. The data stay where they are until the next function.
bool lite_set_shape(TfLiteTensor *tensor, Ints dims);
// Makes room for its elements, which are zeros if it had too little.
void lite_allocate_tensor(TfLiteTensor *tensor);
// Sets its shape and its elements. Returns whether the shape or the address has changed.
bool lite_store(TfLiteTensor *tensor, const trestle_tensor *value);
void lite_release_tensor(TfLiteTensor *tensor);

// describe.c: fills in the subgraphs and the signatures.
bool lite_describe(LiteInterpreter *interpreter, bool keeps_all, Error *error);

// compile.c: sees to it that the model takes the subgraph's inputs as they are.
trestle_status lite_compile(LiteSubgraph *subgraph);

// variables.c: before and after an invocation.
void lite_push_variables(LiteSubgraph *subgraph);
void lite_pull_variables(LiteSubgraph *subgraph);
