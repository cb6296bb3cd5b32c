// What the handles of libtensorflow point to, and how its calls become jobs.
#pragma once

#include <pthread.h>
#include <tensorflow/c/eager/c_api.h>

#include "base/limits.h"
#include "driver/session.h"
#include "plugin/internal.h"
#include "wire/graph.pb-c.h"

#define CPU_DEVICE "/job:localhost/replica:0/task:0/device:CPU:0"

typedef Vec(TF_Operation *) Operations;
typedef Vec(TF_Output) Outputs;

typedef struct {
  TF_DataType type;
  Shape shape; // It may be unranked, or have open dimensions.
  Vec(TF_Input) consumers;
} OperationOutput;

struct TF_Operation {
  TF_Graph *graph;
  const char *name, *type, *device;
  Str node_def;
  const Tf__Node *unpacked; // NULL until an attribute is asked for.
  Outputs inputs;
  Vec(OperationOutput) outputs; // None for an op that nothing declares.
  Operations control_inputs, control_outputs;
};

struct TF_Graph {
  Arena *arena;
  Budget *budget;
  atomic_int references; // The caller's, and one for each session.
  pthread_mutex_t lock;
  SessionGraph source;
  Operations operations;
  StrMap by_name;
  bool has_inferred_shapes;
};

struct TF_SessionOptions {
  int threads;
  double timeout;
  bool is_remote;
};

// Runs `body` as a job with a scratch arena, and sets the status. `code` is for a plain failure.
bool run_as_job(Budget *budget, double seconds, TF_Code code, TF_Status *status,
                trestle_status (*body)(Arena *scratch, void *argument), void *argument);
// The same with the graph's lock and budget.
bool with_graph(TF_Graph *graph, TF_Code code, TF_Status *status,
                trestle_status (*body)(Arena *scratch, void *argument), void *argument);
// Within that: adds the nodes of a GraphDef, which must last as long as the graph. If it fails, the
// graph stays as it was.
trestle_status graph_add(Arena *scratch, TF_Graph *graph, Str nodes);
// Splits "node:1", "node" or "^node".
TensorName split_edge(Arena *arena, Str edge);

// Gives an empty buffer a copy of the bytes.
bool fill_buffer(TF_Buffer *buffer, Str bytes, TF_Status *status);
static inline Str buffer_bytes(const TF_Buffer *buffer) {
  return buffer && buffer->length ? (Str){buffer->data, buffer->length} : str("");
}
