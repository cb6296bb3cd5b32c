// Writes a dialect as C.
#pragma once

#include "model.h"

// The bodies of ids.h, hooks.h and ops.c.
void emit_ids(Buffer *out, const DialectDef *dialect);
void emit_hooks(Buffer *out, const DialectDef *dialect);
void emit_tables(Buffer *out, const DialectDef *dialect);
