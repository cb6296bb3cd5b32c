#include "runtime/pjrt/executables.h"

#include <pthread.h>

#include "runtime/pjrt/arrays.h"

enum { MAX_VARIANTS = 16, MAX_SIZE_ELEMENTS = 2 * MAX_RANK };

struct ExecutableCache {
  const Client *client;
  pthread_rwlock_t lock; // Shared while a variant runs.
  Variant variants[MAX_VARIANTS];
  Arena *arenas[MAX_VARIANTS];
  int oldest;
};

static void clear_variant(ExecutableCache *cache, int index) {
  Variant *variant = &cache->variants[index];
  if (variant->executable) client_discard(cache->client, variant->executable);
  arena_destroy(cache->arenas[index]);
  cache->arenas[index] = NULL;
  *variant = (Variant){0};
}

static void clear_cache(void *cache) {
  for (int i = 0; i < MAX_VARIANTS; i++) clear_variant(cache, i);
}

ExecutableCache *executable_cache_create(Arena *arena) {
  ExecutableCache *cache = NEW(arena, ExecutableCache);
  cache->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
  arena_defer(arena, clear_cache, cache);
  return cache;
}

const Tensor *on_host(Call *call, const Slot *slot) {
  if (is_device_array(slot)) slot = device_array_host(slot, call_error(call));
  call_check(call, slot);
  return &slot->tensor;
}

static Tensor operand_form(Call *call, int operand) {
  const Slot *slot = operand_slot(call, operand);
  return is_device_array(slot) ? device_array_form(slot)
                               : (Tensor){slot->tensor.dtype, slot->tensor.shape, NULL};
}

static bool may_hold_sizes(const Tensor *tensor) {
  return (tensor->dtype == DT_I32 || tensor->dtype == DT_I64) &&
         tensor_count(tensor) <= MAX_SIZE_ELEMENTS;
}

static void compile(Call *call, Arena *arena, Placement placement, Variant *variant) {
  const Program *program = call->runner->program;
  Tensor *inputs = NEW_ARRAY(arena, Tensor, call->in_count);
  for (int i = 0; i < call->in_count; i++) inputs[i] = operand_form(call, i);
  Specialization task = {.text = param_string(call->params, "program"),
                         .inputs = placement.partitions > 1 ? NULL : inputs,
                         .outputs = NEW_ARRAY(arena, Tensor, call->out_count),
                         .input_count = call->in_count,
                         .output_count = call->out_count};
  if (!program->specialize(program->compiler, call->arena, &task, call_error(call))) {
    // Some shape may follow from the values of arguments. The program then holds for those alone.
    for (int i = 0; i < call->in_count; i++)
      if (may_hold_sizes(&inputs[i]))
        inputs[i].data =
            arena_copy(arena, on_host(call, operand_slot(call, i))->data, tensor_size(&inputs[i]));
    call_check(call, program->specialize(program->compiler, call->arena, &task, call_error(call)));
  }
  *variant = (Variant){
      client_compile(program->client, call->arena, task.stablehlo, placement, call_error(call)),
      task.outputs, placement.first, inputs};
  call_check(call, variant->executable);
}

static bool fits(Call *call, int operand, const Tensor *known) {
  Tensor given = operand_form(call, operand);
  return known->dtype == given.dtype && shape_equal(&known->shape, &given.shape) &&
         (!known->data || !memcmp(known->data, on_host(call, operand_slot(call, operand))->data,
                                  tensor_size(known)));
}

static const Variant *find_variant(Call *call, const ExecutableCache *cache, int first_device) {
  for (const Variant *variant = cache->variants; variant < cache->variants + MAX_VARIANTS;
       variant++) {
    bool is_match = variant->executable && variant->first_device == first_device;
    for (int i = 0; is_match && i < call->in_count; i++)
      is_match = fits(call, i, &variant->inputs[i]);
    if (is_match) return variant;
  }
  return NULL;
}

static void unlock(void *lock) { pthread_rwlock_unlock(lock); }

const Variant *hold_variant(Call *call, ExecutableCache *cache, Placement placement) {
  Arena *hold = arena_create(call->arena);
  pthread_rwlock_rdlock(&cache->lock);
  arena_defer(hold, unlock, &cache->lock);
  const Variant *found = find_variant(call, cache, placement.first);
  if (found) return found;
  arena_reset(hold);
  pthread_rwlock_wrlock(&cache->lock);
  arena_defer(hold, unlock, &cache->lock);
  found = find_variant(call, cache, placement.first);
  if (found) return found;
  int index = cache->oldest;
  cache->client = call->runner->program->client;
  clear_variant(cache, index);
  compile(call, cache->arenas[index] = arena_create(NULL), placement, &cache->variants[index]);
  cache->oldest = (index + 1) % MAX_VARIANTS;
  return &cache->variants[index];
}
