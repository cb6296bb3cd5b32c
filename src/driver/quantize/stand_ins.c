#include "driver/quantize/stand_ins.h"

#include "base/random.h"
#include "passes/quantize/quantize.h"

enum { DECODING_STEPS = 16, FITTED_IDS = 256, MOST_FITTED_CALLS = 256 };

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
  int64_t ids, length; // Their number, and that of the longest sequence.
  bool has_position, has_other_inputs;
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
        (tensor.dtype != DT_I32 && tensor.dtype != DT_I64)) {
      draw.has_other_inputs = true;
      continue;
    }
    IndexUses uses = uses_of(arena, input);
    int64_t count = tensor_count(&tensor);
    bool is_position = count == 1 && uses.has_other_uses;
    bool has_ids = !is_position && uses.rows > 0;
    void *data = arena_alloc(arena, (size_t)count, dtype_size(tensor.dtype));
    for (int64_t i = 0; i < count; i++) {
      int64_t value = has_ids ? random_int(random, 0, uses.rows - 1) : is_position ? position : 1;
      store_int(tensor.dtype, data, i, value);
    }
    vec_last(draw.sample.inputs).data = data;
    draw.has_position |= is_position;
    draw.ids += has_ids ? count : 0;
    if (has_ids && array.rank) draw.length = max_int(draw.length, array.dims[array.rank - 1]);
  }
  return draw;
}

typedef struct {
  Samples samples;
  int64_t ids;
  bool has_other_inputs;
} Round;

// Adds calls in place of each seeded one.
static void add_round(Arena *arena, Signatures signatures, Samples seeded, Random *random,
                      Round *round) {
  FOR_EACH(sample, seeded) {
    const Signature *signature =
        signature_find(arena, signatures, str(sample.signature), &(Error){0});
    Draw draw = redraw(arena, signature, sample, 0, random);
    int steps = draw.ids && draw.has_position && draw.length <= 1 ? DECODING_STEPS : 1;
    vec_push(arena, &round->samples, draw.ids ? draw.sample : sample);
    for (int step = 1; step < steps; step++)
      vec_push(arena, &round->samples, redraw(arena, signature, sample, step, random).sample);
    round->ids += steps * draw.ids;
    round->has_other_inputs |= draw.has_other_inputs;
  }
}

StandIns make_stand_ins(Arena *arena, const Op *module, Samples seeded) {
  Signatures signatures = module_signatures(arena, module);
  Random random = {1};
  Round measured = {0}, fitted = {0};
  add_round(arena, signatures, seeded, &random, &measured);
  if (!measured.ids) return (StandIns){0};
  while (!measured.has_other_inputs && fitted.ids < FITTED_IDS &&
         fitted.samples.count < MOST_FITTED_CALLS)
    add_round(arena, signatures, seeded, &random, &fitted);
  return (StandIns){measured.samples, fitted.ids >= FITTED_IDS ? fitted.samples : (Samples){0}};
}
