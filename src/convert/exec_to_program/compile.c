// Turns the blocks of a function into instructions.
#include "dialects/exec/exec.h"
#include "dialects/func/func.h"
#include "runtime/overlap/kernels.h"
#include "runtime/runner.h"
#include "runtime/weights.h"

// A block that is being compiled.
typedef struct Scope {
  const struct Scope *outer;
  Block *block;
  PtrMap last_uses; // For each value, the position of the last op to use it, in its regions or not.
  int position;
  PtrMap use_counts; // Of the op at `position`, likewise.
} Scope;

typedef struct {
  Program *program;
  Function *function;
  Arena *scratch;
  PtrMap slots, constants;
} Compiler;

static int add_slots(Compiler *compiler, int count) {
  compiler->function->slot_count += count;
  return compiler->function->slot_count - count;
}

static void assign_slots(Compiler *compiler, Values values, int first) {
  FOR_EACH(value, values) map_put_index(&compiler->slots, value, first++);
}

static int slot_of(const Compiler *compiler, const Value *value) {
  return (int)map_get_index(&compiler->slots, value);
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

static void compile_operands(Compiler *compiler, Scope *scope, Op *op, Instruction *instruction) {
  Values uses = uses_within(compiler->scratch, op);
  FOR_EACH(value, uses) map_put_index(&scope->use_counts, value, 0);
  FOR_EACH(value, uses) {
    map_put_index(&scope->use_counts, value, map_get_index(&scope->use_counts, value) + 1);
  }
  instruction->operand_count = op->operands.count;
  instruction->operands = NEW_ARRAY(compiler->program->arena, Operand, op->operands.count);
  for (int i = 0; i < op->operands.count; i++) {
    Value *value = op_operand(op, i);
    const Slot *constant = map_get(&compiler->constants, value);
    bool is_only_use = map_get_index(&scope->use_counts, value) == 1;
    instruction->operands[i] = (Operand){constant, slot_of(compiler, value),
                                         !constant && is_only_use && may_take(scope, value)};
  }
}

static const void *prepare(Compiler *compiler, const Instruction *instruction,
                           const Kernel *kernel) {
  if (!kernel || !kernel->prepare) return NULL;
  Tensor **in = NEW_ARRAY(compiler->scratch, Tensor *, instruction->operand_count);
  for (int i = 0; i < instruction->operand_count; i++) {
    const Slot *constant = instruction->operands[i].constant;
    in[i] = NEW(compiler->scratch, Tensor);
    if (constant) *in[i] = constant->tensor;
  }
  return kernel->prepare(&(Call){.op = instruction->op,
                                 .in = in,
                                 .in_count = instruction->operand_count,
                                 .cpu = &compiler->program->cpu,
                                 .shared = &compiler->program->prepared,
                                 .weights = compiler->program->weights,
                                 .arena = compiler->program->arena});
}

static void prepare_kernels(Compiler *compiler, Instruction *instruction) {
  Program *program = compiler->program;
  const Op *op = instruction->op;
  // Folded values must not depend on the processor, and those of a transposition cannot.
  instruction->tuned =
      program->is_plain && !op_is(op, OP_EXEC_transpose) ? NULL : tuned_kernel(op->id);
  const Instruction *earlier = map_get(&program->prepared_ops, op);
  instruction->prepared =
      earlier ? earlier->prepared : prepare(compiler, instruction, instruction->kernel);
  instruction->tuned_prepared =
      earlier ? earlier->tuned_prepared : prepare(compiler, instruction, instruction->tuned);
  if (!program->weights || (!instruction->prepared && !instruction->tuned_prepared)) return;
  map_put(&program->prepared_ops, op, instruction);
  weights_free_packed(program->weights);
}

// Without a constant operand, an op is prepared alike wherever it stands.
static void prepare_ahead(Compiler *compiler, const Op *op) {
  Program *program = compiler->program;
  if (is_plugin_op(op) || !plain_kernel(op->id) || map_has(&program->prepared_ops, op)) return;
  for (int i = 0; i < op->operands.count; i++)
    if (value_dense(op_operand(op, i)) || op_is(op_operand(op, i)->op, OP_EXEC_resource)) return;
  Instruction *instruction = NEW(program->arena, Instruction);
  *instruction = (Instruction){.op = op,
                               .kernel = plain_kernel(op->id),
                               .operands = NEW_ARRAY(program->arena, Operand, op->operands.count),
                               .operand_count = op->operands.count};
  prepare_kernels(compiler, instruction);
}

static void compile_body(Compiler *compiler, const Scope *outer, Block *block, Body *body);

static void compile_regions(Compiler *compiler, const Scope *scope, Op *op,
                            Instruction *instruction) {
  if (op_is(op, OP_EXEC_while)) {
    // The loop's state stays in its results' slots throughout.
    assign_slots(compiler, op_body(op, 0)->args, instruction->first_result);
    assign_slots(compiler, op_body(op, 1)->args, instruction->first_result);
    instruction->first_staging = add_slots(compiler, op->results.count + 1);
  }
  if (op_is(op, OP_EXEC_pipeline))
    instruction->first_staging = add_slots(compiler, PIPELINE_WINDOWS);
  instruction->bodies = NEW_ARRAY(compiler->program->arena, Body, op->regions.count);
  for (int i = 0; i < op->regions.count; i++)
    compile_body(compiler, scope, op_body(op, i), &instruction->bodies[i]);
}

static void note_effects(Function *function, const Op *op) {
  for (int i = 0; i < op->info->effect_count; i++) {
    const EffectDecl *effect = &op->info->effects[i];
    function->reads_state |= effect->group && effect->kind == EFFECT_READ;
    function->writes_state |= effect->group && effect->kind == EFFECT_WRITE;
  }
}

static bool bind_callee(Compiler *compiler, const Op *op, Instruction *instruction) {
  Op *func = op_callee(op, "callee");
  if (!func || !func_return(func) || func_body(func)->args.count != op->operands.count ||
      func_return(func)->operands.count != op->results.count)
    return false;
  Function *callee = program_declare(compiler->program, func);
  vec_push(compiler->program->arena, &compiler->function->callees, callee);
  instruction->callee = callee;
  return true;
}

static bool bind_branches(Compiler *compiler, const Op *op, Instruction *instruction) {
  int inputs = 0, outputs = 0;
  FOR_EACH(name, op_attr(op, "callees")->items) {
    Op *func = symbol_lookup(op, name);
    if (!op_is(func, OP_FUNC_func) || !func_return(func)) return false;
    Function *branch = program_declare(compiler->program, func);
    vec_push(compiler->program->arena, &compiler->function->callees, branch);
    vec_push(compiler->program->arena, &instruction->branches, branch);
    if (op_is(op, OP_EXEC_streams) && branch->effect == CHANGES) return false;
    inputs += function_input_count(branch);
    outputs += function_output_count(branch);
  }
  if (op_is(op, OP_EXEC_pipeline)) return pipeline_fits(op, instruction);
  return inputs == op->operands.count && outputs == op->results.count;
}

static void bind_kernels(Compiler *compiler, const Scope *scope, Op *op, Instruction *instruction) {
  Program *program = compiler->program;
  bool has_branches =
      op_is(op, OP_EXEC_parallel) || op_is(op, OP_EXEC_streams) || op_is(op, OP_EXEC_pipeline);
  instruction->kernel =
      is_plugin_op(op) ? ((const ForeignOp *)op->info)->kernel : plain_kernel(op->id);
  if (!instruction->kernel ||
      (op_is(op, OP_EXEC_call) && !bind_callee(compiler, op, instruction)) ||
      (has_branches && !bind_branches(compiler, op, instruction))) {
    vec_push(program->arena, &compiler->function->unsupported, op);
    return;
  }
  prepare_kernels(compiler, instruction);
  for (const Op *holder; (holder = weights_next_holder(program->weights));)
    prepare_ahead(compiler, holder);
  instruction->is_pure = op_has_trait(op, TRAIT_PURE);
  note_effects(compiler->function, op);
  compile_regions(compiler, scope, op, instruction);
}

static const Slot *constant_of(Program *program, const Op *op) {
  if (op_is(op, OP_EXEC_resource)) return program_resource(program, op);
  Attr dense = op->results.count == 1 ? value_dense(op_result(op, 0)) : NULL;
  return dense ? program_constant(program, dense) : NULL;
}

// The ops of the block that are not constants.
static Ops running_ops(Compiler *compiler, Block *block) {
  Ops ops = {0};
  FOR_OPS(op, block) {
    const Slot *constant = constant_of(compiler->program, op);
    if (constant)
      map_put(&compiler->constants, op_result(op, 0), constant);
    else
      vec_push(compiler->scratch, &ops, op);
  }
  return ops;
}

// Releases the value after its last use, which is at `position` if it has none. Returns where.
static int schedule_release(Compiler *compiler, const Scope *scope, Body *body, const Value *value,
                            int position) {
  int last = (int)max_int(map_get_index(&scope->last_uses, value), position);
  SlotList *list = last < 0 ? &body->unused : &body->instructions[last].dying;
  vec_push(compiler->program->arena, list, slot_of(compiler, value));
  return last;
}

static void compile_body(Compiler *compiler, const Scope *outer, Block *block, Body *body) {
  Arena *arena = compiler->program->arena;
  Function *function = compiler->function;
  Scope scope = {outer, block, {.arena = compiler->scratch}, 0, {.arena = compiler->scratch}};
  Ops ops = running_ops(compiler, block);
  for (int i = 0; i < ops.count; i++) {
    Values uses = uses_within(compiler->scratch, ops.items[i]);
    FOR_EACH(value, uses) map_put_index(&scope.last_uses, value, i);
  }
  *body = (Body){.instructions = NEW_ARRAY(arena, Instruction, ops.count), .count = ops.count - 1};
  if (owns_arguments(block)) {
    FOR_EACH(argument, block->args) schedule_release(compiler, &scope, body, argument, -1);
  }
  for (; scope.position < ops.count; scope.position++) {
    Op *op = ops.items[scope.position];
    Instruction *instruction = &body->instructions[scope.position];
    instruction->op = op;
    instruction->site = function->sites.count;
    vec_push(arena, &function->sites, instruction);
    instruction->first_port = function->port_count;
    function->port_count += op->operands.count + op->results.count;
    compile_operands(compiler, &scope, op, instruction);

    instruction->result_count = op->results.count;
    instruction->first_result = add_slots(compiler, op->results.count);
    assign_slots(compiler, op->results, instruction->first_result);
    instruction->last_uses = NEW_ARRAY(arena, int, op->results.count);
    FOR_EACH(result, op->results) {
      instruction->last_uses[result->index] =
          schedule_release(compiler, &scope, body, result, scope.position);
    }
    if (scope.position < body->count) bind_kernels(compiler, &scope, op, instruction);
  }
}

void compile_function(Program *program, Function *function, Block *block) {
  Arena *scratch = arena_create(program->arena);
  Compiler compiler = {program, function, scratch, {.arena = scratch}, {.arena = scratch}};
  assign_slots(&compiler, block->args, add_slots(&compiler, block->args.count));
  compile_body(&compiler, NULL, block, &function->body);
  arena_destroy(scratch);
}
