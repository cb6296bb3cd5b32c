// Turns the blocks of a function into instructions.
//
// Each value gets a slot of the frame, and constants none. A pass over each block finds where each
// value is last used, nested uses included. There it is released, and an operand that is its only
// use there may be taken, which is what lets a list or a tensor change in place.
#include "convert/exec_to_program/compile.h"
#include "convert/exec_to_program/compiler.h"
#include "dialects/exec/exec.h"
#include "dialects/func/func.h"
#include "passes/exec/variables.h"
#include "runtime/overlap/pipeline.h"

// A block that is being compiled.
typedef struct Scope {
  const struct Scope *outer;
  Block *block;
  PtrMap last_uses; // For each value, the position of the last op to use it, in its regions or not.
  int position;
  PtrMap use_counts; // Of the op at `position`, likewise.
} Scope;

typedef struct {
  Compiler *compiler;
  Source *source;
  Function *function;
  Arena *arena, *scratch;
  PtrMap slots, constants;
} Emitter;

static int add_slots(Emitter *emitter, int count) {
  emitter->function->slot_count += count;
  return emitter->function->slot_count - count;
}

static void assign_slots(Emitter *emitter, Values values, int first) {
  FOR_EACH(value, values) map_put_index(&emitter->slots, value, first++);
}

static int slot_of(const Emitter *emitter, const Value *value) {
  return (int)map_get_index(&emitter->slots, value);
}

static Values uses_within(Arena *arena, Op *op) {
  Values values = op->operands;
  FOR_NESTED_OPS(inner, op) vec_extend(arena, &values, inner->operands);
  return values;
}

// A loop's condition only looks at the state, which the body needs next.
static bool owns_arguments(const Block *block) {
  const Op *parent = block_parent(block);
  return !op_is(parent, OP_EXEC_while) || block != op_body(parent, 0);
}

// A branch runs at most once, so it may take a value that dies with the op around it.
static bool may_take(const Scope *scope, const Value *value) {
  for (; map_get_index(&scope->last_uses, value) == scope->position; scope = scope->outer) {
    if (value_block(value) == scope->block) return value->op || owns_arguments(scope->block);
    const Op *parent = block_parent(scope->block);
    if (!op_is(parent, OP_EXEC_if) && !op_is(parent, OP_EXEC_case)) break;
  }
  return false;
}

static void compile_operands(Emitter *emitter, Scope *scope, Op *op, Instruction *instruction) {
  Values uses = uses_within(emitter->scratch, op);
  FOR_EACH(value, uses) map_put_index(&scope->use_counts, value, 0);
  FOR_EACH(value, uses) {
    map_put_index(&scope->use_counts, value, map_get_index(&scope->use_counts, value) + 1);
  }
  instruction->operand_count = op->operands.count;
  instruction->operands = NEW_ARRAY(emitter->arena, Operand, op->operands.count);
  for (int i = 0; i < op->operands.count; i++) {
    Value *value = op_operand(op, i);
    Constant *constant = map_get(&emitter->constants, value);
    if (constant) vec_push(emitter->arena, &constant->readers, instruction);
    bool is_only_use = map_get_index(&scope->use_counts, value) == 1;
    instruction->operands[i] =
        (Operand){constant, slot_of(emitter, value),
                  .is_last = !constant && is_only_use && may_take(scope, value)};
  }
}

static void compile_body(Emitter *emitter, const Scope *outer, Block *block, Body *body);

static void compile_regions(Emitter *emitter, const Scope *scope, Op *op,
                            Instruction *instruction) {
  if (op_is(op, OP_EXEC_while)) {
    // The loop's state stays in its results' slots throughout.
    assign_slots(emitter, op_body(op, 0)->args, instruction->first_result);
    assign_slots(emitter, op_body(op, 1)->args, instruction->first_result);
    instruction->first_staging = add_slots(emitter, op->results.count + 1);
  }
  if (op_is(op, OP_EXEC_pipeline))
    instruction->first_staging = add_slots(emitter, PIPELINE_WINDOWS);
  instruction->body_count = op->regions.count;
  instruction->bodies = NEW_ARRAY(emitter->arena, Body, op->regions.count);
  for (int i = 0; i < op->regions.count; i++)
    compile_body(emitter, scope, op_body(op, i), &instruction->bodies[i]);
}

static void note_effects(Source *source, const Op *op) {
  for (int i = 0; i < op->info->effect_count; i++) {
    const EffectDecl *effect = &op->info->effects[i];
    source->reads_state |= effect->group && effect->kind == EFFECT_READ;
    source->writes_state |= effect->group && effect->kind == EFFECT_WRITE;
  }
}

static Effect function_effect(const Function *function) {
  Effect effect = NO_EFFECT;
  FOR_OPS(op, ((const Source *)function)->block) effect = (Effect)max_int(effect, effect_of(op));
  return effect;
}

static bool stages_fit(const Op *op, FunctionList stages) {
  if (stages.count != STAGE_COUNT) return false;
  int in[STAGE_COUNT], out[STAGE_COUNT];
  Effect work = function_effect(stages.items[STAGE_WORK]);
  for (int i = 0; i < STAGE_COUNT; i++) {
    if (work != NO_EFFECT && function_effect(stages.items[i]) == CHANGES) return false;
    in[i] = stages.items[i]->input_count;
    out[i] = stages.items[i]->output_count;
  }
  int passed = out[STAGE_LEAD] - in[STAGE_LEAD] - in[STAGE_WORK];
  return in[STAGE_LEAD] && out[STAGE_CONDITION] == 1 && in[STAGE_CONDITION] == in[STAGE_LEAD] &&
         passed >= 0 && in[STAGE_TAIL] == out[STAGE_TAIL] + passed + out[STAGE_WORK] &&
         op->operands.count == in[STAGE_LEAD] + out[STAGE_TAIL] &&
         op->results.count == op->operands.count;
}

// Returns whether the functions that the op names, if any, fit it.
static bool bind_callees(Emitter *emitter, const Op *op, Instruction *instruction) {
  Attr one = op_is(op, OP_EXEC_call) ? op_attr(op, "callee") : NULL;
  if (is_plugin_op(op) || (!one && !attr_decl(op->info, "callees"))) return true;
  int inputs = 0, outputs = 0;
  FOR_EACH(name, one ? ATTR_LIST(one) : op_attr(op, "callees")->items) {
    Op *func = symbol_lookup(op, name);
    if (!op_is(func, OP_FUNC_func) || !func_return(func)) return false;
    Function *callee = declare_function(emitter->compiler, func);
    vec_push(emitter->arena, &instruction->callees, callee);
    if (op_is(op, OP_EXEC_streams) && function_effect(callee) == CHANGES) return false;
    inputs += callee->input_count;
    outputs += callee->output_count;
  }
  if (op_is(op, OP_EXEC_pipeline)) return stages_fit(op, instruction->callees);
  return inputs == op->operands.count && outputs == op->results.count;
}

static void describe_op(Arena *arena, const Op *op, Instruction *instruction) {
  Loc place = loc_find(op->loc, LOC_FILE);
  instruction->name = op_name(op); // Declared ops outlast any context.
  instruction->node = str_copy(arena, str(loc_node_name(op->loc, "")));
  instruction->line = place ? place->line : 0;
  instruction->is_pure = op_has_trait(op, TRAIT_PURE);
  instruction->result_dtypes = result_dtypes(arena, op);
  if (is_plugin_op(op))
    instruction->prepared = ((const ForeignOp *)op->info)->bind(arena, op);
  else
    instruction->params = params_of(arena, op);
}

// Folded values must not depend on the processor. Those of these ops cannot.
static bool is_exact(const Op *op) {
  if (op->results.count != 1) return false;
  DTypeClass class = dtype_class(type_dtype(result_type(op, 0)));
  switch (op->id) {
  case OP_EXEC_gather:
  case OP_EXEC_select: return true;
  case OP_EXEC_add:
  case OP_EXEC_sub:
  case OP_EXEC_mul:
  case OP_EXEC_div: return class != CLASS_COMPLEX;
  case OP_EXEC_cast:
    if (dtype_size(type_dtype(operand_type(op, 0))) < 4 ||
        type_dtype(operand_type(op, 0)) == DT_F32)
      return true;
    break;
  default: break;
  }
  return class != CLASS_FLOAT && class != CLASS_COMPLEX;
}

static void bind_kernels(Emitter *emitter, const Scope *scope, Op *op, Instruction *instruction) {
  const Kernel *kernel = instruction->kernel =
      is_plugin_op(op) ? ((const ForeignOp *)op->info)->kernel : find_kernel(op_name(op));
  if (!kernel || !bind_callees(emitter, op, instruction)) {
    vec_push(emitter->compiler->scratch, &emitter->source->unsupported, op);
    return;
  }
  describe_op(emitter->arena, op, instruction);
  if (!emitter->compiler->is_folding || is_exact(op))
    instruction->tuned = find_tuned_kernel(op_name(op));
  if (kernel->prepare || (instruction->tuned && instruction->tuned->prepare)) {
    instruction->operand_types = NEW_ARRAY(emitter->arena, Tensor, op->operands.count);
    for (int i = 0; i < op->operands.count; i++)
      instruction->operand_types[i] = tensor_of_type(operand_type(op, i));
  }
  note_effects(emitter->source, op);
  compile_regions(emitter, scope, op, instruction);
}

// The ops of the block that are not constants.
static Ops running_ops(Emitter *emitter, Block *block) {
  Ops ops = {0};
  FOR_OPS(op, block) {
    const Constant *constant = constant_of(emitter->compiler, op);
    if (constant)
      map_put(&emitter->constants, op_result(op, 0), constant);
    else
      vec_push(emitter->scratch, &ops, op);
  }
  return ops;
}

// Releases the value after its last use, which is at `position` if it has none. Returns where.
static int schedule_release(Emitter *emitter, const Scope *scope, Body *body, const Value *value,
                            int position) {
  int last = (int)max_int(map_get_index(&scope->last_uses, value), position);
  SlotList *list = last < 0 ? &body->unused : &body->instructions[last].dying;
  vec_push(emitter->arena, list, slot_of(emitter, value));
  return last;
}

// Finds each `assign(v, op(read(v), ...))` where `op` may as well write into the variable: nothing
// writes the variable between the read and the assignment, and between `op` and the assignment
// nothing reads it, asserts, or has any other effect but on other variables.
static void find_write_backs(Arena *arena, Ops ops, Body *body) {
  LatestAccess accesses = {.by_variable.arena = arena}, writes = {.by_variable.arena = arena};
  PtrMap instructions = {.arena = arena};
  for (int i = 0; i < ops.count; i++) {
    Op *op = ops.items[i];
    map_put(&instructions, op, &body->instructions[i]);
    Op *update = op_is(op, OP_EXEC_assign) ? before_reshapes(op_operand(op, 1))->op : NULL;
    Instruction *instruction = update ? map_get(&instructions, update) : NULL;
    Op *access = latest_access(&accesses, op), *write = latest_access(&writes, op);
    if (instruction && update->results.count == 1 && (!access || op_is_before(access, update))) {
      for (int k = 0; k < update->operands.count; k++) {
        Op *read = before_reshapes(op_operand(update, k))->op;
        instruction->operands[k].is_written_back |=
            op_is(read, OP_EXEC_read) && read->block == op->block &&
            op_operand(read, 0) == op_operand(op, 0) && (!write || op_is_before(write, read));
      }
    }
    Effect effect = effect_of(op);
    if (effect != NO_EFFECT) note_access(&accesses, op);
    if (effect == CHANGES) note_access(&writes, op);
  }
}

static void compile_body(Emitter *emitter, const Scope *outer, Block *block, Body *body) {
  Arena *arena = emitter->arena;
  Function *function = emitter->function;
  Scope scope = {outer, block, {.arena = emitter->scratch}, 0, {.arena = emitter->scratch}};
  Ops ops = running_ops(emitter, block);
  for (int i = 0; i < ops.count; i++) {
    Values uses = uses_within(emitter->scratch, ops.items[i]);
    FOR_EACH(value, uses) map_put_index(&scope.last_uses, value, i);
  }
  *body = (Body){.instructions = NEW_ARRAY(arena, Instruction, ops.count), .count = ops.count - 1};
  if (owns_arguments(block)) {
    FOR_EACH(argument, block->args) schedule_release(emitter, &scope, body, argument, -1);
  }
  for (; scope.position < ops.count; scope.position++) {
    Op *op = ops.items[scope.position];
    Instruction *instruction = &body->instructions[scope.position];
    instruction->site = function->sites.count;
    vec_push(arena, &function->sites, instruction);
    instruction->first_port = function->port_count;
    function->port_count += op->operands.count + op->results.count;
    compile_operands(emitter, &scope, op, instruction);

    instruction->result_count = op->results.count;
    instruction->first_result = add_slots(emitter, op->results.count);
    assign_slots(emitter, op->results, instruction->first_result);
    instruction->last_uses = NEW_ARRAY(arena, int, op->results.count);
    FOR_EACH(result, op->results) {
      instruction->last_uses[result->index] =
          schedule_release(emitter, &scope, body, result, scope.position);
    }
    if (scope.position < body->count) bind_kernels(emitter, &scope, op, instruction);
  }
  find_write_backs(emitter->scratch, ops, body);
}

void compile_function(Compiler *compiler, Source *source) {
  Arena *scratch = arena_create(compiler->scratch);
  Emitter emitter = {compiler,          source,
                     &source->function, compiler->program->arena,
                     scratch,           {.arena = scratch},
                     {.arena = scratch}};
  assign_slots(&emitter, source->block->args, add_slots(&emitter, source->block->args.count));
  compile_body(&emitter, NULL, source->block, &source->function.body);
  arena_destroy(scratch);
}
