// Replaces the custom calls of an exported module by the ops that they stand for, and drops what
// only matters to XLA's runtime: tokens, and hints on where a tensor lies. A second pass does the
// same for the composites of CHLO.
//
//   %y = stablehlo.custom_call @mhlo.erf(%x)                         =>    %y = chlo.erf %x
//   %y = stablehlo.composite "chlo.erf" %x {decomposition = @erf}    =>    %y = chlo.erf %x
#include "dialects/func/func.h"
#include "dialects/stablehlo/build.h"
#include "dialects/tf/build.h"
#include "dialects/tf/ids.h"
#include "formats/bytecode/calling_convention.h"
#include "rewrite/pass.h"

static Attr entry_of(const Op *op, const char *dictionary, const char *name) {
  Attr entries = op_attr(op, dictionary);
  return attr_is(entries, ATTR_DICT) ? dict_get(entries, name) : NULL;
}

// A portable artifact has no CHLO. JAX wraps such ops in composites, and once did in custom calls.
static bool raise_to_chlo(Arena *scratch, Op *op, Str name, Attr k) {
  if (str_is(name, "mhlo.topk")) name = str("chlo.top_k");
  if (!str_consume(&name, "chlo.") && !str_consume(&name, "mhlo.")) return false;
  OpId id = op_info_named(op->context, str(format(scratch, "chlo.%.*s", STR_ARG(name))))->id;
  if (!id || !op->results.count) return false;
  Builder builder = builder_before(op);
  Op *raised =
      build_op(&builder, id, op->operands, types_of(scratch, op->results), ATTRS({"k", k}));
  return hlo_keep_if_valid(raised) && op_replace(op, raised->results);
}

static bool is_placement_hint(const Op *op, Str target) {
  static const char *const hints[] = {"Sharding", "xla.sdy.FuncResultSharding", "LayoutConstraint",
                                      "annotate_device_placement"};
  if (op->operands.count != 1 || op->results.count != 1 ||
      operand_type(op, 0) != result_type(op, 0))
    return false;
  for (int i = 0; i < COUNT_OF(hints); i++)
    if (str_is(target, hints[i])) return true;
  return false;
}

static bool call_tf_function(Arena *scratch, Op *op) {
  Attr callee = entry_of(op, "tf.backend_config", "called_func");
  const Op *func = symbol_lookup(op, callee);
  int tokens = attr_is_true(entry_of(op, "tf.backend_config", "has_token_input_output"));
  if (!op_is(func, OP_FUNC_func) ||
      !func_fits(func, op->operands.count - tokens, op->results.count - tokens))
    return false;
  Builder builder = builder_before(op);
  Op *call = tf_partitioned_call(
      &builder, OP_TF_StatefulPartitionedCall, callee,
      SUBLIST(op->operands, tokens, op->operands.count - tokens),
      types_of(scratch, SUBLIST(op->results, tokens, op->results.count - tokens)));
  return op_replace(op, values_joined(scratch, SUBLIST(op->operands, 0, tokens), call->results));
}

// An exact answer will do. The operands are the keys and their positions, an initial value for
// each, and perhaps a symbolic k; then the shapes of the results, if those are open.
static bool sort_for_top_k(Arena *scratch, Op *op) {
  const Op *comparator = hlo_called_computation(op);
  Attr axis = entry_of(op, "mhlo.backend_config", "reduction_dim");
  if (!comparator || !axis || op->results.count != 2 || op->operands.count < 4) return false;
  Builder builder = builder_before(op);
  Values inputs = SUBLIST(op->operands, 0, 2), firsts = {0};
  Op *sort = build_op(&builder, OP_STABLEHLO_sort, inputs, types_of(scratch, inputs),
                      ATTRS({"dimension", axis}, {"is_stable", attr_bool(op->context, true)}));
  hlo_copy_computation(sort, comparator);
  if (!hlo_keep_if_valid(sort)) return false;
  FOR_EACH(result, op->results) {
    Ints zeros = ints_filled(scratch, result->type->dims.count, 0),
         ones = ints_filled(scratch, zeros.count, 1);
    Value *limits = hlo_result_shape_operand(op, result->index);
    DType dtype = limits ? type_dtype(limits->type) : DT_I64;
    if (!dtype_is_integer(dtype)) return false;
    if (!limits)
      limits = hlo_constant(&builder, attr_int_vector(op->context, dtype, result->type->dims));
    vec_push(
        scratch, &firsts,
        build(&builder, OP_STABLEHLO_real_dynamic_slice,
              VALUES(op_result(sort, result->index),
                     hlo_constant(&builder, attr_int_vector(op->context, dtype, zeros)), limits,
                     hlo_constant(&builder, attr_int_vector(op->context, dtype, ones))),
              result->type, NO_ATTRS));
    if (!hlo_keep_if_valid(vec_last(firsts)->op)) return false;
  }
  return op_replace(op, firsts);
}

static bool simplify_custom_call(Arena *scratch, Op *op) {
  Str target = op_string(op, "call_target_name");
  Builder builder = builder_before(op);
  if (is_placement_hint(op, target)) return op_replace(op, op->operands);
  if (str_is(target, "tf.call_tf_function")) return call_tf_function(scratch, op);
  if (str_is(target, "ApproxTopK") || str_is(target, "stablehlo.dynamic_approx_top_k"))
    return sort_for_top_k(scratch, op);
  if (str_is(target, "AllocateBuffer") && op->results.count == 1 &&
      type_is_static(result_type(op, 0)) &&
      dtype_class(type_dtype(result_type(op, 0))) != CLASS_OTHER)
    return op_replace_with(op, hlo_filled(&builder, op_result(op, 0), 0));
  return raise_to_chlo(scratch, op, target, entry_of(op, "mhlo.attributes", "k"));
}

// Effects happen in the order of the ops here, so any constant can stand for a token.
static void replace_tokens(Op *func) {
  Type token = hlo_token_type(func->context);
  Type flag = type_scalar_tensor(type_of_dtype(func->context, DT_BOOL));
  bool has_tokens = false;
  for (Op *op = func; op; op = walk_next(op, func)) {
    FOR_EACH(result, op->results)
      if (result->type == token) value_set_type(result, flag), has_tokens = true;
    FOR_EACH(region, op->regions) {
      FOR_EACH(arg, region->first ? region->first->args : NO_VALUES)
        if (arg->type == token) value_set_type(arg, flag), has_tokens = true;
    }
    if (op->id != OP_STABLEHLO_create_token && op->id != OP_STABLEHLO_after_all) continue;
    op_set_operands(op, NO_VALUES);
    op_set_kind(op, OP_STABLEHLO_constant);
    op_set_attr(op, "value", attr_splat_int(flag, 0));
  }
  if (has_tokens) func_update_type(func);
}

// A symbolic size is only ever broadcast to itself, even where it turns out to be 1.
static void mark_nonexpanding_axes(Arena *scratch, Op *broadcast) {
  if (op_has_attr(broadcast, "known_expanding_dimensions") ||
      op_has_attr(broadcast, "known_nonexpanding_dimensions"))
    return;
  Ints dims = operand_type(broadcast, 0)->dims, axes = {0};
  for (int i = 0; i < dims.count; i++)
    if (dims.items[i] == DYNAMIC) vec_push(scratch, &axes, i);
  if (axes.count)
    op_set_attr(broadcast, "known_nonexpanding_dimensions", hlo_list(broadcast->context, axes));
}

static bool run(PassRun *run) {
  bool is_symbolic = op_bool(run->op, USES_SHAPE_POLYMORPHISM);
  FOR_EACH(func, module_funcs(run->scratch, run->op)) replace_tokens(func);
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->id == OP_STABLEHLO_custom_call)
      simplify_custom_call(run->scratch, op);
    else if (op->id == OP_STABLEHLO_dynamic_broadcast_in_dim && is_symbolic)
      mark_nonexpanding_axes(run->scratch, op);
  }
  return true;
}

const Pass simplify_calls_pass = {
    .name = "stablehlo-simplify-calls",
    .summary = "Replace the custom calls of JAX by the ops that they stand for",
    .anchor = ON_MODULES,
    .run = run,
};

static bool run_on_composites(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_STABLEHLO_composite))
    raise_to_chlo(run->scratch, op, op_string(op, "name"),
                  entry_of(op, "composite_attributes", "k"));
  return true;
}

const Pass raise_composites_pass = {
    .name = "stablehlo-raise-composites",
    .summary = "Replace the composites that are named after an op of CHLO by that op",
    .run = run_on_composites,
};
