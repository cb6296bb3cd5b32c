// What the headers for plugins share. They are source-compatible with the part of TensorFlow's C
// API that op and kernel plugins use: see docs/plugins.md.
#ifndef TRESTLE_TENSORFLOW_C_API_MACROS_H
#define TRESTLE_TENSORFLOW_C_API_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define TF_CAPI_EXPORT __attribute__((visibility("default")))
#define TF_OFFSET_OF_END(TYPE, MEMBER) (offsetof(TYPE, MEMBER) + sizeof(((TYPE *)0)->MEMBER))

#ifdef __cplusplus
#define TRESTLE_C_LINKAGE extern "C"
#else
#define TRESTLE_C_LINKAGE extern
#endif

// Each function's symbol has a prefix, so that one process can hold both Trestle and TensorFlow.
#define TRESTLE_TF(result, name, ...)                                                              \
  TRESTLE_C_LINKAGE TF_CAPI_EXPORT result name(__VA_ARGS__) __asm__("trestle_" #name)

typedef unsigned char TF_Bool;

typedef struct TF_StringView {
  const char *data;
  size_t len;
} TF_StringView;

#endif
