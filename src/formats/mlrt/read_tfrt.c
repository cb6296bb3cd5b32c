// TFRT's ops, for the tracer. The order of a block keeps every dependency, so chains are dropped.
#include "dialects/tf/node_def.h"
#include "dialects/tfrt/tfrt.h"
#include "formats/mlrt/reader.h"
#include "wire/proto_text.h"

static bool *find_non_tensors(Arena *arena, Values values) {
  bool *found = NEW_ARRAY(arena, bool, values.count);
  for (int i = 0; i < values.count; i++)
    found[i] = is_chain(values.items[i]) || type_is_named(values.items[i]->type, CORERT_HANDLER);
  return found;
}

void drop_chains(Arena *arena, Op *func) {
  FOR_NESTED_OPS(op, func) op_erase_operands(op, find_non_tensors(arena, op->operands));
  FOR_NESTED_OPS(op, func) op_erase_results(op, find_non_tensors(arena, op->results));
  if (!region_has_one_block(op_region(func, 0))) return;
  if (op_is(func_body(func)->last, OP_TFRT_return))
    op_set_kind(func_body(func)->last, OP_FUNC_return);
  func_erase_args(func, find_non_tensors(arena, func_body(func)->args));
  Attrs dicts = {0};
  Types results = func_type(func)->results;
  for (int i = 0; i < results.count; i++)
    if (!type_is_named(results.items[i], TFRT_CHAIN))
      vec_push(arena, &dicts, func_result_attrs(func, i));
  func_update_type(func);
  func_set_all_result_attrs(func, dicts);
}

static bool trace_kernel(Reader *reader, Builder *builder, const Op *op, Values operands,
                         Values *results) {
  Arena *arena = reader->arena;
  Str name = op_string(op, "op_name");
  Attr functions = op_attr(op, "op_func_attrs");
  if (!str_consume(&name, "tf.") || (functions && functions->entries.count))
    return op_error(op, "runs %s, which cannot be run", attr_text(op_attr(op, "op_name")));
  AttrEntries entries = {0};
  FOR_EACH(attr, op_attr(op, "op_attrs")->entries)
    if (!export_attr(arena, attr.name, attr_from_corert(arena, attr.value), &entries))
      return op_error(op, "has the attribute '%s', which no kernel takes", attr.name);
  Tf__Node *node = PROTO_NEW(arena, tf__node);
  node->op = str_copy(arena, name);
  node->name = (char *)loc_node_name(op->loc, node->op);
  node->device = str_copy(arena, tf_device(op));
  node->attr = entries.items;
  node->n_attr = (size_t)entries.count;
  return trace_node(reader, builder, op, node, operands, results);
}

// One string stands for all.
static bool trace_strings(Reader *reader, Builder *builder, const Op *op, Values *results) {
  Ints dims = op_ints(reader->arena, op, "shape");
  Strs strings = {0};
  FOR_EACH(item, op_attr(op, "value")->items) vec_push(reader->arena, &strings, item->text);
  FOR_EACH(dim, dims)
    if (dim < 0) return op_error(op, "has a negative dimension");
  Type type = type_tensor(type_of_dtype(op->context, DT_STRING), dims);
  int64_t count = type_element_count(type);
  if (count != strings.count && (strings.count != 1 || count < 1))
    return op_error(op, "has %d strings, which do not fit its shape", strings.count);
  Attr value =
      strings.count == 1 ? attr_splat(type, strings.items) : attr_dense(type, strings.items);
  *results = tf_const(builder, value)->op->results;
  return true;
}

bool trace_tfrt_op(Reader *reader, Builder *builder, const Op *op, Values operands,
                   Values *results) {
  switch (op->id) {
  case OP_TFRT_new_chain:
  case OP_TFRT_merge_chains:
  case OP_CORERT_get_op_handler: return true;
  case OP_CORERT_executeop:
  case OP_CORERT_executeop_seq:
  case OP_TFRT_FALLBACK_ASYNC_executeop:
  case OP_TFRT_FALLBACK_ASYNC_executeop_seq:
    return trace_kernel(reader, builder, op, operands, results);
  case OP_CORERT_const_dense_tensor:
  case OP_TFRT_FALLBACK_ASYNC_const_dense_tensor:
    *results = tf_const(builder, op_attr(op, "value"))->op->results;
    return true;
  case OP_CORERT_const_string_tensor:
  case OP_TFRT_FALLBACK_ASYNC_const_string_tensor:
    return trace_strings(reader, builder, op, results);
  case OP_TFRT_FALLBACK_ASYNC_copy_if_small:
    while (results->count < op->results.count) vec_push(reader->arena, results, operands.items[0]);
    return true;
  case OP_CORERT_tensorhandle_to_int32:
  case OP_TFRT_FALLBACK_ASYNC_fallback_tensor_to_corert_tensorhandle:
  case OP_TFRT_FALLBACK_ASYNC_corert_tensorhandle_to_fallback_tensor:
    *results = operands;
    return true;
  case OP_TFRT_while:
    if (!trace_while(reader, builder, op, operands, results)) return false;
    results->count--; // It does not give its last predicate.
    return true;
  default: return op_error(op, "cannot be run");
  }
}
