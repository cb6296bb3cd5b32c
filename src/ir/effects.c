#include "ir/effects.h"

#include "ir/op.h"

static bool only_reads_or_allocates(const OpInfo *info) {
  for (int i = 0; i < info->effect_count; i++)
    if (info->effects[i].kind != EFFECT_READ && info->effects[i].kind != EFFECT_ALLOCATE)
      return false;
  return info->effect_count > 0;
}

static bool is_harmless(const Op *op, bool may_read) {
  if (op->info->hooks->is_pure && op->info->hooks->is_pure(op)) return true;
  if (!op_has_trait(op, TRAIT_RECURSIVE_EFFECTS))
    return op_has_trait(op, TRAIT_PURE | TRAIT_CONSTANT) ||
           (may_read && only_reads_or_allocates(op->info));
  FOR_EACH(region, op->regions) {
    FOR_BLOCKS(block, region) {
      FOR_OPS(nested, block) {
        if (!op_has_trait(nested, TRAIT_TERMINATOR) && !is_harmless(nested, may_read)) return false;
      }
    }
  }
  return true;
}

bool op_is_pure(const Op *op) { return is_harmless(op, false); }

bool op_is_read_only(const Op *op) { return is_harmless(op, true); }

bool op_is_dead(const Op *op) {
  return op_is_unused(op) && !op_has_trait(op, TRAIT_TERMINATOR | TRAIT_SYMBOL) &&
         op_is_read_only(op);
}
