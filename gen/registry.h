// Collects the dialects, passes, canonical patterns and kernels, so that nobody edits a shared
// list.
#pragma once

#include "model.h"

typedef struct {
  const char *name;
  const char *option; // The build option that it needs, or NULL.
} KernelTable;
typedef Vec(KernelTable) KernelTables;

typedef struct {
  Names passes;
  KernelTables kernels, tuned_kernels;
} Registered;

// Adds each NAME for which a line of the C file starts with `const Pass NAME =` or with
// `const Kernel NAME[] =`. The names of tuned kernels' tables start with `tuned_`.
void collect_registered(const char *path, Registered *found);

// The body of runtime/kernel_tables.inc.
void emit_kernel_tables(Buffer *out, const Registered *found);

// The bodies of registry.h and registry.c.
void emit_registry_header(Buffer *out);
void emit_registry(Buffer *out, const Model *model, Names passes, Names canonical_sets);
