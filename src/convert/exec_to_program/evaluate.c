// An op is folded by running it: a copy goes into a block of its own, with its operands as
// constants, and the block is lowered, compiled and run like the body of any function.
#include "convert/exec_to_program/evaluate.h"

#include "convert/exec_to_program/compile.h"
#include "convert/to_exec/lower.h"
#include "dialects/exec/exec.h"
#include "ir/weights.h"
#include "runtime/runner.h"

// What the values on the way to a result may take, beyond a multiple of the result's own limit.
enum { INNER_ALLOWANCE = 1 << 16, INNER_FACTOR = 8 };
enum { WORTH_KEEPING = 256 };

static bool can_be_read(Attr operand, int64_t max_bytes) {
  if (!attr_is(operand, ATTR_DENSE)) return false;
  int64_t size = dim_multiply(dense_count(operand), (int64_t)dtype_size(dense_dtype(operand)));
  return !operand->is_splat || (size >= 0 && size <= max_bytes);
}

static Block *isolate(Op *op, Attrs operands, Arena *arena) {
  Block *block = block_create(op->context, NO_TYPES);
  Builder builder = builder_at_end(block, op->loc);
  Values constants = {0};
  FOR_EACH(operand, operands) vec_push(arena, &constants, exec_const(&builder, operand));
  OpState state = {op->info, op->loc, constants, types_of(arena, op->results),
                   .attrs = op->attrs->entries};
  Op *copy = builder_insert(&builder, op_create(op->context, &state));
  build_op(&builder, OP_EXEC_yield, copy->results, NO_TYPES, NO_ATTRS);
  return block;
}

static bool is_all_pure(const Block *block) {
  FOR_OPS(op, block) {
    if (!op_is_pure(op) && !op_is(op, OP_EXEC_assert)) return false;
  }
  return true;
}

static bool fits_type(const Tensor *tensor, Type type) {
  return type_is_tensor(type) && tensor->dtype == type_dtype(type) &&
         shapes_compatible(type, type_with_dims(type, dims_of(tensor)));
}

static bool run_block(Block *block, Arena *arena, int64_t max_bytes, Tensor *outputs) {
  Function *function;
  Program *program = compile_block(arena, block, &function);
  Error error;
  if (!cpu_choose_level(&program->cpu, &error) || !program_prepare(program, function, &error))
    return false;
  Runner *runner = runner_create(arena, program);
  runner->never_plans = true;
  runner->max_result_size = (size_t)max_bytes;
  return runner_call(runner, function, NULL, outputs, &error);
}

// Weights are reshaped and transposed without a copy. NULL if `value` is anything else.
static Attr fold_layout(Arena *scratch, const Value *value) {
  const Op *op = value->op;
  Attr weights = op->operands.count ? value_dense(op_operand(op, 0)) : NULL;
  if (!holds_weights(weights) || !type_is_tensor(value->type) ||
      type_element(value->type) != type_element(weights->type) ||
      type_element_count(value->type) != dense_count(weights))
    return NULL;
  if (op->id == OP_EXEC_reshape || op->id == OP_EXEC_expand_dims || op->id == OP_EXEC_squeeze)
    return dense_reshape(weights, value->type);
  Ints order;
  return op->id == OP_EXEC_transpose && value_ints(scratch, op_operand(op, 1), &order)
             ? weights_transposed(weights, order)
             : NULL;
}

static bool evaluate(Op *op, Attrs operands, int64_t max_bytes, Arena *arena, Attr *results) {
  int64_t inner_limit = min_int(max_bytes, INT64_C(1) << 48) * INNER_FACTOR + INNER_ALLOWANCE;
  FOR_EACH(operand, operands) {
    if (!can_be_read(operand, inner_limit)) return false;
  }
  Block *block = isolate(op, operands, arena);
  lower_to_exec(block, arena);
  Attr rearranged = op->results.count == 1 ? fold_layout(arena, op_operand(block->last, 0)) : NULL;
  if (rearranged && rearranged->type == result_type(op, 0) &&
      (int64_t)rearranged->size <= max_bytes) {
    results[0] = rearranged;
    return true;
  }
  Tensor *outputs = NEW_ARRAY(arena, Tensor, op->results.count);
  if (!is_all_pure(block) || !run_block(block, arena, inner_limit, outputs)) return false;
  for (int i = 0; i < op->results.count; i++) {
    max_bytes -= (int64_t)tensor_size(&outputs[i]);
    if (max_bytes < 0 || !fits_type(&outputs[i], result_type(op, i))) return false;
  }
  for (int i = 0; i < op->results.count; i++)
    results[i] = attr_dense_tensor(op->context, &outputs[i]);
  return true;
}

// Where the result of an op on weights is kept. NULL for any other op.
static Attr *kept_result(Arena *arena, const Op *op, Attrs operands, int64_t max_bytes) {
  if (op->results.count != 1 || !operands.count || !operands.items[0] ||
      operands.items[0]->size < WORTH_KEEPING)
    return NULL;
  Context *context = op->context;
  Attrs inputs = {0};
  vec_extend(arena, &inputs,
             ATTR_LIST(attr_string(context, op_name(op)), op->attrs, attr_type(result_type(op, 0)),
                       attr_i64(context, max_bytes)));
  vec_extend(arena, &inputs, operands);
  return attr_derived_from(context, inputs);
}

bool exec_evaluate(Op *op, Attrs operands, int64_t max_bytes, Attr *results) {
  if (op->regions.count || !op->results.count || !op_is_pure(op)) return false;
  Context *context = op->context;
  Arena *arena = arena_create(context->arena);
  Listener *listener = context->listener;
  context->listener = NULL;
  Attr *kept = kept_result(arena, op, operands, max_bytes);
  bool succeeded =
      (kept && *kept) || evaluate(op, operands, max_bytes, arena, kept ? kept : results);
  if (kept && succeeded) *results = *kept;
  context->listener = listener;
  arena_destroy(arena);
  return succeeded;
}
