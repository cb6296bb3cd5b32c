// The entry points of a module, and the names of their inputs and outputs.
#pragma once

#include "base/error.h"
#include "ir/handles.h"

#define DEFAULT_SIGNATURE "serving_default"

typedef struct {
  const char *name;
  int index; // Among the function's arguments, or its results.
  Type type;
} Port;
typedef Vec(Port) Ports;

typedef struct {
  const char *name;
  Op *func;
  Ports inputs; // Without the arguments that are bound to a global tensor or an asset.
  Ports outputs;
} Signature;
typedef Vec(Signature) Signatures;

// The exported functions, less the initializers. In a module that is no saved model they are the
// public functions, under their own names. A port is named by its `tf_saved_model.index_path`, else
// by the function's `tf.entry_function`, else arg0, arg1... and output0, output1...
Signatures module_signatures(Arena *arena, const Op *module);
// The dictionary that gives an argument or a result that name.
Attr named_port_dict(Context *context, Str name);

// Finds a signature by name. "" is the default one: serving_default, main, or the only one. The
// message lists those there are.
const Signature *signature_find(Arena *arena, Signatures signatures, Str name, Error *error);
// The same among bare names. Returns the position, or -1.
int signature_position(Arena *arena, Strs names, Str name, Error *error);

// Removes the signatures that `names` does not select. With no names, all stay.
bool module_keep_signatures(Op *module, Strs names, Error *error);
