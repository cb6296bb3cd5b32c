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

typedef struct {
  Sample sample;
  bool has_ids, has_position;
  int64_t length; // Of the longest sequence of ids.
} Draw;

static const Value *input_named(const Signature *signature, const char *name) {
  FOR_EACH(port, signature->inputs)
    if (!strcmp(port.name, name)) return block_arg(func_body(signature->func), port.index);
  return NULL;
}

static Draw redraw(Arena *arena, const Signature *signature, Sample seeded, int64_t position,
                   Random *random) {
  Draw draw = {.sample = {.signature = seeded.signature}};
  FOR_EACH(array, seeded.inputs) {
    vec_push(arena, &draw.sample.inputs, array);
    const Value *input = signature ? input_named(signature, array.name) : NULL;
    Tensor tensor;
    if (!input || !tensor_of_array(&array, &tensor, &(Error){0}) ||
        (tensor.dtype != DT_I32 && tensor.dtype != DT_I64))
      continue;
    IndexUses uses = uses_of(arena, input);
    int64_t count = tensor_count(&tensor);
    bool is_position = count == 1 && uses.has_other_uses;
    if (!is_position && uses.rows < 1) continue;
    void *data = arena_alloc(arena, (size_t)count, dtype_size(tensor.dtype));
    for (int64_t i = 0; i < count; i++)
      store_int(tensor.dtype, data, i,
                is_position ? position : random_int(random, 0, uses.rows - 1));
    vec_last(draw.sample.inputs).data = data;
    draw.has_position |= is_position;
    draw.has_ids |= !is_position;
    if (!is_position && array.rank) draw.length = max_int(draw.length, array.dims[array.rank - 1]);
  }
  return draw;
}

Samples with_plausible_ids(Arena *arena, const Op *module, Samples seeded) {
  enum { DECODING_STEPS = 16 };
  Signatures signatures = module_signatures(arena, module);
  Random random = {1};
  Samples samples = {0};
  bool has_ids = false;
  FOR_EACH(sample, seeded) {
    const Signature *signature =
        signature_find(arena, signatures, str(sample.signature), &(Error){0});
    Draw first = redraw(arena, signature, sample, 0, &random);
    vec_push(arena, &samples, first.has_ids ? first.sample : sample);
    has_ids |= first.has_ids;
    bool decodes = first.has_ids && first.has_position && first.length <= 1;
    for (int step = 1; decodes && step < DECODING_STEPS; step++)
      vec_push(arena, &samples, redraw(arena, signature, sample, step, &random).sample);
  }
  return has_ids ? samples : (Samples){0};
}
