#include "model.h"

DialectDef *find_dialect(const Model *model, const char *name) {
  FOR_EACH(dialect, model->dialects) {
    if (same(dialect->name, name)) return dialect;
  }
  return NULL;
}

AttrDef *find_attr(const OpDef *op, const char *name) {
  for (int i = 0; i < op->attrs.count; i++)
    if (same(op->attrs.items[i].name.text, name)) return &op->attrs.items[i];
  return NULL;
}

GroupDef *find_group(GroupDefs groups, const char *name) {
  for (int i = 0; i < groups.count; i++)
    if (same(groups.items[i].name.text, name)) return &groups.items[i];
  return NULL;
}

OpDef *expect_op(const Model *model, Cursor *cursor) {
  Token name = expect_dotted_name(cursor);
  OpDef *op = strmap_get(&model->ops, str(name.text));
  if (!op) error_unknown(name, "op", model->op_names);
  return op;
}

bool has_fixed_size(GroupDefs groups) {
  FOR_EACH(group, groups) {
    if (group.is_optional || group.is_variadic) return false;
  }
  return true;
}

const char *with_case(const char *text, int (*convert)(int)) {
  char *converted = str_copy(arena, str(text));
  for (char *at = converted; *at; at++) *at = (char)convert((unsigned char)*at);
  return converted;
}
