#include "analysis/functions.h"

#include "dialects/func/func.h"

static bool is_defined_func(const Op *op) { return op_is(op, OP_FUNC_func) && func_body(op); }

Ops defined_funcs(Arena *arena, Op *root) {
  Ops funcs = {0};
  if (is_defined_func(root)) vec_push(arena, &funcs, root);
  if (root->id != OP_BUILTIN_module) return funcs;
  FOR_OPS(op, op_body(root, 0))
    if (is_defined_func(op)) vec_push(arena, &funcs, op);
  return funcs;
}

Ops referenced_funcs(Arena *arena, Op *op) {
  SymbolUses uses = op_symbol_uses(arena, op);
  vec_extend(arena, &uses, symbol_uses_within(arena, op));
  Ops funcs = {0};
  FOR_EACH(use, uses) {
    Op *func = symbol_lookup(use.user, use.ref);
    if (is_defined_func(func)) vec_push(arena, &funcs, func);
  }
  return funcs;
}

typedef struct {
  Op *func;
  Ops callees; // Those that are still to be visited.
} Visit;

Ops funcs_callees_first(Arena *arena, Op *root) {
  Ops order = {0};
  PtrMap seen = {.arena = arena};
  Vec(Visit) stack = {0};
  bool holds_funcs = root->id == OP_BUILTIN_module || root->id == OP_FUNC_func;
  vec_push(arena, &stack,
           (Visit){NULL, holds_funcs ? defined_funcs(arena, root) : referenced_funcs(arena, root)});
  while (stack.count) {
    Visit *top = &vec_last(stack);
    if (!top->callees.count) {
      if (top->func) vec_push(arena, &order, top->func);
      stack.count--;
      continue;
    }
    Op *next = top->callees.items[0];
    top->callees = SUBLIST(top->callees, 1, top->callees.count - 1);
    if (map_add(&seen, next)) vec_push(arena, &stack, (Visit){next, referenced_funcs(arena, next)});
  }
  return order;
}
