// The kernel of exec.offload, which compiles its program once for each set of argument shapes.
#include <pthread.h>

#include "dialects/func/func.h"
#include "dialects/stablehlo/ids.h"
#include "dialects/tf/build.h"
#include "rewrite/pipeline.h"
#include "runtime/pjrt/device.h"
#include "runtime/reference/kernels.h"
#include "runtime/runner.h"
#include "text/text.h"

enum { MAX_VARIANTS = 16, MAX_SIZE_ELEMENTS = 2 * MAX_RANK };

// The program as it was compiled for some arguments.
typedef struct {
  Arena *arena;
  Executable *executable;
  Tensor *inputs; // Those that have data are constants of the program.
  Tensor *outputs;
} Variant;

typedef struct {
  const Device *device;
  pthread_rwlock_t lock; // Shared while a variant runs.
  Variant variants[MAX_VARIANTS];
  int oldest;
} Cache;

static void clear_variant(const Cache *cache, Variant *variant) {
  if (variant->executable) device_discard(cache->device, variant->executable);
  arena_destroy(variant->arena);
  *variant = (Variant){0};
}

static void clear_cache(void *argument) {
  Cache *cache = argument;
  for (int i = 0; i < MAX_VARIANTS; i++) clear_variant(cache, &cache->variants[i]);
}

static const void *create_cache(Call *call) {
  Cache *cache = NEW(call->arena, Cache);
  cache->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
  arena_defer(call->arena, clear_cache, cache);
  return cache;
}

// Specialising. It takes a context of its own, since other threads may use the program's.

static void keep_first_error(void *state, Context *context UNUSED, const Diagnostic *diagnostic) {
  Error *error = state;
  if (diagnostic->severity != SEVERITY_ERROR || error->message[0]) return;
  fail(error, "%s", diagnostic->message);
  Loc node = loc_find(diagnostic->loc, LOC_NAME);
  if (node) fail_within(error, "at '%s'", node->name);
}

static bool may_hold_sizes(const Tensor *tensor) {
  return (tensor->dtype == DT_I32 || tensor->dtype == DT_I64) &&
         tensor_count(tensor) <= MAX_SIZE_ELEMENTS;
}

// The body keeps the types that it had, and shape inference takes the casts away.
static void specialize_arguments(Op *func, const Tensor *inputs) {
  Builder builder = builder_at_start(func_body(func), func->loc);
  FOR_EACH(argument, func_body(func)->args) {
    const Tensor *input = &inputs[argument->index];
    Type general = argument->type;
    value_set_type(argument,
                   type_tensor(type_of_dtype(func->context, input->dtype), dims_of(input)));
    Value *value =
        input->data ? tf_const(&builder, attr_dense_tensor(func->context, input)) : argument;
    if (value->type != general) value = tf_cast(&builder, value, general);
    if (value != argument) value_replace_uses_except(argument, value, value->op);
  }
  func_update_type(func);
}

// Returns `main` as StableHLO, or NULL.
static Op *specialize(Call *call, const Tensor *inputs, Error *error) {
  error->message[0] = '\0';
  Context *context = context_create(call->arena, call->op->context->registry,
                                    (DiagnosticSink){keep_first_error, error});
  Op *module = text_parse_module(context, op_string(call->op, "program"), "program", 1);
  if (!module || !verify(module)) return NULL;
  Op *func = symbol_find(module, str("main"));
  if (!op_is(func, OP_FUNC_func) || !func_return(func) || !symbol_is_public(func) ||
      func_body(func)->args.count != call->in_count ||
      func_return(func)->operands.count != call->out_count)
    return fail(error, "the program has no 'main' that fits the op"), NULL;
  specialize_arguments(func, inputs);
  if (!run_passes(module, "trestle-simplify, stablehlo-pipeline")) return NULL;
  // A model must not reach the plugin's own functions.
  FOR_NESTED_OPS(op, module)
    if (op->id == OP_STABLEHLO_custom_call || !op->id)
      return fail(error, "'%s' may not run on a PJRT device", op_name(op)), NULL;
  if (func_body(func)->args.count == call->in_count &&
      func_return(func)->operands.count == call->out_count)
    return func;
  return fail(error, "the program has variables"), NULL;
}

static void compile(Call *call, const Device *device, Variant *variant) {
  Arena *arena = variant->arena = arena_create(NULL);
  variant->inputs = NEW_ARRAY(arena, Tensor, call->in_count);
  for (int i = 0; i < call->in_count; i++)
    variant->inputs[i] = (Tensor){call->in[i]->dtype, call->in[i]->shape, NULL};
  Op *func = specialize(call, variant->inputs, call_error(call));
  if (!func) {
    // Some shape may follow from the values of arguments. The program then holds for those alone.
    for (int i = 0; i < call->in_count; i++)
      if (may_hold_sizes(call->in[i]))
        variant->inputs[i].data = arena_copy(arena, call->in[i]->data, tensor_size(call->in[i]));
    func = specialize(call, variant->inputs, call_error(call));
  }
  call_check(call, func);
  variant->outputs = NEW_ARRAY(arena, Tensor, call->out_count);
  for (int i = 0; i < call->out_count; i++) {
    Type type = func_type(func)->results.items[i];
    variant->outputs[i].dtype = type_dtype(type);
    call_check(call, shape_from_dims(type->dims, &variant->outputs[i].shape, call_error(call)));
  }
  Buffer text = {.arena = call->arena};
  text_print(&text, op_parent(func), (PrintOptions){0});
  variant->executable = device_compile(device, buffer_str(&text), call_error(call));
  call_check(call, variant->executable);
}

// Running.

static bool fits(const Tensor *known, const Tensor *given) {
  return known->dtype == given->dtype && shape_equal(&known->shape, &given->shape) &&
         (!known->data || !memcmp(known->data, given->data, tensor_size(given)));
}

static const Variant *find_variant(const Call *call, const Cache *cache) {
  for (const Variant *variant = cache->variants; variant < cache->variants + MAX_VARIANTS;
       variant++) {
    bool is_match = variant->executable;
    for (int i = 0; is_match && i < call->in_count; i++)
      is_match = fits(&variant->inputs[i], call->in[i]);
    if (is_match) return variant;
  }
  return NULL;
}

static void unlock(void *lock) { pthread_rwlock_unlock(lock); }

// The variant stays in the cache until the kernel ends, whichever way it does.
static const Variant *hold_variant(Call *call, Cache *cache) {
  Arena *hold = arena_create(call->arena);
  pthread_rwlock_rdlock(&cache->lock);
  arena_defer(hold, unlock, &cache->lock);
  const Variant *found = find_variant(call, cache);
  if (found) return found;
  arena_reset(hold);
  pthread_rwlock_wrlock(&cache->lock);
  arena_defer(hold, unlock, &cache->lock);
  found = find_variant(call, cache);
  if (found) return found;
  cache->device = call->runner->program->device;
  Variant *variant = &cache->variants[cache->oldest];
  clear_variant(cache, variant);
  compile(call, cache->device, variant);
  cache->oldest = (cache->oldest + 1) % MAX_VARIANTS;
  return variant;
}

static void offload(Call *call) {
  call_runs_alone(call);
  const Device *device = call->runner->program->device;
  require(call, device, "a program for a PJRT device needs --pjrt");
  const Variant *variant = hold_variant(call, (Cache *)call->prepared);
  for (int i = 0; i < call->out_count; i++)
    call_result(call, i, variant->outputs[i].dtype, dims_of(&variant->outputs[i]));
  call_check(call, device_execute(device, variant->executable, call->arena, call->in,
                                  call->in_count, call->out, call->out_count, call_error(call)));
}

const Kernel offload_kernels[] = {
    {OP_EXEC_offload, .run = offload, .prepare = create_cache},
    {0},
};
