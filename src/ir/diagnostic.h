// Located messages. The library hands them to a sink, and never prints.
#pragma once

#include "ir/handles.h"

// A note belongs to the diagnostic before it.
typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_REMARK, SEVERITY_NOTE } Severity;

typedef struct {
  Severity severity;
  Loc loc; // Never NULL.
  const char *message;
} Diagnostic;

typedef struct {
  void (*report)(void *state, Context *context, const Diagnostic *diagnostic);
  void *state;
} DiagnosticSink;

const char *severity_name(Severity severity);

// These all return false, so that a check reads `return op_error(op, "...")`.

// `loc` may be NULL.
bool emit_diagnostic(Context *context, Severity severity, Loc loc, const char *pattern, ...)
    PRINTF_LIKE(4);
// "'tf.Add' op <message>", at the op.
bool op_error(const Op *op, const char *pattern, ...) PRINTF_LIKE(2);
// The bare message, at the op.
bool op_report(const Op *op, Severity severity, const char *pattern, ...) PRINTF_LIKE(3);

// MLIR text, for messages. MLIR quotes types in them: write '%s'.
const char *type_text(Type type);
const char *attr_text(Attr attr);
