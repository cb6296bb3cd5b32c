#include "formats/graphdef/import.h"

#include "dialects/tf/ids.h"
#include "dialects/tf_executor/tf_executor.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "formats/graphdef/importer.h"
#include "formats/signature.h"

static bool gives_tensors(Importer *importer, const Tf__Node *node) {
  const char *name = format(importer->arena, "tf.%s", node->op);
  const OpInfo *info = op_info_named(importer->context, str(name));
  return !info->id || info->result_count;
}

// tf.cond leaves such a node for each branch, which has no value when the other branch is taken.
static bool is_pivot(const Tf__Node *node, const StrMap *switches) {
  return !strcmp(node->op, "Identity") && node->n_input &&
         strmap_get(switches, edge_node(str(node->input[0])));
}

static bool find_unused_nodes(Importer *importer, Strs *names) {
  StrMap used = {{.arena = importer->arena}}, switches = used;
  FOR_EACH(entry, importer->nodes.entries) {
    const Tf__Node *node = node_proto(importer, entry);
    if (!node) return false;
    if (!strcmp(node->op, "Switch")) strmap_put(&switches, entry->name, node);
    for (size_t i = 0; i < node->n_input; i++)
      strmap_put(&used, edge_node(str(node->input[i])), node);
  }
  FOR_EACH(entry, importer->nodes.entries) {
    if (!strmap_get(&used, entry->name) && gives_tensors(importer, entry->proto) &&
        !is_pivot(entry->proto, &switches))
      vec_push(importer->arena, names, entry->name);
  }
  return names->count || fail(importer->error, "the graph has no output; name one with --fetch");
}

static void feed_placeholders(Arena *arena, Op *func) {
  Attrs dicts = {0};
  FOR_OPS(node, op_body(func_graph(func), 0)) {
    Op *op = island_wrapped_op(node);
    if (!op_is(op, OP_TF_Placeholder) && !op_is(op, OP_TF_PlaceholderV2)) continue;
    vec_push(arena, &dicts, named_port_dict(func->context, str(op->loc->name)));
    replace_node_by_argument(node, block_add_arg(func_body(func), result_type(op, 0)));
  }
  func_update_type(func);
  func_set_all_arg_attrs(func, dicts);
}

Op *import_graphdef(Arena *scratch, Context *context, Str content, Strs fetches, Error *error) {
  Importer *importer = importer_create(scratch, context, content, str(""), error);
  if (!importer || (!fetches.count && !find_unused_nodes(importer, &fetches))) return NULL;
  Endpoints outputs = {0};
  FOR_EACH(fetch, fetches) {
    vec_push(scratch, &outputs, (Endpoint){.edge = fetch, .name = str_copy(scratch, fetch)});
  }
  Op *func = import_entry_point(importer, str(DEFAULT_SIGNATURE), (Endpoints){0}, outputs);
  if (!func || !importer_finish(importer)) return NULL;
  feed_placeholders(scratch, func);
  bind_variables(scratch, func, &(StrMap){{.arena = scratch}});
  return importer->module;
}
