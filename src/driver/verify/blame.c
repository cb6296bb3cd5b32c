#include "driver/verify/blame.h"

#include "dialects/func/func.h"
#include "driver/extra_outputs.h"
#include "driver/job.h"
#include "formats/signature.h"
#include "rewrite/pipeline.h"

#define NODE_PREFIX "node "

// A rewrite gives its ops the location of the op that they replace. Of fused ones, that is the
// last.
static const char *node_name(Arena *arena, Loc loc) {
  if (loc->kind == LOC_NAME) return loc->name;
  if (loc->kind == LOC_FILE) return format(arena, "line %d", loc->line);
  if (loc->kind == LOC_UNKNOWN) return NULL;
  if (loc->kind == LOC_FUSED) return node_name(arena, loc->children[loc->child_count - 1]);
  return node_name(arena, loc->children[0]);
}

// Makes the last op of each node an output of the function too.
static void expose_nodes(Arena *arena, Op *func) {
  if (!func_return(func)) return;
  StrMap last = {{.arena = arena}};
  FOR_OPS(op, func_body(func)) {
    const char *name = node_name(arena, op->loc);
    if (name && op->results.count && !op_has_trait(op, TRAIT_CONSTANT) &&
        type_is_tensor(result_type(op, 0)) &&
        dtype_class(type_dtype(result_type(op, 0))) != CLASS_OTHER)
      strmap_put(&last, str(name), op);
  }
  ExtraOutputs extras = {0};
  FOR_OPS(op, func_body(func)) {
    const char *name = node_name(arena, op->loc);
    if (name && strmap_get(&last, str(name)) == op)
      vec_push(arena, &extras,
               (ExtraOutput){format(arena, NODE_PREFIX "%s", name), op_result(op, 0)});
  }
  add_extra_outputs(arena, func, extras);
}

static bool run_exposed(Arena *arena, Str snapshot, const trestle_options *options,
                        const Recording *recording, Recording *exposed) {
  Arena *own = arena_create(arena);
  Error error;
  Op *module = snapshot_restore(own, "", snapshot);
  bool has_run =
      module &&
      run_passes(module, "tfl-lift-tflite-flex-ops, trestle-open-modules, trestle-freeze");
  if (has_run)
    FOR_EACH(signature, module_signatures(own, module)) expose_nodes(own, signature.func);
  has_run = has_run && repeat_calls(arena, module, "", options, recording, exposed, &error);
  job_take_error(&error);
  arena_destroy(own);
  return has_run;
}

static bool strays(const Tensor *got, const Tensor *expected, const Recording *recording) {
  Comparison comparison;
  compare_tensors(got, expected, (Allowance){recording->tolerance, .saturates = true}, &comparison,
                  &(Error){0});
  return comparison.faults > 0;
}

const char *find_diverging_node(Arena *arena, Str before, Str after, const trestle_options *options,
                                const Recording *recording) {
  Recording good, bad;
  if (!run_exposed(arena, before, options, recording, &good) ||
      !run_exposed(arena, after, options, recording, &bad))
    return NULL;
  for (int i = 0; i < recording->calls.count; i++) {
    StrMap expected = outputs_by_name(arena, &good.calls.items[i]);
    FOR_EACH(output, bad.calls.items[i].outputs) {
      Str name = str(output.name);
      const Tensor *original = strmap_get(&expected, name);
      // A node that has changed its shape is another step of a rewrite, not a fault.
      if (original && str_consume(&name, NODE_PREFIX) && original->dtype == output.tensor.dtype &&
          shape_equal(&original->shape, &output.tensor.shape) &&
          strays(&output.tensor, original, recording))
        return name.data;
    }
  }
  return NULL;
}

NumericsWatch *watch_numerics(Arena *arena, const char *path, Op *module, Error *error) {
  Recording *recording = NEW(arena, Recording);
  NumericsWatch watch = {
      arena, path, NEW(arena, trestle_options), recording, snapshot_of(arena, module), NULL};
  Arena *own = arena_create(arena);
  Op *copy = snapshot_restore(own, path, watch.last_good);
  bool has_run = copy
                     ? record_calls(arena, copy, path, watch.options, (Arrays){0}, recording, error)
                     : job_take_error(error);
  arena_destroy(own);
  if (!has_run) return NULL;
  recording->reference->snapshot = watch.last_good;
  return arena_copy(arena, &watch, sizeof watch);
}

bool numerics_hold(NumericsWatch *watch, const Pass *pass, Op *module, Error *error) {
  Arena *arena = arena_create(watch->arena), *own = arena_create(watch->arena);
  Str snapshot = snapshot_of(arena, module);
  Op *copy =
      str_equal(snapshot, watch->last_good) ? NULL : snapshot_restore(own, watch->path, snapshot);
  Outcomes outcomes;
  bool has_run = copy && replay_calls(arena, copy, watch->path, watch->options, UNFUSED,
                                      watch->recording, &outcomes, error);
  arena_destroy(own);
  if (copy && !has_run)
    op_report(module, SEVERITY_WARNING, "the result of %s is unverified: %s", pass->name,
              error->message);
  const Outcome *outcome = has_run ? first_wrong_result(outcomes) : NULL;
  if (outcome) {
    const char *node =
        find_diverging_node(arena, watch->last_good, snapshot, watch->options, watch->recording);
    fail(error, "the pass %s changes the output '%s' of '%s': %s%s", pass->name, outcome->output,
         outcome->signature, outcome->fault,
         node ? format(arena, "; the results first part at '%s'", node) : "");
  } else if (has_run) {
    Arena *earlier = watch->last_good_arena;
    watch->last_good = snapshot;
    watch->last_good_arena = arena;
    arena = earlier;
  }
  arena_destroy(arena);
  return !outcome;
}
