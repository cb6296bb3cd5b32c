// The verifiers of StableHLO: result types against the shape functions, and regions.
#include "dialects/builtin/verify.h"
#include "dialects/check/hooks.h"
#include "dialects/func/func.h"
#include "dialects/stablehlo/shapes.h"

static bool check_types(const Op *op, const char *what, Values values, Types expected) {
  if (values.count != expected.count)
    return op_error(op, "requires %d %ss, but has %d", expected.count, what, values.count);
  for (int i = 0; i < values.count; i++)
    if (!hlo_types_match(values.items[i]->type, expected.items[i]))
      return op_error(op, "requires %s #%d to be '%s', but it is '%s'", what, i,
                      type_text(expected.items[i]), type_text(values.items[i]->type));
  return true;
}

static bool verify_results(Op *op, Arena *scratch) {
  Types types = types_of(scratch, op->results);
  FOR_EACH(type, types) {
    if (type_is_tensor(type) && !type_is_ranked(type))
      return op_error(op, "requires results of a known rank");
  }
  return op->info->hooks->infer(&(Inference){op, types.items, scratch, NULL}) &&
         check_types(op, "result", op->results, types);
}

bool hlo_verify(Op *op) { return verify_with_scratch(op, verify_results); }

static bool check_region(const Op *op, int region, Types arguments, Types results) {
  const Block *block = op_body(op, region);
  if (!op_is(block->last, OP_STABLEHLO_return))
    return op_error(op, "requires region #%d to end in a return of its dialect", region);
  return check_types(op, "region argument", block->args, arguments) &&
         check_types(op, "returned value", block->last->operands, results);
}

static Type predicate_type(const Op *op) {
  return type_scalar_tensor(type_of_dtype(op->context, DT_BOOL));
}

static bool verify_branches(Op *op, Arena *scratch) {
  for (int i = 0; i < op->regions.count; i++)
    if (!check_region(op, i, NO_TYPES, types_of(scratch, op->results))) return false;
  return op->regions.count || op_error(op, "requires a branch");
}

bool hlo_verify_branches(Op *op) { return verify_with_scratch(op, verify_branches); }

static bool verify_passes_through(Op *op, Arena *scratch) {
  return check_types(op, "result", op->results, types_of(scratch, op->operands));
}

bool hlo_verify_barrier(Op *op) { return verify_with_scratch(op, verify_passes_through); }

static bool verify_while(Op *op, Arena *scratch) {
  Types state = types_of(scratch, op->operands);
  return verify_passes_through(op, scratch) &&
         check_region(op, 0, state, TYPES(predicate_type(op))) && check_region(op, 1, state, state);
}

bool hlo_verify_while(Op *op) { return verify_with_scratch(op, verify_while); }

static Types scalars_of(Arena *arena, Values values, int copies) {
  Types scalars = {0};
  FOR_EACH(value, values) {
    for (int i = 0; i < copies; i++)
      vec_push(arena, &scalars, type_with_dims(value->type, NO_INTS));
  }
  return scalars;
}

static bool verify_scalar_regions(Op *op, Arena *scratch) {
  Types results = scalars_of(scratch, op->results, 1), twice = results;
  Types predicate = TYPES(predicate_type(op));
  twice.capacity = 0;
  vec_extend(scratch, &twice, results);
  switch (op->id) {
  case OP_STABLEHLO_map: return check_region(op, 0, scalars_of(scratch, op->operands, 1), results);
  case OP_STABLEHLO_sort:
    return check_region(op, 0, scalars_of(scratch, op->operands, 2), predicate);
  case OP_STABLEHLO_select_and_scatter:
    return check_region(op, 0, scalars_of(scratch, SUBLIST(op->operands, 0, 1), 2), predicate) &&
           check_region(op, 1, twice, results);
  default: return check_region(op, 0, twice, results);
  }
}

bool hlo_verify_scalar_regions(Op *op) { return verify_with_scratch(op, verify_scalar_regions); }

bool hlo_verify_composite(Op *op) {
  Op *func = op_callee(op, "decomposition");
  if (!func) return op_error(op, "requires its decomposition to be a function");
  return check_types(op, "operand", op->operands, func_type(func)->inputs) &&
         check_types(op, "result", op->results, func_type(func)->results);
}

bool hlo_verify_check(Op *op) {
  Type expected = op->operands.count > 1 ? operand_type(op, 1) : op_attr(op, "value")->type;
  return check_types(op, "operand", SUBLIST(op->operands, 0, 1), TYPES(expected));
}
