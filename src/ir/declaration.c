#include "ir/declaration.h"

#include "ir/context.h"
#include "ir/dense.h"
#include "ir/groups.h"

const AttrDecl *attr_decl(const OpInfo *info, const char *name) {
  for (int i = 0; i < info->attr_count; i++)
    if (*info->attrs[i].name == *name && strcmp(info->attrs[i].name, name) == 0)
      return &info->attrs[i];
  return NULL;
}

Groups operand_groups(const Op *op) {
  return (Groups){op,
                  "operand",
                  op->info->operands,
                  op->info->operand_count,
                  op->operands,
                  op_has_trait(op, TRAIT_OPERAND_SEGMENTS) ? "operandSegmentSizes" : NULL};
}

Groups result_groups(const Op *op) {
  return (Groups){op,
                  "result",
                  op->info->results,
                  op->info->result_count,
                  op->results,
                  op_has_trait(op, TRAIT_RESULT_SEGMENTS) ? "resultSegmentSizes" : NULL};
}

int groups_fixed_count(const Groups *groups) {
  int fixed = 0;
  for (int i = 0; i < groups->count; i++) fixed += groups->decls[i].arity == ARITY_ONE;
  return fixed;
}

Values group_values(const Groups *groups, int group) {
  int fixed = groups_fixed_count(groups), start = 0, length = 0;
  Attr sizes = groups->sizes_attr ? dict_get(groups->op->attrs, groups->sizes_attr) : NULL;
  int share = fixed == groups->count ? 0 : (groups->values.count - fixed) / (groups->count - fixed);
  for (int i = 0; i <= group; i++) {
    start += length;
    length = sizes ? (int)dense_int(sizes, i) : groups->decls[i].arity == ARITY_ONE ? 1 : share;
  }
  return SUBLIST(groups->values, start, length);
}

Values op_operand_group(const Op *op, int group) {
  Groups groups = operand_groups(op);
  return group_values(&groups, group);
}

Values op_result_group(const Op *op, int group) {
  Groups groups = result_groups(op);
  return group_values(&groups, group);
}

static bool names_equal(const char *a, const char *b) { return a && strcmp(a, b) == 0; }

Values op_group(const Op *op, const char *name) {
  for (int i = 0; i < op->info->operand_count; i++)
    if (names_equal(op->info->operands[i].name, name)) return op_operand_group(op, i);
  for (int i = 0; i < op->info->result_count; i++)
    if (names_equal(op->info->results[i].name, name)) return op_result_group(op, i);
  return NO_VALUES;
}

Value *op_named(const Op *op, const char *name) {
  Values values = op_group(op, name);
  return values.count ? values.items[0] : NULL;
}

static Attr element_type_list(Context *context, Values values) {
  Attrs types = {0};
  FOR_EACH(value, values) vec_push(context->scratch, &types, attr_type(type_element(value->type)));
  Attr list = attr_array(context, types);
  arena_reset(context->scratch);
  return list;
}

Attr groups_derived_attr(const Groups *groups, const char *name) {
  Context *context = groups->op->context;
  for (int i = 0; i < groups->count; i++) {
    const ValueDecl *decl = &groups->decls[i];
    if (names_equal(decl->count_attr, name))
      return attr_i64(context, group_values(groups, i).count);
    if (!names_equal(decl->type_attr, name)) continue;
    Values values = group_values(groups, i);
    if (decl->arity == ARITY_VARIADIC && !decl->count_attr)
      return element_type_list(context, values);
    if (values.count) return attr_type(type_element(values.items[0]->type));
  }
  return NULL;
}

Attr op_derived_attr(const Op *op, const char *name) {
  Groups operands = operand_groups(op), results = result_groups(op);
  Attr attr = groups_derived_attr(&operands, name);
  return attr ? attr : groups_derived_attr(&results, name);
}
