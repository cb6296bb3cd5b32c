#include "ir/clone.h"

#include "ir/context.h"
#include "ir/walk.h"

void map_values(PtrMap *mapping, Values from, Values to) {
  for (int i = 0; i < from.count; i++) map_put(mapping, from.items[i], to.items[i]);
}

// A use may come before its definition, so operands are mapped in a second step: the copies start
// out with those of the originals.

static Op *copy_op(const Op *op, PtrMap *mapping);

static void copy_blocks(Region *to, const Region *from, PtrMap *mapping) {
  FOR_BLOCKS(block, from) {
    Block *copy = region_add_block(block->context, to, NO_TYPES);
    map_put(mapping, block, copy);
    FOR_EACH(arg, block->args)
      map_put(mapping, arg, block_insert_arg(copy, copy->args.count, arg->type, value_loc(arg)));
    FOR_OPS(op, block) op_insert(copy_op(op, mapping), copy, NULL);
  }
}

static Op *copy_op(const Op *op, PtrMap *mapping) {
  Context *context = op->context;
  OpState state = {.info = op->info,
                   .loc = op->loc,
                   .operands = op->operands,
                   .results = types_of(context->scratch, op->results),
                   .successors = op->successors};
  for (int i = 0; i < op->regions.count; i++)
    vec_push(context->scratch, &state.regions, region_create(context));
  Op *copy = op_create(context, &state);
  arena_reset(context->scratch);
  copy->attrs = op->attrs;
  map_values(mapping, op->results, copy->results);
  FOR_EACH(region, op->regions) copy_blocks(op_region(copy, region->index), region, mapping);
  return copy;
}

static void remap(Op *root, const PtrMap *mapping) {
  for (Op *op = root; op; op = walk_next(op, root)) {
    for (int i = 0; i < op->operands.count; i++) {
      Value *stand_in = map_get(mapping, op_operand(op, i));
      if (stand_in) op_set_operand(op, i, stand_in);
    }
    for (int i = 0; i < op->successors.count; i++) {
      Block *stand_in = map_get(mapping, op->successors.items[i]);
      if (stand_in) op->successors.items[i] = stand_in;
    }
  }
}

Op *op_clone(const Op *op, PtrMap *mapping) {
  PtrMap own = {.arena = mapping ? NULL : arena_create(op->context->arena)};
  if (!mapping) mapping = &own;
  Op *copy = copy_op(op, mapping);
  remap(copy, mapping);
  arena_destroy(own.arena);
  return copy;
}
