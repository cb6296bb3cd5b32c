#include "driver/inspect.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/flops.h"
#include "dialects/quant/types.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "driver/convert.h"
#include "driver/job.h"
#include "driver/json.h"
#include "driver/model.h"
#include "driver/source.h"
#include "formats/signature.h"
#include "rewrite/pipeline.h"

// Its element type, its shape, and its scale and zero point if it has one of each.
static json_t *describe_tensor(const char *name, Type type) {
  json_t *shape = type_is_ranked(type) ? json_array() : json_null();
  FOR_EACH(dim, type->dims)
    json_array_append_new(shape, dim == DYNAMIC ? json_null() : json_integer(dim));
  json_t *tensor = json_pack("{s:o, s:s, s:o}", "name", json_text(name), "dtype",
                             dtype_name(type_dtype(quantized_storage_type(type))), "shape", shape);
  if (is_uniform_quantized(type) && !is_quantized_per_axis(type)) {
    json_object_set_new(tensor, "scale", json_real(quantization_of(type).scales[0]));
    json_object_set_new(tensor, "zero_point", json_integer(quantization_of(type).zero_points[0]));
  }
  return tensor;
}

static json_t *describe_ports(Ports ports) {
  json_t *list = json_array();
  FOR_EACH(port, ports) json_array_append_new(list, describe_tensor(port.name, port.type));
  return list;
}

// `sized` are the same signatures, with the shapes that FLOPs are counted for.
static json_t *describe_signatures(Signatures signatures, Signatures sized) {
  json_t *list = json_array();
  if (sized.count != signatures.count) sized = signatures; // The file has changed meanwhile.
  for (int i = 0; i < signatures.count; i++) {
    Signature signature = signatures.items[i];
    json_array_append_new(list, json_pack("{s:o, s:o, s:o, s:f}", "name", json_text(signature.name),
                                          "inputs", describe_ports(signature.inputs), "outputs",
                                          describe_ports(signature.outputs), "flops",
                                          func_flops(sized.items[i].func)));
  }
  return list;
}

// Freezing has erased those that nothing writes.
static json_t *describe_variables(Ops globals) {
  json_t *list = json_array();
  FOR_EACH(global, globals) {
    json_t *variable = describe_tensor(symbol_name(global).data, op_attr(global, "type")->type);
    json_object_set_new(variable, "written", json_boolean(!global->erased));
    json_array_append_new(list, variable);
  }
  return list;
}

typedef struct {
  const char *name;
  int64_t count, quantized;
  double flops;
} Tally;

static int compare_tallies(const void *left, const void *right) {
  const Tally *a = left, *b = right;
  if (a->flops != b->flops) return a->flops < b->flops ? 1 : -1;
  return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

static bool touches_quantized(const Op *op) {
  FOR_EACH(operand, op->operands)
    if (is_quantized(operand->type)) return true;
  return op->results.count && is_quantized(result_type(op, 0));
}

typedef struct {
  Vec(Tally) list;
  PtrMap positions;
} Tallies;

static Tally *tally_of(Arena *arena, Tallies *tallies, const Op *op) {
  if (map_get_index(&tallies->positions, op->info) < 0) {
    map_put_index(&tallies->positions, op->info, tallies->list.count);
    vec_push(arena, &tallies->list, (Tally){.name = op_name(op)});
  }
  return &tallies->list.items[map_get_index(&tallies->positions, op->info)];
}

// The two modules are of one context.
static json_t *describe_ops(Arena *arena, const Op *module, const Op *sized) {
  Tallies tallies = {.positions = {.arena = arena}};
  FOR_NESTED_OPS(op, module) {
    if (!is_computation(op)) continue;
    Tally *tally = tally_of(arena, &tallies, op);
    tally->count++;
    tally->quantized += touches_quantized(op);
  }
  FOR_NESTED_OPS(op, sized) {
    double flops = op_flops(op);
    if (flops) tally_of(arena, &tallies, op)->flops += flops;
  }
  if (tallies.list.count)
    qsort(tallies.list.items, (size_t)tallies.list.count, sizeof(Tally), compare_tallies);
  json_t *list = json_array();
  FOR_EACH(tally, tallies.list) {
    json_array_append_new(list, json_pack("{s:o, s:I, s:I, s:f}", "name", json_text(tally.name),
                                          "count", (json_int_t)tally.count, "quantized",
                                          (json_int_t)tally.quantized, "flops", tally.flops));
  }
  return list;
}

static double weight_bytes(Arena *arena, const Op *module) {
  PtrMap counted = {.arena = arena};
  double bytes = 0;
  FOR_NESTED_OPS(op, module) {
    Attr value = dict_get(op->attrs, "value");
    if (attr_is(value, ATTR_DENSE) && map_add(&counted, value))
      bytes += (double)dense_count(value) * (double)dtype_size(dense_dtype(value));
  }
  return bytes;
}

static bool can_run(Arena *arena, const char *path, const trestle_options *options) {
  Op *module;
  trestle_model *model;
  Error error;
  if (load_source(job_context(arena, path), path, options, &module) != TRESTLE_OK ||
      model_from_module(module, path, pipeline_for_running(arena, options), options, &model) !=
          TRESTLE_OK)
    return false;
  for (int i = 0; i < model->names.count; i++)
    if (!program_prepare(model->program, model->signatures[i].function, &error))
      return !job_error(&error);
  return true;
}

static bool can_convert(Arena *arena, const char *path, const trestle_options *options) {
  const Target *target;
  Op *module;
  return choose_target("", options, &target) == TRESTLE_OK &&
         translate(arena, path, target, options, &module) == TRESTLE_OK &&
         target->write(module, &(ByteSink){.buffer = {.arena = arena}});
}

// Tries each, as nothing else tells for certain.
static json_t *find_obstacles(Arena *arena, const char *path, const trestle_options *options) {
  static const char *const goals[] = {"run", "tflite", "stablehlo", "graphdef"};
  json_t *obstacles = json_object();
  json_keep(arena, obstacles);
  Arena *step = arena_create(arena);
  for (int i = 0; i < COUNT_OF(goals); i++) {
    trestle_options request = *options;
    request.to = goals[i];
    bool is_possible = i ? can_convert(step, path, &request) : can_run(step, path, options);
    Error error;
    job_take_error(&error);
    Str message = str(error.message);
    if (str_consume(&message, path)) str_consume(&message, ": ");
    json_object_set_new(obstacles, goals[i], is_possible ? json_null() : json_text(message.data));
    arena_reset(step);
  }
  return obstacles;
}

static bool has_open_batch(Signatures signatures) {
  FOR_EACH(signature, signatures) {
    FOR_EACH(port, signature.inputs)
      if (port.type->rank > 0 && type_dim(port.type, 0) == DYNAMIC) return true;
  }
  return false;
}

// The model with a batch of 1, or else `module` itself. To count 1 for an open dimension would not
// do: a reshape that merges the batch with another axis leaves the whole of it open.
static Op *with_fixed_batch(Op *module, const char *path, trestle_options options) {
  Op *sized;
  options.batch = 1;
  if (load_source(module->context, path, &options, &sized) == TRESTLE_OK &&
      run_passes(sized, "trestle-prepare"))
    return sized;
  job_take_error(&(Error){0});
  return module;
}

trestle_status inspect_model(Arena *arena, const char *path, const trestle_options *options,
                             const json_t **result) {
  Arena *step = arena_create(arena);
  Op *module;
  trestle_status status = load_source(job_context(step, path), path, options, &module);
  if (status != TRESTLE_OK) return status;
  Ops globals = ops_of_kind(step, module, OP_TF_SAVED_MODEL_global_tensor);
  if (!run_passes(module, "trestle-prepare")) return TRESTLE_FAILED;
  Signatures signatures = module_signatures(step, module);
  Op *sized = has_open_batch(signatures) ? with_fixed_batch(module, path, *options) : module;
  json_t *report = json_keep(arena, json_object());
  json_object_set_new(report, "signatures",
                      describe_signatures(signatures, module_signatures(step, sized)));
  json_object_set_new(report, "variables", describe_variables(globals));
  json_object_set_new(report, "weight_bytes",
                      json_integer((json_int_t)fmin(weight_bytes(step, module), 0x1p62)));
  json_object_set_new(report, "ops", describe_ops(step, module, sized));
  arena_destroy(step);
  json_object_set(report, "obstacles", find_obstacles(arena, path, options));
  *result = report;
  return TRESTLE_OK;
}
