#include "ir/symbol.h"

#include "ir/links.h"
#include "ir/walk.h"

Str symbol_name(const Op *op) {
  Attr name = dict_get(op->attrs, "sym_name");
  return attr_is(name, ATTR_STRING) ? name->text : str("");
}

Attr symbol_ref(const Op *op) { return attr_symbol(op->context, symbol_name(op)); }

bool symbol_is_public(const Op *op) {
  Attr visibility = dict_get(op->attrs, "sym_visibility");
  return !visibility || attr_is_string(visibility, "public");
}

void symbol_set_public(Op *op, bool is_public) {
  op_set_attr(op, "sym_visibility", is_public ? NULL : attr_string(op->context, "private"));
}

static StrMap *built_table(const Op *op) {
  return op->block && op->block->region ? op->block->region->symbols : NULL;
}

void symbol_register(Op *op) {
  StrMap *table = built_table(op);
  if (table && symbol_name(op).size && !strmap_get(table, symbol_name(op)))
    strmap_put(table, symbol_name(op), op);
}

void symbol_unregister(Op *op) {
  StrMap *table = built_table(op);
  if (table && strmap_get(table, symbol_name(op)) == op) strmap_put(table, symbol_name(op), NULL);
}

Op *symbol_table_of(const Op *op) {
  while (op && !op_has_trait(op, TRAIT_SYMBOL_TABLE)) op = op_parent(op);
  return (Op *)op;
}

Op *symbol_find(const Op *table, Str name) {
  if (!table || !op_has_trait(table, TRAIT_SYMBOL_TABLE) || !table->regions.count) return NULL;
  Region *region = op_region(table, 0);
  if (!region->symbols) {
    region->symbols = NEW(table->context->arena, StrMap);
    region->symbols->pairs.arena = table->context->arena;
    FOR_BLOCKS(block, region)
      FOR_OPS(op, block) symbol_register(op);
  }
  return strmap_get(region->symbols, name);
}

Op *symbol_lookup(const Op *from, Attr ref) {
  if (!attr_is(ref, ATTR_SYMBOL)) return NULL;
  Op *symbol = symbol_find(symbol_table_of(from), ref->text);
  FOR_EACH(nested, ref->items) symbol = symbol_find(symbol, nested->text);
  return symbol;
}

void symbol_insert(Op *table, Op *symbol, Op *before) {
  Context *context = table->context;
  Str stem = symbol_name(symbol);
  if (symbol_find(table, stem)) {
    // Counting on from the last suffix keeps many copies of one name linear.
    Attr key = attr_str(context, stem);
    int64_t suffix = map_get_index(&context->symbol_suffixes, key);
    Str name;
    do name = str(format(context->scratch, "%.*s_%lld", STR_ARG(stem), (long long)++suffix));
    while (symbol_find(table, name));
    map_put_index(&context->symbol_suffixes, key, suffix);
    op_set_attr(symbol, "sym_name", attr_str(context, name));
  }
  op_insert(symbol, op_body(table, 0), before);
}

static void add_references(Arena *arena, Op *user, Attr attr, SymbolUses *uses) {
  if (attr_is(attr, ATTR_SYMBOL)) {
    vec_push(arena, uses, (SymbolUse){user, attr});
  } else if (attr) {
    FOR_EACH(item, attr->items) add_references(arena, user, item, uses);
    FOR_EACH(entry, attr->entries) add_references(arena, user, entry.value, uses);
  }
}

SymbolUses op_symbol_uses(Arena *arena, Op *op) {
  SymbolUses uses = {0};
  add_references(arena, op, op->attrs, &uses);
  return uses;
}

SymbolUses symbol_uses_within(Arena *arena, const Op *root) {
  SymbolUses uses = {0};
  for (Op *op = walk_next(root, root); op;) {
    add_references(arena, op, op->attrs, &uses);
    op = op_has_trait(op, TRAIT_SYMBOL_TABLE) ? walk_skip(op, root) : walk_next(op, root);
  }
  return uses;
}

static Attr with_reference(Arena *arena, Attr attr, Attr from, Attr to) {
  if (attr == from) return to;
  if (!attr || attr->kind == ATTR_SYMBOL || !(attr->items.count + attr->entries.count)) return attr;
  struct AttrStorage copy = *attr;
  copy.items = (Attrs){0};
  copy.entries = NO_ATTRS;
  FOR_EACH(item, attr->items) vec_push(arena, &copy.items, with_reference(arena, item, from, to));
  FOR_EACH(entry, attr->entries) {
    entry.value = with_reference(arena, entry.value, from, to);
    vec_push(arena, &copy.entries, entry);
  }
  return attr_intern(attr->context, copy);
}

void op_replace_symbol(Op *op, Attr from, Attr to) {
  Attr attrs = with_reference(op->context->scratch, op->attrs, from, to);
  arena_reset(op->context->scratch);
  op_set_attrs(op, attrs);
}
