#include "exec/result_types.h"

#include "runtime/runner.h"

static bool describe_operand(Arena *arena, const Value *value, Tensor *tensor, Error *error) {
  Attr dense = value_dense(value);
  if (dense && (!dense->is_splat || dense_count(dense) <= MAX_LISTED_ELEMENTS / 16))
    return dense_to_tensor(arena, dense, tensor, error);
  tensor->dtype = type_dtype(value->type);
  return shape_from_dims(value->type->dims, &tensor->shape, error);
}

static bool plan_alone(Runner *runner, const Instruction *instruction, Tensor **ports,
                       Error *error) {
  jmp_buf unwind;
  runner->unwind = &unwind;
  switch (setjmp(unwind)) {
  case 0: {
    Call call = call_of(runner, instruction, ports);
    call_plan(&call);
    return true;
  }
  case UNWIND_NEEDS_DATA: return fail(error, "its shape depends on the values of the inputs");
  default: *error = runner->error; return false;
  }
}

bool exec_result_types(Arena *arena, const Op *op, Types *types, Error *error) {
  int in_count = op->operands.count, count = in_count + op->results.count;
  Instruction instruction = {op, plain_kernel(op->id), .operand_count = in_count,
                             .result_count = op->results.count, .is_pure = true};
  if (!instruction.kernel || instruction.kernel->prepare)
    return fail(error, "its shape is unknown");
  Tensor **ports = NEW_ARRAY(arena, Tensor *, count);
  for (int i = 0; i < count; i++) {
    ports[i] = &NEW(arena, Slot)->tensor;
    if (i < in_count && !describe_operand(arena, op_operand(op, i), ports[i], error)) return false;
  }
  Runner *runner = runner_create(arena, program_create_plain(arena));
  bool succeeded = plan_alone(runner, &instruction, ports, error);
  runner_end_kernel(runner);
  *types = NO_TYPES;
  for (int i = in_count; succeeded && i < count; i++)
    vec_push(arena, types,
             type_tensor(type_of_dtype(op->context, ports[i]->dtype), dims_of(ports[i])));
  return succeeded;
}
