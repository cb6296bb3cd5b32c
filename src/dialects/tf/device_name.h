// The names of devices: "/job:worker/replica:0/task:1/device:TPU:3", or any part of that.
#pragma once

#include "ir/ir.h"

// A part that is absent is empty, or -1.
typedef struct {
  Str job, type;
  int64_t replica, task, id;
} DeviceName;
typedef Vec(DeviceName) DeviceNames;

// Also reads the short forms "/CPU:0" and "/gpu:1". `name` borrows from `text`.
bool device_name_parse(Str text, DeviceName *name);
Str device_name_text(Arena *arena, DeviceName name);
bool device_has_type(Str text, const char *type);
// The `tf.devices` of the module around `op`; none if it has none. False after an error is
// reported.
bool module_devices(Arena *arena, const Op *op, DeviceNames *devices);
