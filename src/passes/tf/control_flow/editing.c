#include "passes/tf/control_flow/editing.h"

static void count_use(Functions *functions, const Op *func, int step) {
  if (!func) return;
  int64_t count = max_int(map_get_index(&functions->use_counts, func), 0);
  map_put_index(&functions->use_counts, func, count + step);
}

static void count_uses_within(Functions *functions, const Op *root) {
  FOR_EACH(use, symbol_uses_within(functions->arena, root)) {
    count_use(functions, symbol_lookup(use.user, use.ref), 1);
  }
}

Functions functions_of(Arena *arena, Op *module) {
  Functions functions = {arena, module, {.arena = arena}, 0};
  count_uses_within(&functions, module);
  return functions;
}

Op *copy_function(Functions *functions, Op *func, const char *suffix) {
  FOR_NESTED_OPS(op, func) functions->copied_ops++;
  if (functions->copied_ops > MAX_COPIED_OPS) {
    op_error(func, "cannot be copied: a pass may copy at most %d ops", MAX_COPIED_OPS);
    return NULL;
  }
  Op *copy = op_clone(func, NULL);
  char *name = format(functions->arena, "%.*s%s", STR_ARG(symbol_name(func)), suffix);
  op_set_attr(copy, "sym_name", attr_string(func->context, name));
  op_set_attr(copy, "tf_saved_model.exported_names", NULL);
  symbol_set_public(copy, false);
  symbol_insert(functions->module, copy, NULL);
  count_uses_within(functions, copy);
  return copy;
}

// `attr` with its last reference to `from` replaced, or NULL if it has none.
static Attr with_one_replaced(Arena *arena, Attr attr, Attr from, Attr to) {
  if (attr == from) return to;
  struct AttrStorage changed = *attr;
  for (int i = attr->items.count - 1; i >= 0; i--) {
    Attr item = with_one_replaced(arena, attr->items.items[i], from, to);
    if (!item) continue;
    changed.items.items = arena_copy(arena, attr->items.items, attr->items.count * sizeof(Attr));
    changed.items.items[i] = item;
    return attr_intern(attr->context, changed);
  }
  for (int i = attr->entries.count - 1; i >= 0; i--) {
    Attr value = with_one_replaced(arena, attr->entries.items[i].value, from, to);
    if (value) return dict_with(attr, attr->entries.items[i].name, value);
  }
  return NULL;
}

void redirect_reference(Functions *functions, Op *op, Op *from, Op *to) {
  op_set_attrs(op,
               with_one_replaced(functions->arena, op->attrs, symbol_ref(from), symbol_ref(to)));
  count_use(functions, from, -1);
  count_use(functions, to, 1);
}

bool own_callees(Functions *functions, Op *op) {
  FOR_EACH(callee, tf_callees(functions->arena, op)) {
    if (map_get_index(&functions->use_counts, callee) <= 1) continue;
    Op *copy = copy_function(functions, callee, "");
    if (!copy) return false;
    redirect_reference(functions, op, callee, copy);
  }
  return true;
}

bool plain_callees(Arena *arena, Op *op, Ops *callees) {
  *callees = tf_callees(arena, op);
  for (int i = 0; i < callees->count; i++) {
    Op *callee = callees->items[i];
    int results = op->id == OP_TF_While && i == 0 ? 1 : op->results.count;
    if (!func_return(callee) || func_return(callee)->operands.count != results ||
        func_body(callee)->args.count != tf_call_arguments(op).count)
      return op_error(op, "expects @%.*s to have one block, with the op's arguments and results",
                      STR_ARG(symbol_name(callee)));
  }
  return true;
}

static void pad_dictionaries(Arena *arena, Op *func, const char *name, int count) {
  Attr old = op_attr(func, name);
  if (!old) return;
  Attrs dicts = {0};
  vec_extend(arena, &dicts, old->items);
  while (dicts.count < count) vec_push(arena, &dicts, func->context->empty_dict);
  op_set_attr(func, name, attr_array(func->context, dicts));
}

void func_resync(Arena *arena, Op *func) {
  func_update_type(func);
  pad_dictionaries(arena, func, "arg_attrs", func_type(func)->inputs.count);
  pad_dictionaries(arena, func, "res_attrs", func_type(func)->results.count);
}

// Erases the flagged ones of `count` operands from `first` on.
static void erase_operands_from(Arena *arena, Op *op, int first, int count, const bool *erase) {
  bool *flags = NEW_ARRAY(arena, bool, op->operands.count);
  for (int i = 0; i < count; i++) flags[first + i] = erase[i];
  op_erase_operands(op, flags);
}

void erase_call_arguments(Arena *arena, Op *op, const bool *erase) {
  erase_operands_from(arena, op, first_argument(op), tf_call_arguments(op).count, erase);
}

bool drop_forwarded_arguments(Op *loop) {
  Block *cond = op_body(loop, 0);
  if (!has_plain_condition(loop))
    return op_error(loop,
                    "has a condition that changes the loop's variables, which is not supported");
  op_set_operands(cond->last, VALUES(op_operand(cond->last, 0)));
  return true;
}

void erase_loop_variables(Arena *arena, Op *loop, const bool *erase) {
  Ops callees = tf_callees(arena, loop);
  if (callees.count) {
    func_erase_results(callees.items[1], erase);
    FOR_EACH(callee, callees) func_erase_args(callee, erase);
  } else {
    erase_operands_from(arena, op_body(loop, 0)->last, 1, forwarded_by_condition(loop).count,
                        erase);
    op_erase_operands(op_body(loop, 1)->last, erase);
    FOR_EACH(region, loop->regions) block_erase_args(region->first, erase);
  }
  op_erase_operands(loop, erase);
  op_erase_results(loop, erase);
}

void replace_uses_retyped(Value *from, Value *to, OpId cast) {
  FOR_USES(use, from) {
    if (from->type == to->type || use->op->info->dialect == &tf_dialect) continue;
    Builder builder = builder_before(use->op);
    op_set_operand(use->op, use_index(use),
                   cast == OP_TF_Cast ? tf_cast(&builder, to, from->type)
                                      : build(&builder, cast, VALUES(to), from->type, NO_ATTRS));
  }
  value_replace_uses(from, to);
}
