// The invariants of the IR as a whole: terminators, symbols, isolation and dominance.
#include "ir/verify.h"

#include "ir/ir.h"
#include "ir/verify_op.h"

typedef struct {
  Arena *arena;
  Dominance dominance;
  Ops symbol_users;     // Their `verify_symbols` hooks run last.
  PtrMap entered, left; // In the search for cycles.
} Verifier;

static bool verify_dialect(Op *op) {
  const Dialect *dialect = op->info->dialect;
  if (!dialect && !op->context->allow_unregistered_dialects)
    return op_error(op, "belongs to an unregistered dialect, which needs "
                        "-allow-unregistered-dialect");
  if (dialect && !op->id && !dialect->allows_unknown_ops)
    return op_report(op, SEVERITY_ERROR,
                     "unregistered operation '%s' found in dialect ('%s') that does not allow "
                     "unknown operations",
                     op_name(op), dialect->name);
  return true;
}

static bool verify_dialect_attrs(Op *op) {
  FOR_EACH(entry, op->attrs->entries) {
    const Dialect *dialect = dialect_of_attr(op->context, entry.name);
    if (dialect && dialect->verify_attr && !dialect->verify_attr(op, entry)) return false;
  }
  return true;
}

static bool verify_position(const Op *op) {
  if (op->next && op_has_trait(op, TRAIT_TERMINATOR))
    return op_error(op, "must be the last operation in the parent block");
  if (op->next && op->successors.count)
    return op_report(op, SEVERITY_ERROR,
                     "operation with block successors must terminate its parent block");
  FOR_EACH(successor, op->successors) {
    if (!op->block || successor->region != op->block->region)
      return op_error(op, "branches to a block of a different region");
    if (block_is_entry(successor))
      return op_report(op_parent(op), SEVERITY_ERROR,
                       "entry block of region may not have predecessors");
  }
  return true;
}

static bool verify_symbol(const Op *op) {
  Attr visibility = dict_get(op->attrs, "sym_visibility");
  if (visibility && !attr_is_string(visibility, "public") &&
      !attr_is_string(visibility, "private") && !attr_is_string(visibility, "nested"))
    return op_error(op,
                    "visibility expected to be one of [\"public\", \"private\", \"nested\"], but "
                    "got %s",
                    attr_text(visibility));
  const Op *parent = op_parent(op);
  return !symbol_name(op).size || !parent || !parent->id ||
         op_has_trait(parent, TRAIT_SYMBOL_TABLE) ||
         op_error(op, "symbol's parent must have the SymbolTable trait");
}

static bool verify_unique_symbols(const Op *table) {
  FOR_OPS(op, op_body(table, 0)) {
    const Op *first = symbol_find(table, symbol_name(op));
    if (!first || first == op) continue;
    op_report(op, SEVERITY_ERROR, "redefinition of symbol named '%s'", symbol_name(op).data);
    return op_report(first, SEVERITY_NOTE, "see existing symbol definition here");
  }
  return true;
}

static bool verify_terminator(const Op *parent, const Block *block) {
  if (region_has_one_block(block->region) &&
      (!parent->id || op_has_trait(parent, TRAIT_NO_TERMINATOR)))
    return true;
  const Op *last = block->last;
  if (!last) return op_report(parent, SEVERITY_ERROR, "empty block: expect at least a terminator");
  return !last->id || op_has_trait(last, TRAIT_TERMINATOR) ||
         op_report(last, SEVERITY_ERROR, "block with no terminator, has '%s'", op_name(last));
}

// The isolated op that stands between `user` and the definition of `value`, or NULL.
static const Op *isolating_op(const Value *value, const Op *user) {
  const Block *home = value_block(value);
  while (home && user && user->block && user->block->region != home->region) {
    user = op_parent(user);
    if (user && op_has_trait(user, TRAIT_ISOLATED))
      return block_parent(home) && op_contains(user, block_parent(home)) ? NULL : user;
  }
  return NULL;
}

// The known op that an op takes its input `index` from. The ends of its regions count as inputs.
static const Op *source_of(const Op *op, int index) {
  const Op *source = NULL;
  if (index < op->operands.count)
    source = op_operand(op, index)->op;
  else if (op_region(op, index - op->operands.count)->last)
    source = op_region(op, index - op->operands.count)->last->last;
  return source && source->id ? source : NULL;
}

// Passes follow chains of known ops to their start, so there must be one.
static bool verify_no_cycle(Verifier *verifier, const Op *start) {
  typedef struct {
    const Op *op;
    int next;
  } Visit;
  Vec(Visit) path = {0};
  if (start->id && map_add(&verifier->entered, start))
    vec_push(verifier->arena, &path, (Visit){start, 0});
  while (path.count) {
    Visit *visit = &vec_last(path);
    if (visit->next == visit->op->operands.count + visit->op->regions.count) {
      map_add(&verifier->left, vec_pop(&path).op);
      continue;
    }
    const Op *source = source_of(visit->op, visit->next++);
    if (!source || map_has(&verifier->left, source)) continue;
    if (!map_add(&verifier->entered, source)) return op_error(source, "depends on its own result");
    vec_push(verifier->arena, &path, (Visit){source, 0});
  }
  return true;
}

static bool verify_operand(Verifier *verifier, const Op *op, int index) {
  const Value *value = op_operand(op, index);
  if (value->op && value->op->erased)
    return op_error(op, "operand #%d is the result of an erased '%s'", index, op_name(value->op));
  const Op *barrier = isolating_op(value, op);
  if (barrier) {
    op_error(op, "using value defined outside the region");
    return op_report(barrier, SEVERITY_NOTE, "required by region isolation constraints");
  }
  if (value_reaches(&verifier->dominance, value, op) ||
      !block_is_reachable(&verifier->dominance, op->block))
    return !value->op || !value->op->block || !value->op->block->region ||
           block_is_ordered(&verifier->dominance, value->op->block) ||
           verify_no_cycle(verifier, value->op);
  op_report(op, SEVERITY_ERROR, "operand #%d does not dominate this use", index);
  return emit_diagnostic(op->context, SEVERITY_NOTE, value_loc(value), "operand defined here%s",
                         value->op && value->op->block == op->block ? " (op in the same block)"
                                                                    : "");
}

// Ops that are isolated themselves have been checked already.
static bool verify_uses_within(Verifier *verifier, const Op *root) {
  for (const Op *op = walk_next(root, root); op;) {
    for (int i = 0; i < op->operands.count; i++)
      if (!verify_operand(verifier, op, i)) return false;
    op = op_has_trait(op, TRAIT_ISOLATED) ? walk_skip(op, root) : walk_next(op, root);
  }
  return true;
}

static bool verify_tree(Verifier *verifier, Op *op);

// One faulty function does not hide the faults of the next.
static bool verify_nested(Verifier *verifier, const Op *parent) {
  bool is_valid = true;
  FOR_EACH(region, parent->regions) {
    FOR_BLOCKS(block, region) {
      FOR_OPS(op, block) {
        if (verify_tree(verifier, op)) continue;
        if (!op_has_trait(op, TRAIT_ISOLATED)) return false;
        is_valid = false;
      }
      if (!verify_terminator(parent, block)) return false;
    }
  }
  return is_valid;
}

static bool verify_tree(Verifier *verifier, Op *op) {
  const OpHooks *hooks = op->info->hooks;
  if (!verify_dialect_attrs(op) || !verify_dialect(op) || !verify_position(op) ||
      !verify_declared(op) || (op_has_trait(op, TRAIT_SYMBOL) && !verify_symbol(op)))
    return false;
  if (hooks->verify_symbols) vec_push(verifier->arena, &verifier->symbol_users, op);
  return verify_nested(verifier, op) &&
         (!op_has_trait(op, TRAIT_SYMBOL_TABLE) || verify_unique_symbols(op)) &&
         (!hooks->verify_regions || hooks->verify_regions(op)) &&
         (!op_has_trait(op, TRAIT_ISOLATED) || verify_uses_within(verifier, op));
}

bool verify(Op *op) {
  Arena *arena = arena_create(op->context->arena);
  Verifier verifier = {.arena = arena,
                       .dominance = {{.arena = arena}},
                       .entered = {.arena = arena},
                       .left = {.arena = arena}};
  bool is_valid = verify_tree(&verifier, op) &&
                  (op_has_trait(op, TRAIT_ISOLATED) || verify_uses_within(&verifier, op));
  FOR_EACH(user, verifier.symbol_users) {
    is_valid = is_valid && user->info->hooks->verify_symbols(user);
  }
  arena_destroy(arena);
  return is_valid;
}
