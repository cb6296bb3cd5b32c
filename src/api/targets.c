#include "api/targets.h"

#include "api/status.h"
#include "text/text.h"

static bool write_text(Arena *arena, Op *module, const trestle_options *options UNUSED,
                       Str *content) {
  Buffer text = {.arena = arena};
  text_print(&text, module, (PrintOptions){0});
  *content = buffer_str(&text);
  return true;
}

static void add_tf_passes(Buffer *pipeline, const trestle_options *options UNUSED) {
  buffer_puts(pipeline, "trestle-raise, trestle-simplify");
}

static void add_executor_passes(Buffer *pipeline, const trestle_options *options UNUSED) {
  buffer_puts(pipeline, "tf-executor-graph-pruning, tf-functional-to-executor-conversion");
}

static const Target targets[] = {
    {"tf", ".mlir", add_tf_passes, write_text, false},
    {"executor", NULL, add_executor_passes, write_text, false},
};

trestle_status choose_target(const char *output_path, const trestle_options *options,
                             const Target **target) {
  char names[128] = "", *end = names;
  for (*target = targets; *target < targets + COUNT_OF(targets); ++*target) {
    const char *suffix = (*target)->suffix;
    if (options->to ? !strcmp(options->to, (*target)->name)
                    : suffix && str_ends_with(str(output_path), suffix))
      return TRESTLE_OK;
    end = stpcpy(stpcpy(end, end == names ? "" : ", "), (*target)->name);
  }
  if (options->to)
    return api_fail(TRESTLE_BAD_CALL, "--to is one of %s, not '%s'", names, options->to);
  return api_fail(TRESTLE_BAD_CALL, "%s: the suffix names no format; give --to with one of %s",
                  output_path, names);
}
