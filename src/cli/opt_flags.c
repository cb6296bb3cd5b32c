// The command line of `trestle opt`, in LLVM's style: one dash or two, and a value after `=` or as
// the next argument. Any flag that is not listed here names a pass.
#include <stddef.h>

#include "cli/opt.h"
#include "driver/registry.h"

typedef enum {
  FLAG_SWITCH,
  FLAG_PATH,
  FLAG_LIMIT,
  FLAG_NAMES,
  FLAG_PIPELINE,
  FLAG_PLUGIN
} FlagKind;

typedef struct {
  const char *name;
  FlagKind kind;
  size_t field;
  const char *summary; // NULL for another spelling.
  size_t is_set_field; // FLAG_LIMIT.
} Flag;

#define FIELD(name) offsetof(OptFlags, name)

static const Flag flag_table[] = {
    {"o", FLAG_PATH, FIELD(output), "Write to this file instead of standard output", 0},
    {"pass-pipeline", FLAG_PIPELINE, 0, "Run passes: 'builtin.module(func.func(cse),inline)'", 0},
    {"p", FLAG_PIPELINE, 0, NULL, 0},
    {"dump-pass-pipeline", FLAG_SWITCH, FIELD(dump_pipeline), "Print the pipeline first", 0},
    {"split-input-file", FLAG_SWITCH, FIELD(split_input),
     "Process the pieces between '// -----' lines apart", 0},
    {"verify-diagnostics", FLAG_SWITCH, FIELD(verify_diagnostics),
     "Check diagnostics against 'expected-error {{...}}' comments", 0},
    {"verify-each", FLAG_SWITCH, FIELD(verify_each), "Verify after each pass (on by default)", 0},
    {"verify-numerics", FLAG_SWITCH, FIELD(verify_numerics),
     "Run the module after each pass, and fail if its results change", 0},
    {"allow-unregistered-dialect", FLAG_SWITCH, FIELD(allow_unregistered),
     "Accept ops, types and attributes of unknown dialects", 0},
    {"plugin", FLAG_PLUGIN, FIELD(plugins), "Load the ops and kernels of a plugin", 0},
    {"emit-bytecode", FLAG_SWITCH, FIELD(emit_bytecode), "Write StableHLO as a portable artifact",
     0},
    {"mlir-print-op-generic", FLAG_SWITCH, FIELD(print.generic), "Print no custom syntax", 0},
    {"mlir-print-debuginfo", FLAG_SWITCH, FIELD(print.debug_info), "Print locations", 0},
    {"mlir-print-local-scope", FLAG_SWITCH, FIELD(print.local_scope), "Print no aliases", 0},
    {"mlir-print-skip-regions", FLAG_SWITCH, FIELD(print.skip_regions), "Print no regions", 0},
    {"mlir-elide-elementsattrs-if-larger", FLAG_LIMIT, FIELD(print.element_limit),
     "Leave out the data of constants with more elements", FIELD(print.elide_elements)},
    {"mlir-print-elementsattrs-with-hex-if-larger", FLAG_LIMIT, FIELD(print.hex_limit),
     "Print constants with more elements in hex (100; -1 for none)", FIELD(print.set_hex_limit)},
    {"mlir-print-ir-before", FLAG_NAMES, FIELD(print_before), "Dump the IR before these passes", 0},
    {"mlir-print-ir-after", FLAG_NAMES, FIELD(print_after), "Dump the IR after these passes", 0},
    {"mlir-print-ir-before-all", FLAG_SWITCH, FIELD(print_before_all),
     "Dump the IR before each pass", 0},
    {"mlir-print-ir-after-all", FLAG_SWITCH, FIELD(print_after_all), "Dump the IR after each pass",
     0},
    {"mlir-print-ir-after-change", FLAG_SWITCH, FIELD(print_only_changes),
     "Dump after a pass only if it changed the IR", 0},
    {"mlir-print-ir-module-scope", FLAG_SWITCH, FIELD(print_module_scope),
     "Dump the whole module, whatever op a pass runs on", 0},
    {"mlir-timing", FLAG_SWITCH, FIELD(timing), "Report the time of each pass", 0},
    {"mlir-disable-threading", FLAG_SWITCH, FIELD(without_effect),
     "Run passes on one thread, as they always do", 0},
    {"print-reference", FLAG_SWITCH, FIELD(print_reference),
     "Describe every op and pass, in Markdown", 0},
    {"show-dialects", FLAG_SWITCH, FIELD(list_dialects), "List the dialects", 0},
    {"help", FLAG_SWITCH, FIELD(help), "Print this", 0},
    {"h", FLAG_SWITCH, FIELD(help), NULL, 0},
};

static const Flag *flag_named(Str name) {
  for (int i = 0; i < COUNT_OF(flag_table); i++)
    if (str_is(name, flag_table[i].name)) return &flag_table[i];
  return NULL;
}

static bool is_pass(Str name) {
  for (const Pass *const *pass = trestle_registry.passes; *pass; pass++)
    if (str_is(name, (*pass)->name)) return true;
  return false;
}

static bool fail_unknown(Arena *arena, Str name, Error *error) {
  Strs known = {0};
  for (int i = 0; i < COUNT_OF(flag_table); i++) vec_push(arena, &known, str(flag_table[i].name));
  for (const Pass *const *pass = trestle_registry.passes; *pass; pass++)
    vec_push(arena, &known, str((*pass)->name));
  int nearest = strs_find_similar(arena, known, name);
  if (nearest < 0) return fail(error, "unknown flag or pass '%.*s'; see --help", STR_ARG(name));
  return fail(error, "unknown flag or pass '%.*s'; did you mean '%s'?", STR_ARG(name),
              known.items[nearest].data);
}

static bool set_flag(Arena *arena, OptFlags *flags, const Flag *flag, const char *value,
                     Error *error) {
  void *field = (char *)flags + flag->field;
  Str text = str(value);
  switch (flag->kind) {
  case FLAG_SWITCH:
    *(bool *)field = str_is(text, "true") || str_is(text, "1");
    return *(bool *)field || str_is(text, "false") || str_is(text, "0") ||
           fail(error, "-%s takes true or false, not '%s'", flag->name, value);
  case FLAG_PATH: *(const char **)field = value; break;
  case FLAG_LIMIT:
    *((bool *)flags + flag->is_set_field) = true;
    return str_to_int(text, field) ||
           fail(error, "-%s takes a number, not '%s'", flag->name, value);
  case FLAG_NAMES:
    FOR_EACH(name, str_split(arena, text, ',')) {
      if (!is_pass(name)) return fail_unknown(arena, name, error);
      vec_push(arena, (Strs *)field, name);
    }
    break;
  case FLAG_PLUGIN: vec_push(arena, (Strs *)field, text); break;
  case FLAG_PIPELINE: vec_push(arena, &flags->steps, (OptStep){.text = text}); break;
  }
  return true;
}

bool opt_parse_flags(Arena *arena, int argc, char **argv, OptFlags *flags, Error *error) {
  *flags = (OptFlags){.verify_each = true};
  for (int i = 1; i < argc; i++) {
    const char *argument = argv[i];
    if (argument[0] != '-' || !argument[1]) {
      if (flags->input)
        return fail(error, "two input files: '%s' and '%s'", flags->input, argument);
      flags->input = argument;
      continue;
    }
    argument += argument[1] == '-' ? 2 : 1;
    Str name = {argument, strcspn(argument, "=")};
    const char *value = argument[name.size] ? argument + name.size + 1 : NULL;
    const Flag *flag = flag_named(name);
    if (!flag) {
      if (!is_pass(name)) return fail_unknown(arena, name, error);
      vec_push(arena, &flags->steps, (OptStep){name, str(value ? value : "")});
      continue;
    }
    if (!value) value = flag->kind == FLAG_SWITCH ? "true" : argv[++i];
    if (!value) return fail(error, "-%s needs a value", flag->name);
    if (!set_flag(arena, flags, flag, value, error)) return false;
  }
  return true;
}

static void print_entry(int indent, const char *name, const char *value, const char *summary) {
  enum { COLUMN = 44 };
  int width = printf("%*s%s%s", indent, indent == 4 ? "--" : "", name, value);
  printf("%*s%s\n", (int)max_int(COLUMN - width, 2), "", summary);
}

void opt_print_help(void) {
  static const char *const flag_values[] = {"", "=FILE", "=N", "=PASS,...", "=TEXT", "=FILE"};
  static const char *const option_values[] = {"", "=N", "=TEXT", "=A,B"};
  puts("usage: trestle opt [FILE] [flags] [--PASS[='OPTION=VALUE ...'] ...]\n\n"
       "Reads MLIR from FILE or standard input, runs passes on it, and prints it.\n\nFlags:");
  for (const Flag *flag = flag_table; flag < flag_table + COUNT_OF(flag_table); flag++)
    if (flag->summary) print_entry(4, flag->name, flag_values[flag->kind], flag->summary);
  puts("\nPasses:");
  for (const Pass *const *pass = trestle_registry.passes; *pass; pass++) {
    print_entry(4, (*pass)->name, "", (*pass)->summary);
    for (const PassOption *option = (*pass)->options; option && option->name; option++)
      print_entry(6, option->name, option_values[option->kind], option->summary);
  }
}
