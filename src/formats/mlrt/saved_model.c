// Undoes tfrt-lower-tf-savedmodel. Trestle folds and packs by itself what that pass has hoisted.
#include "dialects/tf_saved_model/saved_model.h"
#include "analysis/dataflow.h"
#include "dialects/tfrt/tfrt.h"
#include "formats/mlrt/reader.h"

void set_hoisted(Reader *reader, const Op *op, Value *value) {
  map_put(&reader->hoisted, attr_i64(op->context, op_int(op, "index")), value);
}

// Copies the ops that compute `value`, apart from those that `copies` has.
static Value *recompute(Reader *reader, Builder *builder, Value *value, PtrMap *copies) {
  OpSet needed = op_set(reader->arena);
  if (!map_has(copies, value)) op_set_add(&needed, value->op);
  for (int i = 0; i < needed.list.count; i++)
    FOR_EACH(input, op_inputs(reader->arena, needed.list.items[i]))
      if (!map_has(copies, input)) op_set_add(&needed, input->op);
  reader->steps += needed.list.count;
  FOR_EACH(op, ops_in_order(reader->arena, needed.list))
    builder_insert(builder, op_clone(op, copies));
  return mapped(copies, value);
}

bool get_hoisted(Reader *reader, Builder *builder, const Op *op, Values *results) {
  PtrMap copies = {.arena = reader->arena};
  FOR_EACH(index, op_ints(reader->arena, op, "indices")) {
    Value *value = map_get(&reader->hoisted, attr_i64(op->context, index));
    if (!value || !reader->resource_init || value_block(value) != func_body(reader->resource_init))
      return op_error(op, "reads the value %lld, which " RESOURCE_INIT_NAME " does not set",
                      (long long)index);
    vec_push(reader->arena, results, recompute(reader, builder, value, &copies));
  }
  return true;
}

bool inline_hoisted_values(Reader *reader, Op *module) {
  FOR_EACH(op, ops_of_kind(reader->arena, module, OP_TF__TfrtGetResource)) {
    Builder builder = builder_before(op);
    Values values = {0};
    if (!get_hoisted(reader, &builder, op, &values)) return false;
    if (values.count != op->results.count) return op_error(op, "needs an index for each result");
    FOR_EACH(result, op->results)
      value_replace_uses(result,
                         tf_cast_if_needed(&builder, values.items[result->index], result->type));
    op_erase(op);
  }
  return true;
}

static Attrs with_paths(Arena *arena, const Op *func, Attr paths,
                        Attr (*attrs_of)(const Op *, int)) {
  Attrs dicts = {0};
  FOR_EACH(path, paths->items)
    vec_push(arena, &dicts, dict_with(attrs_of(func, dicts.count), SAVED_MODEL_INDEX_PATH, path));
  return dicts;
}

static bool export_signature(Arena *arena, Op *func, Attr paths) {
  if (!attr_is_array_of(paths, ATTR_ARRAY, DT_INVALID) || paths->items.count != 2 ||
      !func_fits(func, paths->items.items[0]->items.count, paths->items.items[1]->items.count))
    return op_error(func, "needs a path for each input and output in '" TFRT_INDEX_PATHS_ATTR "'");
  func_set_all_arg_attrs(func, with_paths(arena, func, paths->items.items[0], func_arg_attrs));
  func_set_all_result_attrs(func,
                            with_paths(arena, func, paths->items.items[1], func_result_attrs));
  op_set_attr(func, TFRT_INDEX_PATHS_ATTR, NULL);
  export_function(func, symbol_name(func));
  return true;
}

bool restore_saved_model(Arena *arena, Op *module) {
  Attr initializers = op_attr(module, TFRT_INITIALIZERS_ATTR);
  if (!initializers) return true;
  op_set_attr(module, TFRT_INITIALIZERS_ATTR, NULL);
  op_set_attr(module, SAVED_MODEL_SEMANTICS, attr_unit(module->context));
  FOR_EACH(func, module_funcs(arena, module)) {
    Attr paths = op_attr(func, TFRT_INDEX_PATHS_ATTR);
    if (paths && !export_signature(arena, func, paths)) return false;
  }
  FOR_EACH(ref, initializers->items) {
    Op *func = symbol_lookup(module, ref);
    if (!op_is(func, OP_FUNC_func))
      return op_error(module, "has no initializer %s", attr_text(ref));
    add_initializer(func, "init_op");
  }
  return true;
}
