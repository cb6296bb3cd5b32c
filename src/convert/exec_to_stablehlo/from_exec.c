// Translates a function of `exec` ops into StableHLO, whose shapes are all static. The kernels work
// out each op's shape, and what is computed from shapes alone is folded on the way.
//
//   %y = "exec.max"(%x, %zero)    =>    %0 = stablehlo.broadcast_in_dim %zero, dims = []
//                                       %y = stablehlo.maximum %x, %0
#include "convert/exec_to_stablehlo/from_exec.h"

#include "dialects/func/func.h"
#include "dialects/stablehlo/idioms.h"
#include "dialects/tf/tf.h"
#include "formats/custom_ops/custom_ops.h"
#include "formats/signature.h"
#include "rewrite/pass.h"
#include "rewrite/pattern_index.h"

typedef struct {
  PatternIndex shaped, moving;
  Arena *scratch;
} Translator;

static const PatternSet *pattern_sets[] = {&exec_drop_trivial_rules, &hlo_from_math_rules,
                                           &hlo_from_layout_rules,   &hlo_from_indexing_rules,
                                           &hlo_from_numeric_rules,  &hlo_from_windows_rules,
                                           EXEC_EXPANSIONS};

bool has_stablehlo_form(OpId id) {
  if (has_pattern_for((PatternSets){pattern_sets, COUNT_OF(pattern_sets), 0}, id)) return true;
  // These fold, or go.
  return id == OP_EXEC_const || id == OP_EXEC_broadcast_shapes || id == OP_EXEC_broadcast_axes ||
         id == OP_EXEC_to_bool || id == OP_EXEC_assert || id == OP_EXEC_print;
}

static bool refuse(const Op *op, const char *reason) {
  Str name = str(op_name(op));
  str_consume(&name, "exec.");
  return op_report(op, SEVERITY_ERROR, "'%s' cannot be written as StableHLO: %s%s", name.data,
                   reason, custom_op_note(op));
}

static bool check_elements(const Op *op, Values values) {
  FOR_EACH(value, values) {
    if (!is_numeric(value->type))
      return refuse(op, format(op->context->arena, "it works on '%s'", type_text(value->type)));
  }
  return true;
}

static bool apply_best_pattern(PatternIndex *index, Op *op, Arena *scratch) {
  Builder builder = builder_before(op);
  FOR_EACH(pattern, patterns_for(index, op)) {
    if (pattern->apply(&builder, op, scratch)) return true;
  }
  return false;
}

static bool fold_to_constants(Op *op, Arena *scratch) {
  Folded *folded = NEW_ARRAY(scratch, Folded, op->results.count);
  if (!exec_dialect.fold(op, folded)) return false;
  Builder builder = builder_before(op);
  Values constants = {0};
  for (int i = 0; i < op->results.count; i++)
    vec_push(scratch, &constants, hlo_constant(&builder, folded[i].attr));
  return op_replace(op, constants);
}

static bool has_only_empty_results(const Op *op) {
  return op->results.count == 1 && !type_element_count(result_type(op, 0));
}

// Leaves ops in the place of `op`, which may still need translating.
static bool translate_pure(Translator *translator, Op *op) {
  Arena *scratch = translator->scratch;
  Builder builder = builder_before(op);
  Types types;
  Error error;
  if (!check_elements(op, op->operands) || !check_elements(op, op->results)) return false;
  if (op->id == OP_EXEC_const)
    return op_replace_with(op, hlo_constant(&builder, op_attr(op, "value")));
  if (!exec_result_types(scratch, op, &types, &error))
    return apply_best_pattern(&translator->moving, op, scratch) || refuse(op, error.message);
  FOR_EACH(result, op->results) value_set_type(result, types.items[result->index]);
  if (fold_to_constants(op, scratch)) return true;
  if (has_only_empty_results(op))
    return op_replace_with(op, hlo_constant(&builder, attr_splat_int(types.items[0], 0)));
  if (op_has_trait(op, TRAIT_EXEC_ELEMENTWISE) && !op_bool(op, "tolerant"))
    for (int i = 0; i < op->operands.count; i++)
      op_set_operand(op, i, hlo_broadcast(&builder, op_operand(op, i), types.items[0]->dims));
  return apply_best_pattern(&translator->shaped, op, scratch) ||
         refuse(op, "there is no such op there, for these types and options");
}

// Control flow.

static bool translate_block(Translator *translator, Block *block);

static Value *as_predicate(Builder *builder, Value *value) {
  if (value->type->rank) return hlo_scalar(builder, DT_BOOL, type_element_count(value->type) > 0);
  return hlo_convert(builder, value, DT_BOOL);
}

static bool check_same_shapes(const Op *op, Values a, Values b, const char *how) {
  for (int i = 0; i < a.count; i++)
    if (a.items[i]->type != b.items[i]->type)
      return refuse(op, format(op->context->arena, "a value is '%s' %s '%s'",
                               type_text(a.items[i]->type), how, type_text(b.items[i]->type)));
  return true;
}

static void take_types(Values to, Values from) {
  for (int i = 0; i < to.count; i++) value_set_type(to.items[i], from.items[i]->type);
}

// NOLINTBEGIN(misc-no-recursion): regions nest only so deep.
static bool translate_loop(Translator *translator, Op *op) {
  if (!check_elements(op, op->operands)) return false;
  FOR_EACH(region, op->regions) {
    take_types(region->first->args, op->operands);
    if (!translate_block(translator, region->first)) return false;
  }
  Op *test = op_body(op, 0)->last;
  op_set_operand(test, 0, as_predicate((Builder[]){builder_before(test)}, op_operand(test, 0)));
  take_types(op->results, op->operands);
  if (!check_same_shapes(op, op->operands, op_body(op, 1)->last->operands, "and then becomes"))
    return false;
  op_set_kind(op, OP_STABLEHLO_while);
  return true;
}

// A choice that follows from the shapes is made now, since the other branches may not fit them.
static bool inline_branch(Op *op, int64_t index) {
  Block *branch =
      op_body(op, (int)(index < 0 || index >= op->regions.count ? op->regions.count - 1 : index));
  block_splice(op->block, op, branch->first, branch->last);
  return op_replace(op, branch->last->operands);
}

static bool translate_branches(Translator *translator, Op *op) {
  Builder builder = builder_before(op);
  Value *choice = op_operand(op, 0);
  bool is_if = op->id == OP_EXEC_if;
  if (!check_elements(op, op->operands)) return false;
  choice = is_if ? as_predicate(&builder, choice)
                 : hlo_convert(&builder, hlo_reshape(&builder, choice, NO_INTS), DT_I32);
  Attr known = hlo_splat_of(choice);
  if (known) return inline_branch(op, is_if ? !dense_int(known, 0) : dense_int(known, 0));
  op_set_operand(op, 0, choice);
  FOR_EACH(region, op->regions) {
    if (!translate_block(translator, region->first) ||
        !check_same_shapes(op, op_body(op, 0)->last->operands, region->first->last->operands,
                           "in one branch, and in another"))
      return false;
  }
  take_types(op->results, op_body(op, 0)->last->operands);
  op_set_kind(op, is_if ? OP_STABLEHLO_if : OP_STABLEHLO_case);
  return true;
}

static bool translate_op(Translator *translator, Op *op) {
  switch (op->id) {
  case OP_EXEC_while: return translate_loop(translator, op);
  case OP_EXEC_if:
  case OP_EXEC_case: return translate_branches(translator, op);
  case OP_EXEC_yield: op_set_kind(op, OP_STABLEHLO_return); return true;
  case OP_EXEC_to_bool:
    return check_elements(op, op->operands) &&
           op_replace_with(op, as_predicate((Builder[]){builder_before(op)}, op_operand(op, 0)));
  default:
    if (tf_is_collective(op) || op->id == OP_TF_XlaReplicaId) {
      Value *result = translate_collective((Builder[]){builder_before(op)}, op);
      return result ? op_replace_with(op, result) : refuse(op, "its groups do not fit");
    }
    if (op->info->dialect == &exec_dialect && op_has_trait(op, TRAIT_PURE))
      return translate_pure(translator, op);
    return refuse(op, op->info->dialect == &exec_dialect ? "it has state or effects"
                                                         : "the op is not supported");
  }
}

static bool translate_block(Translator *translator, Block *block) {
  for (Op *op = block->first; op;) {
    Op *previous = op->previous;
    if (is_hlo_op(op) || op->id == OP_FUNC_return) {
      op = op->next;
      continue;
    }
    if (!translate_op(translator, op)) return false;
    arena_reset(translator->scratch);
    op = previous ? previous->next : block->first;
  }
  return true;
}
// NOLINTEND(misc-no-recursion)

// StableHLO has no way to fail or to print, so assertions and prints go, with all that only they
// need.
static void erase_assertions(Arena *arena, Op *func) {
  for (Ops ops = ops_preorder(arena, func); ops.count;) {
    Op *op = vec_pop(&ops);
    if (op->id == OP_EXEC_assert || op->id == OP_EXEC_print || op_is_dead(op)) op_erase(op);
  }
}

// XLA refuses a dynamic_reduce_window that has attributes of others.
static void erase_notes(Arena *arena, Op *func) {
  FOR_EACH(call, ops_of_kind(arena, func, OP_STABLEHLO_custom_call)) {
    op_set_attr(call, CALLED_COMBINER, NULL);
    op_set_attr(call, KNOWN_WINDOW, NULL);
    op_set_attr(call, KNOWN_PADDING, NULL);
  }
}

// What TensorFlow puts around a module with symbolic sizes needs no static shapes.
static bool translate_wrapping(Op *func) {
  bool is_done = true;
  FOR_OPS(op, func_body(func)) {
    Builder builder = builder_before(op);
    bool converts =
        op->id == OP_EXEC_identity || (op->id == OP_EXEC_cast && !op_bool(op, "truncate"));
    if (op->id == OP_EXEC_const && is_numeric(result_type(op, 0)))
      op_replace_with(op, hlo_constant(&builder, op_attr(op, "value")));
    else if (converts && is_numeric(operand_type(op, 0)) && is_ranked(op_operand(op, 0)))
      op_replace_with(op, hlo_convert(&builder, op_operand(op, 0), type_dtype(result_type(op, 0))));
    else
      is_done &= is_hlo_op(op) || op->id == OP_FUNC_return;
  }
  return is_done;
}

static bool check_inputs(Signature signature) {
  FOR_EACH(input, signature.inputs) {
    if (type_is_static(input.type)) continue;
    if (type_is_ranked(input.type) && translate_wrapping(signature.func)) continue;
    return op_report(signature.func, SEVERITY_ERROR,
                     "StableHLO needs a static shape for the input '%s', which is '%s'; fix it "
                     "with --shape or --batch",
                     input.name, type_text(input.type));
  }
  return true;
}

static bool run(PassRun *run) {
  Translator translator = {{{pattern_sets, COUNT_OF(pattern_sets), 0}, {.arena = run->scratch}},
                           {PATTERN_SETS(&hlo_from_moving_slices_rules), {.arena = run->scratch}},
                           arena_create(run->scratch)};
  FOR_EACH(signature, module_signatures(run->scratch, run->op)) {
    if (!func_return(signature.func)) return refuse(signature.func, "it is not one block");
    erase_assertions(run->scratch, signature.func);
    erase_notes(run->scratch, signature.func);
    if (!check_inputs(signature) || !translate_block(&translator, func_body(signature.func)))
      return false;
    func_update_type(signature.func);
  }
  return true;
}

const Pass from_exec_pass = {
    .name = "stablehlo-from-exec",
    .summary = "Translate the runtime's ops into StableHLO with static shapes",
    .anchor = ON_MODULES,
    .run = run,
};
