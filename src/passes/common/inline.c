// Replaces calls by the bodies of their callees, from the innermost outward, and erases the private
// functions that are left unused. Recursive functions and those of several blocks stay calls.
//
//   %0 = "tf.PartitionedCall"(%x) {f = @negate}    =>    %0 = "tf.Neg"(%x)
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "dialects/tfrt/ids.h"
#include "rewrite/pipeline.h"

// A few functions that each call the next twice would otherwise fill the memory.
enum { MAX_COPIED_OPS = 1 << 20, MAX_CALLSITE_DEPTH = 16 };
// Each level of calls moves all the ops below it once more, so a longer chain keeps some calls.
enum { MAX_INLINED_LEVELS = 1000 };

typedef struct {
  Op *func;
  int64_t uses;
  int64_t levels; // Of the calls that have been inlined into it.
  SymbolUses unvisited;
  bool is_visited, is_finished, is_recursive;
} Callee;
typedef Vec(Callee *) Callees;

typedef struct {
  PassRun *run;
  PtrMap callees; // For each function of the module.
  int64_t copied_ops;
} Inliner;

static Callee *callee_of(const Inliner *inliner, SymbolUse use) {
  Op *symbol = symbol_lookup(use.user, use.ref);
  return symbol ? map_get(&inliner->callees, symbol) : NULL;
}

static void count_uses(Inliner *inliner, SymbolUses uses, int step) {
  FOR_EACH(use, uses) {
    Callee *callee = callee_of(inliner, use);
    if (callee) callee->uses += step;
  }
}

static void count_uses_in(Inliner *inliner, const Op *root, int step) {
  Arena *arena = arena_create(inliner->run->scratch);
  count_uses(inliner, symbol_uses_within(arena, root), step);
  arena_destroy(arena);
}

static bool is_last_use(const Callee *callee) {
  return callee->uses == 1 && !symbol_is_public(callee->func);
}

// The terminator of a function with one block, or NULL.
static Op *sole_return(const Op *func) {
  const Block *body = func_body(func);
  return body && !body->next && op_is(body->last, OP_TFRT_return) ? body->last : func_return(func);
}

// The function that `op` calls, if it can take the call's place.
static Callee *inlinable_callee(const Inliner *inliner, const Op *op) {
  bool is_tf_call = tf_is_call(op) && op->id != OP_TF_TPUPartitionedCall;
  if (!is_tf_call && op->id != OP_FUNC_call && op->id != OP_TFRT_call) return NULL;
  const Op *func = op_callee(op, is_tf_call ? "f" : "callee");
  Callee *callee = func ? map_get(&inliner->callees, func) : NULL;
  if (!callee || callee->is_recursive || callee->levels >= MAX_INLINED_LEVELS ||
      !sole_return(func) || !func_fits(func, op->operands.count, op->results.count))
    return NULL;
  if (option_flag(inliner->run, "always")) return callee;
  if (is_tf_call && op_bool(func, "tf._noinline") && !op_has_attr(func, "tf._XlaMustCompile"))
    return NULL;
  FOR_NESTED_OPS(nested, func) {
    if (!nested->info->dialect) return NULL;
    if (!is_last_use(callee) && op_in_dialect(nested, "tf") && !tf_can_duplicate(nested))
      return NULL;
  }
  return callee;
}

static Loc called_from(Context *context, Loc loc, Loc caller) {
  int depth = 0;
  for (Loc inner = loc; inner->kind == LOC_CALLSITE && depth < MAX_CALLSITE_DEPTH; depth++)
    inner = inner->children[0];
  return depth < MAX_CALLSITE_DEPTH ? loc_callsite(context, loc, caller) : loc;
}

// Moves the body of `func` to the call's place.
static void splice_body(Op *call, Op *func) {
  Attr device = tf_device(call).size ? op_attr(call, "device") : NULL;
  FOR_NESTED_OPS(op, func) {
    op->loc = called_from(op->context, op->loc, call->loc);
    if (device && !tf_device(op).size && !op_has_trait(op, TRAIT_TERMINATOR))
      op_set_attr(op, "device", device);
  }
  Builder builder = builder_before(call);
  FOR_EACH(arg, func_body(func)->args) {
    value_replace_uses(arg, tf_cast_if_needed(&builder, op_operand(call, arg->index), arg->type));
  }
  Op *terminator = sole_return(func);
  block_splice(call->block, call, func_body(func)->first, terminator);
  FOR_EACH(result, call->results) {
    Value *returned = op_operand(terminator, result->index);
    value_replace_uses(result, tf_cast_if_needed(&builder, returned, result->type));
  }
  op_erase(call);
  op_erase(func);
}

static bool inline_call(Inliner *inliner, Op *call, Callee *callee) {
  Op *func = callee->func;
  if (!is_last_use(callee)) {
    FOR_NESTED_OPS(op, func) inliner->copied_ops++;
    if (inliner->copied_ops > MAX_COPIED_OPS)
      return op_error(call, "cannot be inlined: inlining may copy at most %d ops", MAX_COPIED_OPS);
    count_uses_in(inliner, func, 1);
    func = op_clone(func, NULL);
  }
  callee->uses--;
  splice_body(call, func);
  return true;
}

static bool inline_calls(Inliner *inliner, Callee *caller, bool *changed) {
  Arena *arena = arena_create(inliner->run->scratch);
  FOR_EACH(op, ops_preorder(arena, caller->func)) {
    Callee *callee = inlinable_callee(inliner, op);
    if (!callee) continue;
    if (!inline_call(inliner, op, callee)) return false;
    caller->levels = max_int(caller->levels, callee->levels + 1);
    *changed = true;
  }
  arena_destroy(arena);
  return true;
}

// Simplifying can turn a branch into a call, and inlining gives more to simplify.
static bool inline_into(Inliner *inliner, Callee *caller) {
  Op *func = caller->func;
  const char *pipeline = option_string(inliner->run, "default-pipeline");
  int64_t rounds = option_int(inliner->run, "max-iterations");
  for (bool changed = true; changed && func_body(func);) {
    if (*pipeline) {
      count_uses_in(inliner, func, -1);
      if (!run_passes(func, pipeline)) return false;
      count_uses_in(inliner, func, 1);
    }
    changed = false;
    if (rounds-- <= 0) break;
    if (!inline_calls(inliner, caller, &changed)) return false;
  }
  return true;
}

// Appends the functions that `root` leads to, callees first, and marks one in each cycle.
static void order_callees(Inliner *inliner, Callee *root, Callees *order) {
  Arena *arena = inliner->run->scratch;
  Callees path = {0};
  for (Callee *next = root; next || path.count;) {
    if (next && !next->is_visited) {
      next->is_visited = true;
      next->unvisited = symbol_uses_within(arena, next->func);
      vec_push(arena, &path, next);
    } else if (next) {
      next->is_recursive |= !next->is_finished;
    }
    next = NULL;
    if (!path.count) break;
    Callee *current = vec_last(path);
    if (current->unvisited.count) {
      next = callee_of(inliner, vec_pop(&current->unvisited));
    } else {
      current->is_finished = true;
      vec_push(arena, order, vec_pop(&path));
    }
  }
}

static void erase_unused(Inliner *inliner, Callees callees_first) {
  for (int i = callees_first.count - 1; i >= 0; i--) {
    Op *func = callees_first.items[i]->func;
    if (func->erased || callees_first.items[i]->uses || symbol_is_public(func) || !func_body(func))
      continue;
    count_uses_in(inliner, func, -1);
    op_erase(func);
  }
}

static bool inline_in_module(PassRun *run, Op *module) {
  FOR_OPS(op, op_body(module, 0)) {
    if (op->id == OP_BUILTIN_module && !inline_in_module(run, op)) return false;
  }
  Inliner inliner = {run, {.arena = run->scratch}, 0};
  Ops funcs = module_funcs(run->scratch, module);
  FOR_EACH(func, funcs) {
    Callee *callee = NEW(run->scratch, Callee);
    // The outer module may refer to the functions of a nested one.
    *callee = (Callee){.func = func, .uses = module != run->op};
    map_put(&inliner.callees, func, callee);
  }
  count_uses_in(&inliner, module, 1);
  Callees order = {0};
  FOR_EACH(func, funcs) order_callees(&inliner, map_get(&inliner.callees, func), &order);
  erase_unused(&inliner, order);
  FOR_EACH(callee, order) {
    if (!callee->func->erased && !inline_into(&inliner, callee)) return false;
  }
  erase_unused(&inliner, order);
  return true;
}

static bool run_inline(PassRun *run) { return inline_in_module(run, run->op); }

const Pass inline_pass = {
    .name = "inline",
    .summary = "Inline function calls",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"default-pipeline", OPTION_STRING, "canonicalize", "What simplifies each function", NULL},
        {"max-iterations", OPTION_INT, "4", "The most rounds of inlining into one function", NULL},
        {"always", OPTION_FLAG, NULL, "Also inline tf._noinline functions, and copy any op", NULL}),
    .run = run_inline,
};
