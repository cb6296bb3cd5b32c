#include "dialects/func/func.h"

Op *module_create(Context *context, Loc loc) {
  Builder builder = {.context = context, .loc = loc};
  Op *module = build_op(&builder, OP_BUILTIN_module, NO_VALUES, NO_TYPES, NO_ATTRS);
  region_add_block(context, op_region(module, 0), NO_TYPES);
  return module;
}

Ops module_funcs(Arena *arena, const Op *module) {
  Ops funcs = {0};
  FOR_OPS(op, op_body(module, 0))
    if (op->id == OP_FUNC_func) vec_push(arena, &funcs, op);
  return funcs;
}

Op *func_create(Context *context, Loc loc, Str name, Types inputs, Types results) {
  Builder builder = {.context = context, .loc = loc};
  Op *func = build_op(&builder, OP_FUNC_func, NO_VALUES, NO_TYPES,
                      ATTRS({"function_type", attr_type(type_function(context, inputs, results))},
                            {"sym_name", attr_str(context, name)},
                            {"sym_visibility", attr_string(context, "private")}));
  region_add_block(context, op_region(func, 0), inputs);
  return func;
}

Op *op_callee(const Op *op, const char *attr) {
  Op *symbol = op_symbol(op, attr);
  return op_is(symbol, OP_FUNC_func) ? symbol : NULL;
}

Op *func_return(const Op *func) {
  bool returns =
      region_has_one_block(op_region(func, 0)) && op_is(func_body(func)->last, OP_FUNC_return);
  return returns ? func_body(func)->last : NULL;
}

void func_set_type(Op *func, Types inputs, Types results) {
  op_set_attr(func, "function_type", attr_type(type_function(func->context, inputs, results)));
}

static Ops returns_of(Arena *arena, const Op *func) {
  Ops returns = {0};
  FOR_BLOCKS(block, op_region(func, 0)) {
    if (op_is(block->last, OP_FUNC_return)) vec_push(arena, &returns, block->last);
  }
  return returns;
}

void func_update_type(Op *func) {
  Arena *arena = arena_create(func->context->arena);
  Ops returns = returns_of(arena, func);
  func_set_type(func, types_of(arena, func_body(func)->args),
                returns.count ? types_of(arena, returns.items[0]->operands)
                              : func_type(func)->results);
  arena_destroy(arena);
}

// The arguments or the results of a function, copied for editing.
typedef struct {
  Op *func;
  bool are_results;
  Arena *arena;
  Types types;
  Attrs dicts;
} PortList;

static const char *dicts_name(bool of_results) { return of_results ? "res_attrs" : "arg_attrs"; }

static Attr port_attrs(const Op *func, bool of_results, int index) {
  Attr dicts = dict_get(func->attrs, dicts_name(of_results));
  return dicts && index < dicts->items.count ? dicts->items.items[index]
                                             : func->context->empty_dict;
}

static void set_all_attrs(Op *func, bool of_results, Attrs dicts) {
  bool has_any = false;
  FOR_EACH(dict, dicts) has_any |= dict->entries.count > 0;
  op_set_attr(func, dicts_name(of_results), has_any ? attr_array(func->context, dicts) : NULL);
}

static PortList begin_edit(Op *func, bool are_results) {
  PortList ports = {.func = func, .are_results = are_results};
  ports.arena = arena_create(func->context->arena);
  FOR_EACH(type, are_results ? func_type(func)->results : func_type(func)->inputs) {
    vec_push(ports.arena, &ports.dicts, port_attrs(func, are_results, ports.types.count));
    vec_push(ports.arena, &ports.types, type);
  }
  return ports;
}

static void end_edit(PortList ports) {
  Type type = func_type(ports.func);
  func_set_type(ports.func, ports.are_results ? type->inputs : ports.types,
                ports.are_results ? ports.types : type->results);
  set_all_attrs(ports.func, ports.are_results, ports.dicts);
  arena_destroy(ports.arena);
}

static void insert_port(PortList *ports, int index, Type type) {
  vec_push(ports->arena, &ports->types, type);
  vec_push(ports->arena, &ports->dicts, NULL);
  for (int i = ports->types.count - 1; i > index; i--) {
    ports->types.items[i] = ports->types.items[i - 1];
    ports->dicts.items[i] = ports->dicts.items[i - 1];
  }
  ports->types.items[index] = type;
  ports->dicts.items[index] = type->context->empty_dict;
}

static void erase_ports(PortList *ports, const bool *erase) {
  int kept = 0;
  for (int i = 0; i < ports->types.count; i++) {
    if (erase[i]) continue;
    ports->types.items[kept] = ports->types.items[i];
    ports->dicts.items[kept++] = ports->dicts.items[i];
  }
  ports->types.count = ports->dicts.count = kept;
}

Attr func_arg_attrs(const Op *func, int index) { return port_attrs(func, false, index); }

Attr func_result_attrs(const Op *func, int index) { return port_attrs(func, true, index); }

Attr func_arg_attr(const Op *func, int index, const char *name) {
  return dict_get(func_arg_attrs(func, index), name);
}

Attr func_result_attr(const Op *func, int index, const char *name) {
  return dict_get(func_result_attrs(func, index), name);
}

void func_set_all_arg_attrs(Op *func, Attrs dicts) { set_all_attrs(func, false, dicts); }

void func_set_all_result_attrs(Op *func, Attrs dicts) { set_all_attrs(func, true, dicts); }

void func_insert_arg(Op *func, int index, Type type) {
  PortList args = begin_edit(func, false);
  insert_port(&args, index, type);
  end_edit(args);
  if (func_body(func)) block_insert_arg(func_body(func), index, type, NULL);
}

void func_erase_args(Op *func, const bool *erase) {
  PortList args = begin_edit(func, false);
  erase_ports(&args, erase);
  if (func_body(func)) block_erase_args(func_body(func), erase);
  end_edit(args);
}

void func_erase_results(Op *func, const bool *erase) {
  PortList results = begin_edit(func, true);
  erase_ports(&results, erase);
  FOR_EACH(op, returns_of(results.arena, func)) op_erase_operands(op, erase);
  end_edit(results);
}
