#include "rewrite/rule.h"

#include <assert.h>
#include <math.h>

Op *rule_build(Builder *builder, OpId id, Values operands, Types types, NamedAttrs attrs) {
  Type room[UINT8_MAX];
  types = padded_result_types(op_info_of(builder->context, id), types, room);
  return build_op(builder, id, operands, types, attrs);
}

Op *rule_copy(Builder *builder, const Op *original, Values operands, Types types,
              NamedAttrs attrs) {
  Op *copy = op_clone(original, NULL);
  copy->loc = builder->loc;
  op_set_operands(copy, operands);
  for (int i = 0; i < types.count; i++) value_set_type(op_result(copy, i), types.items[i]);
  FOR_EACH(attr, attrs) op_set_attr(copy, attr.name, attr.value);
  return builder_insert(builder, copy);
}

Op *rule_constant(Builder *builder, const Op *root, Attr value, Types types) {
  const Dialect *dialect = root->info->dialect;
  Value *constant = types.count ? build_constant(builder, dialect, value, types.items[0]) : NULL;
  if (!constant) constant = build_constant(builder, dialect, value, value->type);
  assert(constant);
  return constant->op;
}

static bool is_given(NamedAttrs attrs, const char *name) {
  FOR_EACH(attr, attrs) {
    if (strcmp(attr.name, name) == 0) return true;
  }
  return false;
}

NamedAttrs rule_inherit(Arena *scratch, const Op *from, OpId id, NamedAttrs given) {
  const OpInfo *info = op_info_of(from->context, id);
  NamedAttrs attrs = SUBLIST(given, 0, given.count);
  for (int i = 0; i < info->attr_count; i++) {
    const AttrDecl *decl = &info->attrs[i];
    if (decl->role == ATTR_DERIVED || is_given(given, decl->name)) continue;
    Attr value = op_attr(from, decl->name);
    // A default that both kinds share stays unwritten.
    bool is_implied = !op_has_attr(from, decl->name) && decl->default_text &&
                      value == attr_literal(from->context, decl->default_text);
    if (value && !is_implied) vec_push(scratch, &attrs, (NamedAttr){decl->name, value});
  }
  return attrs;
}

bool restores_axes(Arena *scratch, const Value *input, const Value *axes, const Value *result) {
  Ints list;
  bool *is_reduced;
  int open = 0; // With one open size, equal types mean equal shapes.
  FOR_EACH(dim, result->type->dims) open += dim == DYNAMIC;
  return is_ranked(input) && is_ranked(result) && open <= 1 && value_ints(scratch, axes, &list) &&
         axes_resolve(scratch, list, input->type->rank, &is_reduced, &(Error){0}) &&
         ints_equal(dims_reduce(scratch, input->type->dims, is_reduced, true), result->type->dims);
}

double terms_in_each(const Value *x, const Value *sums) {
  int64_t terms = type_element_count(x->type), count = type_element_count(sums->type);
  // Where other sizes are open, the axes of the reduction still tell.
  Attr axes = sums->op && sums->op->operands.count == 2 && op_operand(sums->op, 0) == x
                  ? value_dense(op_operand(sums->op, 1))
                  : NULL;
  if (terms == DYNAMIC && axes && is_ranked(x) && dense_count(axes) <= x->type->rank) {
    terms = count = 1;
    for (int axis = 0; axis < x->type->rank; axis++) {
      bool is_reduced = false;
      for (int64_t i = 0; i < dense_count(axes); i++)
        is_reduced |= dense_int(axes, i) == axis || dense_int(axes, i) == axis - x->type->rank;
      if (is_reduced) terms = dim_multiply(terms, type_dim(x->type, axis));
    }
  }
  return terms > 0 && count > 0 ? (double)terms / (double)count : NAN;
}
