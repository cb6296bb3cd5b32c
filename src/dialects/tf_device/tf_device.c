#include "dialects/tf_device/tf_device.h"

#include "dialects/tf_executor/tf_executor.h"

int replicate_replicated_arg_count(const Op *replicate) {
  return op_operand_group(replicate, 0).count / (int)op_int(replicate, "n");
}

Values replicate_arg_operands(const Op *replicate, int arg) {
  int n = (int)op_int(replicate, "n"), replicated = replicate_replicated_arg_count(replicate);
  if (arg < replicated) return SUBLIST(replicate->operands, (ptrdiff_t)arg * n, n);
  return SUBLIST(op_operand_group(replicate, 1), arg - replicated, 1);
}

Value *replicate_arg_operand(const Op *replicate, int arg, int replica) {
  Values operands = replicate_arg_operands(replicate, arg);
  return operands.items[operands.count == 1 ? 0 : replica];
}

Op *replicate_of_arg(const Value *value) {
  Op *owner = block_parent(value->block);
  return op_is(owner, OP_TF_DEVICE_replicate) ? owner : NULL;
}

static Attr segment_sizes(Context *context, int replicated, int packed) {
  return attr_dense_int_array(context, DT_I32, INTS(replicated, packed));
}

Value *replicate_add_arg(Op *replicate, Values inputs, Type type) {
  Block *body = op_body(replicate, 0);
  int replicated = op_operand_group(replicate, 0).count;
  int position = body->args.count;
  if (inputs.count == 1) {
    op_add_operand(replicate, inputs.items[0]);
  } else {
    position = replicate_replicated_arg_count(replicate);
    FOR_EACH(input, inputs) op_insert_operand(replicate, replicated++, input);
  }
  op_set_attr(
      replicate, "operandSegmentSizes",
      segment_sizes(replicate->context, replicated, replicate->operands.count - replicated));
  return block_insert_arg(body, position, type, NULL);
}

static Op *build_with_blocks(Builder *builder, OpId id, int regions, NamedAttrs attrs) {
  Op *op = build_op(builder, id, NO_VALUES, NO_TYPES, attrs);
  while (op->regions.count < regions) op_add_region(op);
  FOR_EACH(region, op->regions) {
    Builder inside = builder_at_end(region_add_block(op->context, region, NO_TYPES), op->loc);
    build_op(&inside, OP_TF_DEVICE_return, NO_VALUES, NO_TYPES, NO_ATTRS);
  }
  return op;
}

Op *build_launch(Builder *builder, Str device) {
  return build_with_blocks(builder, OP_TF_DEVICE_launch, 1,
                           ATTRS({"device", attr_str(builder->context, device)}));
}

Op *build_cluster(Builder *builder) {
  return build_with_blocks(builder, OP_TF_DEVICE_cluster, 1, NO_ATTRS);
}

Op *build_parallel_execute(Builder *builder, int regions) {
  return build_with_blocks(builder, OP_TF_DEVICE_parallel_execute, regions, NO_ATTRS);
}

Op *build_replicate(Builder *builder, int64_t replicas) {
  return build_with_blocks(builder, OP_TF_DEVICE_replicate, 1,
                           ATTRS({"n", attr_i32(builder->context, replicas)},
                                 {"operandSegmentSizes", segment_sizes(builder->context, 0, 0)}));
}

Value *device_op_yield(Op *op, Value *value) {
  op_add_operand(op_body(op, 0)->last, value);
  if (op->id != OP_TF_DEVICE_replicate) // It may have surplus results, which stay last.
    return op_insert_result(op, block_yields(op_body(op, 0)).count - 1, value->type);
  Value *result = op_add_result(op, value->type);
  for (int64_t i = op_int(op, "n"); i > 1; i--) op_add_result(op, value->type);
  return result;
}

static int first_result_of(const Op *op, int region) {
  int start = 0;
  for (int i = 0; i < region; i++) start += block_yields(op_body(op, i)).count;
  return start;
}

Values parallel_execute_results(const Op *op, int region) {
  int start = first_result_of(op, region);
  return SUBLIST(op->results, start, block_yields(op_body(op, region)).count);
}

Value *parallel_result_of(Value *value) {
  Op *user = value_has_one_use(value) ? value->uses->op : NULL;
  Op *parallel = op_is(user, OP_TF_DEVICE_return) ? op_parent(user) : NULL;
  if (!op_is(parallel, OP_TF_DEVICE_parallel_execute)) return value;
  int region = 0;
  while (op_body(parallel, region) != user->block) region++;
  return parallel_execute_results(parallel, region).items[use_index(value->uses)];
}

Value *parallel_execute_yield(Op *op, int region, Value *value) {
  Value *result = op_insert_result(op, first_result_of(op, region + 1), value->type);
  op_add_operand(op_body(op, region)->last, value);
  return result;
}

// Any others have no uses.
static Values returned_results(const Op *op) {
  int count = (int)min_int(op->results.count, block_yields(op_body(op, 0)).count);
  return SUBLIST(op->results, 0, count);
}

void device_op_drop_surplus_results(Arena *scratch, Op *op) {
  bool *is_surplus = NEW_ARRAY(scratch, bool, op->results.count);
  for (int i = returned_results(op).count; i < op->results.count; i++) is_surplus[i] = true;
  op_erase_results(op, is_surplus);
}

void device_op_drop_forwarded_results(Arena *scratch, Op *op) {
  Op *end = op_body(op, 0)->last;
  bool *forwarded = NEW_ARRAY(scratch, bool, max_int(op->results.count, end->operands.count));
  FOR_EACH(result, returned_results(op)) {
    Value *value = op_operand(end, result->index);
    forwarded[result->index] = value_block(value) != end->block;
    if (forwarded[result->index]) value_replace_uses(result, value);
  }
  op_erase_operands(end, forwarded);
  op_erase_results(op, forwarded);
}

void device_op_adopt(Arena *scratch, Op *op, Ops ops) {
  FOR_EACH(member, ops) op_move_before(member, op_body(op, 0)->last);
  FOR_EACH(member, ops) {
    FOR_EACH(value, member->results) {
      Vec(Use *) outside = {0};
      FOR_USES(use, value)
        if (!op_contains(op, use->op)) vec_push(scratch, &outside, use);
      Value *result = outside.count ? device_op_yield(op, value) : NULL;
      FOR_EACH(use, outside) op_set_operand(use->op, use_index(use), result);
    }
  }
}

Op *launch_wrap(Op *op, Str device) {
  Builder builder = builder_before(op);
  Op *launch = build_launch(&builder, device), *end = op_body(launch, 0)->last;
  op_move_before(op, end);
  FOR_EACH(result, op->results)
    value_replace_uses_except(result, device_op_yield(launch, result), end);
  return launch;
}

Op *launch_wrapped_op(const Op *op) {
  return op_is(op, OP_TF_DEVICE_launch) ? block_wrapped_op(op_body(op, 0)) : NULL;
}

void device_op_dissolve(Op *op) {
  Block *body = op_body(op, 0);
  block_splice(op->block, op, body->first, body->last);
  FOR_EACH(result, returned_results(op))
    value_replace_uses(result, op_operand(body->last, result->index));
  op_erase(op);
}
