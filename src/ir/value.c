// Values and their uses.
#include "ir/dense.h"
#include "ir/links.h"
#include "ir/location.h"

void values_insert(Arena *arena, Values *values, int *capacity, int index, Value *value) {
  if (values->count == *capacity)
    values->items = vec_grow(arena, values->items, values->count, capacity, sizeof(Value *));
  for (int i = values->count++; i > index; i--) {
    values->items[i] = values->items[i - 1];
    values->items[i]->index = i;
  }
  values->items[index] = value;
  value->index = index;
}

void values_erase(Values *values, const bool *erase) {
  int kept = 0;
  for (int i = 0; i < values->count; i++) {
    if (erase[i]) continue;
    values->items[i]->index = kept;
    values->items[kept++] = values->items[i];
  }
  values->count = kept;
}

Loc value_loc(const Value *value) {
  if (value->op) return value->op->loc;
  Loc loc = value->block ? ((const BlockArgument *)value)->loc : NULL;
  const Op *parent = block_parent(value->block);
  return loc ? loc : parent ? parent->loc : loc_unknown();
}

Attr value_constant(const Value *value) {
  const Op *op = value->op;
  return op && op_has_trait(op, TRAIT_CONSTANT) ? dict_get(op->attrs, "value") : NULL;
}

Attr value_dense(const Value *value) {
  Attr attr = value_constant(value);
  return attr_is(attr, ATTR_DENSE) ? attr : NULL;
}

bool value_ints(Arena *arena, const Value *value, Ints *ints) {
  return dense_ints(arena, value_dense(value), ints);
}

bool value_int(const Value *value, int64_t *result) {
  return dense_single_int(value_dense(value), result);
}

void value_set_type(Value *value, Type type) {
  if (value->type == type) return;
  value->type = type;
  if (!type->context->listener) return;
  if (value->op) notify_modified(value->op);
  FOR_USES(use, value) notify_modified(use->op);
}

void value_replace_uses(Value *from, Value *to) { value_replace_uses_except(from, to, NULL); }

void value_replace_uses_except(Value *from, Value *to, const Op *except) {
  if (from == to) return;
  FOR_USES(use, from)
    if (use->op != except) op_set_operand(use->op, use_index(use), to);
}

void value_replace_uses_within(Value *from, Value *to, const Region *region) {
  if (from == to) return;
  FOR_USES(use, from) {
    if (region_contains(region, use->op->block)) op_set_operand(use->op, use_index(use), to);
  }
}

Types types_of(Arena *arena, Values values) {
  Types types = {NEW_ARRAY(arena, Type, values.count), values.count, values.count};
  for (int i = 0; i < values.count; i++) types.items[i] = values.items[i]->type;
  return types;
}

bool values_equal(Values a, Values b) {
  return a.count == b.count &&
         (!a.count || memcmp(a.items, b.items, (size_t)a.count * sizeof(Value *)) == 0);
}

Values values_joined(Arena *arena, Values first, Values second) {
  Values both = {0};
  vec_extend(arena, &both, first);
  vec_extend(arena, &both, second);
  return both;
}
