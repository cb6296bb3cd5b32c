// Models, options, delegates and error reporters.
#include <stdio.h>
#include <tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h>

#include "dropin/litert/handles.h"

// The release of TensorFlow Lite whose API this is.
const char *TfLiteVersion(void) { return "2.22.0+trestle." TRESTLE_VERSION; }
const char *TfLiteExtensionApisVersion(void) { return TfLiteVersion(); }
int TfLiteSchemaVersion(void) { return 3; }

TfLiteStatus report(Reporter reporter, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  if (reporter.report) {
    reporter.report(reporter.user_data, pattern, arguments);
  } else {
    fputs("ERROR: ", stderr);
    vfprintf(stderr, pattern, arguments);
    fputc('\n', stderr);
  }
  va_end(arguments);
  return kTfLiteError;
}

TfLiteStatus reported(Reporter reporter, trestle_status status) {
  if (status == TRESTLE_OK) return kTfLiteOk;
  report(reporter, "%s", trestle_error());
  return status == TRESTLE_STOPPED ? kTfLiteCancelled : kTfLiteError;
}

static TfLiteModel *create_model(const char *path, const void *data, size_t size,
                                 Reporter reporter) {
  TfLiteModel *model = malloc(sizeof *model);
  if (model && !reported(reporter, trestle_lite_file_open(path, data, size, &model->file)))
    return model;
  free(model);
  return NULL;
}

TfLiteModel *TfLiteModelCreateWithErrorReporter(const void *data, size_t size,
                                                TfLiteErrorReporter reporter, void *user_data) {
  return create_model(NULL, data ? data : "", data ? size : 0, (Reporter){reporter, user_data});
}

TfLiteModel *TfLiteModelCreateFromFileWithErrorReporter(const char *path,
                                                        TfLiteErrorReporter reporter,
                                                        void *user_data) {
  return create_model(path, NULL, 0, (Reporter){reporter, user_data});
}

TfLiteModel *TfLiteModelCreate(const void *data, size_t size) {
  return TfLiteModelCreateWithErrorReporter(data, size, NULL, NULL);
}

TfLiteModel *TfLiteModelCreateFromFile(const char *path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, NULL, NULL);
}

void TfLiteModelDelete(TfLiteModel *model) {
  if (model) trestle_lite_file_release(model->file);
  free(model);
}

TfLiteInterpreterOptions *TfLiteInterpreterOptionsCreate(void) {
  return calloc(1, sizeof(TfLiteInterpreterOptions));
}

TfLiteInterpreterOptions *TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions *options) {
  TfLiteInterpreterOptions *copy = TfLiteInterpreterOptionsCreate();
  if (copy) *copy = *options;
  return copy;
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions *options) { free(options); }

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions *options, int32_t count) {
  options->threads = count;
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions *options,
                                              TfLiteErrorReporter reporter, void *user_data) {
  options->reporter = (Reporter){reporter, user_data};
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions *options,
                                                        bool enable) {
  options->can_cancel = enable;
  return kTfLiteOk;
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions *options, bool enable) {
  options->wants_nnapi = enable;
}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions *options, int op UNUSED,
                                          const TfLiteRegistration *registration UNUSED,
                                          int32_t min_version UNUSED, int32_t max_version UNUSED) {
  options->refusal = "TfLiteInterpreterOptionsAddBuiltinOp is not supported";
}

// If the model needs the kernel, its allocation fails and names the op.
void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions *options UNUSED,
                                         const char *name UNUSED,
                                         const TfLiteRegistration *registration UNUSED,
                                         int32_t min_version UNUSED, int32_t max_version UNUSED) {}

// Every delegate starts with a pointer to its own data, by which ours is known.
struct TfLiteDelegate {
  const void *data;
  int threads;
};

static const char xnnpack_mark;

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void) {
  return (TfLiteXNNPackDelegateOptions){0};
}

TfLiteDelegate *TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions *options) {
  TfLiteDelegate *delegate = malloc(sizeof *delegate);
  if (delegate)
    *delegate =
        (TfLiteDelegate){&xnnpack_mark, options ? (int)max_int(options->num_threads, 0) : 0};
  return delegate;
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate *delegate) { free(delegate); }

int xnnpack_threads(const TfLiteDelegate *delegate) {
  return delegate && delegate->data == &xnnpack_mark ? delegate->threads : -1;
}

void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions *options,
                                         TfLiteOpaqueDelegate *delegate) {
  options->delegate_threads = xnnpack_threads(delegate);
  if (options->delegate_threads < 0) options->refusal = OTHER_DELEGATE;
}
