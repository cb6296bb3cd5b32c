#include "ir/builder.h"

#include "ir/context.h"
#include "ir/groups.h"
#include "ir/infer.h"

Builder builder_before(Op *op) { return (Builder){op->context, op->block, op, op->loc}; }

Builder builder_after(Op *op) { return (Builder){op->context, op->block, op->next, op->loc}; }

Builder builder_at_start(Block *block, Loc loc) {
  return (Builder){block->context, block, block->first, loc};
}

Builder builder_at_end(Block *block, Loc loc) {
  return (Builder){block->context, block, NULL, loc};
}

Op *builder_insert(Builder *builder, Op *op) {
  if (builder->block) op_insert(op, builder->block, builder->before);
  return op;
}

// The element type of the value at `position` in a group of results.
static Type declared_element(const Op *op, const ValueDecl *decl, int position) {
  if (decl->dtype) return type_of_dtype(op->context, decl->dtype);
  if (decl->type_attr) {
    Groups operands = operand_groups(op);
    const AttrDecl *derived = attr_decl(op->info, decl->type_attr);
    Attr attr = dict_get(op->attrs, decl->type_attr);
    if (!attr) attr = groups_derived_attr(&operands, decl->type_attr);
    if (!attr && derived && derived->default_text)
      attr = attr_literal(op->context, derived->default_text);
    if (attr && position < attr->items.count) attr = attr->items.items[position];
    if (attr_is(attr, ATTR_TYPE)) return attr->type;
  }
  return op->operands.count ? type_element(operand_type(op, 0)) : type_none(op->context);
}

static void infer_missing_types(Op *op) {
  Arena *arena = arena_create(op->context->arena);
  Types given = types_of(arena, op->results), inferred;
  for (int group = 0; group < op->info->result_count; group++) {
    Values results = op_result_group(op, group);
    for (int i = 0; i < results.count; i++) {
      Value *result = results.items[i];
      if (!result->type)
        result->type = type_unranked(declared_element(op, &op->info->results[group], i));
    }
  }
  if (op_infer_types(arena, op, NULL, &inferred))
    for (int i = 0; i < given.count; i++)
      if (!given.items[i]) op_result(op, i)->type = inferred.items[i];
  arena_destroy(arena);
}

static void drop_derived_attrs(Op *op) {
  FOR_EACH(entry, op->attrs->entries) {
    const AttrDecl *decl = attr_decl(op->info, entry.name);
    if (decl && decl->role == ATTR_DERIVED && op_derived_attr(op, entry.name))
      op->attrs = dict_with(op->attrs, entry.name, NULL);
  }
}

Types padded_result_types(const OpInfo *info, Types given, Type room[UINT8_MAX]) {
  int least = 0;
  for (int i = 0; i < info->result_count; i++) least += info->results[i].arity == ARITY_ONE;
  if (given.count >= least) return given;
  for (int i = 0; i < least; i++) room[i] = i < given.count ? given.items[i] : NULL;
  return (Types){room, least, 0};
}

Op *build_op(Builder *builder, OpId id, Values operands, Types results, NamedAttrs attrs) {
  const OpInfo *info = op_info_of(builder->context, id);
  Type unknown[UINT8_MAX];
  if (!results.count) results = padded_result_types(info, results, unknown);
  OpState state = {
      .info = info, .loc = builder->loc, .operands = operands, .results = results, .attrs = attrs};
  Op *op = op_create(builder->context, &state);
  for (int i = 0; i < info->region_count; i++)
    if (!info->regions[i].is_variadic) op_add_region(op);
  bool lacks_types = false;
  FOR_EACH(type, results) lacks_types |= !type;
  if (lacks_types) infer_missing_types(op);
  drop_derived_attrs(op);
  return builder_insert(builder, op);
}

Value *build(Builder *builder, OpId id, Values operands, Type type, NamedAttrs attrs) {
  return op_result(build_op(builder, id, operands, TYPES(type), attrs), 0);
}

Value *build_constant(Builder *builder, const Dialect *dialect, Attr value, Type type) {
  Op *op = dialect && dialect->materialize ? dialect->materialize(builder, value, type) : NULL;
  return op ? op_result(op, 0) : NULL;
}
