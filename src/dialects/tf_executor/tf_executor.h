// Working with dataflow graphs.
//
//   %r = tf_executor.graph {
//     %x, %done = tf_executor.island(%control) wraps "tf.Abs"(%a) : ...
//     tf_executor.fetch %x, %done : tensor<f32>, !tf_executor.control
//   }
//
// The nodes of a graph are islands and TF1's control flow ops, in an order that has definitions
// first. A node's control operands follow its data operands, and its control result is its last.
#pragma once

#include "dialects/tf_executor/ids.h"
#include "ir/ir.h"

Type control_type(Context *context);
// Ties a NextIteration.Source to its Sink.
Type token_type(Context *context);
static inline bool type_is_control(Type type) { return type_is_named(type, "tf_executor.control"); }
static inline bool type_is_token(Type type) { return type_is_named(type, "tf_executor.token"); }

Values node_data_operands(const Op *node);
Values node_control_operands(const Op *node);
// For a node that has a control result: any but NextIteration.Sink and fetch.
static inline Value *node_control(const Op *node) { return vec_last(node->results); }
static inline Values node_outputs(const Op *node) {
  return SUBLIST(node->results, 0, node->results.count - 1);
}
// The nodes of its graph whose results `node` uses, also from within its regions. A node appears
// once for each use.
Ops node_inputs(Arena *arena, const Op *node);

// A graph with an empty block, which the caller ends with a fetch.
Op *build_graph(Builder *builder, Types results);
static inline Op *graph_fetch(const Op *graph) { return op_body(graph, 0)->last; }
// The graph that is all of the function's body, or NULL.
Op *func_graph(const Op *func);
// Replaces a graph that has only islands by their ops, in order.
void graph_dissolve(Op *graph);

// An island with an empty block, which the caller ends with a yield.
Op *build_island(Builder *builder, Types outputs, Values controls);
// A whole island around `op`, which may be detached, at the op's location. The island's outputs
// take over the uses of the op's results.
Op *island_wrap(Builder *builder, Op *op, Values controls);
static inline Op *island_yield(const Op *island) { return op_body(island, 0)->last; }
// The one op of a block whose terminator hands on just that op's results, or NULL.
Op *block_wrapped_op(const Block *block);
// The same for an island. NULL for any other op.
Op *island_wrapped_op(const Op *island);

static inline Op *source_sink(const Op *source) { return op_result(source, 1)->uses->op; }
static inline Op *sink_source(const Op *sink) { return op_operand(sink, 0)->op; }
