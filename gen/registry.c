#include "registry.h"

void collect_passes(const char *path, Names *passes) {
  FOR_EACH(line, str_split(arena, read_or_exit(path), '\n')) {
    if (!str_consume(&line, "const Pass ")) continue;
    char *name = str_copy(arena, line), *end = name + strcspn(name, " ");
    if (!str_starts_with(str(end), " =")) continue;
    *end = '\0';
    vec_push(arena, passes, name);
  }
}

void emit_registry_header(Buffer *out) {
  buffer_puts(out, "#pragma once\n\n#include \"ir/handles.h\"\n\n"
                   "// Each list ends in NULL.\n"
                   "extern const Dialect *const all_dialects[];\n"
                   "extern const Pass *const all_passes[];\n"
                   "extern const PatternSet *const all_canonical_patterns[];\n");
}

static void put_list(Buffer *out, const char *type, const char *list, Names names) {
  buffer_putc(out, '\n');
  FOR_EACH(name, names) buffer_printf(out, "extern const %s %s;\n", type, name);
  buffer_printf(out, "const %s *const %s[] = {\n", type, list);
  FOR_EACH(name, names) buffer_printf(out, "  &%s,\n", name);
  buffer_puts(out, "  NULL,\n};\n");
}

void emit_registry(Buffer *out, const Model *model, Names passes, Names canonical_sets) {
  Names dialects = {0};
  FOR_EACH(dialect, model->dialects)
    vec_push(arena, &dialects, format(arena, "%s_dialect", dialect->name));
  buffer_puts(out, "#include \"registry.h\"\n");
  put_list(out, "Dialect", "all_dialects", dialects);
  put_list(out, "Pass", "all_passes", passes);
  put_list(out, "PatternSet", "all_canonical_patterns", canonical_sets);
}
