// Checks an op against a plugin's definition, after the generic verifier has counted its parts.
#include <inttypes.h>

#include "dialects/builtin/verify.h"
#include "plugin/internal.h"

static bool verify_item(Op *op, const char *name, const AttrSpec *spec, Attr item) {
  bool is_allowed = !spec->choices.count;
  FOR_EACH(choice, spec->choices) is_allowed |= str_equal(choice, item->text);
  if (is_allowed && attr_is_of_kind(item, spec->kind) &&
      (!spec->dtypes || (spec->dtypes >> item->type->dtype & 1)))
    return true;
  return op_error(op, "does not allow %s in its attribute '%s'", attr_text(item), name);
}

static bool verify_attr(Op *op, const char *name, const AttrSpec *spec) {
  Attr attr = op_attr(op, name);
  if (!attr) return op_error(op, "has no value for its attribute '%s'", name);
  if (spec->is_list && attr->kind != ATTR_ARRAY)
    return op_error(op, "needs a list in its attribute '%s'", name);
  FOR_EACH(item, spec->is_list ? attr->items : ATTR_LIST(attr))
    if (!verify_item(op, name, spec, item)) return false;
  return !spec->has_minimum ||
         (spec->is_list ? attr->items.count : attr->integer) >= spec->minimum ||
         op_error(op, "needs %s attribute '%s' of %" PRId64 " or more",
                  spec->is_list ? "a length for its" : "its", name, spec->minimum);
}

// The first group that names an attribute gives its value, and the others must agree.
static bool verify_group(Op *op, const ValueDecl *decl, Values values) {
  Attr types = decl->type_attr ? op_attr(op, decl->type_attr) : NULL;
  bool is_list = attr_is(types, ATTR_ARRAY);
  if ((is_list && types->items.count != values.count) ||
      (decl->count_attr && op_int(op, decl->count_attr) != values.count))
    return op_error(op, "has %d tensors in '%s', against its attribute '%s'", values.count,
                    decl->name, is_list ? decl->type_attr : decl->count_attr);
  for (int i = 0; i < values.count; i++) {
    Type type = values.items[i]->type;
    DType wanted = types ? (is_list ? types->items.items[i] : types)->type->dtype : decl->dtype;
    if (!type_is_tensor(type) || !wanted || type_dtype(type) != wanted)
      return op_error(op, "needs a tensor of %s for '%s', not '%s'", dtype_name(wanted), decl->name,
                      type_text(type));
  }
  return true;
}

static bool verify_version(Op *op) {
  const PluginOp *definition = plugin_op_of(op);
  const Op *module = symbol_table_of(op);
  Attr versions = module ? op_attr(module, "tf.versions") : NULL;
  Attr producer = attr_is(versions, ATTR_DICT) ? dict_get(versions, "producer") : NULL;
  return !definition->deprecation || !producer ||
         producer->integer < definition->deprecated_since ||
         op_error(op, "is not in graphs from version %d on: %s", definition->deprecated_since,
                  definition->deprecation);
}

static bool verify_shapes(Op *op, Arena *scratch) {
  return infer_plugin_op(&(Inference){op, types_of(scratch, op->results).items, scratch, NULL});
}

bool verify_plugin_op(Op *op) {
  const OpInfo *info = op->info;
  for (int i = 0; i < info->attr_count; i++)
    if (!verify_attr(op, info->attrs[i].name, &plugin_op_of(op)->specs[i])) return false;
  for (int i = 0; i < info->operand_count; i++)
    if (!verify_group(op, &info->operands[i], op_operand_group(op, i))) return false;
  for (int i = 0; i < info->result_count; i++)
    if (!verify_group(op, &info->results[i], op_result_group(op, i))) return false;
  return verify_version(op) && verify_with_scratch(op, verify_shapes);
}
