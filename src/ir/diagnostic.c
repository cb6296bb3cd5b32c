#include "ir/diagnostic.h"

#include "ir/context.h"
#include "ir/location.h"
#include "ir/op.h"

const char *severity_name(Severity severity) {
  static const char *const names[] = {"error", "warning", "remark", "note"};
  return names[severity];
}

// `subject` is the op whose name opens the message, or NULL.
static void emit(Context *context, Severity severity, Loc loc, const Op *subject,
                 const char *pattern, va_list arguments) {
  if (context->muted) return;
  context->error_count += severity == SEVERITY_ERROR;
  if (!context->sink.report) return;
  Buffer message = {.arena = arena_create(context->arena)};
  if (subject) buffer_printf(&message, "'%s' op ", op_name(subject));
  buffer_vprintf(&message, pattern, arguments);
  Diagnostic diagnostic = {severity, loc ? loc : loc_unknown(), buffer_str(&message).data};
  context->sink.report(context->sink.state, context, &diagnostic);
  arena_destroy(message.arena);
}

bool emit_diagnostic(Context *context, Severity severity, Loc loc, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  emit(context, severity, loc, NULL, pattern, arguments);
  va_end(arguments);
  return false;
}

bool op_error(const Op *op, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  emit(op->context, SEVERITY_ERROR, op->loc, op, pattern, arguments);
  va_end(arguments);
  return false;
}

bool op_report(const Op *op, Severity severity, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  emit(op->context, severity, op->loc, NULL, pattern, arguments);
  va_end(arguments);
  return false;
}

const char *type_text(Type type) {
  Buffer text = {.arena = type->context->arena};
  type->context->registry->format_type(&text, type);
  enum { LONGEST = 1000 }; // A quantized type may have millions of scales.
  if (text.size > LONGEST) return format(text.arena, "%.*s...", LONGEST, buffer_str(&text).data);
  return buffer_str(&text).data;
}

const char *attr_text(Attr attr) {
  Buffer text = {.arena = attr->context->arena};
  attr->context->registry->format_attr(&text, attr);
  return buffer_str(&text).data;
}
