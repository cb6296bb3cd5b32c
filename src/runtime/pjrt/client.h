// A client of a PJRT plugin: its devices, their buffers, and executables that run on several of
// them at once. Devices are numbered from 0. Any thread may call these.
#pragma once

#include "base/tensor.h"

typedef struct Client Client;
typedef struct PjrtExecutable Executable;
typedef struct PjrtBuffer DeviceBuffer;

// Each option is NAME=VALUE. A client is made once for a plugin and its options, and stays.
const Client *client_open(Arena *arena, const char *plugin_path, Strs options, Error *error);
int client_device_count(const Client *client);

// Replica r has its partition p on the device `first + r * partitions + p`.
typedef struct {
  int first, replicas, partitions;
} Placement;

// `text` is a StableHLO module with a function `main`.
Executable *client_compile(const Client *client, Arena *arena, Str text, Placement placement,
                           Error *error);
void client_discard(const Client *client, Executable *executable);
// Each device has a list of inputs, and one to be filled with outputs. It waits for their end.
bool client_execute(const Client *client, Arena *arena, Executable *executable, int device_count,
                    DeviceBuffer **const *inputs, int input_count, DeviceBuffer **const *outputs,
                    Error *error);

// These two return NULL on failure.
DeviceBuffer *buffer_upload(const Client *client, const Tensor *tensor, int device, Error *error);
DeviceBuffer *buffer_copy_to(const Client *client, DeviceBuffer *buffer, int device, Error *error);
// The tensor comes with its shape and its memory.
bool buffer_download(const Client *client, DeviceBuffer *buffer, Tensor *tensor, Error *error);
// Accepts NULL.
void buffer_discard(const Client *client, DeviceBuffer *buffer);
