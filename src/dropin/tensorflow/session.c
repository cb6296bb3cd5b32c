// Sessions and their options.
#include "driver/arrays.h"
#include "driver/job.h"
#include "driver/outputs.h"
#include "dropin/tensorflow/handles.h"
#include "kernels/threads.h"
#include "wire/proto.h"

enum { CONFIG_INTRA_OP_THREADS = 2, CONFIG_TIMEOUT = 11, RUN_TIMEOUT = 2 };

struct TF_Session {
  Arena *arena;
  Budget *budget;
  TF_Graph *graph;
  Session *core;
  double timeout;
  atomic_bool is_closed;
};

// Leaves `value` as it is if the field is absent. False if the message is malformed.
static bool read_integer(Str message, uint32_t number, int64_t *value) {
  for (ProtoField field; message.size;) {
    if (!proto_read_field(&message, &field)) return false;
    if (field.number == number) *value = (int64_t)field.bits;
  }
  return true;
}

TF_SessionOptions *TF_NewSessionOptions(void) { return calloc(1, sizeof(TF_SessionOptions)); }
void TF_DeleteSessionOptions(TF_SessionOptions *options) { free(options); }
void TF_SetTarget(TF_SessionOptions *options, const char *target) { options->is_remote = *target; }

void TF_SetConfig(TF_SessionOptions *options, const void *config, size_t size, TF_Status *status) {
  int64_t threads = 0, milliseconds = 0;
  if (!read_integer((Str){config, size}, CONFIG_INTRA_OP_THREADS, &threads) ||
      !read_integer((Str){config, size}, CONFIG_TIMEOUT, &milliseconds)) {
    status_fail(status, TF_INVALID_ARGUMENT, "it is no ConfigProto");
    return;
  }
  options->threads = (int)min_int(max_int(threads, 0), MAX_THREADS);
  options->timeout = (double)max_int(milliseconds, 0) / 1000;
  status_ok(status);
}

typedef struct {
  TF_Graph *graph;
  TF_SessionOptions options;
  const char *folder; // Of a SavedModel, or NULL.
  const char *const *tags;
  int tag_count;
  Str meta_graph;
  TF_Session *session;
} Opening;

static trestle_status load_saved_model(Arena *scratch, Opening *opening, Session *session) {
  TF_Graph *graph = opening->graph;
  Strs tags = {0};
  for (int i = 0; i < opening->tag_count; i++) vec_push(scratch, &tags, str(opening->tags[i]));
  SavedModelOrigin origin = {.arena = graph->arena};
  trestle_status status = session_restore(session, opening->folder, tags, &origin);
  if (status != TRESTLE_OK) return status;
  opening->meta_graph = origin.meta_graph;
  graph->source = (SessionGraph){str(""), origin.op_list, true};
  return graph_add(scratch, graph, origin.graph);
}

static trestle_status open_session(Arena *scratch, void *argument) {
  Opening *opening = argument;
  TF_Graph *graph = opening->graph;
  Arena *arena = arena_create(scratch);
  TF_Session *session = NEW(arena, TF_Session);
  // As in TensorFlow, where the environment overrides the default.
  const char *variable = getenv("TF_NUM_INTRAOP_THREADS");
  int64_t threads = opening->options.threads;
  if (!threads && variable && str_to_int(str(variable), &threads))
    threads = min_int(max_int(threads, 0), MAX_THREADS);
  *session = (TF_Session){
      arena, graph->budget, graph, session_create(arena, (int)threads), opening->options.timeout,
      false};
  trestle_status status =
      opening->folder ? load_saved_model(scratch, opening, session->core) : TRESTLE_OK;
  if (status != TRESTLE_OK) return status;
  arena_set_parent(arena, NULL);
  graph->references++;
  opening->session = session;
  return TRESTLE_OK;
}

static TF_Session *new_session(Opening *opening, const TF_SessionOptions *options,
                               TF_Status *status) {
  if (options) opening->options = *options;
  if (opening->options.is_remote)
    status_fail(status, TF_UNIMPLEMENTED, "TF_SetTarget: Trestle's sessions are local");
  else if (opening->folder && opening->graph->operations.count)
    status_fail(status, TF_INVALID_ARGUMENT, "the graph is not empty");
  else
    with_graph(opening->graph, TF_NOT_FOUND, status, open_session, opening);
  return opening->session;
}

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options, TF_Status *status) {
  return new_session(&(Opening){.graph = graph}, options, status);
}

TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options,
                                         const TF_Buffer *run_options UNUSED, const char *folder,
                                         const char *const *tags, int tag_count, TF_Graph *graph,
                                         TF_Buffer *meta_graph_def, TF_Status *status) {
  Opening opening = {graph, .folder = folder, .tags = tags, .tag_count = tag_count};
  TF_Session *session = new_session(&opening, options, status);
  if (!session || !meta_graph_def || fill_buffer(meta_graph_def, opening.meta_graph, status))
    return session;
  TF_DeleteSession(session, NULL);
  return NULL;
}

// Each run sees the graph as it is.
void TF_ExtendSession(TF_Session *session UNUSED, TF_Status *status) { status_ok(status); }

void TF_CloseSession(TF_Session *session, TF_Status *status) {
  if (session) session->is_closed = true;
  status_ok(status);
}

void TF_DeleteSession(TF_Session *session, TF_Status *status) {
  status_ok(status);
  if (!session) return;
  TF_Graph *graph = session->graph;
  arena_destroy(session->arena);
  TF_DeleteGraph(graph);
}

typedef struct {
  TF_Session *session;
  const TF_Output *inputs, *outputs;
  TF_Tensor *const *input_values;
  TF_Tensor **output_values;
  const TF_Operation *const *targets;
  int input_count, output_count, target_count;
} Run;

static bool add_name(Arena *arena, const Run *run, const TF_Operation *operation, int index,
                     TensorNames *names) {
  if (!operation || operation->graph != run->session->graph) return false;
  vec_push(arena, names, (TensorName){operation->name, index});
  return true;
}

static bool name_tensors(Arena *arena, const Run *run, SessionRun *request) {
  bool are_known = true;
  for (int i = 0; are_known && i < run->input_count; i++)
    are_known = run->input_values[i] &&
                add_name(arena, run, run->inputs[i].oper, run->inputs[i].index, &request->feeds);
  for (int i = 0; are_known && i < run->output_count; i++)
    are_known = run->outputs[i].index >= 0 && add_name(arena, run, run->outputs[i].oper,
                                                       run->outputs[i].index, &request->fetches);
  for (int i = 0; are_known && i < run->target_count; i++)
    are_known = add_name(arena, run, run->targets[i], WHOLE_NODE, &request->targets);
  return are_known;
}

static void release_output(void *data UNUSED, size_t size UNUSED, void *kept) { output_free(kept); }

static void free_results(void *argument) {
  const SessionRun *request = argument;
  for (int i = 0; i < request->fetches.count; i++) output_free(request->results[i]);
}

// It takes the result, unless that holds strings.
static TF_Tensor *output_tensor(trestle_tensor **result) {
  trestle_tensor *kept = *result;
  Tensor tensor;
  if (!tensor_of_array(kept, &tensor, &(Error){0})) return NULL;
  if (tensor.dtype == DT_STRING) return tensor_duplicate(&tensor);
  *result = NULL;
  return TF_NewTensor((TF_DataType)kept->dtype, kept->dims, kept->rank, tensor.data,
                      tensor_size(&tensor), release_output, kept);
}

static trestle_status run_session(Arena *scratch, void *argument) {
  const Run *run = argument;
  TF_Graph *graph = run->session->graph;
  SessionRun *request = NEW(scratch, SessionRun);
  if (!name_tensors(scratch, run, request))
    return job_fail(TRESTLE_FAILED,
                    "a feed, a fetch or a target is NULL, or not of the session's graph");
  trestle_tensor *values = NEW_ARRAY(scratch, trestle_tensor, run->input_count);
  Tensor *views = NEW_ARRAY(scratch, Tensor, run->input_count);
  for (int i = 0; i < run->input_count; i++) {
    views[i] = tensor_view(scratch, run->input_values[i]);
    values[i] = array_of_tensor(NULL, &views[i]);
  }
  request->values = values;
  request->results = NEW_ARRAY(scratch, trestle_tensor *, run->output_count);
  arena_defer(scratch, free_results, request);
  pthread_mutex_lock(&graph->lock);
  request->graph = graph->source;
  pthread_mutex_unlock(&graph->lock);
  trestle_status status = session_run(run->session->core, scratch, request);
  for (int i = 0; status == TRESTLE_OK && i < run->output_count; i++)
    if (!(run->output_values[i] = output_tensor(&request->results[i]))) out_of_memory();
  return status;
}

void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *inputs,
                   TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                   TF_Tensor **output_values, int output_count, const TF_Operation *const *targets,
                   int target_count, TF_Buffer *run_metadata UNUSED, TF_Status *status) {
  for (int i = 0; i < output_count; i++) output_values[i] = NULL;
  int64_t milliseconds = 0;
  Run run = {session, inputs,      outputs,      input_values, output_values,
             targets, input_count, output_count, target_count};
  if (session->is_closed)
    status_fail(status, TF_CANCELLED, "the session has been closed");
  else if (!read_integer(buffer_bytes(run_options), RUN_TIMEOUT, &milliseconds))
    status_fail(status, TF_INVALID_ARGUMENT, "the options are no RunOptions");
  else if (run_as_job(session->budget,
                      milliseconds > 0 ? (double)milliseconds / 1000 : session->timeout,
                      TF_INVALID_ARGUMENT, status, run_session, &run))
    return;
  for (int i = 0; i < output_count; i++) {
    TF_DeleteTensor(output_values[i]);
    output_values[i] = NULL;
  }
}
