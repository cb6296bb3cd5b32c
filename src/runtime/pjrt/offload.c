// The kernel of exec.offload, which compiles its program once for each set of argument shapes.
#include <pthread.h>

#include "runtime/pjrt/device.h"
#include "runtime/runner.h"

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

// Compiling.

static bool may_hold_sizes(const Tensor *tensor) {
  return (tensor->dtype == DT_I32 || tensor->dtype == DT_I64) &&
         tensor_count(tensor) <= MAX_SIZE_ELEMENTS;
}

static void compile(Call *call, const Device *device, Variant *variant) {
  const Program *program = call->runner->program;
  Arena *arena = variant->arena = arena_create(NULL);
  variant->inputs = NEW_ARRAY(arena, Tensor, call->in_count);
  variant->outputs = NEW_ARRAY(arena, Tensor, call->out_count);
  for (int i = 0; i < call->in_count; i++)
    variant->inputs[i] = (Tensor){call->in[i]->dtype, call->in[i]->shape, NULL};
  Specialization task = {param_string(call->params, "program"),
                         variant->inputs,
                         variant->outputs,
                         call->in_count,
                         call->out_count,
                         {0}};
  if (!program->specialize(program->compiler, call->arena, &task, call_error(call))) {
    // Some shape may follow from the values of arguments. The program then holds for those alone.
    for (int i = 0; i < call->in_count; i++)
      if (may_hold_sizes(call->in[i]))
        variant->inputs[i].data = arena_copy(arena, call->in[i]->data, tensor_size(call->in[i]));
    call_check(call, program->specialize(program->compiler, call->arena, &task, call_error(call)));
  }
  variant->executable = device_compile(device, task.stablehlo, call_error(call));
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
  const Device *device = call->runner->program->device;
  require(call, device, "a program for a PJRT device needs --pjrt");
  const Variant *variant = hold_variant(call, (Cache *)call->prepared);
  for (int i = 0; i < call->out_count; i++)
    call_allocate(call, i, variant->outputs[i].dtype, dims_of(&variant->outputs[i]));
  call_check(call, device_execute(device, variant->executable, call->arena, call->in,
                                  call->in_count, call->out, call->out_count, call_error(call)));
}

const Kernel offload_kernels[] = {
    {"exec.offload", .run = offload, .prepare = create_cache, .runs_alone = true},
    {0},
};
