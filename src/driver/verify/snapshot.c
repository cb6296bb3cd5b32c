#include "driver/verify/snapshot.h"

#include "driver/job.h"
#include "formats/mlrt/read.h"
#include "text/text.h"

Str snapshot_of(Arena *arena, Op *module) {
  Buffer text = {.arena = arena};
  text_print(&text, module, (PrintOptions){.debug_info = true});
  return buffer_str(&text);
}

Op *snapshot_restore(Arena *arena, const char *path, Str snapshot) {
  Context *context = job_context(arena, path);
  context->allow_unregistered_dialects = true;
  Op *module = text_parse_module(context, snapshot, intern(context, str(path)), 1);
  return module && read_program(arena, module) ? module : NULL;
}
