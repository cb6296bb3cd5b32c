#include "driver/quantize/float_model.h"

#include "driver/job.h"
#include "formats/model.h"
#include "rewrite/pipeline.h"

Op *load_file(Arena *arena, const char *path, Str content) {
  return load_model_content(job_context(arena, path), ".tflite", content, &(LoadOptions){0});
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

Op *load_float_model(Arena *arena, const char *path, Str content) {
  Op *module = load_file(arena, path, content);
  if (!module) return NULL;
  inline_subgraphs(arena, module);
  drop_state_copies(arena, module);
  merge_duplicate_signatures(arena, module);
  return run_passes(module, "tfl-expand-ranks, tfl-form-dense-layers") ? module : NULL;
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
        !op_has_trait(op, TRAIT_TERMINATOR) && op->id != OP_TFL_quantize && !reads_only_shape(op) &&
        !op_has_attr(op, SMOOTHING))
      vec_push(arena, &layers, op);
  return layers;
}

const char *layer_name(const Op *layer) { return loc_node_name(layer->loc, op_name(layer)); }

bool is_calibrated_layer(const Op *layer) { return op_parent(layer)->id == OP_FUNC_func; }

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

PtrMap positions_of(Arena *arena, Values values) {
  PtrMap positions = {.arena = arena};
  for (int i = 0; i < values.count; i++) map_put_index(&positions, values.items[i], i);
  return positions;
}
