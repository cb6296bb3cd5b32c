// Changes a module in ways that take several edits of its text at once: the number of an op's
// operands or results, the type of a value, or the kind of an op.
#include "dialects/func/func.h"
#include "driver/job.h"
#include "mutate.h"
#include "text/text.h"

typedef struct {
  Arena *arena;
  Random *random;
  Op *op, *other; // The one to change, and one to borrow from.
} Change;

static int64_t below(const Change *change, int64_t count) {
  return random_int(change->random, 0, count - 1);
}

static int64_t edge_number(const Change *change) {
  static const int64_t edges[] = {0, 0, 1, 1, 2, 3, 5, -1, -2, 65536, INT32_MAX, INT64_MIN};
  return edges[below(change, COUNT_OF(edges))];
}

// One that the op may use, or NULL.
static Value *earlier_value(const Change *change) {
  Values values = {0};
  vec_extend(change->arena, &values, change->op->block->args);
  vec_extend(change->arena, &values, change->op->operands);
  for (Op *op = change->op->previous; op; op = op->previous)
    vec_extend(change->arena, &values, op->results);
  return values.count ? values.items[below(change, values.count)] : NULL;
}

static Type other_type(const Change *change, Type type) {
  static const DType dtypes[] = {DT_F32, DT_F16,  DT_F64, DT_I8,     DT_U8,       DT_I32,
                                 DT_I64, DT_BOOL, DT_C64, DT_STRING, DT_RESOURCE, DT_VARIANT};
  Type element = type_element(type);
  int64_t how = below(change, 8), size = below(change, 5) - 1;
  int axis = (int)below(change, type->dims.count + 1), rest = axis < type->dims.count;
  if (how == 0) return type_is_tensor(type) ? element : type_scalar_tensor(element);
  if (how == 1)
    return type_with_element(type,
                             type_of_dtype(type->context, dtypes[below(change, COUNT_OF(dtypes))]));
  if (how == 2) return type_unranked(element);
  if (how == 3) return type_scalar_tensor(element);
  return type_tensor(element, dims_splice(change->arena, type->dims, axis, how == 4 ? 0 : rest,
                                          how == 5 ? NO_INTS : INTS(size)));
}

static void change_operands(const Change *change) {
  Op *op = change->op;
  Value *value = earlier_value(change);
  int index = (int)below(change, op->operands.count + 1);
  if (index < op->operands.count && below(change, 3)) op_erase_operand(op, index);
  if (value && below(change, 3)) op_insert_operand(op, index, value);
}

static void change_results(const Change *change) {
  Op *op = change->op;
  Value *value = earlier_value(change);
  if (op->results.count && below(change, 2)) {
    bool *erase = NEW_ARRAY(change->arena, bool, op->results.count);
    Value *result = op_result(op, (int)below(change, op->results.count));
    if (value) value_replace_uses(result, value);
    erase[result->index] = !result->uses;
    op_erase_results(op, erase);
  } else if (value) {
    op_add_result(op, value->type);
  }
}

// All the values of one type change together half of the time, which more often verifies.
static void change_type(const Change *change) {
  Value *value = earlier_value(change);
  if (!value) return;
  Type old = value->type, new = other_type(change, old);
  value_set_type(value, new);
  if (below(change, 2)) return;
  FOR_NESTED_OPS(op, op_parent(change->op)) {
    FOR_EACH(each, values_joined(change->arena, op->operands, op->results))
      if (each->type == old) value_set_type(each, new);
  }
}

static void change_attr(const Change *change) {
  bool borrows = below(change, 4) == 0;
  NamedAttrs entries = (borrows ? change->other : change->op)->attrs->entries;
  if (!entries.count) return;
  NamedAttr entry = entries.items[below(change, entries.count)];
  Attr old = entry.value, new = borrows ? old : NULL;
  if (!borrows && below(change, 4)) {
    if (old->kind == ATTR_INT) new = attr_int(old->type, edge_number(change));
    if (old->kind == ATTR_STRING) new = attr_string(old->context, "");
    if (old->kind == ATTR_ARRAY && old->items.count)
      new = attr_array(old->context, SUBLIST(old->items, 1, old->items.count - 1));
    if (old->kind == ATTR_DENSE && change->op->results.count == 1) {
      Type type = below(change, 2) ? old->type : other_type(change, old->type);
      if (!type_is_tensor(type) || !type_is_static(type) || !dtype_is_integer(type_dtype(type)))
        return;
      new = attr_splat_int(type, edge_number(change));
      value_set_type(op_result(change->op, 0), type);
    }
  }
  op_set_attr(change->op, entry.name, new);
}

static void change_kind(const Change *change) {
  const OpInfo *old = change->op->info;
  for (int attempt = 0; old->id && attempt < 100; attempt++) {
    const OpInfo *new = &old->dialect->ops[below(change, old->dialect->op_count)];
    if (new->operand_count != old->operand_count || new->result_count != old->result_count ||
        new->region_count != old->region_count)
      continue;
    op_set_kind(change->op, new->id);
    return;
  }
}

static void double_or_drop(const Change *change) {
  if (op_is_unused(change->op) && below(change, 2))
    op_erase(change->op);
  else
    op_insert(op_clone(change->op, NULL), change->op->block, change->op);
}

static void add_argument(const Change *change) {
  Value *value = earlier_value(change);
  if (value) value_replace_uses(value, block_add_arg(change->op->block, value->type));
}

Str change_module(Arena *arena, Random *random, Str text) {
  static void (*const changes[])(const Change *) = {
      change_operands, change_operands, change_results, change_type,    change_type, change_type,
      change_attr,     change_attr,     change_kind,    double_or_drop, add_argument};
  Context *context = job_context(arena, "model");
  context->muted++;
  Op *module = text_parse_module(context, text, "model", 1);
  Ops ops = module ? ops_preorder(arena, module) : (Ops){0};
  if (!ops.count) return text;
  Change change = {arena, random, NULL, NULL};
  change.op = ops.items[below(&change, ops.count)];
  change.other = ops.items[below(&change, ops.count)];
  changes[below(&change, COUNT_OF(changes))](&change);
  FOR_EACH(func, ops_of_kind(arena, module, OP_FUNC_func)) {
    Attr type = dict_get(func->attrs, "function_type");
    if (func->regions.count && op_body(func, 0) && attr_is(type, ATTR_TYPE)) func_update_type(func);
  }
  // A comment in the first line may hold a pipeline.
  Buffer out = {.arena = arena};
  const char *end = memchr(text.data, '\n', text.size);
  if (end && str_starts_with(text, "//"))
    buffer_append(&out, (Str){text.data, (size_t)(end + 1 - text.data)});
  text_print(&out, module, (PrintOptions){.generic = true});
  return buffer_str(&out);
}
