// Copies each result whose size LiteRT learns only while its op runs. Such a tensor lives on the
// heap, and LiteRT's Python interface refuses to read one of those when it is empty. A copy's size
// is known beforehand.
//
//   return %loop_result   =>   %0 = "tfl.concatenation"(%loop_result); return %0
#include "dialects/func/func.h"
#include "dialects/tf/ids.h"
#include "passes/tfl/lite.h"

static bool is_sized_by_data(const Op *op) {
  switch (op->id) {
  case OP_TFL_while:
  case OP_TFL_if:
  case OP_TFL_where:
  case OP_TFL_unique:
  case OP_TFL_broadcast_args:
  case OP_TFL_fill:
  case OP_TFL_random_standard_normal:
  case OP_TFL_random_uniform:
  case OP_TFL_range:
  case OP_TFL_segment_sum:
  case OP_TFL_embedding_lookup:
  case OP_TFL_shape:
  case OP_TFL_slice:
  case OP_TFL_topk_v2: return true;
  case OP_TFL_split: return !value_dense(op_operand(op, 0));
  case OP_TFL_sparse_to_dense: return !value_dense(op_operand(op, 1));
  case OP_TFL_transpose_conv:
  case OP_TFL_conv_3d_transpose: return !value_dense(op_operand(op, 0));
  case OP_TFL_gather:
  case OP_TFL_gather_nd:
  case OP_TFL_concatenation:
  case OP_TFL_pack: return false;
  default: break;
  }
  if (op_has_trait(op, TRAIT_TF_BROADCASTABLE)) return false;
  // Any other operand of integers is a shape, a size or an axis.
  for (int i = 1; i < op->operands.count; i++)
    if (has_integers(op_operand(op, i)) && !value_dense(op_operand(op, i))) return true;
  return false;
}

static bool may_be_unreadable(const Value *result) {
  return result->op && type_element_count(result->type) <= 0 && is_sized_by_data(result->op);
}

// By the first of these ops that takes the value. NULL if none does.
static Value *copy_of(Builder *builder, Value *value) {
  Context *context = builder->context;
  // A join of what is known in advance would be computed in advance, and unreadable too.
  bool can_join = !has_static_shape(value) && has_rank_at_least(value, 1) &&
                  has_rank_at_most(value, XNNPACK_MAX_RANK);
  NamedAttrs joining =
      ATTRS({"axis", attr_i32(context, 0)}, {ACTIVATION, attr_string(context, "NONE")});
  Ints ids = INTS(OP_TFL_concatenation, OP_TFL_cast, OP_TFL_bitcast);
  for (int i = !can_join; i < ids.count && (holds_numbers(value) || is_quantized(value->type));
       i++) {
    Value *copy =
        build(builder, (OpId)ids.items[i], VALUES(value), value->type, i ? NO_ATTRS : joining);
    if (tfl_is_within_limits(copy->op, CHECK_KERNEL)) return copy;
    op_erase(copy->op);
  }
  return NULL;
}

static bool run(PassRun *run) {
  Op *exit = func_return(run->op);
  if (!exit || !symbol_is_public(run->op)) return true;
  Builder builder = builder_before(exit);
  for (int i = 0; i < exit->operands.count; i++) {
    Value *result = op_operand(exit, i);
    Value *copy = may_be_unreadable(result) ? copy_of(&builder, result) : NULL;
    if (copy) op_set_operand(exit, i, copy);
  }
  return true;
}

const Pass tfl_copy_dynamic_outputs_pass = {
    .name = "tfl-copy-dynamic-outputs",
    .summary = "Copy the results whose size depends on data, so that empty ones can be read",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
