// Gives each `exec` op all that its shape function can tell, and folds the small values that shapes
// are computed from.
//
//   %s = exec.shape(%x) : tensor<2xi64>                 %s = exec.const dense<[2, 3]>
//   %y = exec.broadcast(%v, %s) : tensor<?x?xf32>   =>  %y = exec.broadcast(%v, %s) :
//   tensor<2x3xf32>
//
// It is a forward dataflow analysis, which also follows the lengths of lists. A loop's state starts
// with the types of the initial values, and is widened until the body gives nothing new, so what
// one round finds may not hold in the next. Each visit therefore starts from an op's declared
// types, and ops are replaced only at the end. An op whose operands don't fit it becomes an
// `exec.fail`, since it may lie in a branch that is never taken.
#include "dialects/exec/exec.h"
#include "dialects/func/func.h"
#include "rewrite/pass.h"

enum {
  MAX_FOLDED_BYTES = 8 << 10,
  MAX_ROUNDS = 8, // After as many, a loop's state is taken to be as it was declared.
};

// What flows into a loop or out of a branch.
typedef struct {
  Type type;      // NULL before anything has.
  int64_t length; // Of a list, or DYNAMIC.
} Fact;

typedef struct {
  Knowledge knowledge; // First, so that its hook can find the rest.
  Arena *arena, *scratch;
  PtrMap declared;           // The type that each value came with.
  PtrMap constants, lengths; // By value.
  PtrMap faults;             // The message for each op that is ill-typed.
  PtrMap states; // The Facts of each loop. They last, so that nested loops don't start over.
} Analysis;

static Attr known_constant(Knowledge *knowledge, Value *value) {
  Attr dense = value_dense(value);
  return dense ? dense : map_get(&((Analysis *)knowledge)->constants, value);
}

static Type declared_type(Analysis *analysis, const Value *value) {
  if (!map_has(&analysis->declared, value)) map_put(&analysis->declared, value, value->type);
  return map_get(&analysis->declared, value);
}

static Fact fact_of(const Analysis *analysis, const Value *value) {
  return (Fact){value->type, map_get_index(&analysis->lengths, value)};
}

static void set_fact(Analysis *analysis, Value *value, Fact fact) {
  value_set_type(value, fact.type);
  if (type_dtype(fact.type) == DT_VARIANT) map_put_index(&analysis->lengths, value, fact.length);
}

// What is known of `value` once it has been given such a thing.
static Fact received(Analysis *analysis, const Value *value, Fact given) {
  Type declared = declared_type(analysis, value);
  if (!type_is_tensor(declared) || !type_is_tensor(given.type)) return (Fact){declared, DYNAMIC};
  if (type_dtype(given.type) == type_dtype(declared))
    given.type = type_with_element(given.type, type_element(declared));
  Type both = type_refine_shape(given.type, declared);
  return (Fact){both ? both : given.type, given.length};
}

static Fact widened(Fact fact, Fact other) {
  if (!fact.type || !type_is_tensor(fact.type)) return other;
  return (Fact){type_common_shape(fact.type, other.type),
                fact.length == other.length ? fact.length : DYNAMIC};
}

static int64_t known_count(Analysis *analysis, Value *value) {
  int64_t count;
  bool is_known = dense_single_int(known_constant(&analysis->knowledge, value), &count);
  return is_known && count >= 0 && count <= INT32_MAX ? count : DYNAMIC;
}

// Of the list that the op makes.
static int64_t new_length(Analysis *analysis, const Op *op, int64_t old) {
  int64_t rows = op->operands.count == 2 ? type_dim(operand_type(op, 1), 0) : DYNAMIC;
  switch (op->id) {
  case OP_EXEC_list_create:
  case OP_EXEC_list_resize: return known_count(analysis, op_operand(op, 1));
  case OP_EXEC_list_set: return op_bool(op, "grows") ? DYNAMIC : old;
  case OP_EXEC_list_scatter: return min_int(old, rows) == DYNAMIC ? DYNAMIC : max_int(old, rows);
  case OP_EXEC_identity:
  case OP_EXEC_list_zeros_like:
  case OP_EXEC_list_add: return old;
  default: return DYNAMIC;
  }
}

static void follow_lists(Analysis *analysis, Op *op) {
  Value *result = op_result(op, 0);
  int64_t length = fact_of(analysis, op_operand(op, 0)).length;
  if (op->id == OP_EXEC_list_length && length != DYNAMIC)
    map_put(&analysis->constants, result, attr_int_scalar(op->context, DT_I64, length));
  if (op->id == OP_EXEC_list_gather && op->operands.count > 2)
    length = type_dim(operand_type(op, 2), 0);
  if (op->id == OP_EXEC_list_gather && length != DYNAMIC && result->type->rank > 0) {
    Ints dims = dims_splice(analysis->scratch, result->type->dims, 0, 1, INTS(length));
    value_set_type(result, type_with_dims(result->type, dims));
  }
  set_fact(analysis, result, (Fact){result->type, new_length(analysis, op, length)});
}

static void fold(Analysis *analysis, Op *op) {
  if (op->id == OP_EXEC_shape && type_is_static(operand_type(op, 0))) {
    Attr dims = attr_int_vector(op->context, DT_I64, operand_type(op, 0)->dims);
    map_put(&analysis->constants, op_result(op, 0), dims);
    return;
  }
  Attrs operands = {0};
  FOR_EACH(operand, op->operands) {
    vec_push(analysis->scratch, &operands, known_constant(&analysis->knowledge, operand));
    if (!vec_last(operands)) return;
  }
  FOR_EACH(result, op->results)
    if (type_element_count(result->type) > MAX_FOLDED_BYTES) return;
  Attr *values = NEW_ARRAY(analysis->scratch, Attr, op->results.count);
  if (operands.count && op->context->registry->evaluate(op, operands, MAX_FOLDED_BYTES, values))
    FOR_EACH(result, op->results) map_put(&analysis->constants, result, values[result->index]);
}

static void visit_op(Analysis *analysis, Op *op) {
  FOR_EACH(result, op->results) {
    set_fact(analysis, result, (Fact){declared_type(analysis, result), DYNAMIC});
    map_put(&analysis->constants, result, NULL);
  }
  Types types;
  Error error;
  bool fits = exec_infer_types(analysis->scratch, op, &analysis->knowledge, &types, &error);
  map_put(&analysis->faults, op, fits ? NULL : attr_string(op->context, error.message));
  if (fits) {
    FOR_EACH(result, op->results) value_set_type(result, types.items[result->index]);
    if (op->operands.count && op->results.count) follow_lists(analysis, op);
    fold(analysis, op);
  }
  arena_reset(analysis->scratch);
}

static void visit_block(Analysis *analysis, Block *block);

static void visit_branches(Analysis *analysis, Op *op) {
  FOR_EACH(region, op->regions) visit_block(analysis, region->first);
  FOR_EACH(result, op->results) {
    Fact fact = {0};
    FOR_EACH(region, op->regions) {
      Fact yielded = fact_of(analysis, op_operand(region->first->last, result->index));
      fact = widened(fact, received(analysis, result, yielded));
    }
    set_fact(analysis, result, fact);
  }
}

// Returns whether the state has changed.
static bool widen_state(Analysis *analysis, const Block *body, Fact *state, Values given) {
  bool has_changed = false;
  for (int i = 0; i < given.count; i++) {
    Fact before = state[i];
    state[i] =
        widened(before, received(analysis, block_arg(body, i), fact_of(analysis, given.items[i])));
    has_changed |= state[i].type != before.type || state[i].length != before.length;
  }
  return has_changed;
}

static void visit_loop(Analysis *analysis, Op *op) {
  Block *condition = op_body(op, 0), *body = op_body(op, 1);
  if (!map_has(&analysis->states, op))
    map_put(&analysis->states, op, NEW_ARRAY(analysis->arena, Fact, body->args.count + 1));
  Fact *state = map_get(&analysis->states, op);
  widen_state(analysis, body, state, op->operands);
  int round = 0;
  do {
    FOR_EACH(argument, body->args) {
      Fact *fact = &state[argument->index], declared = {declared_type(analysis, argument), DYNAMIC};
      if (round == MAX_ROUNDS) *fact = widened(*fact, declared);
      set_fact(analysis, argument, *fact);
    }
    round++;
    visit_block(analysis, body);
  } while (widen_state(analysis, body, state, body->last->operands));
  for (int i = 0; i < body->args.count; i++) {
    set_fact(analysis, block_arg(condition, i), state[i]);
    set_fact(analysis, op_result(op, i), received(analysis, op_result(op, i), state[i]));
  }
  visit_block(analysis, condition);
}

// Folding leaves a constant with the type of the op that it replaces, which may be open.
static void visit_constant(Value *result) {
  Attr dense = value_dense(result);
  if (dense && dense->type != result->type && type_is_tensor(result->type))
    value_set_type(result, type_with_dims(result->type, dense->type->dims));
}

static void visit_block(Analysis *analysis, Block *block) {
  FOR_OPS(op, block) {
    if (op->id == OP_EXEC_while)
      visit_loop(analysis, op);
    else if (op->id == OP_EXEC_if || op->id == OP_EXEC_case)
      visit_branches(analysis, op);
    else if (op->id == OP_EXEC_const)
      visit_constant(op_result(op, 0));
    else if (op->info->dialect == &exec_dialect)
      visit_op(analysis, op);
  }
}

static void replace_if_known(const Analysis *analysis, Op *op) {
  Builder builder = builder_before(op);
  Attr fault = map_get(&analysis->faults, op);
  if (fault) {
    Types types = types_of(analysis->arena, op->results);
    op_replace(
        op, build_op(&builder, OP_EXEC_fail, NO_VALUES, types, ATTRS({"message", fault}))->results);
  } else if (op->results.count && map_has(&analysis->constants, op_result(op, 0))) {
    Values constants = {0};
    FOR_EACH(result, op->results) {
      vec_push(analysis->arena, &constants,
               exec_const(&builder, map_get(&analysis->constants, result)));
    }
    op_replace(op, constants);
  }
}

static bool run(PassRun *run) {
  if (!func_return(run->op)) return true;
  PtrMap empty = {.arena = run->scratch};
  Analysis analysis = {{.constant = known_constant},
                       run->scratch,
                       arena_create(run->scratch),
                       empty,
                       empty,
                       empty,
                       empty,
                       empty};
  visit_block(&analysis, func_body(run->op));
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (op != run->op) replace_if_known(&analysis, op);
  func_update_type(run->op);
  return true;
}

const Pass exec_infer_types_pass = {
    .name = "exec-infer-types",
    .summary = "Infer the types of the runtime's ops, through branches and loops",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
