// Refining one value, and one op of any kind.
#include "dialects/tensor/ids.h"
#include "dialects/tf_device/tf_device.h"
#include "dialects/tf_executor/tf_executor.h"
#include "dialects/tfl/ids.h"
#include "passes/tf/shapes/inferrer.h"

static Type with_refined_subtypes(Type type, Type other) {
  if (type_dtype(type) != type_dtype(other) || !tf_subtypes(other).count || tf_is_ref(type))
    return type;
  if (!tf_subtypes(type).count) return tf_with_subtypes(type, tf_subtypes(other));
  if (!tf_subtype(type) || !tf_subtype(other)) return type;
  return tf_with_subtypes(type, TYPES(type_refined_by(tf_subtype(type), tf_subtype(other))));
}

Type type_refined_by(Type type, Type other) {
  if (type == other || !type_is_tensor(type) || !type_is_tensor(other)) return type;
  if (type->element == other->element && !type_is_ranked(type)) return other;
  Type shaped = type_refine_shape(type, other);
  return shaped ? with_refined_subtypes(shaped, other) : type;
}

// A changed value's mark is the place of its first change. Any other's is left from earlier work.
static const Change *first_change(const Inferrer *inferrer, const Value *value) {
  if (value->mark < 0 || value->mark >= inferrer->changes.count) return NULL;
  const Change *change = &inferrer->changes.items[value->mark];
  return change->value == value ? change : NULL;
}

bool refine(Inferrer *inferrer, Value *value, Type type) {
  Type refined = type ? type_refined_by(value->type, type) : value->type;
  if (refined == value->type) return false;
  if (!first_change(inferrer, value)) value->mark = inferrer->changes.count;
  vec_push(inferrer->arena, &inferrer->changes, (Change){value, value->type});
  value_set_type(value, refined);
  return true;
}

void refine_as(Inferrer *inferrer, Value *to, Value *from) {
  refine(inferrer, to, from->type);
  set_fact(inferrer, to, fact_of(inferrer, from));
}

void refine_as_any(Inferrer *inferrer, Value *to, Values values) {
  Type common = values.items[0]->type;
  Attr fact = fact_of(inferrer, values.items[0]);
  FOR_EACH(value, values) {
    common = tf_common_type(common, value->type);
    if (fact && fact != fact_of(inferrer, value)) fact = NULL;
  }
  refine(inferrer, to, common);
  set_fact(inferrer, to, fact);
}

void undo_changes(Inferrer *inferrer, int count) {
  while (inferrer->changes.count > count) {
    Change change = vec_pop(&inferrer->changes);
    value_set_type(change.value, change.old_type);
  }
}

Type original_type(const Inferrer *inferrer, const Value *value) {
  const Change *change = first_change(inferrer, value);
  return change ? change->old_type : value->type;
}

static void infer_by_shape_function(Inferrer *inferrer, Op *op) {
  Types types;
  if (op_infer_types(inferrer->scratch, op, &inferrer->knowledge, &types)) {
    FOR_EACH(result, op->results) refine(inferrer, result, types.items[result->index]);
  } else if (op->id == OP_TF_XlaConvV2 && !inferrer->guesses) {
    // No verifier knows its constraints, which need the values of its operands.
    op->info->hooks->infer(&(Inference){op, types.items, inferrer->scratch, &inferrer->knowledge});
  }
}

// The results are what the regions return, one region after the other.
static void refine_from_terminators(Inferrer *inferrer, Op *op, int copies) {
  int next = 0;
  FOR_EACH(region, op->regions) {
    FOR_EACH(value, region->first->last->operands) {
      for (int i = 0; i < copies && next < op->results.count; i++) {
        Value *result = op_result(op, next++);
        if (copies == 1) refine_as(inferrer, result, value);
        if (copies > 1) refine(inferrer, result, value->type);
      }
    }
  }
}

static void refine_from_branches(Inferrer *inferrer, Op *op) {
  arena_reset(inferrer->scratch);
  FOR_EACH(result, op->results) {
    Values yielded = {0};
    FOR_EACH(region, op->regions) {
      vec_push(inferrer->scratch, &yielded, op_operand(region->first->last, result->index));
    }
    if (yielded.count) refine_as_any(inferrer, result, yielded);
  }
}

static void infer_region_op(Inferrer *inferrer, Op *op) {
  if (op_has_trait(op, TRAIT_SYMBOL_TABLE)) return;
  FOR_EACH(region, op->regions) {
    FOR_BLOCKS(block, region) infer_block(inferrer, block);
  }
  switch (op->id) {
  case OP_TFL_if:
  case OP_TF_IfRegion:
  case OP_TF_CaseRegion: refine_from_branches(inferrer, op); break;
  case OP_TF_EXECUTOR_graph:
  case OP_TF_EXECUTOR_island:
  case OP_TF_DEVICE_launch:
  case OP_TF_DEVICE_cluster:
  case OP_TF_DEVICE_parallel_execute: refine_from_terminators(inferrer, op, 1); break;
  case OP_TF_DEVICE_replicate: refine_from_terminators(inferrer, op, (int)op_int(op, "n")); break;
  default: break;
  }
}

static void infer_op(Inferrer *inferrer, Op *op) {
  if (op->id == OP_TF_While || op->id == OP_TF_WhileRegion || op->id == OP_TFL_while) {
    infer_loop(inferrer, op);
  } else if (op->regions.count) {
    infer_region_op(inferrer, op);
  } else if (op->id == OP_TF_EXECUTOR_NextIteration_Sink) {
    inferrer->current->is_stale |=
        refine(inferrer, op_result(sink_source(op), 0), operand_type(op, 1));
  } else if (op->id == OP_TF__XlaHostComputeMlir) {
    infer_host_module(inferrer, op);
  } else if (op->id == OP_TF__XlaRecvAtHost) {
    infer_receive_at_host(inferrer, op);
  } else if (op->id == OP_TENSOR_cast) {
    // Its operand will be cast back.
    refine(inferrer, op_result(op, 0), original_type(inferrer, op_operand(op, 0)));
  } else if (!infer_call(inferrer, op) && op->id) {
    arena_reset(inferrer->scratch);
    infer_by_shape_function(inferrer, op);
    if (op->info->dialect == &tf_dialect) derive_facts(inferrer, op);
    if (is_typed_by_uses(op)) vec_push(inferrer->arena, &inferrer->typed_by_uses, op);
  }
}

void infer_block(Inferrer *inferrer, Block *block) {
  inferrer->depth++;
  FOR_OPS(op, block) {
    inferrer->fuel--;
    infer_op(inferrer, op);
  }
  inferrer->depth--;
}
