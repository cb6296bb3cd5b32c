// Named ops, such as functions, and the references to them. Lookups take constant time.
#pragma once

#include "ir/op.h"

// Empty for an op that has no `sym_name`.
Str symbol_name(const Op *op);
// A reference to the op, for an attribute.
Attr symbol_ref(const Op *op);
bool symbol_is_public(const Op *op);
void symbol_set_public(Op *op, bool is_public);

// `op` itself if it is a symbol table, else the nearest one around it, or NULL.
Op *symbol_table_of(const Op *op);
// The symbol of that name directly in `table`, or NULL.
Op *symbol_find(const Op *table, Str name);
// Resolves a symbol attribute, nested or not, in the table of `from`. NULL if `ref` is anything
// else.
Op *symbol_lookup(const Op *from, Attr ref);
// The symbol that an attribute of `op` refers to, or NULL.
static inline Op *op_symbol(const Op *op, const char *attr) {
  return symbol_lookup(op, op_attr(op, attr));
}
// Inserts a detached symbol into `table`, before `before` or at the end. If its name is taken, it
// gets a suffix: _0, _1 and so on.
void symbol_insert(Op *table, Op *symbol, Op *before);

typedef struct {
  Op *user;
  Attr ref;
} SymbolUse;
typedef Vec(SymbolUse) SymbolUses;

// The references in the op's own attributes, at any depth.
SymbolUses op_symbol_uses(Arena *arena, Op *op);
// Those of the ops nested in `root`, but not inside further symbol tables.
SymbolUses symbol_uses_within(Arena *arena, const Op *root);
// Makes the op's references to `from` refer to `to`.
void op_replace_symbol(Op *op, Attr from, Attr to);
