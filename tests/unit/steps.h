// Builds the program of a fused op, such as `exec.chain`, and runs it in a trial.
#pragma once

#include "kernels.h"

enum { FIRST_STEP = 1000 }; // Steps are numbered from here, until the inputs have been counted.

typedef struct {
  Trial *trial;
  Tensors inputs;
  Vec(Param) steps;
} Fused;

static inline int64_t add_input(Fused *fused, Tensor tensor) {
  vec_push(fused->trial->arena, &fused->inputs, tensor);
  return fused->inputs.count - 1;
}

static inline int64_t add_list(Fused *fused, Ints list) {
  return add_input(fused, list_tensor(ints_copy(fused->trial->arena, list)));
}

static inline int64_t add_step(Fused *fused, const char *name, Ints operands, Param params) {
  Arena *arena = fused->trial->arena;
  Param *items = NEW_ARRAY(arena, Param, operands.count + 2);
  items[0].text = str(name);
  for (int i = 0; i < operands.count; i++) items[i + 1].integer = operands.items[i];
  if (params.count) params.items = arena_copy(arena, params.items, params.count * sizeof(Param));
  items[operands.count + 1] = params;
  vec_push(arena, &fused->steps, (Param){.items = items, .count = operands.count + 2});
  return FIRST_STEP + fused->steps.count - 1;
}
#define STEP(fused, name, ...) add_step(fused, "exec." name, INTS(__VA_ARGS__), NO_PARAMS)

static inline void run_fused(Fused *fused, const char *name, Ints results) {
  Trial *trial = fused->trial;
  const int shift = FIRST_STEP - fused->inputs.count;
  const char *listing = "";
  FOR_EACH(step, fused->steps) {
    listing = format(trial->arena, "%s %s", listing, step.items[0].text.data + strlen("exec."));
    for (Param *operand = (Param *)step.items + 1; operand < step.items + step.count - 1;
         operand++) {
      if (operand->integer >= FIRST_STEP) operand->integer -= shift;
      listing = format(trial->arena, "%s,%d", listing, (int)operand->integer);
    }
  }
  for (int i = 0; i < results.count; i++) results.items[i] -= shift;
  run_op(trial, name,
         PARAMS({"steps", .text = str(listing), .items = fused->steps.items, fused->steps.count},
                {"results", .ints = results}),
         fused->inputs, results.count);
}
