// Computes arithmetic on f16 and bf16 in f32, and leaves out the rounding from one such op to the
// next, as XLA does. The other fusion passes then serve these types too, and the casts that are
// left end up at the edges of chains. Weights keep their type.
//
//   %a = exec.mul(%x, %x)          %wide = exec.cast(%x) : f32
//   %y = exec.tanh(%a)       =>    %b = exec.tanh(exec.mul(%wide, %wide))
//                                  %y = exec.cast(%b) : f16
//
// A cast that the model has, and an op whose result jumps, such as a comparison, still see the
// rounded value. Arithmetic on a few elements has nothing to gain, and starts no run.
#include "kernels/routines.h"
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

typedef struct {
  Arena *arena;
  PtrMap unrounded, widened; // From a half value to its f32: before it was rounded, and after.
} Widening;

static bool has_halves(const Value *value) { return is_half(type_dtype(value->type)); }

static Value *widen(Widening *widening, Value *value) {
  Value *wide = map_get(&widening->unrounded, value);
  if (!wide) wide = map_get(&widening->widened, value);
  if (wide) return wide;
  Builder builder = value->op ? builder_after(value->op)
                              : builder_at_start(value->block, value->block->first->loc);
  map_put(&widening->widened, value, wide = exec_cast(&builder, value, DT_F32));
  return wide;
}

static bool is_continuous(const Op *op) {
  switch (op->id) {
  case OP_EXEC_cast:
  case OP_EXEC_sign:
  case OP_EXEC_floor:
  case OP_EXEC_ceil:
  case OP_EXEC_round:
  case OP_EXEC_round_away:
  case OP_EXEC_rem:
  case OP_EXEC_floor_mod:
  case OP_EXEC_next_after: return false;
  default: return op_has_trait(op, TRAIT_EXEC_ELEMENTWISE);
  }
}

// These run well on halves, and are widened only to spare a round trip between two ops that are.
static bool follows_its_operands(const Widening *widening, const Op *op) {
  static const OpId ids[] = {OP_EXEC_reduce,  OP_EXEC_softmax,   OP_EXEC_pool,
                             OP_EXEC_resize,  OP_EXEC_reshape,   OP_EXEC_expand_dims,
                             OP_EXEC_squeeze, OP_EXEC_transpose, OP_EXEC_slice,
                             OP_EXEC_split,   OP_EXEC_broadcast, OP_EXEC_strided_slice,
                             OP_EXEC_concat,  OP_EXEC_pad};
  bool is_listed = is_continuous(op);
  for (int i = 0; i < COUNT_OF(ids); i++) is_listed |= op->id == ids[i];
  FOR_EACH(operand, op->operands)
    if (has_halves(operand) && !value_constant(operand) && !map_get(&widening->unrounded, operand))
      return false;
  return is_listed;
}

static bool has_few_elements(const Value *value) {
  return has_static_shape(value) && type_element_count(value->type) <= 16;
}

static void round_result(Widening *widening, Value *wide, DType dtype) {
  Builder builder = builder_after(wide->op);
  Value *rounded = exec_cast(&builder, wide, dtype);
  value_replace_uses_except(wide, rounded, rounded->op);
  map_put(&widening->unrounded, rounded, wide);
}

static void set_dtype(Value *value, DType dtype) {
  value_set_type(value, type_with_element(value->type, type_of_dtype(value->type->context, dtype)));
}

static bool widen_layer(Widening *widening, Op *op) {
  int side = value_dense(op_operand(op, 0)) != NULL;
  Value *x = op_operand(op, side), *result = op_result(op, 0);
  DType dtype = type_dtype(result->type);
  if (!value_dense(op_operand(op, 1 - side))) return false;
  op_set_operand(op, side, widen(widening, x));
  set_dtype(result, DT_F32);
  Value *layer = form_layer(op, widening->arena);
  if (layer) {
    round_result(widening, layer, dtype);
    return true;
  }
  op_set_operand(op, side, x);
  set_dtype(result, dtype);
  return false;
}

static void widen_op(Widening *widening, Op *op) {
  if ((is_product_op(op) || op->id == OP_EXEC_conv) && widen_layer(widening, op)) return;
  bool starts_run =
      op->id == OP_EXEC_conv || (is_continuous(op) && !has_few_elements(op_result(op, 0)));
  if (!starts_run && !follows_its_operands(widening, op)) return;
  for (int i = 0; i < op->operands.count; i++)
    if (has_halves(op_operand(op, i))) op_set_operand(op, i, widen(widening, op_operand(op, i)));
  FOR_EACH(result, op->results) {
    DType dtype = type_dtype(result->type);
    set_dtype(result, DT_F32);
    round_result(widening, result, dtype);
  }
  static const char *const for_f32_alone[] = {"skips_nan", "saturate", "restarts_after_nan"};
  for (int i = 0; i < COUNT_OF(for_f32_alone); i++)
    if (op_bool(op, for_f32_alone[i])) op_set_attr(op, for_f32_alone[i], NULL);
}

static bool run(PassRun *run) {
  Widening widening = {run->scratch, {.arena = run->scratch}, {.arena = run->scratch}};
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (op->results.count && op->operands.count && has_halves(op_result(op, 0)))
      widen_op(&widening, op);
  return true;
}

const Pass exec_widen_halves_pass = {
    .name = "exec-widen-halves",
    .summary = "Compute runs of arithmetic on half types in f32, and round only at their ends",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
