// Bytes that go into or come out of a call, such as a serialised protocol buffer.
#ifndef TRESTLE_TENSORFLOW_TF_BUFFER_H
#define TRESTLE_TENSORFLOW_TF_BUFFER_H

#include "tensorflow/c/c_api_macros.h"

// For what libtensorflow alone has, and a plugin cannot use.
#define TF_DROP_IN TRESTLE_C_LINKAGE TF_CAPI_EXPORT

typedef struct TF_Buffer {
  const void *data;
  size_t length;
  void (*data_deallocator)(void *data, size_t length); // May be NULL.
} TF_Buffer;

TF_DROP_IN TF_Buffer *TF_NewBuffer(void);
// With a copy of the bytes.
TF_DROP_IN TF_Buffer *TF_NewBufferFromString(const void *data, size_t length);
TF_DROP_IN void TF_DeleteBuffer(TF_Buffer *buffer);
TF_DROP_IN TF_Buffer TF_GetBuffer(TF_Buffer *buffer);

#endif
