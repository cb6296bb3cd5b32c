// The elements of a tensor of TF_STRING. Use only the functions here on them.
#ifndef TRESTLE_TENSORFLOW_TF_TSTRING_H
#define TRESTLE_TENSORFLOW_TF_TSTRING_H

#include "tensorflow/c/c_api_macros.h"

typedef struct TF_TString {
  const char *data;
  size_t size;
  void *owned;
} TF_TString;

TRESTLE_TF(void, TF_StringInit, TF_TString *text);
TRESTLE_TF(void, TF_StringCopy, TF_TString *text, const char *data, size_t size);
// Borrows the bytes.
TRESTLE_TF(void, TF_StringAssignView, TF_TString *text, const char *data, size_t size);
TRESTLE_TF(const char *, TF_StringGetDataPointer, const TF_TString *text);
TRESTLE_TF(size_t, TF_StringGetSize, const TF_TString *text);
TRESTLE_TF(void, TF_StringDealloc, TF_TString *text);

#endif
