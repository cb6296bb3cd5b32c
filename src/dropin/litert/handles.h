// What the handles of LiteRT's C API point to.
#pragma once

#include <tensorflow/lite/c/c_api_experimental.h>

#include "api/lite/interpreter.h"

typedef struct {
  TfLiteErrorReporter report; // NULL for standard error.
  void *user_data;
} Reporter;

struct TfLiteModel {
  LiteFile *file;
};

struct TfLiteInterpreterOptions {
  int threads, delegate_threads;
  Reporter reporter;
  bool can_cancel, wants_nnapi;
  const char *refusal; // Why no interpreter can be created, or NULL.
};

struct TfLiteInterpreter {
  LiteInterpreter *core;
  Reporter reporter;
  bool can_cancel;
};

struct TfLiteSignatureRunner {
  const TfLiteInterpreter *interpreter;
  LiteSignature signature;
};

// Returns kTfLiteError.
TfLiteStatus report(Reporter reporter, const char *pattern, ...) PRINTF_LIKE(2);
// Reports the thread's message if it is a failure.
TfLiteStatus reported(Reporter reporter, trestle_status status);
// The number of threads that it asks for, or -1 unless it is XNNPACK.
int xnnpack_threads(const TfLiteDelegate *delegate);
#define OTHER_DELEGATE "Trestle runs models on its own kernels, and takes no delegate but XNNPACK"

static inline TfLiteTensor *tensor_or_null(const LiteSubgraph *subgraph, int index) {
  return index >= 0 && index < subgraph->tensors.count ? &subgraph->tensors.items[index] : NULL;
}
TfLiteStatus allocate_subgraph(const TfLiteInterpreter *interpreter, LiteSubgraph *subgraph);
