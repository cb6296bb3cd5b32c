// Describes a program to the TPU compiler.
#include "analysis/functions.h"
#include "dialects/func/func.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/program.h"
#include "text/text.h"
#include "wire/proto_text.h"
#include "wire/tensor_proto.h"

static Sharding *read_shardings(Arena *arena, const Op *cluster, const char *name, int count) {
  Attr list = op_attr(cluster, name);
  if (!require_attr(cluster, name, ATTR_ARRAY)) return NULL;
  if (list->items.count != count)
    return op_error(cluster, "bad '%s' attribute, expected array attribute of size %d, got size %d",
                    name, count, list->items.count),
           NULL;
  Sharding *shardings = NEW_ARRAY(arena, Sharding, count + 1);
  for (int i = 0; i < count; i++) {
    Attr item = list->items.items[i];
    if (item->kind != ATTR_STRING)
      return op_error(cluster, "bad '%s' attribute at index %d, not a string", name, i), NULL;
    if (!sharding_parse(arena, item->text, &shardings[i]))
      return op_error(cluster,
                      "bad '%s' attribute at index %d with value '%s': failed to parse to "
                      "xla::OpSharding",
                      name, i, item->text.data),
             NULL;
  }
  return shardings;
}

static bool describe_step_marker(const Op *cluster, Tf__CompileMetadata *metadata) {
  Attr name = op_attr(cluster, "step_marker_location");
  if (!require_attr(cluster, "step_marker_location", ATTR_STRING)) return false;
  if (!name->text.size) return true;
  const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value_by_name(
      &tf__compile_metadata__step_marker__descriptor, name->text.data);
  if (!value)
    return op_error(cluster, "bad 'step_marker_location' attribute with value '%s'",
                    name->text.data);
  metadata->step_marker_location = value->value;
  return true;
}

static Tf__CompileMetadata__Arg *describe_arg(const TpuProgram *program, int index,
                                              bool is_bounded) {
  Arena *arena = program->arena;
  Type type = operand_type(program->cluster, index);
  if (type_dtype(type) == DT_INVALID || dtype_bits(type_dtype(type)) == 2)
    return op_error(program->cluster,
                    "failed to determine operand type at index %d: Converting %s to DataType",
                    index, type_text(type_element(type))),
           NULL;
  Tf__CompileMetadata__Arg *arg = PROTO_NEW(arena, tf__compile_metadata__arg);
  arg->dtype = (Tf__DataType)type_dtype(type);
  arg->kind = tf_is_resource(type) ? TF__COMPILE_METADATA__KIND__VARIABLE
                                   : TF__COMPILE_METADATA__KIND__PARAMETER;
  arg->shape = dims_to_proto(arena, type->dims);
  arg->shape->unknown_rank = !type_is_ranked(type);
  arg->sharding = program->inputs[index].proto;
  Attr same = func_arg_attr(op_callee(program->cluster, "func"), index, SAME_DATA_ATTR);
  arg->is_same_data_across_replicas = attr_is_true(same) || attr_is(same, ATTR_UNIT);
  arg->n_is_bounded_dynamic_dim = 1;
  arg->is_bounded_dynamic_dim = NEW(arena, protobuf_c_boolean);
  *arg->is_bounded_dynamic_dim = is_bounded;
  return arg;
}

static bool describe_values(TpuProgram *program, Tf__CompileMetadata *metadata) {
  Arena *arena = program->arena;
  Op *cluster = program->cluster;
  int args = cluster->operands.count, results = cluster->results.count;
  program->inputs = read_shardings(arena, cluster, INPUT_SHARDINGS_ATTR, args);
  if (!program->inputs) return false;
  Ints bounded = op_ints(arena, cluster, DYNAMIC_ARGS_ATTR);
  metadata->n_args = (size_t)args;
  metadata->args = NEW_ARRAY(arena, Tf__CompileMetadata__Arg *, args);
  for (int i = 0; i < args; i++) {
    metadata->args[i] = describe_arg(program, i, ints_contain(bounded, i));
    if (!metadata->args[i]) return false;
  }
  program->outputs = read_shardings(arena, cluster, OUTPUT_SHARDINGS_ATTR, results);
  if (!program->outputs) return false;
  metadata->n_retvals = (size_t)results;
  metadata->retvals = NEW_ARRAY(arena, Tf__CompileMetadata__Retval *, results);
  for (int i = 0; i < results; i++) {
    metadata->retvals[i] = PROTO_NEW(arena, tf__compile_metadata__retval);
    metadata->retvals[i]->sharding = program->outputs[i].proto;
  }
  return true;
}

static Tf__DeviceAssignment *describe_devices(Arena *arena, const TpuAssignment *assignment) {
  if (assignment->places[0].id < 0) return NULL;
  Tf__DeviceAssignment *proto = PROTO_NEW(arena, tf__device_assignment);
  proto->replica_count = assignment->replicas;
  proto->computation_count = assignment->cores;
  proto->n_computation_devices = (size_t)assignment->cores;
  proto->computation_devices =
      NEW_ARRAY(arena, Tf__DeviceAssignment__ComputationDevice *, assignment->cores);
  for (int core = 0; core < assignment->cores; core++) {
    Tf__DeviceAssignment__ComputationDevice *ids =
        PROTO_NEW(arena, tf__device_assignment__computation_device);
    ids->n_replica_device_ids = (size_t)assignment->replicas;
    ids->replica_device_ids = NEW_ARRAY(arena, int64_t, assignment->replicas);
    for (int replica = 0; replica < assignment->replicas; replica++)
      ids->replica_device_ids[replica] = assigned_core(assignment, replica, core).id;
    proto->computation_devices[core] = ids;
  }
  return proto;
}

// A module of the function, which is named `main`, and of all that it refers to.
static Attr module_text(Arena *arena, Op *entry) {
  Context *context = entry->context;
  Op *source = op_parent(entry);
  if (!op_has_attr(source, "tf.versions"))
    return op_report(source, SEVERITY_ERROR, "requires attribute 'tf.versions'"), NULL;
  Op *module = module_create(context, entry->loc);
  op_set_attr(module, "tf.versions", op_attr(source, "tf.versions"));
  for (Ops funcs = funcs_callees_first(arena, entry); funcs.count;) {
    Op *func = vec_pop(&funcs), *copy = op_clone(func, NULL);
    if (func == entry) op_set_attr(copy, "sym_name", attr_string(context, "main"));
    symbol_set_public(copy, func == entry);
    symbol_insert(module, copy, NULL);
  }
  Buffer text = {.arena = arena};
  text_print(&text, module, (PrintOptions){0});
  op_erase(module);
  return attr_str(context, str_trim(buffer_str(&text)));
}

Attr program_compile_attrs(TpuProgram *program, bool readable) {
  Arena *arena = program->arena;
  Op *cluster = program->cluster;
  Tf__CompileMetadata metadata = TF__COMPILE_METADATA__INIT;
  if (!describe_step_marker(cluster, &metadata) || !describe_values(program, &metadata))
    return NULL;
  Attr module = module_text(arena, op_callee(cluster, "func"));
  if (!module) return NULL;
  metadata.num_replicas = program->assignment.replicas;
  metadata.num_cores_per_replica = program->assignment.cores;
  metadata.device_assignment = describe_devices(arena, &program->assignment);
  metadata.use_spmd_for_xla_partitioning = op_bool(cluster, SPMD_ATTR);
  metadata.use_shardy_partitioner = op_bool(cluster, "use_shardy_partitioner");
  metadata.compile_options = str_bytes(op_string(cluster, "tpu_compile_options_proto"));
  metadata.mlir_fingerprint = hash_bytes(module->text.data, module->text.size);
  Buffer text = {.arena = arena};
  if (readable)
    proto_print_text(&text, &metadata.base);
  else
    buffer_append(&text, proto_pack(arena, &metadata.base));
  return attr_dict(
      cluster->context,
      ATTRS({"mlir_module", module}, {"metadata", attr_str(cluster->context, buffer_str(&text))}));
}
