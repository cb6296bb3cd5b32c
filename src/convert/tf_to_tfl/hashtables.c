// Lookup tables, from `tf` to `tfl`: all of a module's or none, since the two kinds cannot be
// mixed. LiteRT's map strings to i64 or i64 to strings, and are filled once.
//
//   %0 = "tf.HashTableV2"() <{key_dtype = i64, shared_name = "words", ...}>
// becomes
//   %0 = "tfl.hashtable"() <{key_dtype = i64, table_id = 77, ...}>
#include "convert/tf_to_tfl/patterns.h"

static OpId builtin_for(const Op *op) {
  switch (op->id) {
  case OP_TF_LookupTableFindV2: return OP_TFL_hashtable_find;
  case OP_TF_LookupTableImportV2:
  case OP_TF_InitializeTableV2: return OP_TFL_hashtable_import;
  case OP_TF_LookupTableSizeV2: return OP_TFL_hashtable_size;
  default: return 0;
  }
}

static bool can_convert(const Op *table) {
  DType keys = op_attr(table, "key_dtype")->type->dtype,
        values = op_attr(table, "value_dtype")->type->dtype;
  FOR_USES(use, op_result(table, 0))
    if (!builtin_for(use->op) || use_index(use) != 0) return false;
  return (keys == DT_STRING && values == DT_I64) || (keys == DT_I64 && values == DT_STRING);
}

static uint64_t word_at(const char *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static uint64_t rotated(uint64_t word, int bits) { return word >> bits | word << (64 - bits); }
static uint64_t mixed(uint64_t word) { return word ^ word >> 47; }

// Stirs the 16 bytes at `middle` into `start`, and gives the two halves of a state.
static void stir(uint64_t start, const char *middle, uint64_t last, uint64_t state[2]) {
  uint64_t once = start + word_at(middle), twice = once + word_at(middle + 8);
  state[0] = twice + last;
  state[1] = rotated(start + last, 52) + rotated(twice, 31) + rotated(start, 37) + rotated(once, 7);
}

// Any hash of the name would do. For names of the usual length, `hash_table_<uuid>`, this is
// LLVM's CityHash, so that the ids are those that TensorFlow's converter gives.
static int32_t table_id(Str name) {
  const uint64_t k0 = 0xc3a5c85c97cb3127U, k2 = 0x9ae16a3b2f90404fU, seed = 0xff51afd7ed558ccdU;
  if (name.size <= 32 || name.size > 64) return (int32_t)hash_bytes(name.data, name.size);
  const char *head = name.data, *tail = head + name.size - 32;
  uint64_t v[2], w[2];
  stir(word_at(head) + (name.size + word_at(tail + 16)) * k0, head + 8, word_at(head + 24), v);
  stir(word_at(head + 16) + word_at(tail), tail + 8, word_at(tail + 24), w);
  uint64_t both = mixed((v[0] + w[1]) * k2 + (w[0] + v[1]) * k0);
  return (int32_t)(mixed((seed ^ both * k0) + v[1]) * k2);
}

typedef struct {
  PtrMap by_name, taken;
  uint64_t clashes;
} TableIds;

// Ops are one table if they have one container and one name. An op without a name shares nothing.
static Attr id_of(TableIds *ids, const Op *table) {
  Context *context = table->context;
  Str name = op_string(table, "shared_name");
  Attr key = attr_array(context, ATTR_LIST(op_attr(table, "container"), attr_str(context, name)));
  if (name.size && map_has(&ids->by_name, key)) return map_get(&ids->by_name, key);
  Attr id = attr_i32(context, table_id(name));
  while (!map_add(&ids->taken, id))
    id = attr_i32(context, (int32_t)hash_combine(id->integer, ++ids->clashes));
  map_put(&ids->by_name, key, id);
  return id;
}

static void convert(Op *table, Attr id) {
  Builder builder = builder_before(table);
  Type type = type_tensor(type_of_dtype(table->context, DT_RESOURCE), INTS(1));
  Value *handle = build(&builder, OP_TFL_hashtable, NO_VALUES, type,
                        ATTRS({"table_id", id}, {"key_dtype", op_attr(table, "key_dtype")},
                              {"value_dtype", op_attr(table, "value_dtype")}));
  op_replace_with(table, handle);
  FOR_USES(use, handle) {
    op_set_kind(use->op, builtin_for(use->op));
    op_set_attrs(use->op, table->context->empty_dict);
  }
}

static bool run(PassRun *run) {
  Ops tables = ops_of_kind(run->scratch, run->op, OP_TF_HashTableV2);
  FOR_EACH(table, tables)
    if (!can_convert(table)) return true;
  TableIds ids = {{.arena = run->scratch}, {.arena = run->scratch}, 0};
  FOR_EACH(table, tables) convert(table, id_of(&ids, table));
  return true;
}

const Pass tfl_legalize_hashtables_pass = {
    .name = "tfl-legalize-hashtables-tf",
    .summary = "Turn tf lookup tables into tfl ones",
    .anchor = ON_MODULES,
    .run = run,
};
