// Rewrites the lookup tables that only initializers write, where LiteRT has none of their kind. It
// runs what fills them, which may read an asset, and keeps their values as a constant. Integer keys
// are then found by a binary search, and strings in a table from each to the row of its value.
//
//   %y = "tf.LookupTableFindV2"(%table, %x, %default)
//     =>    %row = exec.search_sorted(%keys, %x)
//           %y = exec.select(%keys[%row] == %x, %values[%row], %default)
#include <stdlib.h>

#include "convert/exec_to_program/compile.h"
#include "convert/to_exec/lower.h"
#include "convert/to_exec/patterns.h"
#include "dialects/tf/build.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "rewrite/pass.h"

typedef struct {
  Ops handles, writers, readers;
  bool is_constant;
  Attr keys, values; // Once it has been filled.
} Table;
typedef Vec(Table *) Tables;

static DType dtype_attr(const Op *handle, const char *name) {
  return op_attr(handle, name)->type->dtype;
}

static bool is_writer(const Op *op) {
  return op->id == OP_TF_LookupTableImportV2 || op->id == OP_TF_InitializeTableV2 ||
         op->id == OP_TF_InitializeTableFromTextFileV2 || op->id == OP_TF_LookupTableInsertV2 ||
         op->id == OP_TF_LookupTableRemoveV2;
}

static void add_users(Arena *arena, Table *table, Op *handle, const PtrMap *initializers) {
  vec_push(arena, &table->handles, handle);
  FOR_USES(use, op_result(handle, 0)) {
    Op *op = use->op;
    if (is_writer(op) && map_has(initializers, op_parent(op)))
      vec_push(arena, &table->writers, op);
    else if (op->id == OP_TF_LookupTableFindV2 || op->id == OP_TF_LookupTableSizeV2)
      vec_push(arena, &table->readers, op);
    else
      table->is_constant = false;
  }
}

static bool needs_rewrite(const Table *table) {
  const Op *handle = table->handles.items[0];
  DType keys = dtype_attr(handle, "key_dtype"), values = dtype_attr(handle, "value_dtype");
  bool is_native = handle->id == OP_TF_HashTableV2 && ((keys == DT_STRING && values == DT_I64) ||
                                                       (keys == DT_I64 && values == DT_STRING));
  FOR_EACH(writer, table->writers) is_native &= writer->id != OP_TF_InitializeTableFromTextFileV2;
  return !is_native && table->writers.count &&
         (keys == DT_STRING || keys == DT_I32 || keys == DT_I64);
}

static Tables find_tables(Arena *arena, Op *module, Ops initializers) {
  PtrMap by_name = {.arena = arena}, is_initializer = {.arena = arena};
  FOR_EACH(func, initializers) map_add(&is_initializer, func);
  Tables all = {0}, wanted = {0};
  FOR_NESTED_OPS(op, module) {
    bool is_table = op->id == OP_TF_HashTableV2 || op->id == OP_TF_MutableHashTableV2 ||
                    op->id == OP_TF_MutableHashTableOfTensorsV2;
    Attr name = is_table ? shared_name(op, arena) : NULL;
    if (!name) continue;
    if (!map_has(&by_name, name)) {
      vec_push(arena, &all, NEW(arena, Table));
      vec_last(all)->is_constant = true;
      map_put(&by_name, name, vec_last(all));
    }
    add_users(arena, map_get(&by_name, name), op, &is_initializer);
  }
  FOR_EACH(table, all)
    if (table->is_constant && needs_rewrite(table)) vec_push(arena, &wanted, table);
  return wanted;
}

// Filling the tables.

static bool is_asset(const Op *func, const Value *value) {
  return value->block == func_body(func) &&
         op_is(bound_input(func, value->index), OP_TF_SAVED_MODEL_asset);
}

// TensorFlow puts the path of an asset in a variable, which its initializer then reads.
static void forward_asset_paths(Arena *arena, const Op *func) {
  PtrMap paths = {.arena = arena};
  FOR_OPS(op, func_body(func)) {
    Value *path = op->id == OP_TF_ReadVariableOp ? map_get(&paths, op_operand(op, 0)) : NULL;
    if (path) op_replace_with(op, path);
    if (op->id == OP_TF_AssignVariableOp)
      map_put(&paths, op_operand(op, 0),
              is_asset(func, op_operand(op, 1)) ? op_operand(op, 1) : NULL);
  }
}

// Copies the ops of an initializer that are `needed`, and all that they depend on. False unless
// those are pure, and depend on nothing but assets.
static bool copy_needed(Builder *builder, const Op *func, PtrMap *needed, PtrMap *mapping) {
  FOR_OPS_REVERSED(op, func_body(func)) {
    if (!map_has(needed, op)) continue;
    if (op->regions.count || !(is_writer(op) || op_is_pure(op))) return false;
    FOR_EACH(operand, op->operands) {
      if (map_has(mapping, operand)) continue;
      if (operand->op)
        map_add(needed, operand->op);
      else if (is_asset(func, operand))
        map_put(mapping, operand,
                tf_const_string(builder, op_string(bound_input(func, operand->index), "filename")));
      else
        return false;
    }
  }
  FOR_OPS(op, func_body(func))
    if (map_has(needed, op)) builder_insert(builder, op_clone(op, mapping));
  return true;
}

// A function, in a module of its own, that fills the tables and returns the keys and the values of
// each. NULL if there can be none.
static Op *filling_function(Arena *arena, Op *module, Ops initializers, Tables tables) {
  Context *context = module->context;
  Op *copy = module_create(context, NULL);
  Op *func = func_create(context, NULL, str("fill"), NO_TYPES, NO_TYPES);
  FOR_EACH(asset, ops_of_kind(arena, module, OP_TF_SAVED_MODEL_asset))
    symbol_insert(copy, op_clone(asset, NULL), NULL);
  symbol_insert(copy, func, NULL);
  Builder builder = builder_at_end(func_body(func), NULL);
  PtrMap needed = {.arena = arena}, mapping = {.arena = arena};
  Values handles = {0}, results = {0};
  FOR_EACH(table, tables) {
    Op *own = builder_insert(&builder, op_clone(table->handles.items[0], NULL));
    vec_push(arena, &handles, op_result(own, 0));
    FOR_EACH(handle, table->handles) map_put(&mapping, op_result(handle, 0), vec_last(handles));
    FOR_EACH(writer, table->writers) map_add(&needed, writer);
  }
  FOR_EACH(initializer, initializers) {
    forward_asset_paths(arena, initializer);
    if (!copy_needed(&builder, initializer, &needed, &mapping)) return NULL;
  }
  FOR_EACH(handle, handles) {
    Types types = TYPES(type_unranked(op_attr(handle->op, "key_dtype")->type),
                        type_unranked(op_attr(handle->op, "value_dtype")->type));
    vec_extend(arena, &results,
               build_op(&builder, OP_EXEC_table_export, VALUES(handle), types, NO_ATTRS)->results);
  }
  build_op(&builder, OP_FUNC_return, results, NO_TYPES, NO_ATTRS);
  lower_to_exec(func_body(func), arena);
  func_update_type(func);
  return func;
}

// Leaves them unfilled if the function has an op that cannot run.
static bool fill_tables(Arena *arena, Op *func, Tables tables, Error *error) {
  Function *function;
  Program *program = compile_module(arena, op_parent(func), (Ops){&func, 1, 0}, &function);
  Tensor *outputs = NEW_ARRAY(arena, Tensor, 2 * tables.count);
  if (!program_start(program, (ProgramOptions){.threads = 1}, error)) return false;
  if (!program_prepare(program, function, error)) return true;
  if (!runner_call(runner_create(arena_create(arena), program), function, NULL, outputs, error))
    return false;
  FOR_EACH(table, tables) {
    table->keys = attr_dense_tensor(func->context, outputs++);
    table->values = attr_dense_tensor(func->context, outputs++);
  }
  return true;
}

// Rewriting.

static int compare_keys(const void *a, const void *b, void *keys) {
  int64_t left = dense_int(keys, *(const int64_t *)a), right = dense_int(keys, *(const int64_t *)b);
  return (left > right) - (left < right);
}

static Attr rows_at(Arena *arena, Attr rows, Ints order) {
  int64_t width = dense_count(rows) / order.count;
  size_t size = dtype_size(dense_dtype(rows));
  char *data = arena_alloc(arena, (size_t)dense_count(rows), size), *to = data;
  FOR_EACH(row, order)
    for (int64_t i = 0; i < width; i++)
      to = mempcpy(to, dense_element(rows, row * width + i), size);
  return attr_dense(rows->type, data);
}

static void sort_by_key(Arena *arena, Table *table) {
  Ints order = unlisted_axes(arena, (int)dense_count(table->keys), NO_INTS);
  qsort_r(order.items, (size_t)order.count, sizeof *order.items, compare_keys, (void *)table->keys);
  table->keys = rows_at(arena, table->keys, order);
  table->values = rows_at(arena, table->values, order);
}

static bool holds_plain_ids(const Table *table) {
  return dense_dtype(table->values) == DT_I64 && table->values->type->rank == 1;
}

// The table becomes one of LiteRT's kind, which is filled from constants.
static void keep_as_index(Arena *arena, const Table *table) {
  Context *context = table->keys->context;
  Attr name = shared_name(table->handles.items[0], arena);
  FOR_EACH(handle, table->handles) {
    op_set_kind(handle, OP_TF_HashTableV2);
    op_set_attrs(
        handle,
        attr_dict(context, ATTRS({"shared_name", name}, {"key_dtype", op_attr(handle, "key_dtype")},
                                 {"value_dtype", attr_type(type_of_dtype(context, DT_I64))})));
  }
  Op *writer = table->writers.items[0];
  Builder builder = builder_before(writer);
  Ints rows = unlisted_axes(arena, (int)dense_count(table->keys), NO_INTS);
  Attr values = holds_plain_ids(table) ? table->values : attr_int_vector(context, DT_I64, rows);
  Value *keys = tf_const(&builder, table->keys);
  build_op(&builder, OP_TF_LookupTableImportV2,
           VALUES(op_operand(writer, 0), keys, tf_const(&builder, values)), NO_TYPES, NO_ATTRS);
}

static Value *find_string(Builder *builder, const Op *find, Value *fallback) {
  Value *x = op_operand(find, 1);
  return build(builder, OP_TF_LookupTableFindV2, VALUES(op_operand(find, 0), x, fallback),
               type_with_element(x->type, type_element(fallback->type)), NO_ATTRS);
}

// The row of each key, or the number of rows for one that is missing.
static Value *find_rows(Builder *builder, const Table *table, const Op *find) {
  Value *x = op_operand(find, 1);
  int64_t count = dense_count(table->keys);
  if (has_dtype(x, DT_STRING)) return find_string(builder, find, exec_int(builder, count));
  Value *keys = exec_const(builder, table->keys), *flat = exec_flatten(builder, x);
  Value *rows = EXEC(builder, search_sorted, keys, flat);
  Value *nearest = EXEC(builder, min, rows, exec_int(builder, count - 1));
  Value *is_found =
      EXEC(builder, equal, EXEC(builder, gather, keys, nearest, exec_int(builder, 0)), flat);
  rows = EXEC(builder, select, is_found, rows, exec_int(builder, count));
  return build(builder, OP_EXEC_reshape, VALUES(rows, EXEC(builder, shape, x)),
               type_with_element(x->type, type_element(rows->type)), NO_ATTRS);
}

static Value *find_values(Builder *builder, Arena *arena, const Table *table, const Op *find) {
  Value *x = op_operand(find, 1), *fallback = op_operand(find, 2), *zero = exec_int(builder, 0);
  Ints row_dims = row_type(table->values->type)->dims;
  int64_t count = dense_count(table->keys);
  if (!count)
    return EXEC(builder, broadcast, fallback,
                exec_join(builder, VALUES(EXEC(builder, shape, x), exec_ints(builder, row_dims))));
  bool has_one_default = type_element_count(fallback->type) == dims_product(row_dims);
  if (has_one_default && has_dtype(x, DT_STRING) && holds_plain_ids(table))
    return find_string(builder, find, fallback);
  Value *rows = find_rows(builder, table, find), *values = exec_const(builder, table->values);
  // LiteRT cannot select strings, but it can gather from a constant that has the default too.
  if (has_one_default && value_dense(fallback)) {
    Value *last =
        EXEC(builder, reshape, fallback, exec_ints(builder, dims_concat(arena, INTS(1), row_dims)));
    return EXEC(builder, gather, EXEC(builder, concat, zero, values, last), rows, zero);
  }
  Value *nearest = EXEC(builder, min, rows, exec_int(builder, count - 1));
  Value *is_found = EXEC(builder, equal, rows, nearest);
  for (int i = 0; i < row_dims.count; i++) is_found = exec_column(builder, is_found);
  return EXEC(builder, select, is_found, EXEC(builder, gather, values, nearest, zero), fallback);
}

static void rewrite_table(Arena *arena, Table *table) {
  int64_t count = dense_count(table->keys);
  if (count && dense_dtype(table->keys) == DT_STRING)
    keep_as_index(arena, table);
  else if (count)
    sort_by_key(arena, table);
  FOR_EACH(reader, table->readers) {
    Builder builder = builder_before(reader);
    op_replace_with(reader, reader->id == OP_TF_LookupTableSizeV2
                                ? exec_int(&builder, count)
                                : find_values(&builder, arena, table, reader));
  }
  FOR_EACH(writer, table->writers) op_erase(writer);
  FOR_EACH(handle, table->handles)
    if (op_is_unused(handle)) op_erase(handle);
}

static bool run(PassRun *run) {
  Arena *arena = run->scratch;
  Ops initializers = initializer_funcs(arena, run->op);
  Tables tables = find_tables(arena, run->op, initializers);
  Op *func = tables.count ? filling_function(arena, run->op, initializers, tables) : NULL;
  if (!func) return true;
  Error error;
  Arena *own = arena_create(arena);
  bool succeeded = fill_tables(own, func, tables, &error);
  arena_destroy(own);
  if (!succeeded) return op_error(run->op, "cannot fill its tables: %s", error.message);
  FOR_EACH(table, tables)
    if (table->keys) rewrite_table(arena, table);
  return true;
}

const Pass tfl_freeze_tables_pass = {
    .name = "tfl-freeze-tables",
    .summary = "Rewrite the constant lookup tables that LiteRT lacks as searches and gathers",
    .anchor = ON_MODULES,
    .run = run,
};

static bool drop_unused_assets(PassRun *run) {
  if (!func_body(run->op)) return true;
  bool *is_unused = NEW_ARRAY(run->scratch, bool, func_body(run->op)->args.count), has_any = false;
  FOR_EACH(arg, func_body(run->op)->args)
    has_any |= is_unused[arg->index] = !arg->uses && is_asset(run->op, arg);
  if (has_any) func_erase_args(run->op, is_unused);
  return true;
}

const Pass tfl_drop_unused_assets_pass = {
    .name = "tfl-drop-unused-assets",
    .summary = "Erase the unused arguments that are bound to assets",
    .anchor = ON_FUNCTIONS,
    .run = drop_unused_assets,
};
