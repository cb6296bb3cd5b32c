#include "ir/walk.h"

static Op *first_op_from(const Block *block) {
  while (block && !block->first) block = block->next;
  return block ? block->first : NULL;
}

static Op *first_op_of_regions(const Op *op, int start) {
  for (int i = start; i < op->regions.count; i++) {
    Op *first = first_op_from(op_body(op, i));
    if (first) return first;
  }
  return NULL;
}

// The next op that has the same parent.
static Op *next_sibling(const Op *op) {
  if (op->next) return op->next;
  Op *next = first_op_from(op->block->next);
  return next ? next : first_op_of_regions(op_parent(op), op->block->region->index + 1);
}

Op *walk_next(const Op *op, const Op *root) {
  Op *child = first_op_of_regions(op, 0);
  return child ? child : walk_skip(op, root);
}

Op *walk_skip(const Op *op, const Op *root) {
  for (; op != root; op = op_parent(op)) {
    Op *next = next_sibling(op);
    if (next) return next;
  }
  return NULL;
}

Ops ops_preorder(Arena *arena, const Op *root) {
  Ops ops = {0};
  FOR_NESTED_OPS(op, root) vec_push(arena, &ops, op);
  return ops;
}

static void add_in_postorder(Arena *arena, const Op *parent, Ops *ops) {
  for (Op *op = first_op_of_regions(parent, 0); op; op = next_sibling(op)) {
    add_in_postorder(arena, op, ops);
    vec_push(arena, ops, op);
  }
}

Ops ops_postorder(Arena *arena, const Op *root) {
  Ops ops = {0};
  add_in_postorder(arena, root, &ops);
  return ops;
}

Ops ops_of_kind(Arena *arena, const Op *root, OpId id) {
  Ops ops = {0};
  FOR_NESTED_OPS(op, root)
    if (op->id == id) vec_push(arena, &ops, op);
  return ops;
}

// Visits inner ops before the op that holds them, which is the order that MLIR gives.
static void add_captured(const Region *outer, const Region *region, PtrMap *seen, Values *values) {
  FOR_BLOCKS(block, region) {
    FOR_OPS(op, block) {
      FOR_EACH(nested, op->regions) add_captured(outer, nested, seen, values);
      FOR_EACH(operand, op->operands) {
        if (!region_contains(outer, value_block(operand)) && map_add(seen, operand))
          vec_push(seen->arena, values, operand);
      }
    }
  }
}

Values captured_values(Arena *arena, Regions regions) {
  PtrMap seen = {.arena = arena};
  Values values = {0};
  FOR_EACH(region, regions) add_captured(region, region, &seen, &values);
  return values;
}
