// Uses TensorFlow's session API as a program would, and prints all that it learns.
//
//   session_program MODEL PREFIX STEP...
//
// A step is "list", "?NODE" for a node's attributes, or a run: words such as "x=2x3" (a feed),
// "y:1" (a fetch) and "^train" (a target). One that starts with "*" is run by four threads at once.
#undef NDEBUG
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <tensorflow/c/c_api.h>

enum { MOST = 8 };

static TF_Graph *graph;
static TF_Session *session;

static void open_model(const char *path, const char *prefix, TF_Status *status) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_SetConfig(options, "\x10\x02", 2, status); // Two threads.
  graph = TF_NewGraph();
  if (!strstr(path, ".pb")) {
    TF_Buffer *meta = TF_NewBuffer();
    session = TF_LoadSessionFromSavedModel(options, NULL, path, (const char *[]){"serve"}, 1, graph,
                                           meta, status);
    assert(!session || meta->length);
    TF_DeleteBuffer(meta);
  } else {
    static char bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    TF_Buffer *graph_def = TF_NewBufferFromString(bytes, fread(bytes, 1, sizeof bytes, file));
    fclose(file);
    TF_ImportGraphDefOptions *import = TF_NewImportGraphDefOptions();
    TF_ImportGraphDefOptionsSetPrefix(import, prefix);
    session = TF_NewSession(graph, options, status);
    TF_GraphImportGraphDef(graph, graph_def, import, status);
    TF_DeleteImportGraphDefOptions(import);
    TF_DeleteBuffer(graph_def);
  }
  TF_DeleteSessionOptions(options);
}

static void list_operations(TF_Status *status) {
  size_t position = 0;
  for (TF_Operation *operation; (operation = TF_GraphNextOperation(graph, &position));) {
    printf("%s %s", TF_OperationName(operation), TF_OperationOpType(operation));
    for (int i = 0; i < TF_OperationNumInputs(operation); i++) {
      TF_Output input = TF_OperationInput((TF_Input){operation, i});
      printf(" <%s:%d", TF_OperationName(input.oper), input.index);
    }
    printf(" ^%d", TF_OperationNumControlInputs(operation));
    for (int i = 0; i < TF_OperationNumOutputs(operation); i++) {
      TF_Output output = {operation, i};
      int64_t dims[MOST];
      int rank = TF_GraphGetTensorNumDims(graph, output, status);
      TF_GraphGetTensorShape(graph, output, dims, rank, status);
      printf(" type %d users %d rank %d", TF_OperationOutputType(output),
             TF_OperationOutputNumConsumers(output), rank);
      for (int axis = 0; axis < rank; axis++) printf(" %d", (int)dims[axis]);
    }
    putchar('\n');
  }
}

static void print_tensor(TF_Tensor *tensor) {
  printf("type %d rank %d:", TF_TensorType(tensor), TF_NumDims(tensor));
  const void *data = TF_TensorData(tensor);
  for (int64_t i = 0; i < TF_TensorElementCount(tensor); i++) {
    const TF_TString *text =
        (const TF_TString *)data + (TF_TensorType(tensor) == TF_STRING ? i : 0);
    if (TF_TensorType(tensor) == TF_STRING)
      printf(" '%.*s'", (int)TF_StringGetSize(text), TF_StringGetDataPointer(text));
    else if (TF_TensorType(tensor) == TF_INT64)
      printf(" %d", (int)((const int64_t *)data)[i]);
    else
      printf(" %.3f", ((const float *)data)[i]);
  }
  putchar('\n');
}

static void print_attributes(TF_Operation *operation, TF_Status *status) {
  static const char *const names[] = {"dtype", "shape", "value", "strides", "padding", "alpha"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    TF_SetStatus(status, TF_OK, "");
    TF_AttrMetadata kind = TF_OperationGetAttrMetadata(operation, names[i], status);
    if (TF_GetCode(status) != TF_OK) continue;
    int64_t numbers[MOST] = {0};
    char text[16] = "";
    float real = 0;
    TF_DataType type = TF_FLOAT;
    TF_Tensor *tensor = NULL;
    if (kind.type == TF_ATTR_TYPE) TF_OperationGetAttrType(operation, names[i], &type, status);
    if (kind.type == TF_ATTR_SHAPE)
      TF_OperationGetAttrShape(operation, names[i], numbers, MOST, status);
    if (kind.type == TF_ATTR_INT)
      TF_OperationGetAttrIntList(operation, names[i], numbers, MOST, status);
    if (kind.type == TF_ATTR_FLOAT) TF_OperationGetAttrFloat(operation, names[i], &real, status);
    if (kind.type == TF_ATTR_STRING)
      TF_OperationGetAttrString(operation, names[i], text, sizeof text, status);
    if (kind.type == TF_ATTR_TENSOR)
      TF_OperationGetAttrTensor(operation, names[i], &tensor, status);
    printf("%s %d %d %d: %d %d %d %g %s\n", names[i], kind.is_list, (int)kind.list_size,
           (int)kind.total_size, type, (int)numbers[0], (int)numbers[1], real, text);
    if (tensor) print_tensor(tensor);
    TF_DeleteTensor(tensor);
  }
}

static const char long_text[] = "a string of more than twenty-two bytes";

static TF_Tensor *make_feed(TF_DataType type, char *shape) {
  int64_t dims[MOST], count = 1;
  int rank = 0;
  for (; *shape; shape += *shape == 'x') count *= dims[rank++] = strtol(shape, &shape, 10);
  size_t size = type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(type);
  TF_Tensor *tensor = TF_AllocateTensor(type, dims, rank, size * (size_t)count);
  for (int64_t i = 0; i < count; i++) {
    void *element = (char *)TF_TensorData(tensor) + size * (size_t)i;
    if (type != TF_STRING) *(float *)element = (float)(i % 7) / 4;
    if (type == TF_STRING)
      TF_StringInit(element), TF_StringCopy(element, long_text, i % 2 ? strlen(long_text) : 1);
  }
  return tensor;
}

static void run(const char *step, bool prints) {
  TF_Output feeds[MOST], fetches[MOST];
  TF_Tensor *values[MOST], *results[MOST];
  const TF_Operation *targets[MOST];
  int feed_count = 0, fetch_count = 0, target_count = 0;
  char *words = strdup(step), *rest = words;
  for (char *word; (word = strsep(&rest, " "));) {
    char *name = strsep(&word, "="), *index = strchr(name, ':');
    if (index) *index++ = '\0';
    TF_Output output = {TF_GraphOperationByName(graph, name + (*name == '^')),
                        index ? *index - '0' : 0};
    assert(output.oper);
    if (*name == '^')
      targets[target_count++] = output.oper;
    else if (!word)
      fetches[fetch_count++] = output;
    else
      feeds[feed_count] = output,
      values[feed_count++] = make_feed(TF_OperationOutputType(output), word);
  }
  TF_Status *status = TF_NewStatus();
  TF_SessionRun(session, NULL, feeds, values, feed_count, fetches, results, fetch_count, targets,
                target_count, NULL, status);
  if (TF_GetCode(status) != TF_OK) printf("failed\n"), fprintf(stderr, "%s\n", TF_Message(status));
  for (int i = 0; i < fetch_count; i++) {
    if (results[i] && prints) print_tensor(results[i]);
    TF_DeleteTensor(results[i]);
  }
  for (int i = 0; i < feed_count; i++) {
    for (int64_t k = 0;
         TF_TensorType(values[i]) == TF_STRING && k < TF_TensorElementCount(values[i]); k++)
      TF_StringDealloc((TF_TString *)TF_TensorData(values[i]) + k);
    TF_DeleteTensor(values[i]);
  }
  TF_DeleteStatus(status);
  free(words);
}

static void *run_often(void *step) {
  for (int i = 0; i < 25; i++) run(step, false);
  return NULL;
}

int main(int argc, char **argv) {
  TF_Status *status = TF_NewStatus();
  open_model(argv[1], argv[2], status);
  printf("opened: %d\n", TF_GetCode(status));
  for (int i = 3; session && i < argc; i++) {
    pthread_t threads[4];
    if (*argv[i] == '*') {
      for (int k = 0; k < 4; k++) pthread_create(&threads[k], NULL, run_often, argv[i] + 1);
      for (int k = 0; k < 4; k++) pthread_join(threads[k], NULL);
    } else if (*argv[i] == '?') {
      print_attributes(TF_GraphOperationByName(graph, argv[i] + 1), status);
    } else if (!strcmp(argv[i], "list")) {
      list_operations(status);
    } else {
      run(argv[i], true);
    }
  }
  TF_DeleteGraph(graph);
  if (session) TF_CloseSession(session, status), TF_DeleteSession(session, status);
  TF_DeleteStatus(status);
  return 0;
}
