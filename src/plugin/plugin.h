// Plugins with ops and kernels, behind the headers of include/tensorflow/c.
//
// What they register belongs to the process. No function that a plugin calls may unwind, as the
// plugin's frames lie between it and the nearest guard.
#pragma once

#include "base/error.h"
#include "ir/handles.h"

// Loading one again does nothing.
bool plugin_load(const char *path, Error *error);
// For the hook of a Registry: the op that a plugin has declared as "tf.NAME", or NULL.
const OpInfo *plugin_op_named(Str name);
