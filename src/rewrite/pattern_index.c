#include "rewrite/pattern_index.h"

static void add_in_order(Arena *arena, Patterns *list, const Pattern *pattern) {
  int at = list->count;
  vec_push(arena, list, pattern);
  for (; at && list->items[at - 1]->benefit < pattern->benefit; at--)
    list->items[at] = list->items[at - 1];
  list->items[at] = pattern;
}

Patterns patterns_for(PatternIndex *index, const Op *op) {
  Patterns *list = map_get(&index->lists, op->info);
  if (list) return *list;
  list = NEW(index->lists.arena, Patterns);
  FOR_EACH(set, index->sets)
    for (const Pattern *pattern = set->patterns; pattern < set->patterns + set->count; pattern++)
      if (!pattern->root || pattern->root == op->id)
        add_in_order(index->lists.arena, list, pattern);
  map_put(&index->lists, op->info, list);
  return *list;
}

bool has_pattern_for(PatternSets sets, OpId id) {
  FOR_EACH(set, sets)
    for (const Pattern *pattern = set->patterns; pattern < set->patterns + set->count; pattern++)
      if (pattern->root == id) return true;
  return false;
}

bool apply_first_pattern(PatternSets sets, Op *op, Arena *scratch) {
  Builder builder = builder_before(op);
  FOR_EACH(set, sets)
    for (const Pattern *pattern = set->patterns; pattern < set->patterns + set->count; pattern++)
      if ((!pattern->root || pattern->root == op->id) && pattern->apply(&builder, op, scratch))
        return true;
  return false;
}
