// Runs the float model on the samples, and records what its tensors hold.
#include "api/quantize/study.h"

#include "api/model.h"
#include "api/runner.h"
#include "api/status.h"
#include "api/taps.h"
#include "dialects/exec/ids.h"
#include "rewrite/pipeline.h"

#define TAP_PREFIX "trestle.summary."

enum { MOST_DRAWN = 1 << 17 }; // Of each activation, over all samples.

Op *load_variant(const Study *study, Arena *arena, Str content) {
  return load_model_content(api_context(arena, study->path), ".tflite", content, &(LoadOptions){0});
}

// The writer sets a recurrent layer's state by a maximum of its start with itself.
static void drop_state_copies(Arena *arena, Op *module) {
  FOR_EACH(op, ops_of_kind(arena, module, OP_TFL_maximum)) {
    const Use *use = op_result(op, 0)->uses;
    if (use && tfl_is_state_operand(use->op, use_index(use)) &&
        op_operand(op, 0) == op_operand(op, 1) && operand_type(op, 0) == result_type(op, 0))
      op_replace_with(op, op_operand(op, 0));
  }
}

// The reader makes a function of each subgraph, and has loops, branches and initializers call it.
// The writer takes them inline. A loop's state gets back the shapes that the file gives it.
static void inline_subgraphs(Arena *arena, Op *module) {
  Ops pending = {0}, subgraphs = {0};
  FOR_EACH(func, module_funcs(arena, module))
    vec_push(arena, symbol_is_public(func) ? &pending : &subgraphs, func);
  while (pending.count) {
    Op *outer = vec_pop(&pending);
    FOR_EACH(call, ops_of_kind(arena, outer, OP_TF_StatefulPartitionedCall)) {
      const Op *callee = op_callee(call, "f");
      PtrMap mapping = {.arena = arena};
      map_values(&mapping, func_body(callee)->args, call->operands);
      if (op_parent(call)->id == OP_TFL_while)
        FOR_EACH(arg, func_body(callee)->args) value_set_type(mapped(&mapping, arg), arg->type);
      Builder builder = builder_before(call);
      FOR_OPS(op, func_body(callee))
        if (op != func_return(callee))
          vec_push(arena, &pending, builder_insert(&builder, op_clone(op, &mapping)));
      Values results = {0};
      FOR_EACH(result, func_return(callee)->operands)
        vec_push(arena, &results, mapped(&mapping, result));
      op_replace(call, results);
    }
  }
  FOR_EACH(func, subgraphs) op_erase(func);
}

Op *load_original(const Study *study, Arena *arena) {
  Op *module = load_variant(study, arena, study->content);
  if (!module) return NULL;
  inline_subgraphs(arena, module);
  drop_state_copies(arena, module);
  merge_twin_signatures(arena, module);
  return module;
}

static bool has_real(Values values) {
  FOR_EACH(value, values)
    if (is_real(value)) return true;
  return false;
}

Ops layers_of(Arena *arena, const Op *module) {
  Ops layers = {0};
  FOR_NESTED_OPS(op, module)
    if (op->info->dialect == &tfl_dialect && !op->regions.count && has_real(op->operands) &&
        !op_has_trait(op, TRAIT_TERMINATOR) && op->id != OP_TFL_quantize)
      vec_push(arena, &layers, op);
  return layers;
}

const char *layer_name(const Op *layer) { return loc_node_name(layer->loc, op_name(layer)); }

static void add_reals(Arena *arena, Values *list, Values values) {
  FOR_EACH(value, values)
    if (is_real(value) && value->uses && !value_constant(value) && !stored_source(value))
      vec_push(arena, list, value);
}

Values activations_of(Arena *arena, const Op *module) {
  Values activations = {0};
  FOR_EACH(signature, distinct_signatures(arena, module)) {
    add_reals(arena, &activations, func_body(signature.func)->args);
    FOR_OPS(op, func_body(signature.func)) add_reals(arena, &activations, op->results);
  }
  return activations;
}

static bool run_sample(const Study *study, trestle_runner *runner, int index, Observer observe,
                       void *state) {
  const Sample *sample = &study->samples.items[index];
  const trestle_signature *signature;
  const trestle_tensor *outputs;
  Error error;
  if (run_named(runner, sample->signature, sample->inputs, &signature, &outputs) != TRESTLE_OK) {
    api_take_error(&error);
    api_fail(TRESTLE_FAILED, "sample %d: %s", index, error.message);
    return false;
  }
  for (int i = 0; i < signature->output_count; i++) {
    Tensor tensor;
    if (tensor_of_array(&outputs[i], &tensor, &error) && dtype_class(tensor.dtype) != CLASS_OTHER)
      observe(state, index, outputs[i].name, &tensor);
  }
  return true;
}

bool run_samples(const Study *study, Op *module, int stride, const char *step, Observer observe,
                 void *state) {
  trestle_model *model;
  trestle_runner *runner;
  if (model_from_module(module, study->path, "trestle-run", study->options, &model) != TRESTLE_OK ||
      runner_in_arena(model->arena, model, &runner) != TRESTLE_OK)
    return false;
  for (int i = 0; i < study->samples.count; i += stride) {
    if (!run_sample(study, runner, i, observe, state)) return false;
    if (step) show_progress(study, step, i + 1, study->samples.count);
  }
  return true;
}

// Makes a summary of each activation two more outputs of its function.
static void tap(Arena *arena, Op *func, Values activations, int sample_count) {
  Context *context = func->context;
  Taps taps = {0};
  Type matrix = type_of_rank(type_of_dtype(context, DT_F32), 2);
  Attr draws = attr_i64(context, max_int(MOST_DRAWN / sample_count, 1));
  for (int i = 0; i < activations.count; i++) {
    Value *value = activations.items[i];
    if (value_block(value) != func_body(func)) continue;
    Builder builder = builder_after_value(value);
    Op *summary = build_op(&builder, OP_EXEC_summarize, VALUES(value), TYPES(matrix, matrix),
                           ATTRS({"draws", draws}));
    FOR_EACH(result, summary->results)
      vec_push(arena, &taps, (Tap){format(arena, TAP_PREFIX "%d", 2 * i + result->index), result});
  }
  add_taps(arena, func, taps);
}

typedef struct {
  Study *study;
  int tap_count;
} Recorder;

static void record(void *state, int sample, const char *output, const Tensor *tensor) {
  const Recorder *recorder = state;
  Study *study = recorder->study;
  Str name = str(output);
  int64_t index;
  if (str_consume(&name, TAP_PREFIX) && str_to_int(name, &index) && index >= 0 &&
      index / 2 < recorder->tap_count) {
    Distribution *distribution = &study->distributions[index / 2];
    if (index % 2)
      distribution_add_drawn(study->arena, distribution, tensor, study->samples.count);
    else
      distribution_add_columns(study->arena, distribution, tensor);
    return;
  }
  NamedTensor kept = {str_copy(study->arena, str(output)), *tensor};
  kept.tensor.data = arena_copy(study->arena, tensor->data, tensor_size(tensor));
  vec_push(study->arena, &study->expected[sample], kept);
}

bool calibrate(Study *study) {
  bool with_activations = study->distributions && study->options->calibration;
  Arena *arena = arena_create(study->arena);
  Op *module = load_original(study, arena);
  if (!module) return false;
  FOR_EACH(signature, distinct_signatures(arena, module))
    FOR_EACH(port, signature.outputs)
      if (str_starts_with(str(port.name), TAP_PREFIX))
        return op_report(signature.func, SEVERITY_ERROR, "the output name '%s' is reserved",
                         port.name);
  Values activations = with_activations ? activations_of(arena, module) : NO_VALUES;
  study->expected = NEW_ARRAY(study->arena, NamedTensors, study->samples.count);
  FOR_EACH(signature, with_activations ? distinct_signatures(arena, module) : (Signatures){0})
    tap(arena, signature.func, activations, study->samples.count);
  if (!run_samples(study, module, 1, "calibrating", record, &(Recorder){study, activations.count}))
    return false;
  arena_destroy(arena);
  return true;
}
