#include "passes/mlrt/kernels.h"

#include <inttypes.h>

#include "dialects/tf/node_def.h"
#include "passes/mlrt/mlrt.h"
#include "wire/proto_text.h"

bool is_async_kernel(const Op *op) {
  // Without a result there would be nothing to wait on.
  if (!op->results.count) return false;
  switch (op->id) {
  case OP_TF_XlaLaunch:
  case OP_TF_XlaLaunchV2:
  case OP_TF_RemoteCall:
  case OP_TF_TPUPartitionedCall:
  case OP_TF_SymbolicGradient:
  case OP_TF_Recv:
  case OP_TF__XlaRecvAtHost:
  case OP_TF__XlaRecvAtHostV2:
  case OP_TF_QueueDequeueV2:
  case OP_TF_QueueDequeueManyV2:
  case OP_TF_QueueDequeueUpToV2:
  case OP_TF_CollectiveReduceV2:
  case OP_TF_CollectiveGatherV2: return true;
  // A custom kernel may be of either kind, and this way serves both.
  default: return !op->id;
  }
}

static void append_names(Buffer *name, Loc loc) {
  while (loc->kind == LOC_CALLSITE) loc = loc->children[0];
  if (loc->kind == LOC_NAME) buffer_puts(name, loc->name);
  for (int i = 0; loc->kind == LOC_FUSED && i < loc->child_count; i++)
    if (loc->children[i]->kind == LOC_NAME) buffer_puts(name, loc->children[i]->name);
}

// The names in the op's location, or else its kind; and then its key.
static char *node_name(Arena *arena, const Op *op, const char *kind) {
  Buffer name = {.arena = arena};
  append_names(&name, op->loc);
  if (!name.size) buffer_puts(&name, kind);
  for (size_t i = 0; i < name.size; i++)
    if (name.data[i] == ':') name.data[i] = '/';
  if (op_has_attr(op, OP_KEY_ATTR)) buffer_printf(&name, "_%" PRId64, op_int(op, OP_KEY_ATTR));
  return str_copy(arena, buffer_str(&name));
}

// TensorFlow's importer appends a 0 to the names, and does not always record the original.
Str library_name(const Op *op, Str name) {
  const Op *func = symbol_find(symbol_table_of(op), name);
  if (!func || !op_bool(func, "tf._tf_data_function")) return name;
  Str original = op_string(func, "tf._original_func_name");
  return original.size ? original : str_slice(name, 0, name.size - str_ends_with(name, "0"));
}

Attr node_def_attr(Arena *arena, const Op *op) {
  AttrEntries attrs = {0};
  if (!export_op_attrs(arena, op, &attrs)) return NULL;
  Tf__Node *node = PROTO_NEW(arena, tf__node);
  node->op = (char *)op_short_name(op);
  node->name = node_name(arena, op, node->op);
  node->device = str_copy(arena, tf_device(op));
  node->attr = attrs.items;
  FOR_EACH(entry, attrs) {
    if (entry->value->value_case == TF__ATTR_VALUE__VALUE_FUNC)
      entry->value->func->name = str_copy(arena, library_name(op, str(entry->value->func->name)));
    if (strcmp(entry->key, OP_KEY_ATTR) != 0) node->attr[node->n_attr++] = entry;
  }
  Buffer text = {.arena = arena};
  proto_print_text(&text, &node->base);
  return attr_str(op->context, buffer_str(&text));
}

Attr tensor_proto_attr(Arena *arena, const Op *op) {
  const Tf__Tensor *proto = export_tensor(arena, op_attr(op, "value"));
  if (proto) return attr_str(op->context, proto_pack(arena, &proto->base));
  op_error(op, "has a value that a TensorProto cannot hold");
  return NULL;
}
