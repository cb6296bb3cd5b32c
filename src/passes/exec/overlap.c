#include "passes/exec/overlap.h"

#include "dialects/func/func.h"

static Effect own_effect(const Op *op) {
  if (op_has_trait(op, TRAIT_PURE | TRAIT_RECURSIVE_EFFECTS | TRAIT_TERMINATOR)) return NO_EFFECT;
  switch (op->id) {
  // A local variable may hold a list, whose storage is its runner's.
  case OP_EXEC_read:
    return op_bool(op, "takes") || is_list_value(op_result(op, 0)) ? CHANGES : OBSERVES;
  case OP_EXEC_assert:
  case OP_EXEC_expect:
  case OP_EXEC_has_value:
  case OP_EXEC_table_find:
  case OP_EXEC_table_size:
  case OP_EXEC_table_export: return OBSERVES;
  default: return CHANGES;
  }
}

Effect effect_of(const Op *op) {
  Effect effect = own_effect(op);
  FOR_NESTED_OPS(inner, op) effect = (Effect)max_int(effect, own_effect(inner));
  return effect;
}

bool is_copied_where_used(const Op *op) {
  return op && (op_has_trait(op, TRAIT_CONSTANT) || op->id == OP_EXEC_resource);
}

OpSet ops_on_outer_lists(Arena *arena, const Block *block) {
  OpSet set = op_set(arena);
  FOR_EACH(op, body_ops(arena, block)) {
    FOR_EACH(input, op_inputs(arena, op)) {
      if (is_list_value(input) &&
          (!input->op || input->op->block != block || op_set_has(&set, input->op)))
        op_set_add(&set, op);
    }
  }
  return set;
}

Values inputs_of(Arena *arena, Ops ops) {
  OpSet members = op_set_of(arena, ops);
  PtrMap seen = {.arena = arena};
  Values inputs = {0};
  FOR_EACH(op, ops) {
    FOR_EACH(input, op_inputs(arena, op)) {
      if (!op_set_has(&members, input->op) && !is_copied_where_used(input->op) &&
          map_add(&seen, input))
        vec_push(arena, &inputs, input);
    }
  }
  return inputs;
}

static Value *copy_of(Builder *builder, PtrMap *mapping, Value *value) {
  if (!map_has(mapping, value) && is_copied_where_used(value->op))
    builder_insert(builder, op_clone(value->op, mapping));
  return mapped(mapping, value);
}

Attr copy_into_function(Arena *arena, Op *user, const char *name, Values arguments, Ops ops,
                        Values results) {
  Op *func = func_create(user->context, user->loc, str(name), types_of(arena, arguments),
                         types_of(arena, results));
  Builder builder = builder_at_end(func_body(func), user->loc);
  PtrMap mapping = {.arena = arena};
  map_values(&mapping, arguments, func_body(func)->args);
  FOR_EACH(op, ops) {
    FOR_EACH(input, op_inputs(arena, op)) copy_of(&builder, &mapping, input);
    builder_insert(&builder, op_clone(op, &mapping));
  }
  Values returned = {0};
  FOR_EACH(result, results) vec_push(arena, &returned, copy_of(&builder, &mapping, result));
  build_op(&builder, OP_FUNC_return, returned, NO_TYPES, NO_ATTRS);
  symbol_insert(symbol_table_of(op_enclosing(user, OP_FUNC_func)), func, NULL);
  return symbol_ref(func);
}
