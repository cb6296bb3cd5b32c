// The first device of a PJRT plugin: compiling StableHLO for it, and running that on host tensors.
// Any thread may call these.
#pragma once

#include "base/tensor.h"

typedef struct Device Device;
typedef struct PjrtExecutable Executable;

// A plugin is loaded once and stays, since its client may own all of an accelerator's memory.
const Device *device_open(const char *plugin_path, Error *error);

// `text` is a StableHLO module with a function `main`.
Executable *device_compile(const Device *device, Str text, Error *error);
void device_discard(const Device *device, Executable *executable);

// The outputs come with their shapes and their memory. The device's buffers go with `arena`.
bool device_execute(const Device *device, Executable *executable, Arena *arena,
                    Tensor *const *inputs, int input_count, Tensor *const *outputs,
                    int output_count, Error *error);
