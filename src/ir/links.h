// The bookkeeping that the files behind op.h share. Nothing outside src/ir uses it.
#pragma once

#include "ir/context.h"
#include "ir/op.h"

static inline void use_link(Use *use, Value *value) {
  use->next = value->uses;
  use->back = &value->uses;
  if (use->next) use->next->back = &use->next;
  value->uses = use;
}

static inline void use_unlink(Use *use) {
  if (!use->back) return;
  *use->back = use->next;
  if (use->next) use->next->back = use->back;
  use->back = NULL;
}

static inline void notify_modified(Op *op) {
  Listener *listener = op->context->listener;
  if (listener) listener->modified(listener, op);
}

// Puts `value` at `index` of a list of results or arguments, and renumbers those after it.
void values_insert(Arena *arena, Values *values, int *capacity, int index, Value *value);
void values_erase(Values *values, const bool *erase);

typedef struct {
  Value value;
  Loc loc; // May be NULL.
} BlockArgument;

// Keep the symbol table of the op's region in step, if it has been built.
void symbol_register(Op *op);
void symbol_unregister(Op *op);
