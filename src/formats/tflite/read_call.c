// Calls of subgraphs, whose types need not be just those of the caller's tensors.
#include "dialects/func/ids.h"
#include "dialects/tf/build.h"
#include "dialects/tf/ids.h"
#include "formats/tflite/reader.h"

static bool has_quantized(Types types) {
  FOR_EACH(type, types)
    if (is_quantized(type)) return true;
  return false;
}

static bool port_types(Reader *reader, FlatTable subgraph, int slot, int count, Types *types) {
  FlatTables tensors = flat_tables(subgraph, SUBGRAPH_TENSORS);
  Ints ports = flat_ints(reader->arena, subgraph, slot, DT_I32);
  if (ports.count != count) return fail(reader->error, "its subgraph has other inputs or outputs");
  FOR_EACH(port, ports) {
    vec_push(reader->arena, types,
             read_tensor_type(reader, tensors, flat_at(tensors, port), false));
    if (!vec_last(*types)) return false;
  }
  return true;
}

// The same bytes under another type.
static Values retyped(Arena *arena, Builder *builder, Values values, Types types) {
  Values results = {0};
  FOR_EACH(value, values) {
    Type type = types.items[results.count];
    if (!is_quantized(type) || value->type == type) {
      vec_push(arena, &results, tf_cast_if_needed(builder, value, type));
      continue;
    }
    Type sizes = type_of_rank(type_of_dtype(builder->context, DT_I32), 1);
    Value *shape = build(builder, OP_TFL_shape, VALUES(value), sizes, NO_ATTRS);
    vec_push(arena, &results, build(builder, OP_TFL_reshape, VALUES(value, shape), type, NO_ATTRS));
  }
  return results;
}

bool call_subgraph(Reader *reader, Builder *builder, int64_t index, Values arguments, Types results,
                   Values *values) {
  Arena *arena = reader->arena;
  Op *func = subgraph_function(reader, index);
  if (!func) return false;
  if (!has_quantized(types_of(arena, arguments)) && !has_quantized(results)) {
    *values = build_op(builder, OP_TF_StatefulPartitionedCall, arguments, results,
                       ATTRS({"f", symbol_ref(func)}))
                  ->results;
    return true;
  }
  // TensorFlow's call takes no quantized types, and MLIR's takes only the callee's own.
  FlatTable subgraph = flat_at(reader->subgraphs, index);
  Types inputs = {0}, outputs = {0};
  if (!port_types(reader, subgraph, SUBGRAPH_INPUTS, arguments.count, &inputs) ||
      !port_types(reader, subgraph, SUBGRAPH_OUTPUTS, results.count, &outputs))
    return false;
  Op *call = build_op(builder, OP_FUNC_call, retyped(arena, builder, arguments, inputs), outputs,
                      ATTRS({"callee", symbol_ref(func)}));
  *values = retyped(arena, builder, call->results, results);
  return true;
}
