// A virtual TPU compiles a program by taking its functions into the module. The runtime then plans
// them once for each shape, as it does any function.
#include "analysis/functions.h"
#include "dialects/func/func.h"
#include "passes/bridge/tpu/tiles.h"
#include "passes/bridge/virtual/virtual.h"
#include "passes/tf/control_flow/editing.h"
#include "text/text.h"

Values build_plain_call(Builder *builder, const Op *callee, Values arguments, Types results) {
  return tf_partitioned_call(builder, OP_TF_StatefulPartitionedCall, symbol_ref(callee), arguments,
                             results)
      ->results;
}

// Returns the program's entry function, or NULL.
static Op *adopt_program(Arena *arena, Op *module, const Op *compile, int64_t pjrt_devices) {
  Op *program =
      text_parse_module(module->context, op_string(compile, "mlir_module"), "mlir_module", 1);
  Op *entry = program && verify(program) ? symbol_find(program, str("main")) : NULL;
  if (!op_is(entry, OP_FUNC_func) || !func_return(entry))
    return op_error(compile, "has no valid program with a 'main'"), NULL;
  Layout layout;
  if (pjrt_devices && !(read_layout(arena, compile, entry, &layout) &&
                        form_pjrt_programs(arena, entry, &layout, pjrt_devices)))
    return NULL;
  // The references are resolved before any function is renamed.
  SymbolUses uses = symbol_uses_within(arena, program);
  Ops targets = {0};
  FOR_EACH(use, uses) vec_push(arena, &targets, symbol_lookup(use.user, use.ref));
  FOR_EACH(func, module_funcs(arena, program)) {
    op_detach(func);
    op_set_attr(func, "sym_name",
                attr_string(module->context, format(arena, "program/%s", symbol_name(func).data)));
    symbol_set_public(func, false);
    symbol_insert(module, func, NULL);
  }
  for (int i = 0; i < uses.count; i++)
    if (targets.items[i])
      op_replace_symbol(uses.items[i].user, uses.items[i].ref, symbol_ref(targets.items[i]));
  return entry;
}

static bool call_program(Arena *arena, Op *execute, const Layout *layout, int core) {
  Builder builder = builder_before(execute);
  Type whole = func_type(layout->entry);
  Type type = type_function(builder.context, core_types(arena, whole->inputs, layout->inputs, core),
                            core_types(arena, whole->results, layout->outputs, core));
  Ints reads = op_ints(arena, execute, "device_var_reads_indices");
  Ints updates = op_ints(arena, execute, "device_var_updates_indices");
  int count = execute->operands.count - 1, kept = type->results.count;
  bool *is_update = NEW_ARRAY(arena, bool, type->results.count);
  bool fits = count == type->inputs.count && reads.count == updates.count;
  Values arguments = {0}, results = {0};
  vec_extend(arena, &arguments, SUBLIST(execute->operands, 0, count));
  for (int i = 0; fits && i < reads.count; i++) {
    int64_t input = reads.items[i], output = updates.items[i];
    fits = input >= 0 && input < count && output < type->results.count &&
           (output < 0 || !is_update[output]);
    if (!fits) break;
    arguments.items[input] = build(&builder, OP_TF_ReadVariableOp, VALUES(arguments.items[input]),
                                   type->inputs.items[input], NO_ATTRS);
    if (output >= 0) is_update[output] = true;
    kept -= output >= 0;
  }
  if (!fits || kept != execute->results.count) return op_error(execute, "does not fit its program");
  Values outputs = run_on_core(arena, &builder, layout, core, arguments);
  for (int i = 0; i < reads.count; i++)
    if (updates.items[i] >= 0)
      tf_assign_variable(&builder, op_operand(execute, (int)reads.items[i]),
                         outputs.items[updates.items[i]]);
  for (int i = 0; i < outputs.count; i++)
    if (!is_update[i]) vec_push(arena, &results, outputs.items[i]);
  return op_replace(execute, results);
}

bool link_programs(Arena *arena, Op *module, int64_t pjrt_devices) {
  PtrMap entries = {.arena = arena}; // By the text of their program.
  FOR_EACH(op, ops_preorder(arena, module)) {
    if (op->id != OP_TF_TPUExecute && op->id != OP_TF_TPUExecuteAndUpdateVariables) continue;
    Value *key = tf_skip_identities(vec_last(op->operands));
    Op *compile = defined_by(key, OP_TF__TPUCompileMlir);
    if (!compile || !key->index)
      return op_error(op, "needs a key from a tf._TPUCompileMlir of the same function");
    // For a plugin, the same text may be wanted with other replicas or shardings.
    Attr text = op_attr(compile, "mlir_module");
    if (pjrt_devices)
      text = attr_array(op->context, LIST_OF(Attrs, Attr, text, op_attr(compile, "metadata")));
    if (!map_has(&entries, text))
      map_put(&entries, text, adopt_program(arena, module, compile, pjrt_devices));
    Layout layout;
    if (!map_has(&entries, text) ||
        !read_layout(arena, compile, map_get(&entries, text), &layout) ||
        !call_program(arena, op, &layout, key->index - 1))
      return false;
  }
  return true;
}
