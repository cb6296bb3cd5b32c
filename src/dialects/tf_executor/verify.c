// Verifiers of graphs and their nodes.
#include "dialects/tf_executor/verify.h"

#include <inttypes.h>

#include "dialects/tf_executor/hooks.h"
#include "dialects/tf_executor/tf_executor.h"

static bool can_broadcast(Type a, Type b) {
  if (!type_is_shaped(a) || !type_is_shaped(b)) return false;
  // Equal dtypes cover refs, and resources and variants whose subtypes differ.
  bool same_elements =
      a->element == b->element || (type_dtype(a) && type_dtype(a) == type_dtype(b));
  return same_elements && type_broadcast(a, type_with_element(b, a->element));
}

bool passes_data_to(const Op *op, int result) {
  return can_broadcast(operand_type(op, 0), result_type(op, result));
}

bool verify_controls_last(const Op *op) {
  for (int i = node_data_operands(op).count; i < op->operands.count; i++)
    if (!type_is_control(operand_type(op, i)))
      return op_error(op, "found non-control operand #%d after control operand", i);
  return true;
}

static bool verify_fetched_types(const Op *graph, const Op *fetch) {
  int count = graph->results.count, data_count = node_data_operands(fetch).count;
  if (fetch->operands.count < count)
    return op_error(fetch, "does not have enough operands to cover the graph returned values");
  for (int i = 0; i < data_count; i++) {
    if (i >= count) return op_error(fetch, "operand #%d does not have a graph results to bind", i);
    if (operand_type(fetch, i) != result_type(graph, i))
      return op_error(fetch, "operand #%d type mismatch graph results ('%s' != '%s')", i,
                      type_text(result_type(graph, i)), type_text(operand_type(fetch, i)));
  }
  return data_count == count ||
         op_error(fetch, "operand #%d is a control type, can't be bound to a graph result",
                  data_count);
}

bool verify_graph(Op *graph) {
  Block *body = op_body(graph, 0);
  if (!body->first) return op_error(graph, "expects a non-empty block");
  FOR_OPS(node, body) {
    if (node->info->dialect != graph->info->dialect)
      return op_error(node, "unallowed inside a tf_executor.graph region");
    if (node->id == OP_TF_EXECUTOR_graph)
      return op_error(node, "unallowed directly inside another tf_executor.graph");
  }
  if (body->last->id != OP_TF_EXECUTOR_fetch)
    return op_error(body->last, "invalid tf_executor.graph terminator, fetch expected");
  return verify_fetched_types(graph, body->last);
}

bool verify_island(Op *island) {
  Block *body = op_body(island, 0);
  if (!body->first) return op_error(island, "expects a non-empty block");
  if (body->args.count) return op_error(island, "expects body without any arguments");
  Op *yield = body->last;
  if (yield->id != OP_TF_EXECUTOR_yield)
    return op_error(yield, "invalid tf_executor.island terminator, yield expected");
  int count = node_outputs(island).count;
  if (yield->operands.count != count)
    return op_error(yield, "has %d operand, but island returns %d", yield->operands.count, count);
  for (int i = 0; i < count; i++)
    if (operand_type(yield, i) != result_type(island, i))
      return op_error(yield, "operand #%d type mismatch island results", i);
  int first_control = node_data_operands(yield).count;
  return first_control == count ||
         op_error(yield, "unexpected control type for operand #%d", first_control);
}

// A ref may become a plain tensor on its way through a node, but not the reverse.
static bool verify_flow(const Op *op, Type from, Type to, const char *broadcast_complaint) {
  if (to->element->is_ref && !from->element->is_ref)
    return op_error(op, "expects same operand and output element type but got '%s' vs '%s'",
                    type_text(from), type_text(to));
  return can_broadcast(from, to) || op_error(op, "%s but got '%s' vs '%s'", broadcast_complaint,
                                             type_text(from), type_text(to));
}

static bool verify_tensor(const Op *op, Type type, const char *role) {
  return type_is_tensor(type) ||
         op_error(op, "expects %s to have tensor type but got '%s'", role, type_text(type));
}

bool verify_switch_n(Op *op) {
  int64_t count = op_int(op, "num_outs");
  if (count != node_outputs(op).count)
    return op_error(op, "expect `num_outs` (%" PRId64 ") results but got %d", count,
                    node_outputs(op).count);
  Type data = operand_type(op, 0);
  if (!verify_tensor(op, data, "data operand")) return false;
  FOR_EACH(output, node_outputs(op))
    if (!verify_tensor(op, output->type, "outputs") ||
        !verify_flow(op, data, output->type,
                     "expects data operand to be broadcastable with all output types"))
      return false;
  return true;
}

bool verify_merge(Op *op) {
  if (!op->operands.count) return op_error(op, "expects at least one operand");
  Values inputs = node_data_operands(op);
  if (!inputs.count) return op_error(op, "expects a non-control input");
  FOR_EACH(input, inputs)
    if (!verify_tensor(op, input->type, "data operands") ||
        !verify_flow(op, input->type, result_type(op, 0),
                     "expects all operands to be broadcastable with output type"))
      return false;
  return true;
}

bool verify_source(Op *source) {
  if (!value_has_one_use(op_result(source, 1)))
    return op_error(source, "expects a single user for produced token");
  return source_sink(source)->id == OP_TF_EXECUTOR_NextIteration_Sink ||
         op_error(source, "token should be consumed by a sink op");
}

bool verify_sink(Op *sink) {
  Op *source = sink_source(sink);
  if (!op_is(source, OP_TF_EXECUTOR_NextIteration_Source))
    return op_error(sink, "expects a token %sproduced by a tf_executor.NextIteration.Source op",
                    source ? "" : "directly ");
  if (result_type(source, 0) != operand_type(sink, 1))
    return op_error(
        sink, "input type '%s' mismatch the tf_executor.NextIteration.Source output type: '%s'",
        type_text(operand_type(sink, 1)), type_text(result_type(source, 0)));
  return true;
}
