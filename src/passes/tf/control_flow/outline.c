#include "passes/tf/control_flow/outline.h"

#include "dialects/tfl/ids.h"
#include "ir/weights.h"

const char *unique_op_name(OpNamer *namer, const Op *op) {
  Arena *arena = namer->counts.pairs.arena;
  Loc named = loc_find(op->loc, LOC_NAME);
  const char *stem = named && *named->name ? named->name : op_name(op), *name = stem;

  while (strmap_get(&namer->counts, str(name)))
    name = format(arena, "%s%d", stem, ++*(int *)strmap_get(&namer->counts, str(stem)));
  strmap_put(&namer->counts, str(name), NEW(arena, int));
  return name;
}

// Makes the ops in the block use the stand-ins that `mapping` has for their operands.
static void remap_operands(Block *block, const PtrMap *mapping) {
  FOR_OPS(op, block) {
    for (int i = 0; i < op->operands.count; i++)
      if (map_has(mapping, op_operand(op, i)))
        op_set_operand(op, i, mapped(mapping, op_operand(op, i)));
    FOR_EACH(region, op->regions) {
      FOR_BLOCKS(nested, region) remap_operands(nested, mapping);
    }
  }
}

static Values sink(Arena *arena, Regions regions, bool sinks_weights) {
  for (int i = 0; i < regions.count; i++) {
    Block *block = regions.items[i]->first;
    PtrMap copies = {.arena = arena};
    FOR_EACH(value, captured_values(arena, SUBLIST(regions, i, 1))) {
      if (!value_constant(value) && !defined_by(value, OP_TFL_pseudo_qconst)) continue;
      if (!sinks_weights && holds_weights(value_constant(value))) continue;
      Op *copy = op_clone(value->op, NULL);
      op_insert(copy, block, block->first);
      map_put(&copies, value, op_result(copy, 0));
    }
    remap_operands(block, &copies);
  }
  return captured_values(arena, regions);
}

Values sink_constants(Arena *arena, Regions regions) { return sink(arena, regions, true); }

Values sink_small_constants(Arena *arena, Regions regions) { return sink(arena, regions, false); }

Op *outline_region(Arena *arena, Region *region, const char *name, Values captured) {
  Op *func = func_create(region->op->context, region->op->loc, str(name), NO_TYPES, NO_TYPES);
  block_erase(func_body(func));
  region_take_blocks(op_region(func, 0), region);
  Block *body = func_body(func);
  PtrMap args = {.arena = arena};
  FOR_EACH(value, captured) map_put(&args, value, block_add_arg(body, value->type));
  remap_operands(body, &args);
  op_set_kind(body->last, OP_FUNC_return);
  func_update_type(func);
  return func;
}
