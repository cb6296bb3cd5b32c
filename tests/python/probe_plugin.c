// Ops that report what the plugin API tells them, so that two runtimes can be compared.
#include <stdio.h>
#include <string.h>

#include "tensorflow/c/env.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

typedef struct {
  char text[1024];
  TF_Tensor *previous;
} State;

#define REPORT(state, ...)                                                                         \
  snprintf((state)->text + strlen((state)->text), sizeof(state)->text - strlen((state)->text),     \
           __VA_ARGS__)

static void destroy(void *state) {
  TF_DeleteTensor(((State *)state)->previous);
  free(state);
}

static void *create_empty(TF_OpKernelConstruction *node) {
  (void)node;
  return calloc(1, sizeof(State));
}

static void give_text(TF_OpKernelContext *context, int index, const char *text, TF_Status *status) {
  TF_Tensor *output =
      TF_AllocateOutput(context, index, TF_STRING, NULL, 0, sizeof(TF_TString), status);
  TF_StringCopy((TF_TString *)TF_TensorData(output), text, strlen(text));
  TF_DeleteTensor(output);
}

// ProbeAttrs describes its attributes and its inputs, and hands the list `others` on.

static void *read_attrs(TF_OpKernelConstruction *node) {
  State *state = (State *)create_empty(node);
  TF_Status *status = TF_NewStatus();
  const char *const names[] = {"mode", "sizes", "words", "scale", "shape", "Ts", "absent"};
  for (int i = 0; i < 7; i++) {
    int32_t length = 0, total = 0;
    TF_OpKernelConstruction_GetAttrSize(node, names[i], &length, &total, status);
    REPORT(state, "%s %d: %d, %d; ", names[i], TF_GetCode(status) == TF_OK, length, total);
  }
  char mode[8] = "", storage[16], *words[2];
  size_t sizes[2];
  int64_t numbers[3] = {0};
  float scale;
  TF_Bool flags[2];
  TF_DataType type;
  TF_Tensor *table;
  TF_OpKernelConstruction_GetAttrString(node, "mode", mode, sizeof mode - 1, status);
  TF_OpKernelConstruction_GetAttrStringList(node, "words", words, sizes, 2, storage, 16, status);
  TF_OpKernelConstruction_GetAttrInt64List(node, "sizes", numbers, 2, status);
  TF_OpKernelConstruction_GetAttrInt64(node, "N", &numbers[2], status);
  TF_OpKernelConstruction_GetAttrFloat(node, "scale", &scale, status);
  TF_OpKernelConstruction_GetAttrBoolList(node, "flags", flags, 2, status);
  TF_OpKernelConstruction_GetAttrType(node, "kind", &type, status);
  TF_OpKernelConstruction_GetAttrTensor(node, "table", &table, status);
  REPORT(state, "%s %.*s %lld %lld %lld %g %d %d %d; ", mode, (int)sizes[1], words[1],
         (long long)numbers[0], (long long)numbers[1], (long long)numbers[2], scale, flags[1], type,
         ((const int32_t *)TF_TensorData(table))[2]);
  TF_DeleteTensor(table);
  TF_OpKernelConstruction_GetAttrFloat(node, "mode", &scale, status);
  REPORT(state, "%d ", TF_GetCode(status));
  REPORT(state, "%d", TF_OpKernelConstruction_HasAttr(node, "N", status));
  TF_DeleteStatus(status);
  return state;
}

static void hand_on_others(void *attrs, TF_OpKernelContext *context) {
  State state = *(State *)attrs;
  TF_Status *status = TF_NewStatus();
  TF_InputRange_Args range = {TF_InputRange_Args_STRUCT_SIZE, NULL, 0, 0, status};
  TF_InputRange(context, "others", &range);
  for (int i = range.start; i < range.stop; i++) {
    TF_Tensor *input;
    TF_GetInput(context, i, &input, status);
    REPORT(&state, "; input %d: %d %d", i, TF_InputDatatype(context, i), TF_TensorIsAligned(input));
    TF_SetOutput(context, 1 + i - range.start, input, status);
    TF_DeleteTensor(input);
  }
  give_text(context, 0, state.text, status);
  TF_DeleteStatus(status);
}

// ProbeDelay gives the input of the call before, which it has kept, from another thread.

typedef struct {
  State *state;
  TF_OpKernelContext *context;
} Delay;

static void swap_with_previous(void *argument) {
  Delay *delay = (Delay *)argument;
  TF_Status *status = TF_NewStatus();
  TF_Tensor *input, *previous = delay->state->previous;
  TF_GetInput(delay->context, 0, &input, status);
  TF_SetOutput(delay->context, 0, previous ? previous : input, status);
  TF_DeleteTensor(previous);
  delay->state->previous = input;
  TF_DeleteStatus(status);
}

static void delay(void *state, TF_OpKernelContext *context, TF_AsyncOpKernelDoneCallback *done) {
  Delay work = {(State *)state, context};
  TF_ThreadOptions options;
  TF_DefaultThreadOptions(&options);
  TF_JoinThread(TF_StartThread(&options, "delay", swap_with_previous, &work));
  TF_RunAsyncOpKernelDoneCallback(done);
}

// ProbeFiles works in the folder that it is given, and says how that went.

static void use_files(void *unused, TF_OpKernelContext *context) {
  State state = {"", NULL};
  (void)unused;
  TF_Status *status = TF_NewStatus();
  TF_Tensor *input;
  TF_GetInput(context, 0, &input, status);
  const TF_TString *given = (const TF_TString *)TF_TensorData(input);
  char folder[512], file[600];
  snprintf(folder, sizeof folder, "%.*s", (int)TF_StringGetSize(given),
           TF_StringGetDataPointer(given));
  snprintf(file, sizeof file, "%s/note", folder);
  TF_DeleteTensor(input);
  for (int i = 0; i < 2; i++) {
    TF_CreateDir(folder, status);
    REPORT(&state, "create %d; ", TF_GetCode(status));
  }
  TF_WritableFileHandle *handle;
  TF_NewWritableFile(file, &handle, status);
  TF_AppendWritableFile(handle, "hello", 5, status);
  TF_SyncWritableFile(handle, status);
  TF_FileStatistics statistics;
  TF_FileStat(file, &statistics, status);
  TF_CloseWritableFile(handle, status);
  REPORT(&state, "%d bytes, %d; ", (int)statistics.length, statistics.is_directory);
  TF_StringStream *children = TF_GetChildren(folder, status);
  for (const char *name; TF_StringStreamNext(children, &name);) REPORT(&state, "child %s; ", name);
  TF_StringStreamDone(children);
  TF_DeleteDir(folder, status);
  REPORT(&state, "delete %d; ", TF_GetCode(status));
  int64_t files, folders;
  TF_DeleteRecursively(folder, &files, &folders, status);
  REPORT(&state, "%d and %d left; ", (int)files, (int)folders);
  TF_DeleteFile(file, status);
  REPORT(&state, "again %d", TF_GetCode(status));
  give_text(context, 0, state.text, status);
  TF_DeleteStatus(status);
}

// ProbeShapes promises [columns, rows, 2] for a matrix, but gives a scalar.

static void swap_axes(TF_ShapeInferenceContext *context, TF_Status *status) {
  TF_ShapeHandle *shape = TF_NewShapeHandle(), *last = TF_NewShapeHandle();
  TF_ShapeHandle *pair = TF_ShapeInferenceContextVectorFromSize(context, 2);
  TF_ShapeInferenceContextGetInput(context, 0, shape, status);
  TF_ShapeInferenceContextWithRank(context, shape, 2, shape, status);
  if (TF_GetCode(status) == TF_OK) {
    TF_ShapeInferenceContextSubshape(context, shape, -1, 2, last, status);
    TF_ShapeInferenceContextSubshape(context, shape, 0, -1, shape, status);
    TF_ShapeInferenceContextConcatenateShapes(context, last, shape, shape, status);
    TF_ShapeInferenceContextConcatenateShapes(context, shape, pair, shape, status);
    TF_ShapeInferenceContextSetOutput(context, 0, shape, status);
  }
  TF_DeleteShapeHandle(shape);
  TF_DeleteShapeHandle(last);
  TF_DeleteShapeHandle(pair);
}

static void give_scalar(void *unused, TF_OpKernelContext *context) {
  (void)unused;
  TF_Status *status = TF_NewStatus();
  TF_DeleteTensor(TF_AllocateOutput(context, 0, TF_FLOAT, NULL, 0, sizeof(float), status));
  TF_DeleteStatus(status);
}

// Each spec starts with a letter for what it is.
static void define(const char *name, const char *const *specs, TF_KernelBuilder *kernel) {
  TF_Status *status = TF_NewStatus();
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder(name);
  for (; *specs; specs++) {
    if (**specs == 'a') TF_OpDefinitionBuilderAddAttr(op, *specs + 2);
    if (**specs == 'i') TF_OpDefinitionBuilderAddInput(op, *specs + 2);
    if (**specs == 'o') TF_OpDefinitionBuilderAddOutput(op, *specs + 2);
    if (**specs == 's') TF_OpDefinitionBuilderSetIsStateful(op, true);
    if (**specs == 'f') TF_OpDefinitionBuilderSetShapeInferenceFunction(op, swap_axes);
  }
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder(name, kernel, status);
  TF_DeleteStatus(status);
}

static void hand_on_lists(void *unused, TF_OpKernelContext *context) {
  State state = {"lists", NULL};
  (void)unused;
  hand_on_others(&state, context);
}

void TF_InitKernel(void) {
#define LISTS                                                                                      \
  "i parts: N * T", "i others: Ts", "o report: string", "o same: Ts", "a N: int >= 2",             \
      "a T: {realnumbertype, bool}", "a Ts: list(type)", "a kind: type = DT_INT64"
  const char *const attrs[] = {
      LISTS,
      "a mode: {'near', \"far\"} = 'far'",
      "a sizes: list(int) >= 1 = [4, -5]",
      "a words: list(string) = ['a', 'b\\tc']",
      "a scale: float = 1e-3",
      "a flags: list(bool) = [false, true]",
      "a shape: shape = { dim { size: 2 } dim { size: -1 } }",
      "a table: tensor = { dtype: DT_INT32 tensor_shape { dim { size: 3 } } int_val: 7 }",
      NULL};
  const char *const lists[] = {LISTS, NULL};
  const char *const floats[] = {"i x: float", "o y: float", "s", NULL};
  const char *const texts[] = {"i folder: string", "o report: string", "s", NULL};
  const char *const shaped[] = {"i x: float", "o y: float", "f", getenv("PROBE_SPEC"), NULL};
  define("ProbeAttrs", attrs,
         TF_NewKernelBuilder("ProbeAttrs", "CPU", read_attrs, hand_on_others, destroy));
  define("ProbeLists", lists, TF_NewKernelBuilder("ProbeLists", "CPU", NULL, hand_on_lists, NULL));
  define("ProbeDelay", floats,
         TF_NewAsyncKernelBuilder("ProbeDelay", "CPU", create_empty, delay, destroy));
  define("ProbeFiles", texts, TF_NewKernelBuilder("ProbeFiles", "CPU", NULL, use_files, NULL));
  define("ProbeShapes", shaped, TF_NewKernelBuilder("ProbeShapes", "CPU", NULL, give_scalar, NULL));
}
