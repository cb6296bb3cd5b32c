// Reading and changing the attributes, operands, results and regions of an op.
#include "ir/links.h"

Attr op_attr(const Op *op, const char *name) {
  Attr attr = dict_get(op->attrs, name);
  if (attr) return attr;
  const AttrDecl *decl = attr_decl(op->info, name);
  if (decl && decl->role == ATTR_DERIVED) attr = op_derived_attr(op, name);
  return !attr && decl && decl->default_text ? attr_literal(op->context, decl->default_text) : attr;
}

bool op_bool(const Op *op, const char *name) { return attr_is_true(op_attr(op, name)); }

int64_t op_int(const Op *op, const char *name) {
  Attr attr = op_attr(op, name);
  return attr_is(attr, ATTR_INT) ? attr->integer : 0;
}

double op_float(const Op *op, const char *name) {
  Attr attr = op_attr(op, name);
  return attr_is(attr, ATTR_FLOAT) ? attr->real : 0;
}

Str op_string(const Op *op, const char *name) {
  Attr attr = op_attr(op, name);
  return attr_is(attr, ATTR_STRING) ? attr->text : str("");
}

Ints op_ints(Arena *arena, const Op *op, const char *name) {
  return attr_ints(arena, op_attr(op, name));
}

void op_set_attr(Op *op, const char *name, Attr value) {
  op_set_attrs(op, dict_with(op->attrs, name, value));
}

void op_set_attrs(Op *op, Attr dict) {
  if (op->attrs == dict) return;
  symbol_unregister(op);
  op->attrs = dict;
  symbol_register(op);
  notify_modified(op);
}

void op_set_operand(Op *op, int index, Value *value) {
  use_unlink(&op->uses[index]);
  op->operands.items[index] = value;
  use_link(&op->uses[index], value);
  notify_modified(op);
}

// Moves a use to another slot, and keeps its place in the value's list.
static void move_use(Use *to, const Use *from) {
  *to = *from;
  if (!to->back) return;
  *to->back = to;
  if (to->next) to->next->back = &to->next;
}

static void reserve_operands(Op *op, int count) {
  if (count <= op->operand_capacity) return;
  op->operand_capacity = (int)min_int(INT32_MAX, max_int(count, 2 * (int64_t)op->operand_capacity));
  Value **values = NEW_ARRAY(op->context->arena, Value *, op->operand_capacity);
  Use *uses = NEW_ARRAY(op->context->arena, Use, op->operand_capacity);
  for (int i = 0; i < op->operands.count; i++) {
    values[i] = op_operand(op, i);
    move_use(&uses[i], &op->uses[i]);
  }
  op->operands.items = values;
  op->uses = uses;
}

void op_set_operands(Op *op, Values values) {
  for (int i = 0; i < op->operands.count; i++) use_unlink(&op->uses[i]);
  reserve_operands(op, values.count);
  op->operands.count = values.count;
  // `values` may be a part of the op's own list, so the copy goes upward.
  for (int i = 0; i < values.count; i++) {
    op->operands.items[i] = values.items[i];
    op->uses[i].op = op;
    use_link(&op->uses[i], values.items[i]);
  }
  notify_modified(op);
}

void op_add_operand(Op *op, Value *value) { op_insert_operand(op, op->operands.count, value); }

static void move_operand(Op *op, int to, int from) {
  op->operands.items[to] = op_operand(op, from);
  move_use(&op->uses[to], &op->uses[from]);
}

void op_insert_operand(Op *op, int index, Value *value) {
  reserve_operands(op, op->operands.count + 1);
  for (int i = op->operands.count++; i > index; i--) move_operand(op, i, i - 1);
  op->uses[index] = (Use){.op = op};
  op_set_operand(op, index, value);
}

void op_erase_operand(Op *op, int index) {
  use_unlink(&op->uses[index]);
  op->operands.count--;
  for (int i = index; i < op->operands.count; i++) move_operand(op, i, i + 1);
  notify_modified(op);
}

void op_erase_operands(Op *op, const bool *erase) {
  int kept = 0;
  for (int i = 0; i < op->operands.count; i++) {
    if (erase[i])
      use_unlink(&op->uses[i]);
    else
      move_operand(op, kept++, i);
  }
  op->operands.count = kept;
  notify_modified(op);
}

void op_erase_results(Op *op, const bool *erase) {
  values_erase(&op->results, erase);
  notify_modified(op);
}

Value *op_insert_result(Op *op, int index, Type type) {
  Value *result = NEW(op->context->arena, Value);
  *result = (Value){.type = type, .op = op};
  values_insert(op->context->arena, &op->results, &op->result_capacity, index, result);
  notify_modified(op);
  return result;
}

Region *op_add_region(Op *op) {
  Region *region = region_create(op->context);
  region->op = op;
  region->index = op->regions.count;
  vec_push(op->context->arena, &op->regions, region);
  op->regions.capacity = 0;
  return region;
}
