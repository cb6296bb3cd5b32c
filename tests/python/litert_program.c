// Uses LiteRT's C API as a program would, and prints the outputs of a signature.
//
//   litert_program MODEL SIGNATURE BATCH
//
// Element i of each input is (i % 7) / 4, and its string is i times "x".
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <tensorflow/lite/c/c_api_experimental.h>
#include <tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h>

_Static_assert(sizeof(TfLiteTensor) == 112 && offsetof(TfLiteTensor, dims_signature) == 104 &&
                   offsetof(TfLiteTensor, quantization) == 80,
               "the layout of LiteRT's tensor");

static char message[1024];

static void keep_message(void *user_data, const char *format, va_list arguments) {
  vsnprintf(user_data, sizeof message, format, arguments);
}

static int element_count(const TfLiteTensor *tensor) {
  int count = 1;
  for (int i = 0; i < TfLiteTensorNumDims(tensor); i++) count *= TfLiteTensorDim(tensor, i);
  return count;
}

static void fill(TfLiteTensor *tensor) {
  int count = element_count(tensor);
  if (TfLiteTensorType(tensor) != kTfLiteString) {
    for (int i = 0; i < count; i++) tensor->data.f[i] = (float)(i % 7) / 4;
    return;
  }
  int32_t bytes[64] = {count, 4 * (count + 2)};
  for (int i = 0; i < count; i++) bytes[i + 2] = bytes[i + 1] + i;
  size_t size = (size_t)bytes[count + 1];
  memset((char *)bytes + bytes[1], 'x', size - (size_t)bytes[1]);
  assert(TfLiteTensorCopyFromBuffer(tensor, bytes, size + 1) == kTfLiteError);
  assert(TfLiteTensorRealloc(size, tensor) == kTfLiteOk);
  assert(TfLiteTensorCopyFromBuffer(tensor, bytes, size) == kTfLiteOk);
}

static void print(const char *name, const TfLiteTensor *tensor) {
  printf("%s", name);
  for (int i = 0; i < element_count(tensor); i++) {
    const int32_t *ends = tensor->data.i32 + 1;
    printf(" %g",
           tensor->type == kTfLiteString ? (float)(ends[i + 1] - ends[i]) : tensor->data.f[i]);
  }
  putchar('\n');
}

static void check_refusals(const TfLiteModel *model) {
  assert(!TfLiteModelCreateWithErrorReporter("junk", 4, keep_message, message));
  assert(strstr(message, "no .tflite file"));
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, keep_message, message);
  void *other_delegate[8] = {0};
  TfLiteInterpreterOptionsAddDelegate(options, (TfLiteDelegate *)other_delegate);
  assert(!TfLiteInterpreterCreate(model, options) && strstr(message, "no delegate but XNNPACK"));
  TfLiteInterpreterOptionsDelete(options);
}

static TfLiteInterpreter *create(const char *path) {
  TfLiteModel *model = TfLiteModelCreateFromFile(path);
  assert(model);
  check_refusals(model);
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteXNNPackDelegateOptions xnnpack = TfLiteXNNPackDelegateOptionsDefault();
  xnnpack.num_threads = 2;
  TfLiteDelegate *delegate = TfLiteXNNPackDelegateCreate(&xnnpack);
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreterOptionsSetErrorReporter(options, keep_message, message);
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteXNNPackDelegateDelete(delegate);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
  return interpreter;
}

int main(int argc, char **argv) {
  assert(argc == 4);
  TfLiteInterpreter *interpreter = create(argv[1]);
  assert(TfLiteInterpreterInvoke(interpreter) == kTfLiteError && strstr(message, "allocated"));
  assert(TfLiteInterpreterCancel(interpreter) == kTfLiteError);
  assert(!TfLiteInterpreterGetInputTensor(interpreter, 99));
  assert(!TfLiteInterpreterGetSignatureRunner(interpreter, "absent"));
  assert(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk);

  TfLiteSignatureRunner *runner =
      TfLiteInterpreterGetSignatureRunner(interpreter, *argv[2] ? argv[2] : NULL);
  int input_count = (int)TfLiteSignatureRunnerGetInputCount(runner);
  int batch = (int)strtol(argv[3], NULL, 10);
  for (int i = 0; batch && i < input_count; i++) {
    const char *name = TfLiteSignatureRunnerGetInputName(runner, i);
    TfLiteIntArray *dims =
        TfLiteIntArrayCopy(TfLiteSignatureRunnerGetInputTensor(runner, name)->dims);
    if (dims->size) dims->data[0] = batch;
    assert(TfLiteSignatureRunnerResizeInputTensor(runner, name, dims->data, dims->size) ==
           kTfLiteOk);
    TfLiteIntArrayFree(dims);
  }
  assert(TfLiteSignatureRunnerAllocateTensors(runner) == kTfLiteOk);
  const TfLiteTensor *first =
      TfLiteSignatureRunnerGetOutputTensor(runner, TfLiteSignatureRunnerGetOutputName(runner, 0));
  const void *address = TfLiteTensorData(first);
  size_t size = TfLiteTensorByteSize(first);
  for (int i = 0; i < input_count; i++)
    fill(TfLiteSignatureRunnerGetInputTensor(runner, TfLiteSignatureRunnerGetInputName(runner, i)));
  for (int call = 0; call < 2; call++) assert(TfLiteSignatureRunnerInvoke(runner) == kTfLiteOk);
  assert(!batch || (address == TfLiteTensorData(first) && size == TfLiteTensorByteSize(first)));
  for (int i = 0; i < (int)TfLiteSignatureRunnerGetOutputCount(runner); i++) {
    const char *name = TfLiteSignatureRunnerGetOutputName(runner, i);
    print(name, TfLiteSignatureRunnerGetOutputTensor(runner, name));
  }
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
  return 0;
}
