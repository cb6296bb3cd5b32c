// Compiles a module: its constants and resources, and the functions that its entry points reach.
#include "convert/exec_to_program/compile.h"

#include "convert/exec_to_program/compiler.h"
#include "convert/exec_to_program/specialize.h"
#include "convert/exec_to_program/unsupported.h"
#include "dialects/exec/exec.h"
#include "dialects/tf/types.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "runtime/reference/tables.h"

// Constants and resources.

static Constant *dense_constant(Compiler *compiler, Attr dense) {
  Program *program = compiler->program;
  Constant *constant = map_get(&compiler->constants, dense);
  if (constant) return constant;
  Tensor tensor = {.dtype = dense_dtype(dense), .data = (void *)dense_data(dense)};
  if (!holds_data(dense) || !shape_from_dims(dense->type->dims, &tensor.shape, &(Error){0}))
    return NULL;
  constant = NEW(program->arena, Constant);
  // While planning, data is NULL only where it is unknown.
  if (!dense->size) tensor.data = constant;
  *constant = (Constant){{tensor, NULL}, .is_splat = dense->is_splat};
  map_put(&compiler->constants, dense, constant);
  vec_push(program->arena, &program->constants, constant);
  return constant;
}

// A scalar that refers to a copy of `model`.
static Constant *handle_create(Program *program, Str name, Resource model) {
  Resource *resource = arena_copy(program->arena, &model, sizeof model);
  resource->name = str_copy(program->arena, name);
  arena_defer(program->arena, resource_release, resource);
  resource->index = program->initial_state.resources.count;
  vec_push(program->arena, &program->initial_state.resources, resource);
  Constant *handle = resource->handle = NEW(program->arena, Constant);
  handle->value.tensor.dtype = DT_RESOURCE;
  handle->value.tensor.data = arena_copy(program->arena, (void *)&resource, sizeof(Resource *));
  return handle;
}

// `value` may be anything, or NULL.
static void set_initial_value(Compiler *compiler, Constant *handle, Attr value) {
  handle->initial = attr_is(value, ATTR_DENSE) ? dense_constant(compiler, value) : NULL;
  if (handle->initial) handle->initial->is_bound = true;
}

static Constant *named_resource(Compiler *compiler, const Op *op) {
  Str name = op_string(op, "name");
  Constant *handle = strmap_get(&compiler->resources, name);
  if (handle) return handle;
  Param params = params_of(compiler->program->arena, op);
  Type held = tf_subtype(result_type(op, 0));
  Resource model = {.dtype = held ? storage_dtype(type_element(held)) : DT_INVALID};
  if (!describe_table(&params, &model.table_type)) return NULL;
  strmap_put(&compiler->resources, name, handle = handle_create(compiler->program, name, model));
  set_initial_value(compiler, handle, op_attr(op, "initial"));
  return handle;
}

Constant *constant_of(Compiler *compiler, const Op *op) {
  if (op_is(op, OP_EXEC_resource)) return named_resource(compiler, op);
  Attr dense = op->results.count == 1 ? value_dense(op_result(op, 0)) : NULL;
  return dense ? dense_constant(compiler, dense) : NULL;
}

// What the arguments that are bound to a global tensor or an asset hold.
static Constant *bound_value(Compiler *compiler, const Op *symbol) {
  if (op_is(symbol, OP_TF_SAVED_MODEL_asset)) {
    Str filename = op_string(symbol, "filename");
    Type type = type_scalar_tensor(type_of_dtype(symbol->context, DT_STRING));
    return dense_constant(compiler, attr_splat(type, &filename));
  }
  Constant *handle = map_get(&compiler->constants, symbol);
  if (handle) return handle;
  handle = handle_create(compiler->program, symbol_name(symbol), (Resource){0});
  set_initial_value(compiler, handle, op_attr(symbol, "value"));
  map_put(&compiler->constants, symbol, handle);
  return handle;
}

static void add_asset(Program *program, const Op *asset) {
  Str name = op_string(asset, "filename"), content = op_string(asset, "content");
  if (!op_has_attr(asset, "content")) return;
  name.data = str_copy(program->arena, name);
  content.data = str_copy(program->arena, content);
  strmap_put(&program->assets, name, arena_copy(program->arena, &content, sizeof content));
}

// Functions.

static Source *add_source(Compiler *compiler, Block *block) {
  Source *source = NEW(compiler->program->arena, Source);
  *source = (Source){
      {compiler->sources.count, block->args.count, .output_count = block->last->operands.count},
      .block = block};
  vec_push(compiler->scratch, &compiler->sources, source);
  return source;
}

Function *declare_function(Compiler *compiler, Op *func) {
  if (!map_has(&compiler->functions, func))
    map_put(&compiler->functions, func, add_source(compiler, func_body(func)));
  return map_get(&compiler->functions, func);
}

// Gives `entry` the effects of all that it calls, and the names of the ops that cannot run.
static void survey_calls(Compiler *compiler, Function *entry) {
  Arena *scratch = arena_create(compiler->scratch);
  Ops unsupported = {0};
  FOR_EACH(function, reachable_functions(scratch, entry)) {
    const Source *source = (const Source *)function;
    vec_extend(scratch, &unsupported, source->unsupported);
    entry->reads_state |= source->reads_state;
    entry->writes_state |= source->writes_state;
  }
  if (unsupported.count)
    entry->refusal = str_copy(compiler->program->arena, explain_unsupported(scratch, unsupported));
  arena_destroy(scratch);
}

static void bind_inputs(Compiler *compiler, const Op *func, Function *entry) {
  Arena *arena = compiler->program->arena;
  entry->bound_inputs = NEW_ARRAY(arena, Constant *, entry->input_count);
  FOR_EACH(argument, func_body(func)->args) {
    const Op *symbol = bound_input(func, argument->index);
    DType dtype = type_dtype(argument->type);
    if (symbol)
      entry->bound_inputs[argument->index] = bound_value(compiler, symbol);
    else if (dtype && !is_plain_data(dtype) && !entry->refusal)
      entry->refusal = format(arena, "input %d is a %s", argument->index, dtype_name(dtype));
  }
}

static Function *compile_entry(Compiler *compiler, Op *func) {
  Arena *arena = compiler->program->arena;
  if (!func_return(func)) {
    const char *name = symbol_name(func).data;
    Function refused = {.refusal =
                            format(arena, "function '%s' must have a body of one block", name)};
    return arena_copy(arena, &refused, sizeof refused);
  }
  int next = compiler->sources.count;
  Function *entry = declare_function(compiler, func);
  for (; next < compiler->sources.count; next++)
    compile_function(compiler, compiler->sources.items[next]);
  survey_calls(compiler, entry);
  bind_inputs(compiler, func, entry);
  return entry;
}

static Compiler compiler_create(Arena *arena) {
  Arena *scratch = arena_create(arena);
  return (Compiler){program_create(arena), scratch, .functions = {.arena = scratch},
                    .constants = {.arena = scratch}, .resources = {{.arena = scratch}}};
}

Program *compile_module(Arena *arena, Op *module, Ops entries, Function **functions) {
  Compiler compiler = compiler_create(arena_create(arena));
  Program *program = compiler.program;
  program->specialize = specialize_for_device;
  program->compiler = module->context->registry;
  FOR_OPS(op, op_body(module, 0))
    if (op_is(op, OP_TF_SAVED_MODEL_asset)) add_asset(program, op);
  FOR_EACH(func, initializer_funcs(compiler.scratch, module))
    vec_push(program->arena, &program->initializers, compile_entry(&compiler, func));
  FOR_EACH(func, entries) *functions++ = compile_entry(&compiler, func);
  arena_destroy(compiler.scratch);
  return program;
}

Program *compile_block(Arena *arena, Block *block, Function **function) {
  Compiler compiler = compiler_create(arena);
  compiler.is_folding = true;
  Source *source = add_source(&compiler, block);
  compile_function(&compiler, source);
  if (source->unsupported.count) source->function.refusal = "it has no kernel";
  *function = &source->function;
  return compiler.program;
}
