// The device must know the shape of all that it receives. Where that is dynamic, the transfer
// carries a copy of the host's ops to infer it from, and so all their inputs pass through the
// device.
#include "passes/bridge/outside/transfers.h"

#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "text/text.h"

static bool is_device_type(Type type) {
  DType dtype = type_dtype(type);
  return dtype != DT_STRING && dtype != DT_RESOURCE && dtype != DT_VARIANT;
}

static bool any_dynamic(Values values) {
  FOR_EACH(value, values)
    if (!type_is_static(value->type)) return true;
  return false;
}

static bool has_dynamic_results(Ops ops) {
  FOR_EACH(op, ops)
    if (any_dynamic(op->results)) return true;
  return false;
}

static Op *build_transfer(const HostSide *host, Builder *builder, bool sends, Values values,
                          Types results, const char *key) {
  Context *context = builder->context;
  vec_push(host->arena, &values, host->program_key);
  if (host->ordinal) vec_push(host->arena, &values, host->ordinal);
  OpId fixed = sends ? OP_TF__XlaSendFromHost : OP_TF__XlaRecvAtHost;
  OpId varying = sends ? OP_TF__XlaSendFromHostV2 : OP_TF__XlaRecvAtHostV2;
  return build_op(
      builder, host->ordinal ? varying : fixed, values, results,
      ATTRS({"key", attr_string(context, key)},
            {"device_ordinal", host->ordinal ? NULL : attr_i64(context, host->fixed_ordinal)},
            {"device_type", op_attr(host->cluster, COMPILE_DEVICE_ATTR)},
            {"_xla_has_host_transfer", attr_bool(context, true)}));
}

Op *build_host_receive(const HostSide *host, Builder *builder, Types types, const char *key) {
  return build_transfer(host, builder, false, NO_VALUES, types, key);
}

static Values find_inputs(const HostSide *host, const OpSet *group) {
  bool wants_all = has_dynamic_results(group->list);
  Values inputs = {0};
  PtrMap seen = {.arena = host->arena};
  FOR_EACH(op, group->list) {
    FOR_EACH(input, op_inputs(host->arena, op)) {
      if (!is_device_type(input->type) || op_set_has(group, input->op) || input == host->ordinal)
        continue;
      Op *owner = input->op ? input->op : block_parent(input->block);
      if ((wants_all || is_on_device(host, owner)) && map_add(&seen, input))
        vec_push(host->arena, &inputs, input);
    }
  }
  return inputs;
}

// Whether a user that is not yet on the host takes the device's copy of a value from there.
static bool wants_device_copy(const HostSide *host, const Op *user, bool is_dynamic) {
  return op_contains(host->cluster, user) &&
         (is_dynamic || !runs_outside(user) || any_dynamic(user->results));
}

// What the cluster only returns stays on the host.
static Values find_outputs(const HostSide *host, const OpSet *group) {
  bool is_dynamic = has_dynamic_results(group->list);
  Values outputs = {0};
  FOR_EACH(op, group->list) {
    FOR_EACH(result, op->results) {
      bool is_wanted = false;
      FOR_USES(use, result)
        is_wanted |= use->op != op_body(host->cluster, 0)->last &&
                     !op_set_has(group, op_ancestor_in(use->op, op->block)) &&
                     wants_device_copy(host, use->op, is_dynamic);
      if (is_wanted && is_device_type(result->type)) vec_push(host->arena, &outputs, result);
    }
  }
  return outputs;
}

static Attr shape_module(const HostSide *host, Ops ops, Values inputs, Values outputs) {
  Arena *arena = host->arena;
  Context *context = host->cluster->context;
  Loc loc = ops.items[0]->loc;
  Op *module = module_create(context, loc_unknown());
  Op *func = func_create(context, loc, str("host_func"), types_of(arena, inputs),
                         types_of(arena, outputs));
  symbol_set_public(func, true);
  symbol_insert(module, func, NULL);
  PtrMap mapping = {.arena = arena};
  map_values(&mapping, inputs, func_body(func)->args);
  Builder builder = builder_at_end(func_body(func), loc);
  FOR_EACH(op, ops) {
    // What stays on the host is unknown to the device.
    FOR_EACH(input, op_inputs(arena, op))
      if (!map_has(&mapping, input))
        map_put(&mapping, input,
                build(&builder, OP_TF_Placeholder, NO_VALUES, input->type, NO_ATTRS));
    builder_insert(&builder, op_clone(op, &mapping));
  }
  Values results = {0};
  FOR_EACH(output, outputs) vec_push(arena, &results, mapped(&mapping, output));
  build_op(&builder, OP_FUNC_return, results, NO_TYPES, NO_ATTRS);
  Buffer text = {.arena = arena};
  text_print(&text, module, (PrintOptions){.debug_info = true});
  op_erase(module);
  return attr_str(context, buffer_str(&text));
}

// Later ops of the host in the same block reuse what it has received, if they need no shapes.
static void use_received(Values inputs, const Op *receive, const Block *source) {
  for (int i = 0; i < inputs.count; i++) {
    FOR_USES(use, inputs.items[i]) {
      Op *user = use->op, *place = op_ancestor_in(user, receive->block);
      bool reuses = user->block == source && runs_outside(user) &&
                    type_is_static(inputs.items[i]->type) && !any_dynamic(user->results);
      if (reuses || (place && op_is_before(receive, place)))
        op_set_operand(user, use_index(use), op_result(receive, i));
    }
  }
}

static void use_sent(const HostSide *host, Values outputs, const Op *compute) {
  bool is_dynamic = any_dynamic(outputs);
  for (int i = 0; i < outputs.count; i++)
    FOR_USES(use, outputs.items[i])
      if (!op_ancestor_in(use->op, outputs.items[i]->op->block) &&
          wants_device_copy(host, use->op, is_dynamic))
        op_set_operand(use->op, use_index(use), op_result(compute, i));
}

static void move_group(const HostSide *host, const OpSet *group, const Block *target) {
  Arena *arena = host->arena;
  Op *last = vec_last(group->list);
  Context *context = last->context;
  Block *source = last->block;
  Values inputs = find_inputs(host, group), outputs = find_outputs(host, group);
  const char *args_key = format(arena, "host_compute_channel_%d_args", *host->channels);
  const char *results_key = format(arena, "host_compute_channel_%d_retvals", *host->channels);
  if (group->list.count == 1 && last->id == OP_TF_IfRegion && inputs.count == 1)
    args_key = format(arena, "if_predicate_channel_%d", *host->channels);

  Op *compute = NULL;
  if (inputs.count || outputs.count) {
    Builder device = builder_before(last);
    Attr module = any_dynamic(outputs) ? shape_module(host, group->list, inputs, outputs)
                                       : attr_string(context, "");
    compute = build_op(
        &device, OP_TF__XlaHostComputeMlir, inputs, types_of(arena, outputs),
        ATTRS({"send_key", attr_string(context, args_key)},
              {"recv_key", attr_string(context, results_key)}, {"host_mlir_module", module},
              {"manual_sharding", host->is_mapped ? attr_bool(context, true) : NULL}));
    ++*host->channels;
  }
  Builder builder = builder_before_end(target);
  builder.loc = last->loc;
  Op *receive =
      inputs.count ? build_host_receive(host, &builder, types_of(arena, inputs), args_key) : NULL;
  FOR_EACH(op, group->list) {
    op_move_before(op, target->last);
    op_set_attr(op, "device", NULL);
  }
  if (outputs.count) build_transfer(host, &builder, true, outputs, NO_TYPES, results_key);
  use_received(inputs, receive, source);
  use_sent(host, outputs, compute);
}

// A dynamic result that only the host uses goes with its users, in one transfer.
static bool waits_for_users(const Op *op) {
  bool waits = false;
  FOR_EACH(result, op->results) {
    if (type_is_static(result->type)) continue;
    FOR_USES(use, result)
      if (!runs_outside(use->op)) return false;
    waits |= result->uses != NULL;
  }
  return waits;
}

static bool is_needed_by_device(Arena *arena, const OpSet *group, const Op *op) {
  FOR_EACH(input, op_inputs(arena, op))
    if (op_set_has(group, input->op)) return true;
  return false;
}

void move_to_host(const HostSide *host, const Block *block, const Block *target) {
  OpSet group = op_set(host->arena);
  FOR_OPS(op, block) {
    bool is_marked = is_marked_outside(op);
    bool ends_group =
        group.list.count && (is_marked ? !any_dynamic(op_inputs(host->arena, op))
                                       : !op->next || is_needed_by_device(host->arena, &group, op));
    if (ends_group) {
      move_group(host, &group, target);
      group = op_set(host->arena);
    }
    if (!is_marked) continue;
    op_set_add(&group, op);
    if (waits_for_users(op)) continue;
    move_group(host, &group, target);
    group = op_set(host->arena);
  }
}
