#include "runtime/constants.h"

#include <stdlib.h>

#include "base/arena_ranges.h"
#include "base/file.h"
#include "runtime/state.h"

enum { LARGE_CONSTANT = 16 << 10 }; // In bytes.

// The memory of one large constant, or of several that overlap, as reshaped ones do.
typedef struct Extent {
  Str bytes;
  Instructions readers; // Emptied once they are handed on to be prepared.
  int unpacked;         // Of the readers.
} Extent;

static Str bytes_of(const Constant *constant) {
  const Tensor *tensor = &constant->value.tensor;
  return (Str){tensor->data, constant->is_splat ? dtype_size(tensor->dtype) : tensor_size(tensor)};
}

void constant_prepare(Program *program, Constant *constant) {
  if (!constant) return;
  Tensor *tensor = &constant->value.tensor;
  if (constant->is_splat) tensor->data = tensor_expand_splat(program->arena, tensor);
  constant->is_splat = false;
  if (!constant->initial) return;
  constant_prepare(program, constant->initial);
  Resource *variable = *(Resource **)tensor->data;
  variable->value = constant->initial->value;
  variable->has_value = true;
  constant->initial = NULL;
}

static void copy_elements(Arena *arena, Constant *constant) {
  Str bytes = bytes_of(constant);
  Tensor *tensor = &constant->value.tensor;
  tensor->data = memcpy(arena_alloc_data(arena, bytes.size + 1), bytes.data, bytes.size);
  Str *strings = tensor->data;
  for (size_t i = 0; tensor->dtype == DT_STRING && i < bytes.size / sizeof(Str); i++)
    strings[i].data = str_copy(arena, strings[i]);
}

static int by_address(const void *a, const void *b) {
  uintptr_t first = (uintptr_t)bytes_of(*(Constant *const *)a).data,
            second = (uintptr_t)bytes_of(*(Constant *const *)b).data;
  return (first > second) - (first < second);
}

// Returns the bytes of each, in the order of their addresses.
static Strs form_extents(Arena *arena, Constants large) {
  if (large.count) qsort((void *)large.items, (size_t)large.count, sizeof(Constant *), by_address);
  Strs ranges = {0};
  Extent *extent = NULL;
  FOR_EACH(constant, large) {
    Str bytes = bytes_of(constant);
    if (!extent || (uintptr_t)bytes.data - (uintptr_t)extent->bytes.data >= extent->bytes.size) {
      extent = arena_copy(arena, &(Extent){.bytes = bytes}, sizeof *extent);
      vec_push(arena, &ranges, bytes);
    }
    size_t reach = (size_t)(bytes.data - extent->bytes.data) + bytes.size;
    if (reach > extent->bytes.size) vec_last(ranges).size = extent->bytes.size = reach;
    vec_extend(arena, &extent->readers, constant->readers);
    extent->unpacked += constant->readers.count + constant->is_bound;
    constant->extent = extent;
  }
  return ranges;
}

void program_take_constants(Program *program, Arena *lender) {
  Arena *arena = program->arena;
  Constants large = {0};
  FOR_EACH(constant, program->constants) {
    if (bytes_of(constant).size < LARGE_CONSTANT || constant->value.tensor.dtype == DT_STRING)
      copy_elements(arena, constant);
    else
      vec_push(arena, &large, constant);
  }
  Strs ranges = form_extents(arena, large);
  FOR_EACH(range, ranges) file_move_mapping(arena, range.data);
  program->weights = arena_create(arena);
  arena_destroy_but_for(lender, ranges, program->weights);
  // The rest lie in a mapped file, or in the caller's memory.
  FOR_EACH(constant, large)
    if (!arena_has_inherited(program->weights, constant->value.tensor.data))
      constant->extent = NULL;
}

void call_packed(Call *call, int operand) {
  Program *program = call->program;
  const Constant *constant = call->instruction->operands[operand].constant;
  Extent *extent = constant->extent;
  file_forget(bytes_of(constant));
  if (!extent) return;
  vec_extend(program->arena, &program->readers_of_packed, extent->readers);
  extent->readers.count = 0;
  if (!--extent->unpacked) arena_discard(program->weights, extent->bytes);
}
