// Creating a program, and preparing its functions.
#include <sys/random.h>

#include "convert/exec_to_program/unsupported.h"
#include "convert/to_exec/lower.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "runtime/devices/mpi.h"
#include "runtime/pjrt/device.h"
#include "runtime/runner.h"

Program *program_create_plain(Arena *arena) {
  Program *program = NEW(arena, Program);
  *program = (Program){.arena = arena,
                       .is_plain = true,
                       .functions = {.arena = arena},
                       .constants = {.arena = arena},
                       .prepared = {.arena = arena},
                       .prepared_ops = {.arena = arena},
                       .resources = {{.arena = arena}},
                       .assets = {{.arena = arena}},
                       .lock = PTHREAD_RWLOCK_INITIALIZER};
  return program;
}

Function *program_declare(Program *program, Op *func) {
  Function *function = map_get(&program->functions, func);
  if (function) return function;
  function = NEW(program->arena, Function);
  *function = (Function){.op = func, .index = program->declared.count};
  FOR_OPS(op, func_body(func)) function->effect = (Effect)max_int(function->effect, effect_of(op));
  map_put(&program->functions, func, function);
  vec_push(program->arena, &program->declared, function);
  return function;
}

const Slot *program_constant(Program *program, Attr dense) {
  Slot *slot = map_get(&program->constants, dense);
  if (slot) return slot;
  if (!holds_data(dense)) return NULL;
  slot = NEW(program->arena, Slot);
  if (!dense_to_tensor(program->arena, dense, &slot->tensor, &(Error){0})) return NULL;
  // While planning, data is NULL only where it is unknown.
  if (!slot->tensor.data) slot->tensor.data = slot;
  map_put(&program->constants, dense, slot);
  return slot;
}

// A scalar that refers to a copy of `model`.
static Slot *handle_create(Program *program, Resource model) {
  Resource *resource = arena_copy(program->arena, &model, sizeof model);
  arena_defer(program->arena, resource_release, resource);
  vec_push(program->arena, &program->shared, resource);
  Slot *slot = NEW(program->arena, Slot);
  slot->tensor.dtype = DT_RESOURCE;
  slot->tensor.data = arena_copy(program->arena, &resource, sizeof resource);
  return slot;
}

static bool describe_table(Arena *arena, const Op *op, Resource *table) {
  if (!op_has_attr(op, "key_dtype") || !op_has_attr(op, "value_dtype")) return true;
  table->key_dtype = op_attr(op, "key_dtype")->type->dtype;
  table->value_dtype = op_attr(op, "value_dtype")->type->dtype;
  table->is_mutable = op_bool(op, "is_mutable");
  return is_plain_data(table->key_dtype) && is_plain_data(table->value_dtype) &&
         shape_from_dims(op_ints(arena, op, "value_dims"), &table->value_shape, &(Error){0});
}

const Slot *program_resource(Program *program, const Op *op) {
  Str name = op_string(op, "name");
  Resource model = {.name = name.data};
  if (!describe_table(program->arena, op, &model)) return NULL;
  if (!strmap_get(&program->resources, name))
    strmap_put(&program->resources, name, handle_create(program, model));
  return strmap_get(&program->resources, name);
}

// What the arguments that are bound to a global tensor or an asset hold.
static const Slot *bound_value(Program *program, const Op *symbol) {
  if (op_is(symbol, OP_TF_SAVED_MODEL_asset)) {
    Str filename = op_string(symbol, "filename");
    Type type = type_scalar_tensor(type_of_dtype(symbol->context, DT_STRING));
    return program_constant(program, attr_splat(type, &filename));
  }
  Slot *handle = map_get(&program->constants, symbol);
  if (handle) return handle;
  Resource variable = {.name = symbol_name(symbol).data};
  Attr value = op_attr(symbol, "value");
  const Slot *initial = attr_is(value, ATTR_DENSE) ? program_constant(program, value) : NULL;
  if (initial) variable.value = *initial;
  variable.has_value = initial;
  map_put(&program->constants, symbol, handle_create(program, variable));
  return map_get(&program->constants, symbol);
}

static const char *input_name(Arena *arena, const Op *func, int index) {
  Attr path = func_arg_attr(func, index, SAVED_MODEL_INDEX_PATH);
  if (path && path->items.count == 1 && attr_is(path->items.items[0], ATTR_STRING))
    return format(arena, "input '%s'", path->items.items[0]->text.data);
  return format(arena, "input %d", index);
}

static void describe_inputs(Program *program, Function *function) {
  Values arguments = func_body(function->op)->args;
  function->inputs = types_of(program->arena, arguments);
  function->input_names = NEW_ARRAY(program->arena, const char *, arguments.count);
  function->bound_inputs = NEW_ARRAY(program->arena, const Slot *, arguments.count);
  for (int i = 0; i < arguments.count; i++) {
    const Op *symbol = bound_input(function->op, i);
    if (symbol) function->bound_inputs[i] = bound_value(program, symbol);
    function->input_names[i] = input_name(program->arena, function->op, i);
  }
}

// Takes on the effects of all that `entry` calls, and lists the ops among them that cannot run.
static Ops survey_calls(Arena *arena, Function *entry) {
  Ops unsupported = {0};
  PtrMap seen = {.arena = arena};
  Vec(Function *) reached = {0};
  vec_push(arena, &reached, entry);
  map_add(&seen, entry);
  for (int i = 0; i < reached.count; i++) {
    const Function *function = reached.items[i];
    vec_extend(arena, &unsupported, function->unsupported);
    if (function->reads_state && !entry->reads_state) entry->reads_state = true;
    if (function->writes_state && !entry->writes_state) entry->writes_state = true;
    FOR_EACH(callee, function->callees) {
      if (map_add(&seen, callee)) vec_push(arena, &reached, callee);
    }
  }
  return unsupported;
}

const Function *program_function(Program *program, Op *func, Error *error) {
  if (!func_return(func)) {
    fail(error, "function '%s' must have a body of one block", symbol_name(func).data);
    return NULL;
  }
  Function *entry = program_declare(program, func);
  if (entry->input_names) return entry;
  while (program->compiled_count < program->declared.count) {
    Function *function = program->declared.items[program->compiled_count++];
    compile_function(program, function, func_body(function->op));
  }
  Arena *scratch = arena_create(program->arena);
  Ops unsupported = survey_calls(scratch, entry);
  if (unsupported.count) explain_unsupported(scratch, unsupported, error);
  arena_destroy(scratch);
  if (unsupported.count) return NULL;
  describe_inputs(program, entry);
  return entry;
}

static bool run_initializer(Program *program, Op *func, Error *error) {
  const Function *function = program_function(program, func, error);
  if (!function) return false;
  for (int i = 0; i < function->inputs.count; i++)
    if (!function->bound_inputs[i]) return fail(error, "it needs an input");
  Arena *arena = arena_create(program->arena);
  Tensor *outputs = NEW_ARRAY(arena, Tensor, func_return(func)->operands.count);
  bool succeeded = runner_call(runner_create(arena, program), function, NULL, outputs, error);
  arena_destroy(arena);
  return succeeded;
}

// Every rank runs the host's program, so all take the first one's seed.
static bool choose_random_seed(Program *program, Error *error) {
  uint64_t *seed = &program->random_seed;
  if (getentropy(seed, sizeof *seed)) return fail(error, "the system gave no random seed");
  if (!program->uses_mpi) return true;
  Str *seeds = NEW_ARRAY(program->arena, Str, mpi_size());
  if (!mpi_all_gather(program->arena, (Str){(char *)seed, sizeof *seed}, seeds, error))
    return false;
  memcpy(seed, seeds[0].data, sizeof *seed);
  return true;
}

Program *program_create(Op *module, ProgramOptions options, Error *error) {
  Program *program = program_create_plain(arena_create(module->context->arena));
  program->is_plain = false;
  program->uses_mpi = options.uses_mpi;
  state_lock_create(program);
  if (!isa_choose(&program->cpu.isa, error) || (options.uses_mpi && !mpi_start(error))) return NULL;
  if (!choose_random_seed(program, error)) return NULL;
  if (options.pjrt_plugin && !(program->device = device_open(options.pjrt_plugin, error)))
    return NULL;
  program->cpu.uses_bf16 = options.uses_bf16;
  if (options.uses_bf16 && !isa_has_bf16(program->cpu.isa)) {
    fail(error, "--precision bf16 needs a processor with AVX512-BF16");
    return NULL;
  }
  int threads = options.threads ? options.threads : processor_count();
  program->cpu.pool = thread_pool_create(program->arena, threads, error);
  if (!program->cpu.pool) return NULL;
  FOR_OPS(op, op_body(module, 0)) {
    if (op_is(op, OP_TF_SAVED_MODEL_asset))
      strmap_put(&program->assets, op_string(op, "filename"), op_attr(op, "content"));
  }
  FOR_EACH(func, initializer_funcs(program->arena, module)) {
    if (run_initializer(program, func, error)) continue;
    fail_within(error, "the model's initializer");
    return NULL;
  }
  return program;
}
