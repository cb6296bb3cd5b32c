#include "driver/quantize/stand_ins.h"

#include "base/random.h"
#include "passes/quantize/quantize.h"

typedef struct {
  int64_t rows; // Of the smallest table that it indexes, or 0.
  bool has_other_uses;
} IndexUses;

static IndexUses uses_of(Arena *arena, const Value *input) {
  IndexUses uses = {0};
  Vec(const Value *) pending = {0};
  vec_push(arena, &pending, input);
  while (pending.count) {
    const Value *value = vec_pop(&pending);
    FOR_USES(use, value) {
      const Op *op = use->op;
      if (is_table(op) && !op_int(op, "axis") && !op_int(op, "batch_dims")) {
        int64_t rows = type_dim(operand_type(op, !use_index(use)), 0);
        uses.rows = uses.rows ? min_int(uses.rows, rows) : rows;
      } else if (!use_index(use) && (op->id == OP_TFL_reshape || op->id == OP_TFL_cast ||
                                     op->id == OP_TFL_expand_dims || op->id == OP_TFL_squeeze)) {
        vec_push(arena, &pending, op_result(op, 0));
      } else {
        uses.has_other_uses = true;
      }
    }
  }
  return uses;
}

// Returns whether an input holds ids.
static bool redraw(Arena *arena, const Signature *signature, Random *random, Arrays inputs) {
  bool has_ids = false;
  for (int i = 0; i < inputs.count; i++) {
    const Value *input = NULL;
    FOR_EACH(port, signature->inputs)
      if (!strcmp(port.name, inputs.items[i].name))
        input = block_arg(func_body(signature->func), port.index);
    Tensor tensor;
    if (!input || !tensor_of_array(&inputs.items[i], &tensor, &(Error){0}) ||
        (tensor.dtype != DT_I32 && tensor.dtype != DT_I64))
      continue;
    IndexUses uses = uses_of(arena, input);
    int64_t count = tensor_count(&tensor);
    bool is_position = count == 1 && uses.has_other_uses;
    if (!is_position && uses.rows < 1) continue;
    void *data = arena_alloc(arena, (size_t)count, dtype_size(tensor.dtype));
    for (int64_t at = 0; !is_position && at < count; at++)
      store_int(tensor.dtype, data, at, random_int(random, 0, uses.rows - 1));
    inputs.items[i].data = data;
    has_ids |= !is_position;
  }
  return has_ids;
}

Samples with_plausible_ids(Arena *arena, const Op *module, Samples seeded) {
  Signatures signatures = module_signatures(arena, module);
  Random random = {1};
  Samples samples = {0};
  bool has_ids = false;
  FOR_EACH(sample, seeded) {
    Arrays inputs = {0};
    vec_extend(arena, &inputs, sample.inputs);
    const Signature *signature =
        signature_find(arena, signatures, str(sample.signature), &(Error){0});
    bool is_redrawn = signature && redraw(arena, signature, &random, inputs);
    vec_push(arena, &samples, (Sample){sample.signature, is_redrawn ? inputs : sample.inputs});
    has_ids |= is_redrawn;
  }
  return has_ids ? samples : (Samples){0};
}
