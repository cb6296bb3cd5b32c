// The build-time generator: turns op declarations and rules into C (docs/declarations.md).
//
//   trestle_generate OUTPUT_FOLDER FILE...
//
// Each FILE is a .ops or .rules file, or a C file to search for passes. The output for
// src/DIR/NAME.rules is DIR/NAME.rules.inc.
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/output.h"
#include "ops_emit.h"
#include "ops_parse.h"
#include "registry.h"
#include "rules.h"

static Buffer *start_output(void) {
  Buffer *out = NEW(arena, Buffer);
  out->arena = arena;
  buffer_puts(out, "// Written by the generator in gen/. Do not edit.\n");
  return out;
}

// An unchanged file keeps its time, so that what depends on it is not rebuilt.
static void finish_output(Buffer *out, const char *folder, const char *name) {
  char *path = format(arena, "%s/%s", folder, name);
  if (path_exists(path) && str_equal(read_or_exit(path), buffer_str(out))) return;
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0777); // The write below reports any failure.
    *slash = '/';
  }
  Error error;
  if (file_write(arena, path, buffer_str(out), &error)) return;
  fprintf(stderr, "error: %s\n", error.message);
  exit(1);
}

static void write_dialect(const char *folder, const DialectDef *dialect) {
  static const struct {
    const char *name;
    void (*emit)(Buffer *, const DialectDef *);
  } files[] = {{"ids.h", emit_ids}, {"hooks.h", emit_hooks}, {"ops.c", emit_tables}};
  for (int i = 0; i < COUNT_OF(files); i++) {
    Buffer *out = start_output();
    files[i].emit(out, dialect);
    finish_output(out, folder, format(arena, "dialects/%s/%s", dialect->name, files[i].name));
  }
}

static Names with_suffix(Names paths, const char *suffix) {
  Names found = {0};
  FOR_EACH(path, paths) {
    if (str_ends_with(str(path), suffix)) vec_push(arena, &found, path);
  }
  return found;
}

int main(int argc, const char **argv) {
  if (argc < 3) {
    fputs("usage: trestle_generate OUTPUT_FOLDER FILE...\n", stderr);
    return 2;
  }
  arena = arena_create(NULL);
  const char *folder = argv[1];
  Names paths = {argv + 2, argc - 2, 0};

  const Model *model = parse_declarations(with_suffix(paths, ".ops"));
  FOR_EACH(dialect, model->dialects) write_dialect(folder, dialect);

  RuleSets sets = {0};
  Tables tables = parse_tables(with_suffix(paths, ".rules"));
  FOR_EACH(path, with_suffix(paths, ".rules")) {
    Buffer *out = start_output();
    emit_rules(out, model, tables, path, &sets);
    const char *slash = strchr(path, '/');
    finish_output(out, folder, format(arena, "%s.inc", slash ? slash + 1 : path));
  }

  Registered found = {0};
  FOR_EACH(path, with_suffix(paths, ".c")) collect_registered(path, &found);

  Buffer *kernels = start_output();
  emit_kernel_tables(kernels, &found);
  finish_output(kernels, folder, "runtime/kernel_tables.inc");
  Buffer *header = start_output(), *registry = start_output();
  emit_registry_header(header);
  finish_output(header, folder, "registry.h");
  emit_registry(registry, model, found.passes, sets.canonical);
  finish_output(registry, folder, "registry.c");
  arena_destroy(arena);
  return 0;
}
