// Tells what a file holds from its first bytes.
#pragma once

#include "base/error.h"

typedef enum {
  FILE_MLIR,
  FILE_PROTO_TEXT,
  FILE_PROTO,
  FILE_TFLITE,
  FILE_BYTECODE,
  FILE_JAX_EXPORT
} FileKind;

// Fails for a kind of file that people mistake for a model, and says what to do with it.
bool sniff_file(const char *path, Str content, FileKind *kind, Error *error);
// Whether a protocol buffer opens as a GraphDef does, and a SavedModel never.
bool starts_with_node(Str content, FileKind kind);
