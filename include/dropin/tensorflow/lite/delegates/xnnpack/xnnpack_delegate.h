// A request for XNNPACK is accepted, and Trestle's own kernels do the work. Of its options, only
// the number of threads counts.
#ifndef TRESTLE_TENSORFLOW_LITE_XNNPACK_DELEGATE_H
#define TRESTLE_TENSORFLOW_LITE_XNNPACK_DELEGATE_H

#include "tensorflow/lite/c/common.h"

#define TFLITE_XNNPACK_DELEGATE_FLAG_QS8 0x1
#define TFLITE_XNNPACK_DELEGATE_FLAG_QU8 0x2
#define TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16 0x4
#define TFLITE_XNNPACK_DELEGATE_FLAG_DYNAMIC_FULLY_CONNECTED 0x8
#define TFLITE_XNNPACK_DELEGATE_FLAG_VARIABLE_OPERATORS 0x10

struct TfLiteXNNPackDelegateWeightsCache;

// LiteRT's has grown from release to release. This is the part that all since 2.12 have room for.
typedef struct TfLiteXNNPackDelegateOptions {
  int32_t num_threads;
  uint32_t runtime_flags, flags;
  struct TfLiteXNNPackDelegateWeightsCache *weights_cache;
} TfLiteXNNPackDelegateOptions;

TFL_CAPI_EXPORT TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);
// `options` may be NULL.
TFL_CAPI_EXPORT TfLiteDelegate *
TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions *options);
TFL_CAPI_EXPORT void TfLiteXNNPackDelegateDelete(TfLiteDelegate *delegate);

#endif
