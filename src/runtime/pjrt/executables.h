// The executables of one exec.offload: its program is compiled once for each set of argument
// shapes.
#pragma once

#include "runtime/pjrt/client.h"
#include "runtime/runner.h"

typedef struct ExecutableCache ExecutableCache;

typedef struct {
  Executable *executable;
  const Tensor *outputs; // Their types and shapes on one device.
  // The rest is the key.
  int first_device;
  Tensor *inputs; // Those that have data are constants of the program.
} Variant;

ExecutableCache *executable_cache_create(Arena *arena);
// The variant for the call's operands. It stays in the cache until the kernel ends.
const Variant *hold_variant(Call *call, ExecutableCache *cache, Placement placement);

// An operand or a device array as the host has it. Fails the call if it cannot be fetched.
const Tensor *on_host(Call *call, const Slot *slot);
