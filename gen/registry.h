// Collects the dialects, passes and canonical patterns, so that nobody edits a shared list.
#pragma once

#include "model.h"

// Adds each NAME for which a line of the C file starts with `const Pass NAME = {`.
void collect_passes(const char *path, Names *passes);

// The bodies of registry.h and registry.c.
void emit_registry_header(Buffer *out);
void emit_registry(Buffer *out, const Model *model, Names passes, Names canonical_sets);
