// The elements of a tensor of TF_STRING. Use only the functions here on them.
#ifndef TRESTLE_TENSORFLOW_TF_TSTRING_H
#define TRESTLE_TENSORFLOW_TF_TSTRING_H

#include "tensorflow/c/c_api_macros.h"

typedef enum TF_TString_Type {
  TF_TSTR_SMALL,
  TF_TSTR_LARGE,
  TF_TSTR_OFFSET,
  TF_TSTR_VIEW
} TF_TString_Type;

// It has TensorFlow's layout, which starts with four times the size plus the type.
typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[3 * sizeof(size_t) - 1];
    } smll;
    struct {
      size_t size, cap;
      char *ptr; // From malloc.
    } large;
    struct {
      uint32_t size, offset, count; // The bytes lie that far from the string itself.
    } offset;
    struct {
      size_t size;
      const char *ptr;
    } view;
  } u;
} TF_TString;

TRESTLE_TF(void, TF_StringInit, TF_TString *text);
TRESTLE_TF(void, TF_StringCopy, TF_TString *text, const char *data, size_t size);
// Borrows the bytes.
TRESTLE_TF(void, TF_StringAssignView, TF_TString *text, const char *data, size_t size);
TRESTLE_TF(const char *, TF_StringGetDataPointer, const TF_TString *text);
TRESTLE_TF(size_t, TF_StringGetSize, const TF_TString *text);
TRESTLE_TF(TF_TString_Type, TF_StringGetType, const TF_TString *text);
TRESTLE_TF(size_t, TF_StringGetCapacity, const TF_TString *text);
TRESTLE_TF(void, TF_StringDealloc, TF_TString *text);

#endif
