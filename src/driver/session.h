// A TensorFlow session: it runs any part of a graph, and its variables and tables last from run to
// run. Any number of threads may use one at once.
//
// Each set of feeds, fetches and targets is compiled on its first run, as a model of its own. It
// takes the variables that it does not write for constants. If another run then writes one of them,
// it is compiled once more, with that one as a variable.
#pragma once

#include <trestle/trestle.h>

#include "formats/saved_model/origin.h"

typedef struct Session Session;

// A GraphDef. Its bytes need last only for the run, and a later run's may have more nodes.
typedef struct {
  Str nodes, op_list;
  bool trusts_output_shapes;
} SessionGraph;

enum { WHOLE_NODE = -1 };

typedef struct {
  const char *node;
  int index; // Of its output, or WHOLE_NODE for a target.
} TensorName;
typedef Vec(TensorName) TensorNames;

typedef struct {
  SessionGraph graph;
  TensorNames feeds, fetches, targets;
  const trestle_tensor *values; // One for each feed, without names.
  trestle_tensor **results;     // Gets one for each fetch, which `output_free` frees.
} SessionRun;

// These are called within a job, whose budget must last as long as the session.

// It lives in `arena`, which is best a root of its own. `threads` may be 0, for the default.
Session *session_create(Arena *arena, int threads);
// Gives a new session the variables and tables of a SavedModel, and `origin` its graph.
trestle_status session_restore(Session *session, const char *path, Strs tags,
                               SavedModelOrigin *origin);
// `scratch` must be destroyed before the thread's next run, and before the session.
trestle_status session_run(Session *session, Arena *scratch, const SessionRun *run);
