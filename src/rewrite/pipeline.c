#include "rewrite/pipeline.h"

#include "base/limits.h"
#include "rewrite/options.h"

// A pass, or a pipeline for the children of one kind.
typedef struct {
  const Pass *pass;
  const char **options;
  Pipeline *nested;
} Step;

struct Pipeline {
  Context *context;
  const char *anchor; // NULL for any isolated op.
  int depth;
  Vec(Step) steps;
};

static Pipeline *create(Context *context, const char *anchor, int depth) {
  Pipeline pipeline = {.context = context, .anchor = anchor, .depth = depth};
  return arena_copy(context->arena, &pipeline, sizeof pipeline);
}

Pipeline *pipeline_create(Context *context) { return create(context, ON_MODULES, 0); }

static Pipeline *add_nested(Pipeline *pipeline, const char *anchor) {
  Pipeline *nested = create(pipeline->context, anchor, pipeline->depth + 1);
  vec_push(pipeline->context->arena, &pipeline->steps, (Step){.nested = nested});
  return nested;
}

static bool fail_unknown_pass(Context *context, Str name, Error *error) {
  Arena *scratch = context->scratch;
  Strs known = {0};
  for (const Pass *const *pass = context->registry->passes; *pass; pass++)
    vec_push(scratch, &known, str((*pass)->name));
  int nearest = strs_find_similar(scratch, known, name);
  return fail(error, "'%.*s' does not refer to a registered pass or pass pipeline%s", STR_ARG(name),
              nearest < 0 ? ""
                          : format(scratch, "; did you mean '%s'?", known.items[nearest].data));
}

static bool parse_steps(Pipeline *pipeline, Str text, Error *error);

bool pipeline_add(Pipeline *pipeline, Str name, Str options, Error *error) {
  Arena *arena = pipeline->context->arena;
  const Pass *pass = pass_named(pipeline->context, name);
  if (!pass) return fail_unknown_pass(pipeline->context, name, error);
  Step step = {.pass = pass, .options = NEW_ARRAY(arena, const char *, option_count(pass))};
  if (!options_parse(arena, pass, options, step.options, error)) return false;
  if (pass->expand) {
    Buffer text = {.arena = arena};
    pass->expand(&(PassRun){pass, pipeline->context, NULL, arena, step.options}, &text);
    return parse_steps(pipeline, buffer_str(&text), error);
  }
  if (pass->anchor && !(pipeline->anchor && !strcmp(pass->anchor, pipeline->anchor))) {
    if (!pipeline->anchor || strcmp(pipeline->anchor, ON_MODULES) != 0)
      return fail(error, "%s runs on '%s', and cannot be nested in '%s'", pass->name, pass->anchor,
                  pipeline->anchor ? pipeline->anchor : "any");
    pipeline = add_nested(pipeline, pass->anchor);
  }
  vec_push(arena, &pipeline->steps, step);
  return true;
}

// Reads `(...)` or `{...}` at the start of `text`.
static bool take_bracketed(Str *text, const char *close, Str *inside, Error *error) {
  *text = str_slice(*text, 1, text->size);
  *inside = take_until(text, close);
  return str_consume(text, close) || fail(error, "the pipeline lacks a closing '%s'", close);
}

static bool parse_step(Pipeline *pipeline, Str text, Error *error) {
  Str name = str_trim(take_until(&text, "({")), inside = str("");
  bool is_nested = str_starts_with(text, "(");
  if (text.size && !take_bracketed(&text, is_nested ? ")" : "}", &inside, error)) return false;
  if (str_trim(text).size) return fail(error, "expected ',' before '%.*s'", STR_ARG(text));
  if (!is_nested) return pipeline_add(pipeline, name, inside, error);
  if (pipeline->depth == MAX_NESTING) return fail(error, "the pipeline is nested too deeply");
  const char *anchor = str_is(name, "any") ? NULL : intern(pipeline->context, name);
  if (anchor && !op_info_named(pipeline->context, name)->id)
    return fail(error, "a pipeline cannot run on the unregistered op '%s'", anchor);
  return parse_steps(add_nested(pipeline, anchor), inside, error);
}

static bool parse_steps(Pipeline *pipeline, Str text, Error *error) {
  for (; text.size; str_consume(&text, ",")) {
    Str step = str_trim(take_until(&text, ","));
    if (step.size && !parse_step(pipeline, step, error)) return false;
  }
  return true;
}

bool pipeline_parse(Pipeline *pipeline, Str text, Error *error) {
  Str rest = str_trim(text), inside;
  bool is_wrapped = (str_consume(&rest, ON_MODULES) || str_consume(&rest, "any")) &&
                    str_starts_with(rest, "(") && take_bracketed(&rest, ")", &inside, error) &&
                    !rest.size;
  return parse_steps(pipeline, is_wrapped ? inside : text, error);
}

static void print_pass(Step step, Buffer *out) {
  buffer_puts(out, step.pass->name);
  char separator = '{';
  for (int i = 0; i < option_count(step.pass); i++) {
    const char *value = step.options[i];
    if (!value) continue;
    buffer_printf(out, "%c%s=", separator, step.pass->options[i].name);
    buffer_printf(out, strpbrk(value, " \t\r\n{}'\"") ? "{%s}" : "%s", value);
    separator = ' ';
  }
  if (separator != '{') buffer_putc(out, '}');
}

void pipeline_print(const Pipeline *pipeline, Buffer *out) {
  buffer_printf(out, "%s(", pipeline->anchor ? pipeline->anchor : "any");
  for (int i = 0; i < pipeline->steps.count; i++) {
    Step step = pipeline->steps.items[i];
    if (i) buffer_putc(out, ',');
    if (step.nested)
      pipeline_print(step.nested, out);
    else
      print_pass(step, out);
  }
  buffer_putc(out, ')');
}

static bool run_pass(Step step, Op *op, PipelineHooks *hooks) {
  limits_check();
  PassRun run = {step.pass, op->context, op, arena_create(op->context->arena), step.options};
  if (hooks && hooks->before) hooks->before(hooks, step.pass, op);
  bool succeeded = step.pass->run(&run);
  arena_destroy(run.scratch);
  if (!succeeded || !hooks) return succeeded;
  return (!hooks->verify_each || verify(op)) &&
         (!hooks->after || hooks->after(hooks, step.pass, op));
}

// A function that is only declared has nothing for a pass to work on.
static bool runs_on(const Pipeline *pipeline, const Op *op) {
  if (!op->regions.count || !op_body(op, 0)) return false;
  return pipeline->anchor ? !strcmp(pipeline->anchor, op_name(op))
                          : op_has_trait(op, TRAIT_ISOLATED);
}

// Goes on after a failure, so that the errors of every function are reported.
static bool run_on_children(const Pipeline *pipeline, const Op *parent, PipelineHooks *hooks) {
  Arena *arena = arena_create(parent->context->arena);
  Ops children = {0};
  for (Op *op = walk_next(parent, parent); op; op = walk_skip(op, parent))
    if (runs_on(pipeline, op)) vec_push(arena, &children, op);
  bool succeeded = true;
  FOR_EACH(child, children) succeeded &= child->erased || pipeline_run(pipeline, child, hooks);
  arena_destroy(arena);
  return succeeded;
}

bool pipeline_run(const Pipeline *pipeline, Op *op, PipelineHooks *hooks) {
  FOR_EACH(step, pipeline->steps) {
    if (!(step.nested ? run_on_children(step.nested, op, hooks) : run_pass(step, op, hooks)))
      return false;
  }
  return true;
}

bool run_passes(Op *op, const char *text) {
  Pipeline *pipeline = create(op->context, op_name(op), 0);
  Error error;
  if (!parse_steps(pipeline, str(text), &error))
    return op_report(op, SEVERITY_ERROR, "%s", error.message);
  return pipeline_run(pipeline, op, NULL);
}
