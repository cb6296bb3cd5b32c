#include "ir/location.h"

#include "ir/context.h"

Loc loc_unknown(void) {
  static const struct LocStorage unknown = {.kind = LOC_UNKNOWN};
  return &unknown;
}

static Loc loc_create(Context *context, struct LocStorage loc) {
  if (loc.child_count)
    loc.children = arena_copy(context->arena, loc.children, (size_t)loc.child_count * sizeof(Loc));
  return arena_copy(context->arena, &loc, sizeof loc);
}

Loc loc_file(Context *context, const char *file, int line, int column) {
  return loc_create(context, (struct LocStorage){LOC_FILE, 0, line, column, .name = file});
}

Loc loc_name(Context *context, Str name, Loc child) {
  bool has_child = child && child->kind != LOC_UNKNOWN;
  return loc_create(context, (struct LocStorage){.kind = LOC_NAME,
                                                 .name = intern(context, name),
                                                 .child_count = has_child,
                                                 .children = has_child ? &child : NULL});
}

Loc loc_callsite(Context *context, Loc callee, Loc caller) {
  Loc children[] = {callee, caller};
  return loc_create(
      context, (struct LocStorage){.kind = LOC_CALLSITE, .child_count = 2, .children = children});
}

// Only neighbours are compared, which keeps a long list linear.
static void add_part(Arena *arena, Locs *parts, Loc part) {
  if (part->kind != LOC_UNKNOWN && !(parts->count && loc_equal(vec_last(*parts), part)))
    vec_push(arena, parts, part);
}

Loc loc_fused(Context *context, Locs parts, Attr metadata) {
  Locs kept = {0};
  FOR_EACH(part, parts) {
    if (part->kind != LOC_FUSED || part->metadata != metadata)
      add_part(context->arena, &kept, part);
    else
      for (int i = 0; i < part->child_count; i++)
        add_part(context->arena, &kept, part->children[i]);
  }
  if (!metadata && kept.count <= 1) return kept.count ? kept.items[0] : loc_unknown();
  if (!kept.count) vec_push(context->arena, &kept, loc_unknown());
  return loc_create(context, (struct LocStorage){.kind = LOC_FUSED,
                                                 .metadata = metadata,
                                                 .child_count = kept.count,
                                                 .children = kept.items});
}

bool loc_equal(Loc a, Loc b) {
  if (a == b) return true;
  if (a->kind != b->kind || a->name != b->name || a->line != b->line || a->column != b->column ||
      a->child_count != b->child_count)
    return false;
  for (int i = 0; i < a->child_count; i++)
    if (!loc_equal(a->children[i], b->children[i])) return false;
  return true;
}

Loc loc_find(Loc loc, LocKind kind) {
  if (loc->kind == kind) return loc;
  for (int i = 0; i < loc->child_count; i++) {
    Loc found = loc_find(loc->children[i], kind);
    if (found) return found;
  }
  return NULL;
}

const char *loc_node_name(Loc loc, const char *otherwise) {
  Loc node = loc_find(loc, LOC_NAME);
  return node ? node->name : otherwise;
}
