// Creating, moving and erasing ops, and their order in a block.
#include "ir/op.h"

#include "base/limits.h"
#include "ir/links.h"
#include "ir/location.h"
#include "ir/walk.h"

// The op, its results and its uses are cut from one allocation.
static void *cut(char **memory, int count, size_t item_size) {
  void *piece = *memory;
  *memory += (size_t)count * item_size;
  return piece;
}

Op *op_create(Context *context, const OpState *state) {
  limits_check(); // A rewrite that never ends keeps making ops.
  int operands = state->operands.count, results = state->results.count;
  size_t size = sizeof(Op) + (size_t)operands * (sizeof(Value *) + sizeof(Use)) +
                (size_t)results * (sizeof(Value *) + sizeof(Value)) +
                (size_t)(state->regions.count + state->successors.count) * sizeof(void *);
  char *memory = arena_alloc(context->arena, 1, size);
  Op *op = cut(&memory, 1, sizeof(Op));
  op->info = state->info;
  op->id = state->info->id;
  op->context = context;
  op->loc = state->loc ? state->loc : loc_unknown();
  op->attrs = attr_dict(context, state->attrs);

  op->results.items = cut(&memory, results, sizeof(Value *));
  op->results.count = op->result_capacity = results;
  for (int i = 0; i < results; i++) {
    op->results.items[i] = cut(&memory, 1, sizeof(Value));
    *op->results.items[i] = (Value){.type = state->results.items[i], .op = op, .index = i};
  }
  op->operands.items = cut(&memory, operands, sizeof(Value *));
  op->operands.count = op->operand_capacity = operands;
  op->uses = cut(&memory, operands, sizeof(Use));
  for (int i = 0; i < operands; i++) {
    op->operands.items[i] = state->operands.items[i];
    op->uses[i].op = op;
    use_link(&op->uses[i], state->operands.items[i]);
  }
  op->regions.items = cut(&memory, state->regions.count, sizeof(Region *));
  FOR_EACH(region, state->regions) {
    region->op = op;
    region->index = op->regions.count;
    op->regions.items[op->regions.count++] = region;
  }
  op->successors.items = cut(&memory, state->successors.count, sizeof(Block *));
  FOR_EACH(block, state->successors) op->successors.items[op->successors.count++] = block;
  return op;
}

static const uint64_t ORDER_STRIDE = UINT64_C(1) << 32, ORDER_LIMIT = UINT64_C(1) << 62;

// Numbers a new op between its neighbours. Where there is no room, it spreads out the next few, up
// to the first that is further away than the square of their count, as Dietz and Sleator do.
static void number_op(Op *op) {
  uint64_t order = op->previous ? op->previous->order : 0, count = 1;
  Op *end = op->next;
  for (; end && end->order - order <= count * count; end = end->next) count++;
  uint64_t stride = end ? (end->order - order) / (count + 1) : ORDER_STRIDE;
  for (Op *at = op; at != end; at = at->next) at->order = order += stride;
  if (order > ORDER_LIMIT) op->block->order_is_valid = false;
}

bool op_is_before(const Op *a, const Op *b) {
  Block *block = a->block;
  if (!block->order_is_valid) {
    uint64_t order = 0;
    FOR_OPS(op, block) op->order = order += ORDER_STRIDE;
    block->order_is_valid = true;
  }
  return a->order < b->order;
}

void op_detach(Op *op) {
  Block *block = op->block;
  if (!block) return;
  symbol_unregister(op);
  *(op->previous ? &op->previous->next : &block->first) = op->next;
  *(op->next ? &op->next->previous : &block->last) = op->previous;
  op->block = NULL;
  op->previous = op->next = NULL;
}

void op_insert(Op *op, Block *block, Op *before) {
  if (op == before) return;
  op_detach(op);
  op->block = block;
  op->next = before;
  op->previous = before ? before->previous : block->last;
  *(op->previous ? &op->previous->next : &block->first) = op;
  *(before ? &before->previous : &block->last) = op;
  if (block->order_is_valid) number_op(op);
  symbol_register(op);
  Listener *listener = op->context->listener;
  if (listener) listener->inserted(listener, op);
}

static void release_operands(Op *op) {
  op->erased = true;
  for (int i = 0; i < op->operands.count; i++) use_unlink(&op->uses[i]);
  Listener *listener = op->context->listener;
  if (listener)
    FOR_EACH(operand, op->operands) listener->lost_use(listener, operand);
}

void op_erase(Op *op) {
  if (op->erased) return;
  FOR_NESTED_OPS(nested, op) release_operands(nested);
  release_operands(op);
  op_detach(op);
}

bool op_replace(Op *op, Values values) {
  for (int i = 0; i < op->results.count; i++) value_replace_uses(op_result(op, i), values.items[i]);
  op_erase(op);
  return true;
}

void op_set_kind(Op *op, OpId id) {
  op->info = op_info_of(op->context, id);
  op->id = id;
  notify_modified(op);
}

bool op_in_dialect(const Op *op, const char *dialect) {
  size_t length = strlen(dialect);
  return strncmp(op_name(op), dialect, length) == 0 && op_name(op)[length] == '.';
}

Op *op_enclosing(const Op *op, OpId id) {
  Op *parent = op_parent(op);
  while (parent && parent->id != id) parent = op_parent(parent);
  return parent;
}

bool op_contains(const Op *outer, const Op *inner) {
  while (inner && inner != outer) inner = op_parent(inner);
  return inner != NULL;
}

Op *op_ancestor_in(Op *op, const Block *block) {
  while (op && op->block != block) op = op_parent(op);
  return op;
}

bool op_is_unused(const Op *op) {
  FOR_EACH(result, op->results)
    if (result->uses) return false;
  return true;
}
