// Moves each StableHLO convolution or dot, with the bias and the activation that follow it, and
// each gather from a constant, into a function of its own, so that a quantizer can treat it as one
// op.
//
//   %0 = stablehlo.dot_general %x, %w
//   %1 = stablehlo.add %0, %b
//     =>    %1 = "tf.XlaCallModule"(%x, %w, %b)
//                    {_entry_function = @composite_dot_general_with_bias_same_shape_fn_1}
#include <stdlib.h>

#include "dialects/func/func.h"
#include "dialects/shape/ids.h"
#include "dialects/stablehlo/idioms.h"
#include "dialects/tf/ids.h"
#include "dialects/tf_type/attrs.h"
#include "rewrite/pass.h"

// The versions of the calling convention and of StableHLO that the functions follow.
enum { CALL_VERSION = 9 };
#define STABLEHLO_VERSION "1.0.0"
#define COMPOSITE_ATTR "tf_quant.composite_function"

// A spot is matched from its last op back to the product.
typedef struct {
  Arena *scratch;
  Value *rest; // What is still to be matched.
  Values bias;
  const char *bias_name, *activation_name;
  bool is_dynamic;
} Spot;

// What `value` spreads over the run-time shape of `model`, or NULL.
static Value *spread_like(const Value *value, const Value *model) {
  Op *broadcast = defined_by(value, OP_STABLEHLO_dynamic_broadcast_in_dim);
  Op *shape = broadcast ? defined_by(op_operand(broadcast, 1), OP_SHAPE_shape_of) : NULL;
  return shape && op_operand(shape, 0) == model ? op_operand(broadcast, 0) : NULL;
}

static bool is_filled(const Value *value, double number) {
  return dense_is_all(value_dense(value), number);
}

static void match_activation(Spot *spot) {
  Op *op = spot->rest->op;
  if (op_is(op, OP_STABLEHLO_clamp) && is_filled(op_operand(op, 0), 0) &&
      is_filled(op_operand(op, 2), 6)) {
    spot->activation_name = "relu6";
    spot->rest = op_operand(op, 1);
  } else if (op_is(op, OP_STABLEHLO_maximum)) {
    Value *spread = spread_like(op_operand(op, 1), op_operand(op, 0));
    if (!is_filled(spread ? spread : op_operand(op, 1), 0)) return;
    spot->is_dynamic |= spread != NULL;
    spot->activation_name = "relu";
    spot->rest = op_operand(op, 0);
  }
}

static void match_bias(Spot *spot) {
  Op *add = defined_by(spot->rest, OP_STABLEHLO_add);
  if (!add) return;
  Value *term = op_operand(add, 1), *spread = spread_like(term, op_operand(add, 0));
  Op *broadcast = defined_by(term, OP_STABLEHLO_broadcast_in_dim);
  Value *bias = spread ? spread : broadcast ? op_operand(broadcast, 0) : term;
  if (!value_dense(bias)) return;
  spot->is_dynamic |= spread != NULL;
  vec_push(spot->scratch, &spot->bias, bias);
  spot->bias_name = bias == term ? "bias_same_shape" : "bias";
  spot->rest = op_operand(add, 0);
}

static const char *core_name(const Op *op) {
  if (op_is(op, OP_STABLEHLO_gather)) return value_dense(op_operand(op, 0)) ? "gather" : NULL;
  if (!op || !op->results.count || !dtype_is_float(type_dtype(result_type(op, 0)))) return NULL;
  return op->id == OP_STABLEHLO_convolution   ? "conv"
         : op->id == OP_STABLEHLO_dot_general ? "dot_general"
                                              : NULL;
}

static const char *spot_name(const Spot *spot) {
  Buffer name = {.arena = spot->scratch};
  buffer_printf(&name, "composite_%s", core_name(spot->rest->op));
  if (spot->bias_name) buffer_printf(&name, "_with_%s", spot->bias_name);
  if (spot->activation_name)
    buffer_printf(&name, "_%s_%s", spot->bias_name ? "and" : "with", spot->activation_name);
  buffer_puts(&name, spot->is_dynamic ? "_dynamic_fn" : "_fn");
  return buffer_str(&name).data;
}

static bool match_spot(Spot *spot) {
  match_activation(spot);
  match_bias(spot);
  const Op *core = spot->rest->op;
  return core_name(core) &&
         (core->id != OP_STABLEHLO_gather || !(spot->bias_name || spot->activation_name));
}

typedef struct {
  PassRun *run;
  StrMap counts; // Of the functions of each name.
} Lifter;

static Op *function_for(Lifter *lifter, const Spot *spot, Values arguments, Op *root) {
  Arena *scratch = spot->scratch;
  const char *stem = spot_name(spot), *name;
  int64_t *count = strmap_get(&lifter->counts, str(stem));
  if (!count) strmap_put(&lifter->counts, str(stem), count = NEW(scratch, int64_t));
  do name = format(scratch, "%s_%lld", stem, (long long)++*count);
  while (symbol_find(lifter->run->op, str(name)));
  Op *func = func_create(root->context, root->loc, str(name), types_of(scratch, arguments),
                         types_of(scratch, root->results));
  op_set_attr(func, COMPOSITE_ATTR, attr_unit(root->context));
  return func;
}

// Copies all that lies between the arguments and the root, the farthest from the root first.
static void fill_function(Arena *scratch, Op *func, Values arguments, const Op *root) {
  PtrMap mapping = {.arena = scratch};
  map_values(&mapping, arguments, func_body(func)->args);
  Values needed = root->results;
  for (int i = 0; i < needed.count; i++)
    if (!map_has(&mapping, needed.items[i]))
      vec_extend(scratch, &needed, needed.items[i]->op->operands);
  Builder builder = builder_at_end(func_body(func), root->loc);
  while (needed.count) {
    const Value *value = vec_pop(&needed);
    if (!map_has(&mapping, value)) builder_insert(&builder, op_clone(value->op, &mapping));
  }
  build_op(&builder, OP_FUNC_return, VALUES(mapped(&mapping, op_result(root, 0))), NO_TYPES,
           NO_ATTRS);
}

static Value *call_of(const Op *func, Values arguments, Op *root) {
  Context *context = root->context;
  Builder builder = builder_before(root);
  Type type = result_type(root, 0);
  return build(&builder, OP_TF_XlaCallModule, arguments, type,
               ATTRS({"version", attr_i64(context, CALL_VERSION)},
                     {"module", attr_string(context, "")},
                     {"Sout", attr_array(context, ATTR_LIST(tf_shape_attr_of(type)))},
                     {"platforms", attr_literal(context, "[\"CPU\", \"TPU\"]")},
                     {"_entry_function", symbol_ref(func)},
                     {"_original_entry_function", attr_str(context, symbol_name(func))},
                     {"_stablehlo_version", attr_string(context, STABLEHLO_VERSION)},
                     {"_tfl_quant_trait", attr_string(context, "fully_quantizable")}));
}

static void lift_spots(Lifter *lifter, Op *caller) {
  Arena *scratch = lifter->run->scratch;
  for (Ops ops = ops_preorder(scratch, caller); ops.count;) {
    Op *root = vec_pop(&ops);
    if (op_is_dead(root)) op_erase(root);
    if (root->erased || root->results.count != 1) continue;
    Spot spot = {.scratch = scratch, .rest = op_result(root, 0)};
    if (!match_spot(&spot)) continue;
    Values arguments = spot.rest->op->operands;
    vec_extend(scratch, &arguments, spot.bias);
    Op *func = function_for(lifter, &spot, arguments, root);
    fill_function(scratch, func, arguments, root);
    symbol_insert(lifter->run->op, func, caller->next);
    op_replace_with(root, call_of(func, arguments, root));
  }
}

static int compare_names(const void *a, const void *b) {
  return str_compare(symbol_name(*(Op *const *)a), symbol_name(*(Op *const *)b));
}

static bool run(PassRun *run) {
  Lifter lifter = {run, {{.arena = run->scratch}}};
  Ops funcs = module_funcs(run->scratch, run->op);
  // By name, so that the new functions' numbers don't depend on the order in the module.
  if (funcs.count) qsort(funcs.items, (size_t)funcs.count, sizeof(Op *), compare_names);
  FOR_EACH(func, funcs) {
    if (!op_has_attr(func, COMPOSITE_ATTR)) lift_spots(&lifter, func);
  }
  return true;
}

const Pass lift_quantizable_spots_pass = {
    .name = "tf-stablehlo-lift-quantizable-spots-as-functions",
    .summary = "Move StableHLO products, with their biases and activations, into functions",
    .anchor = ON_MODULES,
    .run = run,
};
