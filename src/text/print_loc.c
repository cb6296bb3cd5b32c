// Locations. Those of ops become aliases, which are defined after the module. An argument's stands
// in place, because only an op's may be used before its definition.
#include "text/writer.h"

typedef struct LocAlias {
  Loc loc;
  int number;
  const struct LocAlias **children;
} LocAlias;

static void print_alias(Printer *printer, const LocAlias *alias) {
  print_text(printer, "#loc");
  if (alias->number) print_int(printer, alias->number);
}

static void print_instance(Printer *printer, Loc loc, const LocAlias *alias);

static void print_child(Printer *printer, Loc loc, const LocAlias *alias, int index) {
  if (alias)
    print_alias(printer, alias->children[index]);
  else
    print_instance(printer, loc->children[index], NULL);
}

static void print_children(Printer *printer, Loc loc, const LocAlias *alias, const char *opening,
                           const char *separator, char closing) {
  print_text(printer, opening);
  for (int i = 0; i < loc->child_count; i++) {
    if (i) print_text(printer, separator);
    print_child(printer, loc, alias, i);
  }
  print_char(printer, closing);
}

// With `alias`, the children are printed as their aliases.
static void print_instance(Printer *printer, Loc loc, const LocAlias *alias) {
  switch (loc->kind) {
  case LOC_UNKNOWN: print_text(printer, "unknown"); break;
  case LOC_FILE:
    print_string(printer, str(loc->name));
    print_format(printer, ":%d:%d", loc->line, loc->column);
    break;
  case LOC_NAME:
    print_string(printer, str(loc->name));
    if (loc->child_count) print_children(printer, loc, alias, "(", "", ')');
    break;
  case LOC_CALLSITE: print_children(printer, loc, alias, "callsite(", " at ", ')'); break;
  case LOC_FUSED:
    print_text(printer, "fused");
    if (loc->metadata) {
      print_char(printer, '<');
      print_attr(printer, loc->metadata);
      print_char(printer, '>');
    }
    print_children(printer, loc, alias, "[", ", ", ']');
    break;
  }
}

static bool is_same_alias(const void *member, const void *key) {
  const LocAlias *a = member, *b = key;
  return a->loc->kind == b->loc->kind && a->loc->name == b->loc->name &&
         a->loc->line == b->loc->line && a->loc->column == b->loc->column &&
         a->loc->child_count == b->loc->child_count &&
         memcmp(a->children, b->children, a->loc->child_count * sizeof *a->children) == 0;
}

// Equal locations share an alias.
static const LocAlias *alias_of(Printer *printer, Loc loc) {
  const LocAlias *alias = map_get(&printer->aliased_locs, loc);
  if (alias) return alias;
  LocAlias key = {loc, 0, NEW_ARRAY(printer->arena, const LocAlias *, loc->child_count)};
  uint64_t hash =
      hash_combine(hash_combine(hash_pointer(loc->kind, loc->name), loc->line), loc->column);
  for (int i = 0; i < loc->child_count; i++)
    hash = hash_pointer(hash, key.children[i] = alias_of(printer, loc->children[i]));
  if (!(alias = set_find(&printer->loc_aliases, hash, is_same_alias, &key))) {
    key.number = printer->loc_alias_list.count;
    alias = arena_copy(printer->arena, &key, sizeof key);
    set_insert(&printer->loc_aliases, hash, alias);
    vec_push(printer->arena, &printer->loc_alias_list, alias);
  }
  if (loc->child_count) map_put(&printer->aliased_locs, loc, alias);
  return alias;
}

void printer_trailing_loc(Printer *printer, Loc loc, bool may_use_alias) {
  if (!printer->options.debug_info) return;
  print_text(printer, " loc(");
  if (may_use_alias && !printer->options.local_scope)
    print_alias(printer, alias_of(printer, loc));
  else
    print_instance(printer, loc, NULL);
  print_char(printer, ')');
}

void printer_loc_aliases(Printer *printer) {
  FOR_EACH(alias, printer->loc_alias_list) {
    print_alias(printer, alias);
    print_text(printer, " = loc(");
    print_instance(printer, alias->loc, alias);
    print_text(printer, ")\n");
    printer_drain(printer);
  }
}

void text_format_loc(Buffer *out, Context *context, Loc loc) {
  print_instance(&(Printer){.context = context, .out = out}, loc, NULL);
}
