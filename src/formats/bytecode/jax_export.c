#include "formats/bytecode/jax_export.h"

#include "dialects/func/func.h"
#include "formats/bytecode/bytecode.h"
#include "formats/bytecode/calling_convention.h"
#include "formats/signature.h"
#include "wire/flatbuffer.h"

// The slots of the tables.
enum {
  EXPORT_IN_TREE = 2,
  EXPORT_IN_AVALS = 3,
  EXPORT_OUT_TREE = 4,
  EXPORT_PLATFORMS = 9,
  EXPORT_MODULE = 13,
  EXPORT_CALLING_CONVENTION = 14,
  EXPORT_KEPT_INPUTS = 15,
  EXPORT_UNIQUE_AVALS = 19,
  EXPORT_IN_AVAL_INDICES = 22,
};
enum { AVAL_SHAPE = 1, AVAL_DTYPE = 2 };
enum { TREE_KIND, TREE_CHILDREN, TREE_KEYS };

enum { LEAF = 0, OLDEST_CONVENTION = 9, NEWEST_CONVENTION = 10, MAX_PATH = 1024 };

bool is_jax_export(Str content) {
  FlatFile file;
  Str module = flat_bytes(flat_root(&file, content), EXPORT_MODULE, DT_U8);
  return module.data && is_bytecode(module);
}

static Strs strings_in(Arena *arena, FlatTable table, int slot) {
  FlatTables items = flat_tables(table, slot);
  Strs strings = {0};
  for (int i = 0; i < items.count; i++) vec_push(arena, &strings, flat_string_at(items, i));
  return strings;
}

// Appends the path of each leaf. A child at the top that has no key is `stem` and its position.
// NOLINTNEXTLINE(misc-no-recursion): the length of a path is limited.
static void add_paths(Arena *arena, FlatTable tree, const char *path, const char *stem,
                      Strs *paths) {
  if (flat_int(tree, TREE_KIND, DT_I8, LEAF) == LEAF)
    vec_push(arena, paths, str(*path ? path : format(arena, "%s0", stem)));
  tree.file->is_damaged |= strlen(path) > MAX_PATH;
  FlatTables children = flat_tables(tree, TREE_CHILDREN);
  Strs keys = strings_in(arena, tree, TREE_KEYS);
  for (int i = 0; i < children.count && !tree.file->is_damaged; i++) {
    const char *step = i < keys.count && keys.items[i].size
                           ? str_copy(arena, keys.items[i])
                           : format(arena, "%s%d", *path ? "" : stem, i);
    add_paths(arena, flat_at(children, i), *path ? format(arena, "%s.%s", path, step) : step, stem,
              paths);
  }
}

// Its size along a symbolic dimension is open. A random key is a vector of words.
static Type type_of_aval(Arena *arena, Context *context, FlatTable aval) {
  enum { FIRST_KEY = 27, LAST_KEY = 29 };
  static const DType dtypes[] = {
      DT_BOOL,     DT_I8,         DT_I16,      DT_I32,        DT_I64,  DT_U8,
      DT_U16,      DT_U32,        DT_U64,      DT_F16,        DT_F32,  DT_F64,
      DT_C64,      DT_C128,       DT_BF16,     DT_I4,         DT_U4,   DT_F8E4M3B11FNUZ,
      DT_F8E4M3FN, DT_F8E4M3FNUZ, DT_F8E5M2,   DT_F8E5M2FNUZ, DT_BOOL, DT_F8E4M3,
      DT_F8E3M4,   DT_INVALID,    DT_F4E2M1FN, DT_U32,        DT_U32,  DT_U32};
  int64_t code = flat_int(aval, AVAL_DTYPE, DT_U8, 0);
  Ints dims = {0};
  FOR_EACH(text, strings_in(arena, aval, AVAL_SHAPE)) {
    int64_t dim;
    vec_push(arena, &dims, str_to_int(text, &dim) && dim >= 0 ? dim : DYNAMIC);
  }
  if (code >= FIRST_KEY) vec_push(arena, &dims, code == FIRST_KEY ? 2 : 4);
  return code <= LAST_KEY && dtypes[code] ? type_tensor(type_of_dtype(context, dtypes[code]), dims)
                                          : NULL;
}

// The module takes only those inputs that the function uses.
static bool find_input_types(Arena *arena, Context *context, FlatTable root, Ints kept, Types taken,
                             Types *types, Error *error) {
  Ints indices = flat_ints(arena, root, EXPORT_IN_AVAL_INDICES, DT_U32);
  FlatTables avals = flat_tables(root, indices.count ? EXPORT_UNIQUE_AVALS : EXPORT_IN_AVALS);
  int next = 0;
  for (int i = 0; i < (indices.count ? indices.count : avals.count); i++) {
    bool is_kept = next < kept.count && next < taken.count && kept.items[next] == i;
    vec_push(arena, types,
             is_kept ? taken.items[next++]
                     : type_of_aval(arena, context,
                                    flat_at(avals, indices.count ? indices.items[i] : i)));
    if (!vec_last(*types)) return fail(error, "the element type of input %d is not supported", i);
  }
  root.file->is_damaged |= next != kept.count || next != taken.count;
  return true;
}

static Attrs port_dicts(Arena *arena, Context *context, Strs names) {
  Attrs dicts = {0};
  FOR_EACH(name, names) vec_push(arena, &dicts, named_port_dict(context, name));
  return dicts;
}

static bool wrap_entry(Arena *arena, FlatTable root, Op *module, Op *entry, Error *error) {
  Context *context = module->context;
  Strs platforms = strings_in(arena, root, EXPORT_PLATFORMS), inputs = {0}, outputs = {0};
  Ints kept = flat_ints(arena, root, EXPORT_KEPT_INPUTS, DT_U16);
  // The tree is a pair: a tuple of the positional arguments, and a dict of the others.
  FlatTables arguments = flat_tables(flat_table(root, EXPORT_IN_TREE), TREE_CHILDREN);
  for (int i = 0; i < arguments.count; i++)
    add_paths(arena, flat_at(arguments, i), "", "arg", &inputs);
  add_paths(arena, flat_table(root, EXPORT_OUT_TREE), "", "output", &outputs);
  Types types = {0};
  if (!find_input_types(arena, context, root, kept, exported_inputs(arena, entry, platforms.count),
                        &types, error))
    return false;
  if (root.file->is_damaged || inputs.count != types.count)
    return fail(error, "the jax.export file is damaged");

  op_detach(entry);
  Op *main = func_create(context, entry->loc, str("main"), types, NO_TYPES);
  symbol_set_public(main, true);
  symbol_set_public(entry, false);
  symbol_insert(module, main, op_body(module, 0)->first);
  symbol_insert(module, entry, main->next);
  Builder builder = builder_at_end(func_body(main), main->loc);
  Values arrays = {0}, results;
  FOR_EACH(index, kept) vec_push(arena, &arrays, block_arg(func_body(main), (int)index));
  if (!call_exported(&builder, arena, entry, platforms, arrays, &results, error)) return false;
  if (results.count != outputs.count) return fail(error, "the jax.export file is damaged");
  build_op(&builder, OP_FUNC_return, results, NO_TYPES, NO_ATTRS);
  func_update_type(main);
  func_set_all_arg_attrs(main, port_dicts(arena, context, inputs));
  func_set_all_result_attrs(main, port_dicts(arena, context, outputs));
  return true;
}

Op *read_jax_export(Arena *scratch, Context *context, Str content, Error *error) {
  FlatFile file;
  FlatTable root = flat_root(&file, content);
  int64_t convention = flat_int(root, EXPORT_CALLING_CONVENTION, DT_U16, 0);
  if (convention < OLDEST_CONVENTION || convention > NEWEST_CONVENTION) {
    fail(error, "version %d of JAX's calling convention is not supported, only %d to %d",
         (int)convention, OLDEST_CONVENTION, NEWEST_CONVENTION);
    return NULL;
  }
  Op *module = read_bytecode(context, flat_bytes(root, EXPORT_MODULE, DT_U8), error);
  if (!module || !verify(module)) return NULL;
  Op *entry = symbol_find(module, str("main"));
  if (!op_is(entry, OP_FUNC_func)) {
    fail(error, "the module has no function 'main'");
    return NULL;
  }
  return wrap_entry(scratch, root, module, entry, error) ? module : NULL;
}
