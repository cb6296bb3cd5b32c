// Opens the StableHLO modules that `tf.XlaCallModule` holds as bytecode, in two steps. The first
// moves their functions into the outer module, and the second calls them as any others.
//
//   %y = "tf.XlaCallModule"(%x) {module = "ML\EFR..."}
//     =>    %y = "tf.XlaCallModule"(%x) {module = "", _entry_function = @main_0}
//     =>    %y = func.call @main_0(%x)
#include "dialects/func/func.h"
#include "dialects/stablehlo/ids.h"
#include "dialects/tf/build.h"
#include "dialects/tf/ids.h"
#include "formats/bytecode/bytecode.h"
#include "formats/bytecode/calling_convention.h"
#include "rewrite/pass.h"

enum { OLDEST_VERSION = 4, NEWEST_VERSION = 10 };

// A call of a TensorFlow function has that function's position in the op's `function_list`.
static bool name_called_function(Op *call, Attr function_list) {
  Attr config = op_attr(call, TF_BACKEND_CONFIG);
  Attr index = attr_is(config, ATTR_DICT) ? dict_get(config, "called_index") : NULL;
  if (!index) return true;
  if (index->kind != ATTR_INT || index->integer < 0 || index->integer >= function_list->items.count)
    return op_error(call, "calls a function that 'function_list' lacks");
  config = dict_with(config, "called_func", function_list->items.items[index->integer]);
  op_set_attr(call, TF_BACKEND_CONFIG, dict_with(config, "called_index", NULL));
  return true;
}

// A function gets another name where the outer module has its own, so the references follow.
static void move_functions(Arena *scratch, Op *inner, Op *outer) {
  SymbolUses uses = symbol_uses_within(scratch, inner);
  Ops callees = {0};
  FOR_EACH(use, uses) vec_push(scratch, &callees, symbol_lookup(use.user, use.ref));
  FOR_EACH(func, module_funcs(scratch, inner)) {
    op_detach(func);
    symbol_set_public(func, false);
    op_set_attr(func, FROM_CALL_MODULE, attr_unit(func->context));
    symbol_insert(outer, func, NULL);
  }
  for (int i = 0; i < uses.count; i++)
    if (callees.items[i])
      op_replace_symbol(uses.items[i].user, uses.items[i].ref, symbol_ref(callees.items[i]));
}

static bool deserialize(Arena *scratch, Op *op, Op *outer) {
  Context *context = op->context;
  Str bytes = op_string(op, "module");
  Error error;
  if (!is_bytecode(bytes)) return op_error(op, "holds a module that is no MLIR bytecode");
  Op *inner = read_bytecode(context, bytes, &error);
  if (!inner) return op_error(op, "holds a module that cannot be read: %s", error.message);
  if (!verify(inner)) return false;
  Op *entry = symbol_find(inner, str("main"));
  if (!op_is(entry, OP_FUNC_func))
    return op_error(op, "holds a module that has no function 'main'");
  Ops calls = ops_of_kind(scratch, inner, OP_STABLEHLO_custom_call);
  move_functions(scratch, inner, outer);
  FOR_EACH(call, calls)
    if (!name_called_function(call, op_attr(op, "function_list"))) return false;
  op_set_attr(op, MODULE_RELEASE, attr_str(context, bytecode_release(bytes)));
  op_set_attr(op, MODULE_ATTRS, inner->attrs);
  op_set_attr(op, ENTRY_FUNCTION, symbol_ref(entry));
  op_set_attr(op, "module", attr_string(context, ""));
  op_set_attr(op, "function_list", NULL);
  return true;
}

static bool run_deserialization(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_XlaCallModule))
    if (!op_has_attr(op, ENTRY_FUNCTION) && !deserialize(run->scratch, op, symbol_table_of(op)))
      return false;
  return true;
}

const Pass xla_call_module_deserialization_pass = {
    .name = "tf-xla-call-module-deserialization",
    .summary = "Move the functions that tf.XlaCallModule holds as bytecode into the module",
    .anchor = ON_MODULES,
    .run = run_deserialization,
};

static bool cast_each(Builder *builder, const Op *op, const char *noun, Values *values,
                      Types types) {
  if (values->count != types.count)
    return op_error(op, "and its module differ in the number of %ss", noun);
  for (int i = 0; i < types.count; i++) {
    Type from = values->items[i]->type, to = types.items[i];
    if (!type_is_tensor(from) || !type_is_tensor(to) || from->element != to->element ||
        !shapes_compatible(from, to))
      return op_error(op, "and its module differ in %s #%d, which cannot be both '%s' and '%s'",
                      noun, i, type_text(from), type_text(to));
    values->items[i] = tf_cast_if_needed(builder, values->items[i], to);
  }
  return true;
}

static bool replace_with_call(Arena *scratch, Op *op) {
  const Op *entry = op_callee(op, ENTRY_FUNCTION);
  int64_t version = op_int(op, "version");
  if (!entry) return op_error(op, "has no entry function");
  if (version < OLDEST_VERSION || version > NEWEST_VERSION)
    return op_error(op, "has version %lld, and only %d to %d are supported", (long long)version,
                    OLDEST_VERSION, NEWEST_VERSION);
  if (op_attr(op, "dim_args_spec")->items.count)
    return op_error(op, "has a 'dim_args_spec', which is not supported");
  Strs platforms = {0};
  FOR_EACH(platform, op_attr(op, "platforms")->items) vec_push(scratch, &platforms, platform->text);
  // A function that a pass has lifted out serves all platforms alike, and takes no index of one.
  if (func_type(entry)->inputs.count == op->operands.count) platforms.count = 0;
  Builder builder = builder_before(op);
  Values arrays = values_joined(scratch, NO_VALUES, op->operands), results;
  Error error;
  if (!cast_each(&builder, op, "input", &arrays, exported_inputs(scratch, entry, platforms.count)))
    return false;
  if (!call_exported(&builder, scratch, entry, platforms, arrays, &results, &error))
    return op_error(op, "is malformed: %s", error.message);
  Attr attrs = op_attr(op, MODULE_ATTRS);
  if (attr_is(attrs, ATTR_DICT) && attr_is_true(dict_get(attrs, USES_SHAPE_POLYMORPHISM)))
    op_set_attr(symbol_table_of(op), USES_SHAPE_POLYMORPHISM, attr_bool(op->context, true));
  return cast_each(&builder, op, "output", &results, types_of(scratch, op->results)) &&
         op_replace(op, results);
}

static bool run_to_call(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TF_XlaCallModule))
    if (!replace_with_call(run->scratch, op)) return false;
  return true;
}

const Pass xla_call_module_to_call_pass = {
    .name = "tf-xla-call-module-to-call",
    .summary = "Replace a deserialized tf.XlaCallModule by a call of its entry function",
    .anchor = ON_MODULES,
    .run = run_to_call,
};
