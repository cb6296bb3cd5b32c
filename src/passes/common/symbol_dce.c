// Erases the private symbols that nothing public leads to.
//
//   func.func @main() { call @used() ... }
//   func.func private @used()                 =>    @main and @used
//   func.func private @unused()
#include "rewrite/pass.h"

static bool is_discardable(const Op *op) {
  return op_has_trait(op, TRAIT_SYMBOL) && symbol_name(op).size && !symbol_is_public(op);
}

typedef struct {
  Arena *arena;
  PtrMap live;
  Ops pending;
} Liveness;

static void mark(Liveness *liveness, Op *op) {
  if (op && map_add(&liveness->live, op)) vec_push(liveness->arena, &liveness->pending, op);
}

static void mark_referenced(Liveness *liveness, SymbolUses uses) {
  FOR_EACH(use, uses) {
    const Op *scope = op_parent(use.user) ? op_parent(use.user) : use.user;
    Op *symbol = symbol_find(symbol_table_of(scope), use.ref->text);
    mark(liveness, symbol);
    FOR_EACH(nested, use.ref->items) mark(liveness, symbol = symbol_find(symbol, nested->text));
  }
}

static bool run_symbol_dce(PassRun *run) {
  if (!op_has_trait(run->op, TRAIT_SYMBOL_TABLE))
    return op_error(run->op, "was scheduled to run under symbol-dce, but is no symbol table");
  Liveness liveness = {run->scratch, {.arena = run->scratch}, {0}};
  Ops tables = {0};
  mark(&liveness, run->op);
  while (liveness.pending.count) {
    Op *op = vec_pop(&liveness.pending);
    mark_referenced(&liveness, op_symbol_uses(run->scratch, op));
    if (!op_has_trait(op, TRAIT_SYMBOL_TABLE)) {
      mark_referenced(&liveness, symbol_uses_within(run->scratch, op));
      continue;
    }
    vec_push(run->scratch, &tables, op);
    FOR_OPS(member, op_body(op, 0))
      if (!is_discardable(member)) mark(&liveness, member);
  }
  FOR_EACH(table, tables) {
    FOR_OPS(member, op_body(table, 0))
      if (!map_has(&liveness.live, member)) op_erase(member);
  }
  return true;
}

const Pass symbol_dce_pass = {
    .name = "symbol-dce",
    .summary = "Erase unused private symbols",
    .run = run_symbol_dce,
};
