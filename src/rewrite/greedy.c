#include "rewrite/greedy.h"

#include "base/limits.h"
#include "rewrite/constants.h"
#include "rewrite/fold.h"
#include "rewrite/pattern_index.h"

typedef struct {
  Listener listener; // First, so that its callbacks can find the driver.
  Listener *outer;   // That of a driver whose pattern started this one.
  Op *root;
  GreedyConfig config;
  Arena *arena, *scratch;
  Ops worklist;
  PatternIndex index;
  int64_t rewrites_left;
} Driver;

static PatternSets all_patterns(Arena *arena, const Context *context, GreedyConfig config) {
  PatternSets sets = {0};
  vec_extend(arena, &sets, config.patterns);
  if (config.with_canonical_patterns)
    for (const PatternSet *const *set = context->registry->canonical_patterns; *set; set++)
      if (!(*set)->is_inexact || config.with_inexact_patterns) vec_push(arena, &sets, *set);
  return sets;
}

static bool is_listed(const Driver *driver, const Op *op) {
  return op->worklist_slot < driver->worklist.count &&
         driver->worklist.items[op->worklist_slot] == op;
}

// A change inside a region may let the op around it be rewritten, so ancestors are added too.
static void add_with_ancestors(Driver *driver, Op *op) {
  if (op->erased || !op_contains(driver->root, op)) return;
  for (; op != driver->root; op = op_parent(op)) {
    if (is_listed(driver, op)) continue;
    op->worklist_slot = driver->worklist.count;
    vec_push(driver->arena, &driver->worklist, op);
  }
}

static void on_modified(Listener *listener, Op *op) {
  Driver *driver = (Driver *)listener;
  add_with_ancestors(driver, op);
  if (driver->outer) driver->outer->modified(driver->outer, op);
}

static void on_inserted(Listener *listener, Op *op) {
  on_modified(listener, op);
  FOR_NESTED_OPS(nested, op) on_modified(listener, nested);
}

// With one user left, or none, the value's op may be dead or match a pattern.
static void on_lost_use(Listener *listener, Value *value) {
  if (!value->op) return;
  FOR_USES(use, value)
    if (use->op != value->uses->op) return;
  on_modified(listener, value->op);
}

static void fill_worklist(Driver *driver) {
  const GreedyConfig *config = &driver->config;
  ConstantPool pool = constant_pool(driver->scratch, driver->root);
  Ops ops = config->top_down ? ops_preorder(driver->scratch, driver->root)
                             : ops_postorder(driver->scratch, driver->root);
  FOR_EACH(op, ops) {
    bool is_pooled = op_has_trait(op, TRAIT_CONSTANT) && !config->keep_constants_in_place;
    if (!is_pooled || constant_pool_add(&pool, op)) add_with_ancestors(driver, op);
  }
  Ops list = driver->worklist;
  for (int low = 0, high = list.count - 1; config->top_down && low < high; low++, high--) {
    Op *first = list.items[low], *last = list.items[high];
    list.items[first->worklist_slot = high] = first;
    list.items[last->worklist_slot = low] = last;
  }
  // Patterns that undo each other must not hang us. Honest ones stay far below this.
  driver->rewrites_left = 100000 + 1000 * (int64_t)ops.count;
  arena_reset(driver->scratch);
}

static bool rewrite_op(Driver *driver, Op *op) {
  if (driver->config.filter && !driver->config.filter(op)) return false;
  if (op_is_dead(op)) {
    op_erase(op);
    return true;
  }
  if (!driver->config.no_folding && op_fold_and_replace(op, driver->scratch) != NOT_FOLDED) {
    add_with_ancestors(driver, op);
    return true;
  }
  FOR_EACH(pattern, patterns_for(&driver->index, op)) {
    Builder builder = builder_before(op);
    if (pattern->apply(&builder, op, driver->scratch)) return true;
  }
  return false;
}

static bool drain_worklist(Driver *driver) {
  bool changed = false;
  while (driver->worklist.count && driver->rewrites_left) {
    limits_check();
    Op *op = vec_pop(&driver->worklist);
    if (op->erased || !op_contains(driver->root, op)) continue;
    if (rewrite_op(driver, op)) {
      changed = true;
      driver->rewrites_left--;
    }
    arena_reset(driver->scratch);
  }
  return changed;
}

static bool erase_unreachable_blocks(Driver *driver) {
  Dominance dominance = {{.arena = driver->scratch}};
  bool changed = false;
  for (Op *op = driver->root; op; op = walk_next(op, driver->root)) {
    FOR_EACH(region, op->regions) {
      FOR_BLOCKS(block, region) {
        if (block_is_reachable(&dominance, block)) continue;
        block_erase(block);
        changed = true;
      }
    }
  }
  arena_reset(driver->scratch);
  return changed;
}

bool rewrite_greedily(Op *root, GreedyConfig config) {
  Context *context = root->context;
  Arena *arena = arena_create(context->arena);
  Driver driver = {.listener = {on_inserted, on_modified, on_lost_use},
                   .outer = context->listener,
                   .root = root,
                   .config = config,
                   .arena = arena,
                   .scratch = arena_create(arena),
                   .index = {all_patterns(arena, context, config), {.arena = arena}},
                   .rewrites_left = 1};
  context->listener = &driver.listener;
  bool changed = true;
  int rounds = config.max_rounds ? config.max_rounds : 10;
  for (; changed && rounds && driver.rewrites_left; rounds--) {
    driver.worklist.count = 0;
    fill_worklist(&driver);
    changed = drain_worklist(&driver);
    if (!config.keep_unreachable_blocks) changed |= erase_unreachable_blocks(&driver);
  }
  context->listener = driver.outer;
  arena_destroy(arena);
  return !changed;
}
