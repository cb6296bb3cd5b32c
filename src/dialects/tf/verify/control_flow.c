// Verifies branches, loops and calls against their functions or regions.
#include "dialects/func/func.h"
#include "dialects/tf/verify/common.h"

// A list of types, and what messages call each of them.
typedef struct {
  Types types;
  const char *noun;
} TypeList;

static bool verify_compatible(Op *op, TypeList a, TypeList b) {
  if (a.types.count != b.types.count)
    return op_error(op, "%ss (size = %d) should have the same number of values as %ss (size = %d)",
                    a.noun, a.types.count, b.noun, b.types.count);
  for (int i = 0; i < a.types.count; i++) {
    if (!tf_cast_compatible(a.types.items[i], b.types.items[i]))
      return op_error(op, "%s type %s is incompatible with %s type %s at index %d", a.noun,
                      type_text(a.types.items[i]), b.noun, type_text(b.types.items[i]), i);
  }
  return true;
}

static bool verify_branches_agree(Op *op, Arena *scratch, Types signatures, int input) {
  Types types = {0};
  FOR_EACH(signature, signatures) vec_push(scratch, &types, signature->inputs.items[input]);
  if (tf_all_cast_compatible(types)) return true;
  Buffer list = {.arena = scratch};
  FOR_EACH(type, types) buffer_printf(&list, "%s%s", list.size ? ", " : "", type_text(type));
  return op_error(op, "expects all branch input type(s) (%s) at index %d to be cast compatible",
                  buffer_str(&list).data, input);
}

static bool verify_branch_functions(Op *op, Arena *scratch) {
  Attrs branches = tf_callee_refs(scratch, op);
  TypeList inputs = {types_of(scratch, tf_call_arguments(op)), "input"};
  TypeList results = {types_of(scratch, op->results), "result"};
  Types signatures = {0};
  for (int i = 0; i < branches.count; i++) {
    const char *name = op->id == OP_TF_Case ? format(scratch, "branch #%d", i)
                       : i                  ? "'else_branch'"
                                            : "'then_branch'";
    const Op *branch = symbol_lookup(op, branches.items[i]);
    if (!op_is(branch, OP_FUNC_func))
      return op_error(op, "expects %s (%s) to point to a defined function", name,
                      attr_text(branches.items[i]));
    Type signature = func_type(branch);
    if (!verify_compatible(op, (TypeList){signature->inputs, format(scratch, "%s input", name)},
                           inputs) ||
        !verify_compatible(op, (TypeList){signature->results, format(scratch, "%s result", name)},
                           results))
      return false;
    vec_push(scratch, &signatures, signature);
  }
  for (int i = 0; i < inputs.types.count; i++)
    if (!verify_branches_agree(op, scratch, signatures, i)) return false;
  return true;
}

bool tf_verify_branch_functions(Op *op) { return verify_with_scratch(op, verify_branch_functions); }

bool tf_verify_yields(Op *op) {
  for (int i = 0; i < op->regions.count; i++) {
    const Op *last = op_body(op, i)->last;
    if (!op_is(last, OP_TF_Yield))
      return op_error(op, "expects regions to end with 'tf.Yield', found '%s'",
                      last ? op_name(last) : "");
  }
  return true;
}

bool tf_verify_yield(Op *op) {
  const Op *parent = op_parent(op);
  return op_is(parent, OP_TF_CaseRegion) || op_is(parent, OP_TF_IfRegion) ||
         op_is(parent, OP_TF_WhileRegion) || op_is(parent, OP_TF_GeneratorDatasetRegion) ||
         op_error(op, "expects parent op to be one of 'tf.CaseRegion, tf.IfRegion, tf.WhileRegion, "
                      "tf.GeneratorDatasetRegion'");
}

static bool verify_branch_regions(Op *op, Arena *scratch) {
  TypeList results = {types_of(scratch, op->results), "result"};
  for (int i = 0; i < op->regions.count; i++) {
    const Block *branch = op_body(op, i);
    if (branch->args.count) return op_error(op, "region #%d should have no arguments", i);
    Types yielded = types_of(scratch, branch->last->operands);
    if (op->id == OP_TF_IfRegion && yielded.count != op->results.count)
      return op_error(op,
                      "region control flow edge from Region #%d to parent results: source has %d "
                      "operands, but target successor needs %d",
                      i, yielded.count, op->results.count);
    const char *noun = op->id == OP_TF_CaseRegion ? format(scratch, "branch #%d result", i)
                       : i                        ? "else result"
                                                  : "then result";
    if (!verify_compatible(op, (TypeList){yielded, noun}, results)) return false;
  }
  return true;
}

bool tf_verify_branch_regions(Op *op) {
  if (!op->regions.count) return op_error(op, "expects to have at least 1 region");
  return tf_verify_yields(op) && verify_with_scratch(op, verify_branch_regions);
}

// A value may pass from any of these places to any other. The exceptions: an input never meets
// the body's result, nor the loop's result if the shapes are invariant and so may change.
static bool verify_loop_types(Op *op, Arena *scratch, Types condition_inputs, Types body_inputs,
                              Types body_results) {
  enum { INPUT, RESULT, BODY_RESULT };
  TypeList lists[] = {{types_of(scratch, op->operands), "input"},
                      {types_of(scratch, op->results), "result"},
                      {body_results, "body result"},
                      {condition_inputs, "condition input"},
                      {body_inputs, "body input"}};
  for (int a = 0; a < COUNT_OF(lists); a++) {
    for (int b = a + 1; b < COUNT_OF(lists); b++) {
      if (a == INPUT && (b == BODY_RESULT || (b == RESULT && op_has_attr(op, "shape_invariant"))))
        continue;
      if (!verify_compatible(op, lists[a], lists[b])) return false;
    }
  }
  return true;
}

static bool verify_while(Op *op, Arena *scratch) {
  const Op *condition = op_callee(op, "cond"), *body = op_callee(op, "body");
  const char *missing = !condition ? "cond" : !body ? "body" : NULL;
  if (missing)
    return op_error(op, "%s refers to an undefined function : %.*s", missing,
                    STR_ARG(op_attr(op, missing)->text));
  if (func_type(condition)->results.count != 1)
    return op_error(op, "requires cond function to have exactly one result");
  return verify_loop_types(op, scratch, func_type(condition)->inputs, func_type(body)->inputs,
                           func_type(body)->results);
}

bool tf_verify_while(Op *op) { return verify_with_scratch(op, verify_while); }

static bool verify_while_region(Op *op, Arena *scratch) {
  const Block *condition = op_body(op, 0), *body = op_body(op, 1);
  Values yielded = condition->last->operands;
  if (yielded.count != 1 && yielded.count != 1 + condition->args.count)
    return op_error(op, "condition should yield a tensor<i1> and forward the arguments");
  if (yielded.items[0]->type != type_scalar_tensor(type_of_dtype(op->context, DT_BOOL)))
    return op_error(op, "condition should have a single tensor<i1> result");
  if (yielded.count > 1 && !values_equal(SUBLIST(yielded, 1, yielded.count - 1), condition->args))
    return op_error(op, "arguments on condition block aren't forwarded to yield");
  return verify_loop_types(op, scratch, types_of(scratch, condition->args),
                           types_of(scratch, body->args), types_of(scratch, body->last->operands));
}

bool tf_verify_while_region(Op *op) {
  return tf_verify_yields(op) && verify_with_scratch(op, verify_while_region);
}

// The messages of tf.LegacyCall name the callee without its `@`.
static const char *callee_spelling(const Op *op) {
  return op->id == OP_TF_LegacyCall ? op_attr(op, "f")->text.data : attr_text(op_attr(op, "f"));
}

bool tf_verify_callee_exists(Op *op) {
  return op_callee(op, "f") ||
         op_report(op, SEVERITY_ERROR, "'f' attribute refers to an undefined function: %s",
                   callee_spelling(op));
}

bool tf_verify_call(Op *op) {
  if (!tf_verify_callee_exists(op)) return false;
  int given = tf_call_arguments(op).count, expected = func_type(op_callee(op, "f"))->inputs.count;
  return given == expected ||
         op_report(op, SEVERITY_ERROR,
                   "argument count mismatch: 'args' has %d %s, but '%s' expects %d", given,
                   op->id == OP_TF_LegacyCall ? "argument(s)" : "arguments", callee_spelling(op),
                   expected);
}

bool tf_verify_function_list(Op *op) {
  FOR_EACH(name, op_attr(op, "function_list")->items) {
    if (!op_is(symbol_lookup(op, name), OP_FUNC_func))
      return op_error(op, "refers to an undefined function: %s", attr_text(name));
  }
  return true;
}
