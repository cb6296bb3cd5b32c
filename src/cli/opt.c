// `trestle opt`: parses MLIR, runs passes on it, and prints it, with the flags of mlir-opt.
#include "cli/opt.h"

#include <errno.h>

#include "base/file.h"
#include "base/output.h"
#include "cli/commands.h"
#include "driver/overwrite.h"
#include "driver/registry.h"
#include "formats/bytecode/bytecode.h"
#include "plugin/plugin.h"

#define SPLIT_MARKER "// -----"

typedef struct {
  Arena *arena;
  int argc;
  char **argv;
  OptFlags flags;
  OptSource source;
  OptTrace trace;
  DiagnosticSink sink;
  FILE *out;
} Opt;

static int complain(int status, const Error *error) {
  fprintf(stderr, "trestle opt: %s\n", error->message);
  return status;
}

static void show_diagnostic(void *source, Context *context, const Diagnostic *diagnostic) {
  opt_show(source, context, diagnostic->severity, diagnostic->loc, diagnostic->message);
}

static Pipeline *pipeline_of(Context *context, const OptFlags *flags, Error *error) {
  Pipeline *pipeline = pipeline_create(context);
  FOR_EACH(step, flags->steps) {
    bool ok = step.name.size ? pipeline_add(pipeline, step.name, step.text, error)
                             : pipeline_parse(pipeline, step.text, error);
    if (!ok) return NULL;
  }
  return pipeline;
}

// Before any input is read, so that a wrong call is told at once.
static bool check_pipeline(Opt *opt, Error *error) {
  Context *context = context_create(opt->arena, &trestle_registry, (DiagnosticSink){0});
  Pipeline *pipeline = pipeline_of(context, &opt->flags, error);
  if (pipeline && opt->flags.dump_pipeline) {
    Buffer text = {.arena = opt->arena};
    pipeline_print(pipeline, &text);
    fprintf(stderr, "%s\n", buffer_str(&text).data);
  }
  return pipeline != NULL;
}

static Op *parse(Opt *opt, Context *context, Str text, int first_line) {
  if (!is_bytecode(text)) return text_parse_module(context, text, opt->source.name, first_line);
  Error error;
  Op *module = read_bytecode(context, text, &error);
  if (!module) emit_diagnostic(context, SEVERITY_ERROR, NULL, "%s", error.message);
  return module;
}

static bool process(Opt *opt, Context *context, Str text, int first_line) {
  Op *module = parse(opt, context, text, first_line);
  opt_trace_time(&opt->trace, "Parser");
  if (!module || !verify(module)) return false;
  opt_trace_time(&opt->trace, "Verifier");
  Error error;
  if (opt->flags.verify_numerics) {
    opt->trace.numerics = watch_numerics(context->arena, opt->source.name, module, &error);
    if (!opt->trace.numerics)
      return op_report(module, SEVERITY_ERROR, "cannot verify numerics: %s", error.message);
  }
  if (!pipeline_run(pipeline_of(context, &opt->flags, &error), module, &opt->trace.hooks))
    return false;

  if (opt->flags.emit_bytecode)
    return verify(module) && write_bytecode(module, &(ByteSink){.stream = opt->out});
  // Custom syntax is for valid ops.
  PrintOptions options = opt->flags.print;
  context->muted++;
  options.generic |= !opt->flags.verify_each && !verify(module);
  context->muted--;
  opt_trace_time(&opt->trace, "Rest");
  text_write(opt->out, module, options);
  fputc('\n', opt->out);
  opt_trace_time(&opt->trace, "Output");
  return true;
}

// The start of the first line after the one at `start` that is a marker, or the text's size.
static size_t piece_end(Str text, size_t start) {
  const size_t marker_size = strlen(SPLIT_MARKER);
  const char *end = text.data + text.size;
  for (const char *at = text.data + start + 1; at < end; at += marker_size) {
    if (!(at = memmem(at, end - at, SPLIT_MARKER, marker_size))) break;
    // The heading of an IR dump starts alike.
    if (at + marker_size == end || !strchr("-/", at[marker_size])) return at - text.data;
  }
  return text.size;
}

static bool process_pieces(Opt *opt) {
  Str text = opt->source.text;
  bool ok = true;
  int line = 1;
  for (size_t start = 0;;) {
    size_t end = opt->flags.split_input && !is_bytecode(text) ? piece_end(text, start) : text.size;
    Context *context = context_create(arena_create(opt->arena), &trestle_registry, opt->sink);
    context->allow_unregistered_dialects = opt->flags.allow_unregistered;
    ok &= process(opt, context, str_slice(text, start, end), line);
    if (end == text.size) return ok;
    arena_destroy(context->arena);
    fputs(SPLIT_MARKER "\n", opt->out);
    for (; start < end; start++) line += text.data[start] == '\n';
  }
}

static bool is_standard(const char *path) { return !path || strcmp(path, "-") == 0; }

static int run(Opt *opt) {
  const OptFlags *flags = &opt->flags;
  Error error;
  if (!opt_parse_flags(opt->arena, opt->argc, opt->argv, &opt->flags, &error) ||
      !check_pipeline(opt, &error))
    return complain(EXIT_BAD_CALL, &error);
  if (flags->emit_bytecode && flags->split_input) {
    fail(&error, "-emit-bytecode writes one module, so it does not go with -split-input-file");
    return complain(EXIT_BAD_CALL, &error);
  }
  if (flags->help) opt_print_help();
  for (int i = 0; flags->list_dialects && trestle_registry.dialects[i]; i++)
    puts(trestle_registry.dialects[i]->name);
  if (flags->print_reference) opt_print_reference();
  if (flags->help || flags->list_dialects || flags->print_reference) return 0;

  FOR_EACH(plugin, flags->plugins)
    if (!plugin_load(plugin.data, &error)) return complain(EXIT_BAD_INPUT, &error);
  opt->trace = opt_trace_start(opt->arena, flags);
  bool from_stdin = is_standard(flags->input);
  opt->source = (OptSource){opt->arena, .name = from_stdin ? "<stdin>" : flags->input};
  const char *input = from_stdin ? "/dev/stdin" : flags->input;
  if (flags->output && refuse_overwrite(opt->arena, flags->output, input, (Strs){0},
                                        &(trestle_options){.plugins = flags->plugins}))
    return exit_status(TRESTLE_BAD_CALL);
  OutputFile *output = NULL;
  if (!file_read(opt->arena, input, &opt->source.text, &error) ||
      (!is_standard(flags->output) && !(output = output_open(opt->arena, flags->output, &error))))
    return complain(EXIT_BAD_INPUT, &error);
  opt->source.text = without_bom(opt->source.text);
  opt->out = output ? output->stream : stdout;

  OptExpected *expected = flags->verify_diagnostics ? opt_expected_read(&opt->source) : NULL;
  opt->sink =
      expected ? opt_expected_sink(expected) : (DiagnosticSink){show_diagnostic, &opt->source};
  bool ok = process_pieces(opt);
  if (expected) ok = opt_expected_finish(expected);
  opt_trace_report(&opt->trace);
  if (!ok || check_mapped_files()) return EXIT_BAD_INPUT;
  bool is_written = output ? output_commit(output, &error)
                           : (fflush(stdout) == 0 && !ferror(stdout)) ||
                                 fail(&error, "cannot write the output: %s", strerror(errno));
  return is_written ? 0 : complain(EXIT_BAD_INPUT, &error);
}

int command_opt(const Request *request) {
  return run(&(Opt){.arena = request->arena, .argc = request->argc, .argv = request->argv});
}
