#include "passes/opt_only/collections/decomposer.h"

#include "dialects/tensor/ids.h"
#include "dialects/tf_device/ids.h"

static bool decompose_block(Decomposer *decomposer, Block *block);

Collection *add_collection(Decomposer *decomposer, Value *value, Companions companions,
                           bool is_marked) {
  Collection *collection = NEW(decomposer->arena, Collection);
  collection->is_marked = is_marked;
  vec_extend(decomposer->arena, &collection->companions, companions);
  map_put(&decomposer->collections, value, collection);
  return collection;
}

static Collection *collection_of(const Decomposer *decomposer, const Value *value) {
  return map_get(&decomposer->collections, value);
}

bool replace_results(Op *op, Values values) {
  FOR_EACH(result, op->results) {
    replace_uses_retyped(result, values.items[result->index], OP_TENSOR_cast);
  }
  op_erase(op);
  return true;
}

bool replace_with_collection(Op *op, Values values) {
  value_replace_uses(op_result(op, 0), values.items[0]);
  return replace_results(op, values);
}

static bool is_identity(const Op *op) {
  return op->id == OP_TF_Identity || op->id == OP_TF_IdentityN || op->id == OP_TF_StopGradient ||
         op->id == OP_TF_Cast;
}

Uses handle_uses(Arena *arena, Value *handle) {
  Uses uses = {0};
  Values aliases = {0};
  PtrMap seen = {.arena = arena};
  vec_push(arena, &aliases, handle);
  for (int i = 0; i < aliases.count; i++) {
    if (!map_add(&seen, aliases.items[i])) continue;
    FOR_USES(use, aliases.items[i]) {
      Op *user = use->op;
      int index = use_index(use) - first_argument(user);
      vec_push(arena, &uses, use);
      if (is_identity(user) || user->id == OP_TF_While)
        vec_push(arena, &aliases, op_result(user, index));
      FOR_EACH(callee, tf_callees(arena, user)) {
        if (func_body(callee) && index >= 0 && index < func_body(callee)->args.count)
          vec_push(arena, &aliases, block_arg(func_body(callee), index));
      }
    }
  }
  return uses;
}

// What an op passes into its callees or regions.
typedef struct {
  Values arguments;
  Collection *collections; // For each argument; meaningful where `is_collection` is set.
  bool *is_collection;
  Values companions;
  uint64_t key; // Equal for calls that can share a callee.
  bool has_any;
} Passed;

static Passed passed_by(Decomposer *decomposer, Op *op) {
  Arena *arena = decomposer->arena;
  Passed passed = {0};
  vec_extend(arena, &passed.arguments, tf_call_arguments(op));
  passed.collections = NEW_ARRAY(arena, Collection, passed.arguments.count);
  passed.is_collection = NEW_ARRAY(arena, bool, passed.arguments.count);
  for (int i = 0; i < passed.arguments.count; i++) {
    Collection *collection = collection_of(decomposer, passed.arguments.items[i]);
    if (!collection) continue;
    passed.has_any = passed.is_collection[i] = true;
    passed.collections[i] = *collection;
    if (decomposer->kind->companions_for)
      passed.collections[i].companions = decomposer->kind->companions_for(decomposer, op, i);
    FOR_EACH(companion, passed.collections[i].companions) {
      vec_push(arena, &passed.companions, companion.value);
    }
    passed.key = hash_combine(hash_pointer(passed.key, passed.arguments.items[i]->type),
                              2 * i + collection->is_marked);
  }
  return passed;
}

// Makes an argument or a result stand for a collection, with new ones for its companions.
static void receive(Decomposer *decomposer, Value *value, Type type, const Collection *source) {
  value_set_type(value, type);
  Collection *collection = add_collection(decomposer, value, source->companions, source->is_marked);
  for (int i = 0; i < collection->companions.count; i++) {
    Value **companion = &collection->companions.items[i].value;
    *companion = value->op ? op_add_result(value->op, (*companion)->type)
                           : block_add_arg(value->block, (*companion)->type);
  }
}

static bool decompose_with(Decomposer *decomposer, Block *block, const Passed *passed) {
  for (int i = 0; i < passed->arguments.count; i++)
    if (passed->is_collection[i])
      receive(decomposer, block_arg(block, i), passed->arguments.items[i]->type,
              &passed->collections[i]);
  if (decomposer->depth++ >= MAX_CALL_DEPTH)
    return op_error(block_parent(block), "nests calls more than %d deep, or is recursive",
                    MAX_CALL_DEPTH);
  bool is_done = decompose_block(decomposer, block);
  decomposer->depth--;
  return is_done;
}

// Appends the companions of the collections that the block gives back. A loop's body gives back
// those that it was passed.
static void return_companions(Decomposer *decomposer, Block *block, const Passed *loop) {
  Op *terminator = block->last;
  for (int i = 0, count = terminator->operands.count; i < count; i++) {
    Collection *collection = collection_of(decomposer, op_operand(terminator, i));
    if (!collection || (decomposer->kind->is_handle && !loop)) continue;
    int kept = decomposer->kind->is_handle ? loop->collections[i].companions.count
                                           : collection->companions.count;
    for (int k = 0; k < min_int(kept, collection->companions.count); k++)
      op_add_operand(terminator, collection->companions.items[k].value);
  }
}

static void pass_companions(Op *op, const Passed *passed) {
  int end = first_argument(op) + passed->arguments.count;
  FOR_EACH(companion, passed->companions) op_insert_operand(op, end++, companion);
}

// A handle that all the blocks give back as they got it is the op's operand.
static void receive_handle(Value *result, Blocks blocks, const Passed *passed) {
  Value *first = op_operand(blocks.items[0]->last, result->index);
  value_set_type(result, first->type);
  FOR_EACH(block, blocks) {
    Value *returned = op_operand(block->last, result->index);
    if (returned->block != block || returned->index != first->index) return;
  }
  value_replace_uses(result, passed->arguments.items[first->index]);
}

static bool receive_results(Decomposer *decomposer, Op *op, Blocks blocks, const Passed *passed) {
  for (int i = 0, count = op->results.count; i < count; i++) {
    Value *returned = op_operand(blocks.items[0]->last, i);
    Collection *collection = collection_of(decomposer, returned);
    FOR_EACH(block, blocks) {
      Value *other = op_operand(block->last, i);
      if ((collection || collection_of(decomposer, other)) && other->type != returned->type)
        return op_error(op, "result #%d is a %s of different sizes in its branches", i,
                        decomposer->kind->noun);
    }
    if (is_loop(op) && (passed->is_collection[i] != !!collection ||
                        (collection && returned->type != passed->arguments.items[i]->type)))
      return op_error(op, "variable #%d must stay a %s of one size", i, decomposer->kind->noun);
    if (!collection) continue;
    if (is_loop(op) || !decomposer->kind->is_handle)
      receive(decomposer, op_result(op, i), returned->type,
              is_loop(op) ? &passed->collections[i] : collection);
    if (decomposer->kind->is_handle) receive_handle(op_result(op, i), blocks, passed);
  }
  return true;
}

// The blocks of a loop are its condition and its body; of any other op, its branches.
static bool decompose_blocks(Decomposer *decomposer, Op *op, Blocks blocks, const Passed *passed) {
  for (int i = 0; i < blocks.count; i++) {
    Block *block = blocks.items[i];
    if (!decompose_with(decomposer, block, passed)) return false;
    return_companions(decomposer, block, is_loop(op) && (i || op->regions.count) ? passed : NULL);
    if (!op->regions.count) func_resync(decomposer->arena, block_parent(block));
  }
  return true;
}

static bool finish_op(Decomposer *decomposer, Op *op, Blocks blocks, const Passed *passed) {
  pass_companions(op, passed);
  return receive_results(decomposer, op, is_loop(op) ? SUBLIST(blocks, 1, 1) : blocks, passed);
}

typedef struct {
  Op *func;
  uint64_t key;
  bool is_done;
} Decomposed;

static bool decompose_call(Decomposer *decomposer, Op *op, Op *callee) {
  Decomposed *known = map_get(&decomposer->callees, callee);
  Ops callees;
  if (!known && !plain_callees(decomposer->arena, op, &callees)) return false;
  Passed passed = passed_by(decomposer, op);
  if (!known) {
    known = NEW(decomposer->arena, Decomposed);
    *known = (Decomposed){callee, passed.key, false};
    map_put(&decomposer->callees, callee, known);
    if (passed.has_any && symbol_is_public(callee) &&
        !(known->func = copy_function(&decomposer->functions, callee, decomposer->kind->suffix)))
      return false;
    symbol_set_public(known->func, false);
    if (!decompose_blocks(decomposer, op, LIST_OF(Blocks, Block *, func_body(known->func)),
                          &passed))
      return false;
    known->is_done = true;
  }
  if (!known->is_done) return op_error(op, "is recursive");
  if (known->key != passed.key)
    return op_error(op,
                    "passes another kind of %s than an earlier call of @%.*s: run "
                    "tf-guarantee-all-funcs-one-use first",
                    decomposer->kind->noun, STR_ARG(symbol_name(callee)));
  redirect_reference(&decomposer->functions, op, callee, known->func);
  return finish_op(decomposer, op, LIST_OF(Blocks, Block *, func_body(known->func)), &passed);
}

static bool decompose_functional(Decomposer *decomposer, Op *op) {
  Ops callees;
  Blocks blocks = {0};
  if (!own_callees(&decomposer->functions, op) || !plain_callees(decomposer->arena, op, &callees))
    return false;
  FOR_EACH(callee, callees) vec_push(decomposer->arena, &blocks, func_body(callee));
  Passed passed = passed_by(decomposer, op);
  return decompose_blocks(decomposer, op, blocks, &passed) &&
         finish_op(decomposer, op, blocks, &passed);
}

static bool check_no_resources(Op *op, Values values, const char *noun) {
  for (int i = 0; i < values.count; i++)
    if (tf_is_resource(values.items[i]->type))
      return op_error(
          op,
          "found unexpected type '%s' of %s #%d, resource type %ss are expected to have "
          "been canonicalized away for region based control flow ops",
          type_text(values.items[i]->type), noun, i, noun);
  return true;
}

static bool decompose_regions(Decomposer *decomposer, Op *op) {
  if (decomposer->kind->is_handle && op_in_dialect(op, "tf") &&
      (!check_no_resources(op, op->operands, "operand") ||
       !check_no_resources(op, op->results, "result")))
    return false;
  Blocks blocks = {0};
  FOR_EACH(region, op->regions) vec_push(decomposer->arena, &blocks, region->first);
  Passed passed = is_loop(op) ? passed_by(decomposer, op) : (Passed){0};
  return decompose_blocks(decomposer, op, blocks, &passed) &&
         finish_op(decomposer, op, blocks, &passed);
}

static bool decompose_other(Decomposer *decomposer, Op *op) {
  for (int i = 0; i < op->operands.count; i++) {
    if (!collection_of(decomposer, op_operand(op, i)) || op_has_trait(op, TRAIT_TERMINATOR))
      continue;
    if (!is_identity(op)) return op_error(op, "is not supported on a %s", decomposer->kind->noun);
    value_set_type(op_result(op, i), operand_type(op, i));
    value_replace_uses(op_result(op, i), op_operand(op, i));
  }
  if (is_identity(op) && op_is_unused(op)) op_erase(op);
  FOR_EACH(region, op->regions) {
    FOR_BLOCKS(block, region) {
      if (!decompose_block(decomposer, block)) return false;
    }
  }
  return true;
}

static bool decompose_op(Decomposer *decomposer, Op *op) {
  const CollectionKind *kind = decomposer->kind;
  if (kind->is_its_op(op)) {
    Type first = op->operands.count ? operand_type(op, 0) : NULL;
    Collection *collection = first ? collection_of(decomposer, op_operand(op, 0)) : NULL;
    if (!collection && first && (kind->is_handle ? tf_is_resource(first) : tf_is_variant(first)))
      return op_error(op, "unknown %s", kind->noun);
    Builder builder = builder_before(op);
    return kind->rewrite(decomposer, &builder, op, collection);
  }
  switch (op->id) {
  case OP_TF_If:
  case OP_TF_Case:
  case OP_TF_While: return decompose_functional(decomposer, op);
  case OP_TF_IfRegion:
  case OP_TF_CaseRegion:
  case OP_TF_WhileRegion:
  case OP_TF_DEVICE_cluster:
  case OP_TF_DEVICE_launch: return decompose_regions(decomposer, op);
  default: {
    Ops callees = tf_callees(decomposer->arena, op);
    return callees.count && func_body(callees.items[0])
               ? decompose_call(decomposer, op, callees.items[0])
               : decompose_other(decomposer, op);
  }
  }
}

static bool decompose_block(Decomposer *decomposer, Block *block) {
  FOR_OPS(op, block) {
    if (!decompose_op(decomposer, op)) return false;
  }
  return true;
}

bool decompose_collections(PassRun *run, const CollectionKind *kind) {
  Op *main = symbol_find(run->op, str("main"));
  if (!op_is(main, OP_FUNC_func) || !func_body(main)) return true;
  PtrMap empty = {.arena = run->scratch};
  Decomposer decomposer = {
      kind, run->scratch, functions_of(run->scratch, run->op), empty, empty, empty, {0}, 0};
  FOR_BLOCKS(block, op_region(main, 0)) {
    if (!decompose_block(&decomposer, block)) return false;
  }
  FOR_EACH(view, decomposer.views) replace_results(view, VALUES(op_operand(view, 0)));
  func_update_type(main);
  return true;
}
