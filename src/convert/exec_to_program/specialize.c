// Fits the program of an `exec.offload` to the shapes of its arguments, and lowers it to StableHLO.
// It happens during a call, on any thread, and so in a context of its own.
#include "convert/exec_to_program/specialize.h"

#include "convert/exec_to_stablehlo/from_exec.h"
#include "dialects/func/func.h"
#include "dialects/stablehlo/ids.h"
#include "dialects/tf/build.h"
#include "passes/bridge/tpu/tiles.h"
#include "rewrite/pipeline.h"
#include "text/text.h"

static void keep_first_error(void *state, Context *context UNUSED, const Diagnostic *diagnostic) {
  Error *error = state;
  if (diagnostic->severity != SEVERITY_ERROR || error->message[0]) return;
  fail(error, "%s", diagnostic->message);
  Loc node = loc_find(diagnostic->loc, LOC_NAME);
  if (node) fail_within(error, "at '%s'", node->name);
}

// The body keeps the types that it had, and shape inference takes the casts away.
static void specialize_arguments(Op *func, const Tensor *inputs) {
  Builder builder = builder_at_start(func_body(func), func->loc);
  FOR_EACH(argument, func_body(func)->args) {
    const Tensor *input = &inputs[argument->index];
    Type general = argument->type;
    value_set_type(argument,
                   type_tensor(type_of_dtype(func->context, input->dtype), dims_of(input)));
    Value *value =
        input->data ? tf_const(&builder, attr_dense_tensor(func->context, input)) : argument;
    if (value->type != general) value = tf_cast(&builder, value, general);
    if (value != argument) value_replace_uses_except(argument, value, value->op);
  }
  func_update_type(func);
}

// Returns `main` as StableHLO, or NULL.
static Op *lower_main(Context *context, const Specialization *task, Error *error) {
  Op *module = text_parse_module(context, task->text, "program", 1);
  if (!module || !verify(module)) return NULL;
  Op *func = symbol_find(module, str("main"));
  if (!op_is(func, OP_FUNC_func) || !func_return(func) || !symbol_is_public(func) ||
      func_body(func)->args.count != task->input_count ||
      func_return(func)->operands.count != task->output_count)
    return fail(error, "the program has no 'main' that fits the op"), NULL;
  if (task->inputs) specialize_arguments(func, task->inputs);
  if (!run_passes(module, "trestle-simplify, stablehlo-pipeline")) return NULL;
  // A model must not reach the plugin's own functions.
  FOR_NESTED_OPS(op, module)
    if (!op->id || (op->id == OP_STABLEHLO_custom_call &&
                    !str_is(op_string(op, "call_target_name"), SHARDING_CALL)))
      return fail(error, "'%s' may not run on a PJRT device", op_name(op)), NULL;
  if (func_body(func)->args.count == task->input_count &&
      func_return(func)->operands.count == task->output_count)
    return func;
  return fail(error, "the program has variables"), NULL;
}

bool specialize_for_device(const void *registry, Arena *arena, Specialization *task, Error *error) {
  error->message[0] = '\0';
  Context *context = context_create(arena, registry, (DiagnosticSink){keep_first_error, error});
  Op *func = lower_main(context, task, error);
  if (!func) return false;
  for (int i = 0; i < task->output_count; i++) {
    Type type = func_type(func)->results.items[i];
    Attr text = func_result_attr(func, i, SHARDING_ATTR);
    Sharding sharding;
    if (!task->inputs && attr_is(text, ATTR_STRING) && sharding_parse(arena, text->text, &sharding))
      type = core_types(arena, TYPES(type), &sharding, 0).items[0];
    task->outputs[i].dtype = type_dtype(type);
    if (!shape_from_dims(type->dims, &task->outputs[i].shape, error)) return false;
  }
  Buffer text = {.arena = arena};
  text_print(&text, op_parent(func), (PrintOptions){0});
  task->stablehlo = buffer_str(&text);
  return true;
}
