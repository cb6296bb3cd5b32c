// Drives the conversions from `exec` that must be able to leave an op as it was.
#include "convert/from_exec/from_exec.h"
#include "convert/to_exec/lower.h"
#include "rewrite/fold.h"

bool keeps_options(const Op *op, OpId id) {
  FOR_EACH(entry, op->attrs->entries) {
    bool is_off = attr_is_number(entry.value, DT_BOOL) && !attr_is_true(entry.value);
    if (!is_off && strcmp(entry.name, "saturate") != 0 && attr_decl(op->info, entry.name) &&
        !attr_decl(op_info_of(op->context, id), entry.name))
      return false;
  }
  return true;
}

bool known_axis(const Value *axis, const Value *x, int *resolved) {
  int64_t given;
  return is_ranked(x) && value_int(axis, &given) && axis_resolve(given, x->type->rank, resolved);
}

bool is_all_zeros(const Value *x) {
  while (defined_by(x, OP_TFL_broadcast_to) || defined_by(x, OP_TFL_reshape))
    x = op_operand(x->op, 0);
  return dense_is_all(value_dense(x), 0);
}

Builder scratch_builder(const Op *op) {
  return builder_at_end(block_create(op->context, NO_TYPES), op->loc);
}

Attr evaluate_scratch(Arena *scratch, const Builder *builder) {
  enum { MAX_BYTES = 1 << 28 }; // A matrix of f32 with sides of 8,192.
  PtrMap known = {.arena = scratch};
  Attr result = NULL;
  FOR_OPS(op, builder->block) {
    Attrs operands = {0};
    FOR_EACH(operand, op->operands) vec_push(scratch, &operands, map_get(&known, operand));
    result = value_dense(op_result(op, 0));
    if (!result && !op->context->registry->evaluate(op, operands, MAX_BYTES, &result)) return NULL;
    map_put(&known, op_result(op, 0), result);
  }
  return result;
}

// A `tf` op is lowered by one step, since those on the way may have builtins of their own.
PATTERN(lower) {
  const Op *previous = op->previous, *next = op->next;
  if (op_in_dialect(op, "tf"))
    lower_one_step(op, scratch);
  else
    lower_op_to_exec(op, scratch);
  if (!op->erased) return false;
  for (Op *built = next->previous, *earlier; built != previous; built = earlier) {
    earlier = built->previous;
    if (built->id == OP_EXEC_assert || built->id == OP_EXEC_print || op_is_dead(built))
      op_erase(built);
  }
  return true;
}

PATTERN(lower_tf) { return op_in_dialect(op, "tf") && lower(builder, op, scratch); }

PATTERN(fold) { return op_in_dialect(op, "exec") && op_fold_and_replace(op, scratch) == FOLDED; }

PATTERN(drop_empty_result) {
  if (op->results.count != 1 || !op->operands.count || op->regions.count || !op_is_pure(op))
    return false;
  Type type = result_type(op, 0);
  if (!type_is_static(type) || type_element_count(type) ||
      dtype_class(type_dtype(type)) == CLASS_OTHER)
    return false;
  return op_replace_with(op, exec_const(builder, attr_dense(type, "")));
}

#include "convert/from_exec/legalize.rules.inc"

void legalize_via_exec(Arena *arena, Ops ops, Target target) {
  PatternSets patterns = PATTERN_SETS(&exec_drop_trivial_rules, &exec_normalize_rules);
  vec_extend(arena, &patterns, target.patterns);
  target.patterns = patterns;
  target.infers_types = true;
  legalize_ops(arena, ops, target);
}
