// Rewrites a TPU computation into the ops and attributes that TensorFlow's older compiler reads.
//
//   func.func @f(%x {mhlo.sharding = "S"})    =>    "tf.XlaSharding"(%x) {_XlaSharding = "S"}
//   "tf._XlaHostComputeMlir"(%x)              =>    "tf.XlaHostCompute"(%x)
//
// The ops that talk to the host are chained by name, so that they keep their order.
#include "analysis/functions.h"
#include "dialects/func/func.h"
#include "dialects/tf_type/attrs.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"
#include "text/text.h"
#include "wire/sharding.h"

#define TOKEN_INPUTS_ATTR "_xla_token_input_nodes"

static void shard_args(Arena *arena, Op *func) {
  Builder builder = builder_at_start(func_body(func), func->loc);
  Attrs dicts = {0};
  FOR_EACH(arg, func_body(func)->args) {
    Attr dict = func_arg_attrs(func, arg->index), sharding = dict_get(dict, SHARDING_ATTR);
    vec_push(arena, &dicts, dict_with(dict, SHARDING_ATTR, NULL));
    if (!attr_is(sharding, ATTR_STRING) || !sharding->text.size) continue;
    Value *sharded = build(&builder, OP_TF_XlaSharding, VALUES(arg), arg->type,
                           ATTRS({"sharding", sharding}, {"_XlaSharding", sharding}));
    value_replace_uses_except(arg, sharded, sharded->op);
  }
  func_set_all_arg_attrs(func, dicts);
}

// The function of `host_mlir_module`, between the transfers of the host's side.
static Op *adopt_shape_function(Arena *arena, const Op *compute) {
  Context *context = compute->context;
  Op *module =
      text_parse_module(context, op_string(compute, "host_mlir_module"), "host_mlir_module", 1);
  if (!module || !verify(module)) return NULL;
  Op *func = symbol_find(module, str("host_func"));
  if (!op_is(func, OP_FUNC_func) || !func_return(func))
    return op_error(compute, "needs a function 'host_func' in its module"), NULL;
  op_detach(func);
  symbol_insert(symbol_table_of(compute), func, NULL);
  Block *body = func_body(func);
  Builder builder = builder_at_start(body, func->loc);
  Value *key = tf_const(
      &builder, attr_splat(type_tensor(type_of_dtype(context, DT_STRING), INTS(3)), &(Str){"", 0}));
  Attr ordinal = attr_i64(context, 0);
  Op *receive = build_op(&builder, OP_TF__XlaRecvAtHost, VALUES(key), types_of(arena, body->args),
                         ATTRS({"key", op_attr(compute, "send_key")}, {"device_ordinal", ordinal}));
  FOR_EACH(arg, body->args) value_replace_uses(arg, op_result(receive, arg->index));
  Values sent = SUBLIST(block_yields(body), 0, block_yields(body).count);
  vec_push(arena, &sent, key);
  builder = builder_before_end(body);
  build_op(&builder, OP_TF__XlaSendFromHost, sent, NO_TYPES,
           ATTRS({"key", op_attr(compute, "recv_key")}, {"device_ordinal", ordinal}));
  return func;
}

static bool rewrite_host_compute(Arena *arena, Op *op) {
  Context *context = op->context;
  if (op_string(op, "host_mlir_module").size) {
    Op *func = adopt_shape_function(arena, op);
    if (!func) return false;
    op_set_attr(op, "shape_inference_graph", symbol_ref(func));
  }
  Attrs shapes = {0};
  FOR_EACH(result, op->results) vec_push(arena, &shapes, tf_shape_attr_of(result->type));
  op_set_kind(op, OP_TF_XlaHostCompute);
  op_set_attr(op, "host_mlir_module", NULL);
  op_set_attr(op, "manual_sharding", NULL);
  op_set_attr(op, "ancestors", attr_int_array(context, NO_INTS));
  op_set_attr(op, "shapes", attr_array(context, shapes));
  op_set_attr(op, "key", attr_string(context, ""));
  op_set_attr(op, "cost_estimate_ns", op_attr(op, "cost_estimate_ns"));
  op_set_attr(op, "tpu_core", op_attr(op, "tpu_core"));
  return true;
}

static bool rewrite_transfer(Arena *arena, Op *op) {
  if (op->id == OP_TF__XlaHostComputeMlir && !op_bool(op, "manual_sharding"))
    return rewrite_host_compute(arena, op);
  if (op->id == OP_TF_XlaSendToHost || op->id == OP_TF_XlaRecvFromHost)
    op_set_attr(op, "key",
                attr_string(op->context, format(arena, "%s_%s_0", op_string(op, "key").data,
                                                op->id == OP_TF_XlaSendToHost ? "dtoh" : "htod")));
  return true;
}

static bool is_transfer(const Op *op) {
  return op->id == OP_TF_XlaHostCompute || op->id == OP_TF_XlaSendToHost ||
         op->id == OP_TF_XlaRecvFromHost;
}

static bool can_carry_token(const Op *op) {
  return is_transfer(op) || tf_is_call(op) || op->id == OP_TF_IfRegion ||
         op->id == OP_TF_CaseRegion || op->id == OP_TF_WhileRegion || op->id == OP_TF_XlaCallModule;
}

typedef struct {
  Arena *arena;
  PtrMap talking; // The functions and ops that hold or reach a transfer.
  int names;
} Tokens;

static bool talks(const Tokens *tokens, Op *op) {
  if (is_transfer(op) || map_has(&tokens->talking, op)) return true;
  FOR_EACH(use, op_symbol_uses(tokens->arena, op))
    if (symbol_lookup(op, use.ref) && map_has(&tokens->talking, symbol_lookup(op, use.ref)))
      return true;
  return false;
}

static bool chain_tokens(Tokens *tokens, Op *func) {
  Context *context = func->context;
  PtrMap latest = {.arena = tokens->arena}; // For each block, the name of its last op that talks.
  FOR_EACH(op, ops_postorder(tokens->arena, func)) {
    if (!talks(tokens, op)) continue;
    if (!can_carry_token(op))
      return op_error(op, "does not support subcomputations with tf/xla communication ops");
    Attr name = attr_string(context, format(tokens->arena, "_xla_token_node_%d", tokens->names++));
    Attr input = map_has(&latest, op->block) ? map_get(&latest, op->block)
                                             : attr_string(context, "_xla_token_arg_node");
    op_set_attr(op, "_xla_original_oc_node_name", name);
    op_set_attr(op, TOKEN_INPUTS_ATTR, attr_array(context, ATTR_LIST(input)));
    map_put(&latest, op->block, name);
    map_add(&tokens->talking, op_parent(op));
  }
  return true;
}

static bool run_prepare_for_export(PassRun *run) {
  Tokens tokens = {run->scratch, {.arena = run->scratch}, 0};
  FOR_EACH(func, funcs_callees_first(run->scratch, run->op)) {
    shard_args(run->scratch, func);
    FOR_NESTED_OPS(op, func)
      if (!rewrite_transfer(run->scratch, op)) return false;
    if (!chain_tokens(&tokens, func)) return false;
  }
  return true;
}

const Pass prepare_for_export_pass = {
    .name = "prepare-tpu-computation-for-tf-export",
    .summary = "Rewrite a TPU computation for TensorFlow's older compiler",
    .anchor = ON_MODULES,
    .run = run_prepare_for_export,
};
