// Building, reading and taking apart graphs and islands.
#include "dialects/tf_executor/tf_executor.h"

Type control_type(Context *context) {
  return type_dialect(context, "tf_executor.control", NO_TYPES, NULL);
}

Type token_type(Context *context) {
  return type_dialect(context, "tf_executor.token", NO_TYPES, NULL);
}

Values node_data_operands(const Op *node) {
  int count = 0;
  while (count < node->operands.count && !type_is_control(operand_type(node, count))) count++;
  return SUBLIST(node->operands, 0, count);
}

Values node_control_operands(const Op *node) {
  int start = node_data_operands(node).count;
  return SUBLIST(node->operands, start, node->operands.count - start);
}

static void add_producers(Arena *arena, Ops *inputs, const Op *user, const Block *graph) {
  FOR_EACH(operand, user->operands)
    if (operand->op && operand->op->block == graph) vec_push(arena, inputs, operand->op);
}

Ops node_inputs(Arena *arena, const Op *node) {
  Ops inputs = {0};
  add_producers(arena, &inputs, node, node->block);
  FOR_NESTED_OPS(op, node) add_producers(arena, &inputs, op, node->block);
  return inputs;
}

Op *build_graph(Builder *builder, Types results) {
  Op *graph = build_op(builder, OP_TF_EXECUTOR_graph, NO_VALUES, results, NO_ATTRS);
  region_add_block(builder->context, op_region(graph, 0), NO_TYPES);
  return graph;
}

Op *func_graph(const Op *func) {
  if (!region_has_one_block(op_region(func, 0))) return NULL;
  Block *body = op_body(func, 0);
  return op_is(body->first, OP_TF_EXECUTOR_graph) && body->first->next == body->last ? body->first
                                                                                     : NULL;
}

void graph_dissolve(Op *graph) {
  Op *fetch = graph_fetch(graph);
  for (Op *island = op_body(graph, 0)->first; island != fetch; island = island->next) {
    Op *yield = island_yield(island);
    for (int i = 0; i < yield->operands.count; i++)
      value_replace_uses(op_result(island, i), op_operand(yield, i));
    block_splice(graph->block, graph, op_body(island, 0)->first, yield);
  }
  op_replace(graph, node_data_operands(fetch));
}

// Most nodes have few results, and an import makes one island for each node.
enum { FEW_RESULTS = 8 };

Op *build_island(Builder *builder, Types outputs, Values controls) {
  Type few[FEW_RESULTS];
  Types results = {few, 0, FEW_RESULTS};
  vec_extend(builder->context->arena, &results, outputs);
  vec_push(builder->context->arena, &results, control_type(builder->context));
  Op *island = build_op(builder, OP_TF_EXECUTOR_island, controls, results, NO_ATTRS);
  region_add_block(builder->context, op_region(island, 0), NO_TYPES);
  return island;
}

Op *island_wrap(Builder *builder, Op *op, Values controls) {
  Type few[FEW_RESULTS];
  Types outputs = {few, 0, FEW_RESULTS};
  FOR_EACH(result, op->results) vec_push(op->context->arena, &outputs, result->type);
  Builder outside = *builder;
  outside.loc = op->loc;
  Op *island = build_island(&outside, outputs, controls);
  for (int i = 0; i < outputs.count; i++)
    value_replace_uses(op_result(op, i), op_result(island, i));
  Builder inside = builder_at_end(op_body(island, 0), op->loc);
  op_insert(op, inside.block, NULL);
  build_op(&inside, OP_TF_EXECUTOR_yield, op->results, NO_TYPES, NO_ATTRS);
  return island;
}

Op *block_wrapped_op(const Block *block) {
  Op *op = block->first, *terminator = block->last;
  bool is_alone = op && op->next == terminator;
  return is_alone && values_equal(op->results, terminator->operands) ? op : NULL;
}

Op *island_wrapped_op(const Op *island) {
  return op_is(island, OP_TF_EXECUTOR_island) ? block_wrapped_op(op_body(island, 0)) : NULL;
}
