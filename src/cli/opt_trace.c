// Dumps the IR around passes, and times them. Both go to standard error.
#include "base/clock.h"
#include "cli/opt.h"

void opt_trace_time(OptTrace *trace, const char *name) {
  if (!trace->flags->timing) return;
  int i = 0;
  while (i < trace->times.count && strcmp(trace->times.items[i].name, name) != 0) i++;
  if (i == trace->times.count) vec_push(trace->arena, &trace->times, (OptTime){name, 0});
  double now = clock_seconds();
  trace->times.items[i].seconds += now - trace->step_start;
  trace->step_start = now;
}

void opt_trace_report(const OptTrace *trace) {
  if (!trace->flags->timing) return;
  double total = 0;
  FOR_EACH(time, trace->times) total += time.seconds;
  fprintf(stderr, "Total Execution Time: %.4f seconds\n\n  ----Wall Time----  ----Name----\n",
          total);
  FOR_EACH(time, trace->times)
    fprintf(stderr, "  %8.4f (%5.1f%%)  %s\n", time.seconds, 100 * time.seconds / total, time.name);
}

static bool is_listed(Strs names, const Pass *pass) {
  FOR_EACH(name, names)
    if (str_is(name, pass->name)) return true;
  return false;
}

static uint64_t hash_of_text(const OptTrace *trace, Op *op) {
  Buffer text = {.arena = arena_create(trace->arena)};
  text_print(&text, op, (PrintOptions){.generic = true});
  uint64_t hash = hash_bytes(text.data, text.size);
  arena_destroy(text.arena);
  return hash;
}

static void dump(const OptTrace *trace, const char *when, const Pass *pass, Op *op) {
  while (trace->flags->print_module_scope && op_parent(op)) op = op_parent(op);
  PrintOptions options = trace->flags->print;
  op->context->muted++;
  options.generic |= !verify(op);
  op->context->muted--;
  fprintf(stderr, "// -----// IR Dump %s %s //----- //\n", when, pass->name);
  text_write(stderr, op, options);
  fputc('\n', stderr);
}

static void before_pass(PipelineHooks *hooks, const Pass *pass, Op *op) {
  OptTrace *trace = (OptTrace *)hooks;
  const OptFlags *flags = trace->flags;
  if (flags->print_before_all || is_listed(flags->print_before, pass))
    dump(trace, "Before", pass, op);
  if (flags->print_only_changes) trace->hash_before = hash_of_text(trace, op);
  opt_trace_time(trace, "Rest");
}

static bool after_pass(PipelineHooks *hooks, const Pass *pass, Op *op) {
  OptTrace *trace = (OptTrace *)hooks;
  const OptFlags *flags = trace->flags;
  opt_trace_time(trace, pass->name);
  if ((flags->print_after_all || is_listed(flags->print_after, pass)) &&
      (!flags->print_only_changes || trace->hash_before != hash_of_text(trace, op)))
    dump(trace, "After", pass, op);
  Op *module = op;
  while (op_parent(module)) module = op_parent(module);
  Error error;
  return !trace->numerics || numerics_hold(trace->numerics, pass, module, &error) ||
         op_report(op, SEVERITY_ERROR, "%s", error.message);
}

OptTrace opt_trace_start(Arena *arena, const OptFlags *flags) {
  return (OptTrace){
      .hooks = {.verify_each = flags->verify_each, .before = before_pass, .after = after_pass},
      .arena = arena,
      .flags = flags,
      .step_start = clock_seconds()};
}
