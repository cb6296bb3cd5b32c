// The inverse of tf-xla-call-module-deserialization.
//
//   %y = "tf.XlaCallModule"(%x) {module = "", _entry_function = @f}
//     =>    %y = "tf.XlaCallModule"(%x) {module = "ML\EFR..."}
#include "dialects/func/func.h"
#include "dialects/stablehlo/ids.h"
#include "dialects/tf/ids.h"
#include "formats/bytecode/bytecode.h"
#include "formats/bytecode/calling_convention.h"
#include "rewrite/pass.h"

// A call of a TensorFlow function gives that function's position in the op's `function_list`.
static void number_called_function(Arena *arena, Op *call, Attrs *function_list) {
  Attr config = op_attr(call, TF_BACKEND_CONFIG);
  Attr callee = attr_is(config, ATTR_DICT) ? dict_get(config, "called_func") : NULL;
  if (!callee) return;
  int index = 0;
  while (index < function_list->count && function_list->items[index] != callee) index++;
  if (index == function_list->count) vec_push(arena, function_list, callee);
  config = dict_with(config, "called_index", attr_i64(call->context, index));
  op_set_attr(call, TF_BACKEND_CONFIG, dict_with(config, "called_func", NULL));
}

// Copies the entry function as `main`, and all that it calls, into `inner`.
static bool copy_functions(Arena *arena, Op *entry, Op *inner, Attrs *function_list) {
  PtrMap copies = {.arena = arena};
  Ops originals = {0};
  vec_push(arena, &originals, entry);
  Op *main = op_clone(entry, NULL);
  op_set_attr(main, "sym_name", attr_string(entry->context, "main"));
  symbol_insert(inner, main, NULL);
  map_put(&copies, entry, main);
  for (int i = 0; i < originals.count; i++) {
    Op *copy = map_get(&copies, originals.items[i]);
    op_set_attr(copy, FROM_CALL_MODULE, NULL);
    symbol_set_public(copy, copy == main);
    FOR_EACH(call, ops_of_kind(arena, copy, OP_STABLEHLO_custom_call))
      number_called_function(arena, call, function_list);
    FOR_EACH(use, symbol_uses_within(arena, copy)) {
      Op *callee = symbol_lookup(entry, use.ref);
      if (!op_is(callee, OP_FUNC_func)) return op_error(use.user, "calls no function");
      if (!map_has(&copies, callee)) {
        vec_push(arena, &originals, callee);
        map_put(&copies, callee, op_clone(callee, NULL));
        symbol_insert(inner, map_get(&copies, callee), NULL);
      }
      op_replace_symbol(use.user, use.ref, symbol_ref(map_get(&copies, callee)));
    }
  }
  return true;
}

static bool serialize(Arena *arena, Op *op) {
  Op *entry = op_callee(op, ENTRY_FUNCTION), *inner = module_create(op->context, op->loc);
  if (!entry) return op_error(op, "has no entry function");
  Attr attrs = op_attr(op, MODULE_ATTRS);
  if (attr_is(attrs, ATTR_DICT))
    FOR_EACH(attr, attrs->entries) op_set_attr(inner, attr.name, attr.value);
  Attrs function_list = {0};
  Attr bytes = copy_functions(arena, entry, inner, &function_list)
                   ? bytecode_attr(arena, inner, op_string(op, MODULE_RELEASE))
                   : NULL;
  op_erase(inner);
  if (!bytes) return false;
  op_set_attr(op, "module", bytes);
  op_set_attr(op, "function_list", attr_array(op->context, function_list));
  op_set_attr(op, ENTRY_FUNCTION, NULL);
  op_set_attr(op, MODULE_ATTRS, NULL);
  op_set_attr(op, MODULE_RELEASE, NULL);
  return true;
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_XlaCallModule))
    if (op_has_attr(op, ENTRY_FUNCTION) && !serialize(run->scratch, op)) return false;
  FOR_EACH(func, module_funcs(run->scratch, run->op))
    if (op_has_attr(func, FROM_CALL_MODULE)) op_erase(func);
  return true;
}

const Pass xla_call_module_serialization_pass = {
    .name = "tf-xla-call-module-serialization",
    .summary = "Move the functions that each tf.XlaCallModule calls into its bytecode",
    .anchor = ON_MODULES,
    .run = run,
};
