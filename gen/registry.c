#include "registry.h"

static const char *option_of(const char *path) {
  if (strstr(path, "/runtime/unicode/")) return "TRESTLE_TEXT";
  return strstr(path, "/runtime/images/") ? "TRESTLE_IMAGES" : NULL;
}

void collect_registered(const char *path, Registered *found) {
  FOR_EACH(line, str_split(arena, read_or_exit(path), '\n')) {
    bool is_pass = str_consume(&line, "const Pass ");
    if (!is_pass && !str_consume(&line, "const Kernel ")) continue;
    char *name = str_copy(arena, line), *end = name + strcspn(name, " [");
    if (!str_starts_with(str(end), is_pass ? " =" : "[] =")) continue;
    *end = '\0';
    if (is_pass)
      vec_push(arena, &found->passes, name);
    else
      vec_push(arena,
               str_starts_with(str(name), "tuned_") ? &found->tuned_kernels : &found->kernels,
               (KernelTable){name, option_of(path)});
  }
}

static void put_kernel_tables(Buffer *out, const char *list, KernelTables tables) {
  FOR_EACH(table, tables) buffer_printf(out, "extern const Kernel %s[];\n", table.name);
  buffer_printf(out, "static const Kernel *const %s[] = {\n", list);
  FOR_EACH(table, tables) {
    if (table.option) buffer_printf(out, "#ifdef %s\n", table.option);
    buffer_printf(out, "  %s,\n%s", table.name, table.option ? "#endif\n" : "");
  }
  buffer_puts(out, "};\n");
}

void emit_kernel_tables(Buffer *out, const Registered *found) {
  put_kernel_tables(out, "tables", found->kernels);
  put_kernel_tables(out, "tuned_tables", found->tuned_kernels);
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
